"""Any sequence of verbs leaves both stores in the same states, and the past reads as it was seen."""

import os
import secrets

import pytest
from hardwon import HardwonError, RefusedError
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.embedder import bag_of_words
from tests.helpers import WEB, limit, links, method, now

PICK, ACTORS = st.integers(0, 20), st.sampled_from(["ann", "bob"])
VARYING = {"recorded_at": True, "conflicts": True, "position": True}


CURATORS = st.sampled_from(["cora", "carl"])
PROMISES = {
    "promote": lambda record: record.status == "promoted" and in_force(record),
    "demote": lambda record: record.status in ("candidate", None) and not (record.retracted or record.superseded_by),
    "deprecate": lambda record: record.status == "deprecated" and not (record.retracted or record.superseded_by),
    "retract": lambda record: record.retracted,
    "restore": lambda record: not record.retracted,
    "release": lambda record: not (record.quarantined or record.retracted),
    "accept": lambda record: in_force(record),
    "crystallize": lambda record: record.validation_state == "crystallized" and in_force(record),
}
"""What a record must be once a verb has answered that it succeeded."""


def in_force(record):
    return not (record.retracted or record.quarantined or record.proposal or record.superseded_by)


def standing(record):
    return record.status, record.retracted, record.quarantined, record.proposal, record.trust, record.superseded_by


def states(memory, as_of=None):
    return {each.id: each.model_dump(exclude=VARYING) for each in memory.list(past=True, as_of=as_of)}


class BothStores(RuleBasedStateMachine):
    def __init__(self, memories):
        super().__init__()
        self.memories, self.ids, self.seen, self.decisions = memories, ["m"], [], []
        self.views = {}
        self.both(lambda memory: memory.add(method("m")))

    def both(self, call):
        results = []
        for memory in self.memories:
            try:
                results.append(call(memory))
            except HardwonError as error:
                results.append(error)
        assert type(results[0]) is type(results[-1]), results
        return None if isinstance(results[0], HardwonError) else results

    def pick(self, number):
        return self.ids[-1 - number % len(self.ids)]

    def write(self, actor, call):
        id = f"r{len(self.ids)}"
        if self.both(lambda memory: call(memory.acting_as(actor, "agent"), id)):
            self.ids.append(id)

    @rule(
        actor=ACTORS,
        value=st.integers(0, 2),
        to=PICK,
        link=st.sampled_from([None, "derived_from", "contradicts", "depends_on"]),
        web=st.booleans(),
    )
    def add(self, actor, value, to, link, web):
        fields = {"links": links(**{link: self.pick(to)}) if link else [], "provenance": WEB if web else {}}
        self.write(
            actor, lambda agent, id: agent.add(limit(id, value, **fields) if value else method(id, id, **fields))
        )

    @rule(actor=ACTORS, to=PICK, kind=st.sampled_from(["anti_pattern", "objection"]))
    def dissent(self, actor, to, kind):
        fields = (
            {"links": links(about=self.pick(to)), "force": "challenge"}
            if kind == "objection"
            else {"links": links(warns_against=self.pick(to))}
        )
        self.write(actor, lambda agent, id: agent.add({"kind": kind, "id": id, "text": id, **fields}))

    @rule(actor=ACTORS, to=PICK, outcome=st.sampled_from(["success", "failure"]), task=st.sampled_from("abc"))
    def report(self, actor, to, outcome, task):
        self.write(actor, lambda agent, id: agent.report(self.pick(to), outcome, task=task, id=id, trajectory="t"))

    @rule(actor=ACTORS, to=PICK)
    def revise(self, actor, to):
        self.write(actor, lambda agent, id: agent.revise(self.pick(to), {"id": id, "text": id}))

    @rule(curator=CURATORS, to=PICK)
    def look(self, curator, to):
        self.views[curator] = [memory.get(self.pick(to)) for memory in self.memories]

    @rule(curator=CURATORS, to=PICK, verb=st.sampled_from(list(PROMISES)), stale=st.booleans())
    def decide(self, curator, to, verb, stale):
        """A curator decides on a record as it is now, or on the one last looked at, naming the position seen."""
        views = self.views.get(curator) if stale else None
        id = views[0].id if views else self.pick(to)

        def act(memory):
            view, before = views and views[self.memories.index(memory)], memory.get(id)
            options = {"seen": view and view.position} | ({"override": True} if verb == "promote" else {})
            answer = getattr(memory.acting_as(curator, "curator"), verb)(id, reason="x", **options)
            after = memory.get(id)
            assert not view or standing(view) == standing(before), "a stale view overruled a later change"
            assert PROMISES[verb](after) and standing(after) != standing(before), verb
            return answer.decision if verb == "retract" else answer.id, before, verb

        if results := self.both(act):
            self.decisions.append(results)

    @rule(curator=CURATORS, number=PICK)
    def undo(self, curator, number):
        def act(memory):
            decision, before, verb = self.decisions[-1 - number % len(self.decisions)][self.memories.index(memory)]
            memory.acting_as(curator, "curator").undo(decision, reason="x")
            after = memory.get(before.id)
            field = {"retract": "retracted", "restore": "retracted", "accept": "proposal"}.get(verb)
            if verb in ("promote", "deprecate") and after.kind == "method":
                field = "status"
            assert not field or after.erased or getattr(after, field) == getattr(before, field), verb
            assert verb != "accept" or not after.superseded_by

        if self.decisions:
            self.both(act)

    @rule(curator=CURATORS, resolution=st.sampled_from(["keep", "dismiss"]))
    def settle(self, curator, resolution):
        def act(memory):
            for conflict in memory.conflicts(limit=1):
                keep = conflict.records[0] if resolution == "keep" else None
                memory.acting_as(curator, "curator").settle(conflict.id, resolution, keep=keep, reason="x")
                with pytest.raises(RefusedError, match=f"settled by {curator}"):
                    memory.decide("dismiss", [conflict.id], reason="too late")
                assert memory.conflict(conflict.id).resolution == resolution

        self.both(act)

    @rule(to=PICK)
    def erase(self, to):
        self.both(lambda memory: memory.erase(self.pick(to), reason="x"))
        self.seen = []

    @invariant()
    def the_stores_agree(self):
        one, *others = map(states, self.memories)
        assert all(other == one for other in others)
        first, *rest = (sorted(each.records for each in memory.conflicts()) for memory in self.memories)
        assert all(each == first for each in rest)
        self.seen.append((now(), one))

    def teardown(self):
        for memory in self.memories:
            assert memory.verify().ok
            today = states(memory)
            for moment, then in self.seen[::3]:
                for id, replayed in states(memory, moment).items():
                    replayed["flags"] = [flag for flag in replayed["flags"] if flag != "since_retracted"]
                    assert today[id]["quarantined"] or replayed == then[id]
                assert states(memory, moment).keys() == then.keys()


@pytest.mark.slow
def test_embedded_and_neo4j_agree_and_as_of_replays_what_was_seen(neo4j_uri, tmp_path, opened):
    def machine():
        space = f"test-{secrets.token_hex(6)}"
        return BothStores([opened(location, space=space, model=bag_of_words) for location in (tmp_path, neo4j_uri)])

    run_state_machine_as_test(machine, settings=settings(max_examples=8, stateful_step_count=30))


@pytest.mark.slow
def test_each_decision_does_what_its_answer_says_over_many_more_histories(tmp_path, opened):
    def machine():
        return BothStores([opened(tmp_path, model=bag_of_words)])

    examples = int(os.environ.get("HISTORIES", 30))
    run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=40))
