"""What the adapters for agent frameworks share: recalling before a run, and reporting after it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from hardwon import HardwonError
from hardwon.exchange.formats import runs
from hardwon.ledger import new_id
from hardwon.records.base import Context
from hardwon.records.kinds import Outcome
from hardwon.search.text import excerpt
from hardwon.verbs import Verbs

from hardwon_api.mcp.tools import use

CITE = "If you follow a stored method, cite its id in square brackets in your answer."


class Recalled(TypedDict):
    """Plain data, so that a framework can keep it in a checkpoint."""

    episode: str
    """The id that the run's episode will have."""
    task: str
    prompt: str
    receipt: str
    methods: list[str]


def invocation(name: str, arguments: Any, output: Any, failed: bool) -> dict[str, Any]:
    return runs.invocation(name, arguments) | {"error" if failed else "result": excerpt(runs.prose(output) or output)}


def tool(memory: Verbs, name: str, refusal: Callable[[str], Exception]) -> Callable[..., str]:
    """One of MCP's tools as a function. `refusal` is the exception by which the framework tells a model of an error."""

    def call(**arguments: Any) -> str:
        try:
            return use(memory, name, arguments)
        except HardwonError as error:
            raise refusal(str(error)) from error

    return call


@dataclass(frozen=True)
class Runs:
    memory: Verbs
    context: Context | None
    max_tokens: int

    def recall(self, asked: str) -> Recalled | None:
        if not (task := excerpt(asked, runs.LONGEST_TASK)).strip():
            return None
        packet = self.memory.recall(task, context=self.context, unasked=True)
        prompt = "\n".join([packet.to_prompt(self.max_tokens), *([CITE] if packet.methods else [])])
        methods = [hit.id for hit in packet.methods]
        return Recalled(episode=new_id("episode"), task=task, prompt=prompt, receipt=packet.receipt, methods=methods)

    def report(
        self, run: Recalled, calls: list[dict[str, Any]], replies: Iterable[str], outcome: Outcome, diagnosis: str = ""
    ) -> None:
        """Being shown a method is not using it: only one that the model cited earns or loses by the outcome."""
        said = "\n".join(replies)
        episode = runs.episode(run["task"], "", calls, None)
        details: Any = {
            "provenance": episode["provenance"],
            "links": [{"type": "used", "to": id} for id in run["methods"] if f"[{id}]" in said],
            "context": self.context,
        }
        self.memory.report(
            None,
            outcome,
            id=run["episode"],
            task=episode["task"],
            receipt=run["receipt"],
            actions=episode["actions"],
            diagnosis=diagnosis,
            **details,
        )

    def report_error(
        self, run: Recalled, calls: list[dict[str, Any]], replies: Iterable[str], error: BaseException
    ) -> None:
        """An error's message may hold a tool's raw output, so only its type goes into the diagnosis."""
        outcome: Outcome = "failure" if isinstance(error, Exception) else "unknown"
        try:
            self.report(run, calls, replies, outcome, f"The run raised {type(error).__name__}.")
        except HardwonError as unsent:  # the run's own error is the one to raise
            error.add_note(f"Hardwon could not record this run: {unsent}")
