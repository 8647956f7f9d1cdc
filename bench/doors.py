"""What each interface adds to a recall, and how a server bears a bulk write and the loss of its Neo4j."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx2
import numpy as np
from anyio.from_thread import start_blocking_portal
from hardwon import HardwonError, Memory, UnavailableError
from hardwon_api import Client
from mcp import Client as McpClient
from mcp.client.streamable_http import streamable_http_client

from bench import corpus
from bench.common import HARDWON, arguments, in_turns, milliseconds, show
from tools.neo4j_server import Server, free_port

_PACKET = re.compile(rb'"assessment"|<memory>')  # as JSON, or as a prompt
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


@contextmanager
def served(location, memory):
    port, token = free_port(), memory.token_create(actor="bench", role="admin").token
    command = [*HARDWON, "--store", location, "--space", memory.space_name, "serve"]
    command += ["--port", str(port), "--consolidate-every", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            client = Client(url := f"http://127.0.0.1:{port}", token, space=memory.space_name)
            while process.poll() is None:
                with suppress(HardwonError):
                    client.recall("warm up")
                    break
                time.sleep(0.2)
            yield url, token, client
        finally:
            process.terminate()


@contextmanager
def mcp_caller(url, token):
    """The SDK's own client."""
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=600)
    client = McpClient(streamable_http_client(f"{url}/mcp", http_client=http))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def call(name, given):
            result = portal.call(client.call_tool, "operation", {"name": name, "arguments": given})
            assert not result.is_error, result.content

        yield call


def rpc(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def tool_call(query):
    return rpc("tools/call", name="recall", arguments={"task": query})


def poster(url, token):
    connection = HTTPConnection(url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": HELLO["protocolVersion"]}

    def post(path, body):
        connection.request("POST", path, body, headers)
        assert _PACKET.search(answer := connection.getresponse().read()), answer

    return post


@contextmanager
def piped(location, space):
    command = [*HARDWON, "--store", location, "--space", space, "mcp", "--consolidate-every", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(line):
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            return process.stdout.readline()

        def recall(query):
            assert _PACKET.search(answer := send(tool_call(query))), answer

        send(rpc("initialize", **HELLO))
        process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        yield recall


def compare(library, doors):
    """Each door takes turns with the library, so that drift and cold caches fall on both alike."""
    for name, door in doors.items():
        in_turns([library, door], corpus.queries(300))  # so that both processes keep the same nodes
        alone, through = in_turns([library, door], corpus.queries(300), warm=60)
        show(f"Recall through {name}: median, added", f"{through:.1f}", f"{through - alone:.1f}")


def overheads(location):
    with (
        corpus.loaded(location, 100_000) as memory,
        served(location, memory) as (url, token, client),
        mcp_caller(url, token) as sdk,
        piped(location, memory.space_name) as stdio,
    ):
        post, post_mcp = poster(url, token), poster(url, token)
        doors = {
            "HTTP": lambda query: post(f"/v1/spaces/{memory.space_name}/recall", json.dumps({"task": query}).encode()),
            "MCP on stdio": stdio,
            "MCP on HTTP": lambda query: post_mcp("/mcp", tool_call(query)),
            "hardwon_api.Client": client.recall,
            "the MCP SDK's client": lambda query: sdk("recall", {"task": query}),
        }
        compare(memory.recall, doors)
        other = Client(url, memory.token_create(actor="bench", role="admin", spaces=["bulk"]).token, space="bulk")
        bulk = threading.Thread(
            target=other.add_many, args=[[{"kind": "method", "text": t} for t in corpus.texts(600)]]
        )
        bulk.start()
        post = poster(url, token)  # the first connection has been idle too long
        times = milliseconds(doors["HTTP"], (query for query in corpus.queries(900) if bulk.is_alive()))
        bulk.join()
        other.erase(everything=True, reason="the benchmark is over")
    show("HTTP recall during a bulk write: median, p99", f"{np.median(times):.1f}", f"{np.percentile(times, 99):.1f}")


def outage():
    """A Neo4j of its own is frozen, as a lost network would leave it, and then killed."""

    def refused(_):
        with suppress(UnavailableError):
            raise AssertionError(client.recall("anything"))

    with tempfile.TemporaryDirectory() as home:
        (database := Server(Path(home))).start()
        try:
            with Memory.open(database.uri) as memory, served(database.uri, memory) as (_, _, client):
                os.kill(database.process.pid, signal.SIGSTOP)
                time.sleep(1.5)
                show("Until a 503 with Neo4j frozen, worst ms", round(max(milliseconds(refused, range(3)))))
                database.kill()
                show("Until a 503 with Neo4j killed, worst ms", round(max(milliseconds(refused, range(3)))))
                database.start()
                show("The first recall once it is back, ms", round(*milliseconds(client.recall, ["anything"])))
        finally:
            database.kill()


if __name__ == "__main__":
    options = arguments(__doc__, parts=["overheads", "outage"])
    for kind in options.stores if "overheads" in options.parts else ():
        with corpus.place(kind) as location:
            show(kind)
            overheads(location)
    if "outage" in options.parts:
        outage()
