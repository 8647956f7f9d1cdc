"""Pydantic AI agents: a capability that recalls before a run, reports after it, and offers MCP's tools."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.records.base import Context
from hardwon.records.kinds import Outcome
from hardwon.verbs import Verbs
from pydantic_ai import AgentRunResult, FunctionToolset, ModelResponse, ModelRetry, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability

from hardwon_api import agent_run
from hardwon_api.agent_run import Recalled, Runs
from hardwon_api.mcp.tools import catalogue


@dataclass
class Remembering(AbstractCapability[Any]):
    """`judge` reads a run's result and gives its outcome. Without one it is `unknown`, to be attached later."""

    memory: Verbs
    judge: Callable[[AgentRunResult[Any]], Outcome] | None = None
    context: Context | None = None
    max_tokens: int = 1500
    tools: bool = True
    _run: Recalled | None = field(default=None, init=False)
    _calls: list[dict[str, Any]] = field(default_factory=list, init=False)
    _replies: list[str] = field(default_factory=list, init=False)

    @property
    def _runs(self) -> Runs:
        return Runs(self.memory, self.context, self.max_tokens)

    async def for_run(self, ctx: RunContext[Any]) -> Remembering:
        """Each run gets a copy, so that runs at the same time keep apart."""
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or ()
        copy = replace(self)
        copy._run = await asyncio.to_thread(
            self._runs.recall, "\n".join(each for each in parts if isinstance(each, str))
        )
        return copy

    def get_instructions(self) -> Any:
        """A function, since a string would be read as a template."""
        return lambda: self._run["prompt"] if self._run else ""

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not self.tools:
            return None
        return FunctionToolset(
            [
                Tool.from_schema(
                    agent_run.tool(self.memory, each["name"], ModelRetry),
                    each["name"],
                    each["description"],
                    each["schema"],
                )
                for each in catalogue("agent")
            ]
        )

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, response: ModelResponse
    ) -> ModelResponse:
        """A typed result comes as the arguments of a call, and may cite a method there."""
        self._replies += [response.text or "", *(call.args_as_json_str() for call in response.tool_calls)]
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: Any, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        try:
            result = await handler(args)
        except Exception as error:
            self._calls.append(agent_run.invocation(call.tool_name, call.args, repr(error), failed=True))
            raise
        self._calls.append(agent_run.invocation(call.tool_name, call.args, result, failed=False))
        return result

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        try:
            result: AgentRunResult[Any] = await handler()
        except BaseException as error:
            if self._run:  # not in a thread, so that a cancelled run is stored too
                self._runs.report_error(self._run, self._calls, self._replies, error)
            raise
        if self._run:
            outcome = self.judge(result) if self.judge else "unknown"
            await asyncio.to_thread(self._runs.report, self._run, self._calls, self._replies, outcome)
        return result
