"""LangGraph and LangChain agents: tools, and hooks that recall before a run and report after it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from hardwon import HardwonError
from hardwon.exchange.formats import chats
from hardwon.records.base import Context
from hardwon.records.kinds import Outcome
from hardwon.search.text import excerpt
from hardwon.verbs import Verbs
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
from langchain.agents.middleware.types import OmitFromInput
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException

from hardwon_api.mcp.tools import catalogue, use


def tools(memory: Verbs) -> list[StructuredTool]:
    """The tools that MCP offers an agent."""

    def tool(name: str, description: str, schema: dict[str, Any], writes: bool) -> StructuredTool:
        def call(**arguments: Any) -> str:
            try:
                return use(memory, name, arguments)
            except HardwonError as error:
                raise ToolException(str(error)) from error

        return StructuredTool(name=name, description=description, args_schema=schema, func=call, handle_tool_error=True)

    return [tool(**each) for each in catalogue("agent")]


class MemoryState(AgentState[Any]):
    hardwon: NotRequired[Annotated[dict[str, Any], OmitFromInput]]


class Hooks(AgentMiddleware[MemoryState, Any, Any]):
    """Middleware for `create_agent`. In a graph of your own, add `recall` and `report` as nodes.

    `judge` reads the final state and gives the outcome. Without one it is `unknown`, to be attached later.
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
        self.memory, self.judge, self.context, self.max_tokens = memory, judge, context, max_tokens

    def recall(self, state: MemoryState) -> dict[str, Any]:
        asked = next((each.text for each in reversed(state["messages"]) if isinstance(each, HumanMessage)), "")
        task = excerpt(asked, chats.LONGEST_TASK)
        if not task.strip():
            return {"hardwon": {}}
        packet = self.memory.recall(task, context=self.context)
        prompt = packet.to_prompt(self.max_tokens)
        if packet.methods:
            prompt += "\nIf you follow a stored method, cite its id in square brackets in your answer."
        methods = [hit.id for hit in packet.methods]
        return {
            "hardwon": {
                "task": task,
                "prompt": prompt,
                "receipt": packet.receipt,
                "methods": methods,
                "from": len(state["messages"]),
            }
        }

    def report(self, state: MemoryState) -> dict[str, Any]:
        if not (recalled := state.get("hardwon")):
            return {}
        messages = state["messages"][recalled["from"] :]
        replies = [each for each in messages if isinstance(each, AIMessage)]
        calls = {
            call["id"]: chats.invocation(call["name"], call["args"]) for each in replies for call in each.tool_calls
        }
        for each in messages:
            if isinstance(each, ToolMessage) and each.tool_call_id in calls:
                chats.answer(calls[each.tool_call_id], f"Error: {each.text}" if each.status == "error" else each.text)
        # Being shown a method is not using it: only one that the model cited earns or loses by the outcome.
        used = [id for id in recalled["methods"] if any(f"[{id}]" in each.text for each in replies)]
        episode = chats.episode(recalled["task"], "", list(calls.values()), None)
        details: Any = {
            "provenance": episode["provenance"],
            "links": [{"type": "used", "to": id} for id in used],
            "context": self.context,
        }
        outcome = self.judge(state) if self.judge else "unknown"
        stored = self.memory.report(
            None, outcome, task=episode["task"], receipt=recalled["receipt"], actions=episode["actions"], **details
        )
        return {"hardwon": recalled | {"episode": stored.id}}

    def before_agent(self, state: MemoryState, runtime: Any) -> dict[str, Any]:
        return self.recall(state)

    def after_agent(self, state: MemoryState, runtime: Any) -> dict[str, Any]:
        return self.report(state)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        state: Any = request.state
        parts = [request.system_prompt, state.get("hardwon", {}).get("prompt")]
        return handler(
            request.override(system_message=SystemMessage("\n\n".join(filter(None, parts)))) if parts[1] else request
        )

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        return await self.wrap_model_call(request, handler)
