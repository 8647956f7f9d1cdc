import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from tests.helpers import HARDWON, ROLLBACK, TASK, claim, hardwon, ids

AGENT_TOOLS = {"recall", "report", "get", "remember", "check", "lineage", "challenge", "operation"}


async def close_the_loop(client):
    listed = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert listed.keys() == AGENT_TOOLS and listed["recall"].meta == {"anthropic/alwaysLoad": True}
    assert (await client.call_tool("remember", ROLLBACK)).content[0].text == "Stored as rollback."
    answers = [await client.call_tool("recall", {"task": TASK}) for _ in range(2)]
    first, second = (answer.content[0].text for answer in answers)
    assert "METHOD [rollback]" in first and not answers[0].structured_content
    assert "not reported" not in first and re.search(r"RECEIPT (\S+)", first)[1] in second
    assert not (await client.call_tool("report", {"method_id": "rollback", "outcome": "success"})).is_error
    assert "Stop the writers" in (await client.call_tool("get", {"id": "rollback"})).content[0].text
    refused = await client.call_tool("promote", {"id": "rollback", "reason": "mine"})
    assert refused.is_error and "curator" in refused.content[0].text
    return re.search(r"originator: (\S+)", (await client.call_tool("lineage", {"id": "rollback"})).content[0].text)[1]


def stdio(location, memory, *options):
    return StdioServerParameters(
        command=sys.executable,
        args=[*HARDWON[1:], "--store", location, "--space", memory.space_name, *options, "mcp"],
        env=dict(os.environ),
    )


@pytest.mark.slow
def test_the_sdk_client_closes_the_loop_over_stdio_and_sees_other_writers(location, memory):
    async def work():
        async with Client(
            stdio(location, memory), mode="legacy", client_info=types.Implementation(name="editor", version="1")
        ) as client:
            assert await close_the_loop(client) == "editor"
            hardwon(
                "--store", location, "--space", memory.space_name, "add", json.dumps(claim("c", "Zebras cross at dusk"))
            )
            killed = "from hardwon import Memory; import os, sys; Memory.open(sys.argv[1], space=sys.argv[2]).space.commit(lambda c: (c.actor('x'), c.flush(), os._exit(9)))"
            assert subprocess.run([sys.executable, "-c", killed, location, memory.space_name]).returncode == 9
            assert "[c]" in (await client.call_tool("recall", {"task": "zebras"})).content[0].text
            assert not (await client.call_tool("remember", claim("d", "No stale lock"))).is_error

    asyncio.run(work())
    assert [each.task for each in memory.list(kind="episode")] == [TASK] and memory.verify().ok


def test_the_sdk_client_closes_the_loop_over_http_and_only_a_curator_has_curators_tools(server, memory):
    @asynccontextmanager
    async def connect(role):
        headers = {"Authorization": f"Bearer {memory.token_create(actor=role, role=role).token}"}
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(f"{server}/mcp", http_client=http)) as client,
        ):
            yield client

    async def work():
        async with connect("agent") as agent, connect("curator") as curator:
            assert await close_the_loop(agent) == "agent"
            assert {tool.name for tool in (await curator.list_tools()).tools} > AGENT_TOOLS | {"promote", "queue"}
            assert "plan" in (await curator.call_tool("operation", {"name": "check"})).content[0].text
            await curator.call_tool("promote", {"id": "rollback", "reason": "known", "override": True})

    asyncio.run(work())
    assert (
        ids(memory.list(status="promoted")) == ["rollback"] and httpx2.post(f"{server}/mcp", json={}).status_code == 401
    )


@pytest.mark.slow
def test_on_an_empty_folder_with_no_model_the_handshake_works_and_stdout_is_only_json_rpc(tmp_path):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    environment = os.environ | {"HARDWON_MODEL_DIR": str(tmp_path)}
    with subprocess.Popen(
        [*HARDWON, "--store", tmp_path / "new", "mcp"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
    ) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            return "id" in message and json.loads(process.stdout.readline())["result"]

        assert send(id=1, method="initialize", params=hello)["serverInfo"]["name"] == "hardwon"
        send(method="notifications/initialized")
        assert (
            "HARDWON_MODEL_DIR"
            in send(id=2, method="tools/call", params={"name": "recall", "arguments": {"task": "x"}})["content"][0][
                "text"
            ]
        )
        process.stdin.close()
        assert process.stdout.read() == ""
