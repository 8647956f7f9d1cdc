"""LangGraph and LangChain agents: tools, and hooks that recall before a run and report after it."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Annotated, Any, NotRequired

from hardwon.records.base import Context
from hardwon.records.kinds import Outcome
from hardwon.verbs import Verbs
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
from langchain.agents.middleware.types import OmitFromInput
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException
from langgraph.errors import GraphBubbleUp

from hardwon_api import agent_run
from hardwon_api.agent_run import Runs
from hardwon_api.mcp.tools import catalogue

_RUNS_KEPT = 1000


def tools(memory: Verbs) -> list[StructuredTool]:
    """The tools that MCP offers an agent."""
    return [
        StructuredTool(
            name=each["name"],
            description=each["description"],
            args_schema=each["schema"],
            func=agent_run.tool(memory, each["name"], ToolException),
            handle_tool_error=True,
        )
        for each in catalogue("agent")
    ]


class MemoryState(AgentState[Any]):
    hardwon: NotRequired[Annotated[dict[str, Any], OmitFromInput]]


class _Progress:
    """A run's calls and replies. They are noted as they happen, since a summary may take them out of its messages."""

    def __init__(self) -> None:
        self.calls: dict[str, dict[str, Any]] = {}
        self.replies: dict[str, None] = {}
        self.has_raised = False

    def note(self, messages: Sequence[AnyMessage], earlier: Sequence[str]) -> None:
        new = [each for each in messages if each.id not in earlier]
        replies = [each for each in new if isinstance(each, AIMessage)]
        self.replies |= dict.fromkeys(each.text for each in replies)
        asked = {call["id"]: call for each in replies for call in each.tool_calls}
        for id, made in asked.items():  # in the order asked, whichever ends first
            self.calls.setdefault(str(id), {"name": made["name"]})
        for each in new:
            if isinstance(each, ToolMessage) and (call := asked.get(each.tool_call_id)):
                self.note_call(call, each.text, each.status == "error")

    def note_call(self, call: Any, output: str, failed: bool) -> None:
        self.calls[call["id"]] = agent_run.invocation(call["name"], call["args"], output, failed)


class Hooks(AgentMiddleware[MemoryState, Any, Any]):
    """Middleware for `create_agent`. In a graph of your own, add `recall` and `report` as nodes.

    `judge` reads the final state and gives the outcome. Without one it is `unknown`, to be attached later.
    List it before any middleware that retries, so that it sees only the errors which end a run.
    """

    state_schema = MemoryState

    def __init__(
        self,
        memory: Verbs,
        judge: Callable[[Any], Outcome] | None = None,
        context: Context | None = None,
        max_tokens: int = 1500,
    ) -> None:
        super().__init__()
        self._runs, self._judge = Runs(memory, context, max_tokens), judge
        self._under_way: OrderedDict[str, _Progress] = OrderedDict()
        self._lock = Lock()

    def _progress(self, state: Any) -> _Progress:
        run = state["hardwon"]
        with self._lock:
            progress = self._under_way.setdefault(run["episode"], _Progress())
            if len(self._under_way) > _RUNS_KEPT:  # runs that were interrupted and never resumed
                self._under_way.popitem(last=False)
            progress.note(state["messages"], run["earlier"])
        return progress

    def recall(self, state: MemoryState) -> dict[str, Any]:
        asked = next((each.text for each in reversed(state["messages"]) if isinstance(each, HumanMessage)), "")
        run = self._runs.recall(asked)
        return {"hardwon": {**run, "earlier": [each.id for each in state["messages"]]} if run else {}}

    def report(self, state: MemoryState) -> dict[str, Any]:
        run: Any = state.get("hardwon")
        if not run:
            return {}
        progress, outcome = self._progress(state), self._judge(state) if self._judge else "unknown"
        self._under_way.pop(run["episode"], None)
        if progress.has_raised:  # it was retried or resumed after an error, and that attempt has its own episode
            run = run | {"episode": f"{run['episode']}-2"}
        self._runs.report(run, list(progress.calls.values()), progress.replies, outcome)
        return {"hardwon": run}

    def before_agent(self, state: MemoryState, runtime: Any) -> dict[str, Any]:
        return self.recall(state)

    def after_agent(self, state: MemoryState, runtime: Any) -> dict[str, Any]:
        return self.report(state)

    @contextmanager
    def _watched(self, state: Any, call: Any = None) -> Iterator[_Progress]:
        """A run that raises never reaches `after_agent`, so it is reported here."""
        progress = self._progress(state) if state.get("hardwon") else _Progress()
        try:
            yield progress
        except GraphBubbleUp:  # a pause for a person, or a jump to another graph
            raise
        except BaseException as error:
            if call:
                progress.note_call(call, repr(error), failed=True)
            with self._lock:
                is_first, progress.has_raised = not progress.has_raised, True
            if is_first and state.get("hardwon"):
                self._runs.report_error(state["hardwon"], list(progress.calls.values()), progress.replies, error)
            raise

    def _with_memory(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """The system message's own blocks stay as they are, with their `cache_control`."""
        state: Any = request.state
        if not (prompt := state.get("hardwon", {}).get("prompt")):
            return request
        system = request.system_message or SystemMessage("")
        if isinstance(system.content, str):
            content: Any = f"{system.content}\n\n{prompt}".lstrip()
        else:
            content = [*system.content, {"type": "text", "text": prompt}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        with self._watched(request.state):
            return handler(self._with_memory(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        with self._watched(request.state):
            return await handler(self._with_memory(request))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with self._watched(request.state, request.tool_call) as progress:
            return _noted(progress, request.tool_call, handler(request))

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with self._watched(request.state, request.tool_call) as progress:
            return _noted(progress, request.tool_call, await handler(request))


def _noted(progress: _Progress, call: Any, result: Any) -> Any:
    if isinstance(result, ToolMessage):
        progress.note_call(call, result.text, result.status == "error")
    return result
