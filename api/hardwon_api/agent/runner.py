"""The agent: it takes in a task, gathers its state from memory, and hands both to `Work`."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from hardwon import InvalidInputError, Memory
from hardwon.credentials import mask_text
from hardwon.ledger import new_id
from hardwon.recall.token_count import tokens
from hardwon.records.base import Context
from hardwon.records.node import EXCHANGE
from hardwon.verbs import Verbs
from pydantic_ai.models import Model

from hardwon_api.agent import drives, models, review, state
from hardwon_api.agent.models import Function
from hardwon_api.agent.results import DEFAULT_MECHANISMS, MECHANISMS, Budget, Idled, Mechanism, Result, Wanted
from hardwon_api.agent.ticks import Ticks
from hardwon_api.agent.work import Work
from hardwon_api.agent.workspace import Entry, Workspace

_FORMS = {
    "plan": "Give a plan, as numbered steps.",
    "hypothesis": "Give a hypothesis, and a test that could refute it.",
    "critique": "Give a critique: what is weak, and what would mend it.",
    "method": "Give a method that others can follow, as numbered steps.",
}


class Agent:
    """It has an agent's role and no more. Its only tool is `recall`, unless you give it functions of your own."""

    def __init__(
        self,
        memory: Verbs,
        model: Model | str | None = None,
        *,
        tools: Sequence[Function] = (),
        mechanisms: Iterable[Mechanism] = DEFAULT_MECHANISMS,
        budget: Budget | None = None,
        context: Context | None = None,
    ) -> None:
        self.memory = memory.acting_as(memory.space.actor, "agent") if isinstance(memory, Memory) else memory
        if not all(hasattr(each, "__name__") for each in tools):
            raise InvalidInputError("tools: give plain functions, since the model calls each by its name.")
        self.model, self.on = models.choose(model), frozenset(mechanisms)
        self.tools = {each.__name__: each for each in tools}
        self.budget, self.context = budget or Budget(), context or {}
        if unknown := self.on.difference(MECHANISMS):
            raise InvalidInputError(f"There is no mechanism {min(unknown)!r}. They are: {', '.join(MECHANISMS)}.")

    def _gather(self, work: Work, person: str) -> None:
        memory, conversation, found = self.memory, work.conversation, dict[Mechanism, list[Entry]]()
        if "goals" in self.on:
            found["goals"] = state.goals(memory, self.context)
        if "person" in self.on:
            found["person"] = state.person_model(memory, person)
        if "narrative" in self.on:
            found["narrative"] = state.narrative(memory, conversation)
        if "memory" in self.on:
            found["memory"], cited_before = state.history(memory, conversation)
            work.served |= {each.id: each for each in cited_before}
        for mechanism in filter(found.get, found):
            work.ticks.fire(mechanism, *found[mechanism])

    def _learn(self, message: str, conversation: str, person: str) -> None:
        context = self.context | {"person": person}
        if "person" in self.on:
            state.note_person(self.memory, person, message, context)
        if "narrative" in self.on:
            state.retell(self.memory, conversation, context)

    def _work(
        self, task: str, kind: Wanted, risk: Literal["normal", "high"], conversation: str, person: str, budget: Budget
    ) -> tuple[Result, Work]:
        if kind not in get_args(Wanted) or risk not in ("normal", "high") or not task.strip():
            raise InvalidInputError(
                f"Give a task, a kind among {', '.join(get_args(Wanted))}, and a risk of normal or high."
            )
        task = mask_text(task)
        if tokens(task) > budget.context:
            raise InvalidInputError(f"The task alone is over the budget of {budget.context} tokens. Raise the context.")
        mood = state.mood(self.memory) if "mood" in self.on else state.Mood()
        with models.connect(self.model, budget) as connection:
            workspace = Workspace(f"{task}\n{_FORMS[kind]}" if kind in _FORMS else task)
            ticks = Ticks(connection, self.on, workspace, dict(self.tools))
            if mood.is_cautious or mood.is_bold:
                ticks.fire("mood")
            work = Work(self.memory, ticks, task, kind, risk, conversation, self.context | {"person": person}, mood)
            self._gather(work, person)
            return work.run(), work

    def ask(
        self,
        task: str,
        *,
        kind: Wanted = "answer",
        risk: Literal["normal", "high"] = "normal",
        conversation: str | None = None,
        person: str = "user",
    ) -> Result:
        """Work on a task. Whatever the model does, it ends in a result and leaves a trace."""
        result, _ = self._work(task, kind, risk, conversation or new_id("conversation"), person, self.budget)
        self._learn(task, result.conversation, person)
        return result

    def tell(
        self, message: str, *, conversation: str, person: str = "user", urgency: Literal["low", "normal"] = "normal"
    ) -> None:
        """Leave a message for later tasks of a conversation. The model is not called."""
        own = {"tags": [EXCHANGE], "context": self.context | {"person": person}, "metadata": {"urgency": urgency}}
        self.memory.add(
            {"kind": "episode", "id": new_id("episode"), "task": message, "trajectory": conversation, **own}
        )
        self._learn(message, conversation, person)

    def _keep_finding(self, aim: drives.Aim, result: Result, work: Work) -> bool:
        """The evidence's own words are stored, and not the model's, since no one is there to read them."""
        grounds = [id for id in result.citations if id not in aim.about]
        calls = [call for call in work.ticks.invocations if "result" in call and call["name"] != "recall"]
        records = (work.served[id].record for id in grounds)
        evidence = [*(f"{each.title}\n{each.body()}" for each in records if each), *(call["result"] for call in calls)]
        reply = review.without_citations(result.text, result.citations)
        finding = review.sentence_behind(reply, evidence, aim.question.partition(": ")[2])
        if result.status != "answered" or not finding:
            return False
        links = [
            {"type": type_, "to": id} for type_, ids in (("about", aim.about), ("derived_from", grounds)) for id in ids
        ]
        provenance = {"model": self.model.model_name, "tool_invocations": calls}
        fields = {"text": finding, "links": links, "provenance": provenance, "context": self.context}
        self.memory.add({"kind": "claim" if aim.is_gap else "idea", **fields})
        return True

    def idle(self) -> Idled:
        """Work on gaps, failing methods and conflicts, until every drive is sated or the budget of calls is spent."""
        worked, closed, stopped = list[Result](), list[str](), "The budget of calls is spent."
        while (left := self.budget.calls - sum(each.calls for each in worked)) > 0:
            if not (aim := drives.choose(self.memory)):
                stopped = "Every drive is sated, or has nothing to work on."
                break
            budget = self.budget.model_copy(update={"calls": left})
            result, work = self._work(aim.question, "answer", "normal", new_id("conversation"), "user", budget)
            worked.append(result)
            if result.status == "failed":
                stopped = result.text
                break
            found = self._keep_finding(aim, result, work)
            closed += aim.about if found and aim.is_gap else []
            goal = {"kind": "goal", "title": aim.question[:2000], "state": "achieved" if found else "abandoned"}
            self.memory.add(
                goal
                | {
                    "id": new_id("goal"),
                    "tags": [f"drive:{aim.drive}", aim.tag],
                    "links": [{"type": "derived_from", "to": result.trace}],
                }
            )
        return Idled(worked=worked, closed=closed, stopped=stopped)
