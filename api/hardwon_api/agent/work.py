"""One task on its way through the workflow: retrieval, options, an answer, review, and its record."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from hardwon import Packet, Stored
from hardwon.ledger import new_id
from hardwon.records.base import Context
from hardwon.records.node import EXCHANGE
from hardwon.verbs import Verbs

from hardwon_api.agent import constraints, deliberation, review, state
from hardwon_api.agent.models import NoReplyError
from hardwon_api.agent.results import Result, Status, Wanted
from hardwon_api.agent.ticks import Ticks
from hardwon_api.agent.workspace import HIGH, Entry

_OPEN_TASKS = ("plan", "hypothesis", "method")
_STOPPED: dict[Status, Literal["uncertainty", "escalation"]] = {
    "needs_input": "uncertainty",
    "conflict": "uncertainty",
    "refused": "escalation",
    "failed": "escalation",
}


@dataclass
class Work:
    memory: Verbs
    ticks: Ticks
    task: str
    kind: Wanted
    risk: Literal["normal", "high"]
    conversation: str
    context: Context
    mood: state.Mood
    packets: list[Packet] = field(default_factory=list)
    served: dict[str, Stored] = field(default_factory=dict)
    objections: list[dict[str, Any]] = field(default_factory=list)
    open_points: list[str] = field(default_factory=list)

    def recall(self, question: str) -> str:
        """Look in your memory for what is known about a question."""
        packet = self.memory.recall(
            question,
            context=self.context,
            unasked=True,
            risk="high" if self.mood.is_cautious else self.risk,
            strategy="adversarial" if self.mood.is_cautious else "explore" if self.mood.is_bold else "best",
        )
        # A reply is open to others, so it never draws on quarantined text. What a person said is `person`'s to show.
        runs = [hit for hit in packet.episodes if not hit.quarantined]
        facts = [h for h in packet.knowledge if not (h.quarantined or any(t.startswith("person:") for t in h.tags))]
        packet = packet.model_copy(update={"episodes": runs, "knowledge": facts})
        self.packets.append(packet)
        self.served |= {hit.id: hit for hit in [*packet.pinned, *packet.methods, *packet.warnings, *runs, *facts]}
        return packet.to_prompt(self.ticks.connection.budget.context // 2)

    def _prepare(self) -> None:
        ticks, on = self.ticks, self.ticks.on
        if "memory" in on:
            ticks.tools = {"recall": self.recall} | ticks.tools
            ticks.steps.append("retrieve")
            if prompt := self.recall(self.task):
                ticks.fire("memory", Entry("memory", prompt, 2 * HIGH))
        with suppress(NoReplyError):  # the answer does not depend on these
            if "planning" in on and deliberation.is_large(self.task) and ticks.has_calls(2):
                deliberation.plan(ticks)
            if "options" in on and self.kind in _OPEN_TASKS and ticks.has_calls(2):
                deliberation.options(ticks, self.memory, self.context)
            if "perspectives" in on and self.risk == "high" and ticks.has_calls(2):
                self.objections = deliberation.perspectives(ticks)

    def _problems(self, reply: str) -> list[str]:
        cited = review.cited(reply, self.served, self.task)
        invented = [f"It cites [{id}], which memory did not serve." for id in cited if id not in self.served]
        if review.is_refusal(reply) or review.needs_input(reply):
            return invented
        return [*invented, *constraints.violations(self.task, reply, review.without_citations(reply, cited))]

    def _status(self, reply: str) -> Status:
        if review.is_refusal(reply):
            return "refused"
        if review.needs_input(reply):
            return "needs_input"
        cited = set(review.cited(reply, self.served, self.task))
        for packet in self.packets:
            for each in (each for each in packet.conflicts if each.cause != "suspected"):
                if cited.intersection(each.records) or (not cited and packet.assessment.unknown == "conflicting"):
                    self.open_points.append("These disagree: " + " ".join(f"[{s.id}] {s.title}" for s in each.sides))
                    return "conflict"
        used_a_tool = any("result" in call and call["name"] != "recall" for call in self.ticks.invocations)
        has_evidence = used_a_tool or any(id in self.served and self.served[id].kind != "lacuna" for id in cited)
        return "answered" if has_evidence and cited <= self.served.keys() else "speculative"

    def _reply(self) -> tuple[str, Status, bool]:
        """The reply, how far it can be relied on, and whether its review sends it to a person."""
        self._prepare()
        reply = self.ticks.answer()
        if (problems := self._problems(reply)) and "reflection" in self.ticks.on:
            reply = self.ticks.reflect(reply, problems)
        self.open_points += self._problems(reply)
        if self.ticks.was_cut_off:
            self.open_points.append("It was cut off at the budget for one reply.")
        status, doubt = self._status(reply), ""
        if "review" in self.ticks.on and status not in _STOPPED and (self.risk == "high" or self.mood.is_cautious):
            doubt = deliberation.second_look(self.ticks, reply)
            self.open_points += [doubt] if doubt else []
        return reply, status, bool(doubt)

    def run(self) -> Result:
        try:
            text, status, is_doubted = self._reply()
        except NoReplyError as error:
            text, status, is_doubted = str(error), "failed", False
        citations = [id for id in review.cited(text, self.served) if id in self.served]
        confidence = max((each.assessment.confidence for each in self.packets), default=0.0)
        connection = self.ticks.connection
        result = Result(
            kind="escalation" if is_doubted else _STOPPED.get(status, self.kind),
            status=status,
            text=text,
            citations=citations,
            open_points=self.open_points,
            confidence=confidence if citations and status not in _STOPPED else 0.0,
            fired=[*self.ticks.fired],
            grounded=review.is_grounded(text, self.ticks.fired),
            calls=connection.calls,
            tokens=connection.tokens,
            conversation=self.conversation,
            episode=(episode := new_id("episode")),
            trace=state.trace_id(episode),
        )
        return self._record(result)

    def _new_records(self, result: Result, made_by: dict[str, Any]) -> list[dict[str, Any]]:
        """A method is kept only if it rests on evidence, or a guess would come back as a memory."""
        records = [each | {"links": _links("about", [result.trace])} for each in self.objections]
        is_sound = result.kind == "method" and result.status == "answered" and not result.open_points
        if is_sound and (steps := deliberation.items(result.text)):
            method = {"kind": "method", "title": self.task[:200], "steps": steps}
            grounds = _links("derived_from", [result.trace, *result.citations])
            records.append(method | {"links": grounds, "provenance": made_by | {"synthetic": True}})
        return [each | {"context": self.context} for each in records]

    def _record(self, result: Result) -> Result:
        """The reply is kept in the trace's metadata, which no recall serves."""
        ticks, used = self.ticks, _links("used", result.citations)
        made_by = {"model": ticks.connection.model.model_name}
        receipts = [each.receipt for each in self.packets]
        shared = {"tags": [EXCHANGE], "context": self.context, "receipt": next(iter(receipts), None)}
        episode = {
            "kind": "episode",
            "id": result.episode,
            "task": self.task,
            "trajectory": self.conversation,
            "expectations": ticks.expectations,
            "cost": {"tokens": result.tokens},
            "links": used,
            "provenance": made_by | {"tool_invocations": [c for c in ticks.invocations if c["name"] != "recall"]},
        }
        trace = {
            "kind": "trace",
            "id": result.trace,
            "intake": self.task,
            "transformations": ticks.steps,
            "routing_decisions": result.fired,
            "packaging": f"{result.kind}, {result.status}",
            "metadata": result.model_dump(exclude={"episode", "trace", "wrote"}) | {"receipts": receipts},
            "links": [*_links("derived_from", [result.episode]), *used, *_links("about", self.served)],
            "provenance": made_by,
        }
        _, _, *others = self.memory.add_many([shared | episode, shared | trace, *self._new_records(result, made_by)])
        return result.model_copy(update={"wrote": [each.id for each in others]})


def _links(type_: str, ids: Iterable[str]) -> list[dict[str, str]]:
    return [{"type": type_, "to": id} for id in ids]
