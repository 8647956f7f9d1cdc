"""MCP, on stdio and inside the HTTP server."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from typing import Any

import anyio
from hardwon import HardwonError, Memory
from hardwon.records.base import Role
from hardwon.verbs import Verbs
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from hardwon_api.background import consolidating
from hardwon_api.mcp import tools


@cache
def _tools(role: Role) -> types.ListToolsResult:
    listed = [
        types.Tool(
            name=tool["name"],
            description=tool["description"],
            input_schema=tool["schema"],
            _meta={"anthropic/alwaysLoad": True} if tool["name"] in tools.ALWAYS_LOADED else None,
            annotations=types.ToolAnnotations(
                read_only_hint=not tool["writes"],
                open_world_hint=False,
                destructive_hint=role == "admin" and tool["name"] == tools.OTHER,
            ),
        )
        for tool in tools.catalogue(role)
    ]
    return types.ListToolsResult(tools=listed)


def build(caller: Callable[[Any], tuple[Verbs, Role]], consolidates: bool = True) -> Server[Any]:
    """`caller` gives the memory and the role behind a request."""

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return _tools(caller(context)[1])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text = await anyio.to_thread.run_sync(
                tools.use, caller(context)[0], params.name, params.arguments or {}, consolidates
            )
        except HardwonError as error:
            return types.CallToolResult(content=[types.TextContent(type="text", text=str(error))], is_error=True)
        # With no structured content: Claude Code and Codex would show the model that in place of the text.
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    return Server(
        "hardwon",
        version=version("hardwon"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: None,  # else the SDK lists the tools on every call
    )


def serve_stdio(store: Verbs, for_client: Callable[[str], Verbs], role: Role, consolidate_every: float) -> None:
    def caller(context: Any) -> tuple[Verbs, Role]:
        client = context.session.client_params
        return for_client((client and client.client_info.name) or "mcp-client"), role

    async def run() -> None:
        server = build(caller, consolidate_every > 0)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    every = 0 if role == "reader" else consolidate_every
    with consolidating(store, every) if isinstance(store, Memory) else nullcontext():
        anyio.run(run)
