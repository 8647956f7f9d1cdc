"""Any sequence of verbs leaves both stores in the same states, and the past reads as it was seen."""

import secrets

import pytest
from hardwon import HardwonError
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.embedder import bag_of_words
from tests.helpers import WEB, limit, links, method, now

PICK, ACTORS = st.integers(0, 20), st.sampled_from(["ann", "bob"])
VARYING = {"recorded_at": True, "conflicts": True}


def states(memory, as_of=None):
    return {each.id: each.model_dump(exclude=VARYING) for each in memory.list(past=True, as_of=as_of)}


class BothStores(RuleBasedStateMachine):
    def __init__(self, memories):
        super().__init__()
        self.memories, self.ids, self.seen, self.decisions = memories, ["m"], [], []
        self.both(lambda memory: memory.add(method("m")))

    def both(self, call):
        results = []
        for memory in self.memories:
            try:
                results.append(call(memory))
            except HardwonError as error:
                results.append(error)
        assert type(results[0]) is type(results[1]), results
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

    @rule(
        to=PICK,
        verb=st.sampled_from(
            ["promote", "demote", "deprecate", "retract", "restore", "release", "accept", "crystallize"]
        ),
    )
    def decide(self, to, verb):
        options = {"override": True} if verb == "promote" else {}
        if results := self.both(lambda memory: getattr(memory, verb)(self.pick(to), reason="x", **options)):
            self.decisions.append([getattr(each, "decision", None) or getattr(each, "id", "none") for each in results])

    @rule(number=PICK)
    def undo(self, number):
        if self.decisions:
            chosen = self.decisions[number % len(self.decisions)]
            self.both(lambda memory: memory.undo(chosen[self.memories.index(memory)], reason="x"))

    @rule()
    def settle(self):
        def keep_the_first(memory):
            return [
                memory.settle(each.id, "keep", keep=each.records[0], reason="x") for each in memory.conflicts(limit=1)
            ]

        self.both(keep_the_first)

    @rule(to=PICK)
    def erase(self, to):
        self.both(lambda memory: memory.erase(self.pick(to), reason="x"))
        self.seen = []

    @invariant()
    def the_stores_agree(self):
        one, other = map(states, self.memories)
        assert one == other
        first, second = (sorted(each.records for each in memory.conflicts()) for memory in self.memories)
        assert first == second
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
