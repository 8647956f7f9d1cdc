"""Every operation through the library, HTTP, MCP and the command line, and every console page, at two sizes."""

import json
import os
import random
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import count

import httpx2
import numpy as np
from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from hardwon import HardwonError
from hardwon.verbs import OPERATIONS
from hardwon_api import Client
from hardwon_api.cli import main
from mcp import Client as McpClient
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bench import corpus
from bench.common import HARDWON, arguments, median, milliseconds, show
from tools.neo4j_server import free_port

WHOLE_SPACE = ("verify", "validate", "groundedness", "reindex", "consolidate")
"""These read all that is stored, or all that is new, so scale.py times them."""
PAGES = ["", "queue", "browse", "conflicts", "ideas", "record?id=r0", "lineage?id=r60", "recall?task=compress+a+folder"]
serial = count(time.time_ns())


def prepared(memory, name):
    """Arguments for one call, on records made for it."""
    n, why = next(serial), {"reason": "timing"}
    other = memory.acting_as("other", "agent")

    def new(kind="method", **fields):
        return other.add({"kind": kind, "text": f"timing {next(serial)}", **fields}).id

    def after(verb):
        getattr(memory, verb)(id := new(), **why)
        return id

    def disputed():
        memory.challenge(id := new(), **why)
        return memory.conflicts(record=id)[0].id

    [query], record = corpus.queries(1, skip=n % 900), {"kind": "method", "text": f"timing {n}"}
    makers = {
        "add": lambda: {"record": record},
        "add_many ingest": lambda: {"records": [record]},
        "revise": lambda: {"id": new(), "changes": {"title": "x"}},
        "recall": lambda: {"task": query},
        "check": lambda: {"plan": query},
        "get history profile gate lineage originals envelope impact": lambda: {"id": "r1"},
        "compare": lambda: {"a": "r1", "b": "r2"},
        "report": lambda: {"method_id": "r3", "outcome": "success", "task": query},
        "conclude": lambda: {"outcome": "success", "id": new("episode")},
        "receipt": lambda: {"id": memory.recall(query).receipt},
        "feedback": lambda: {"receipt": memory.recall(query).receipt, "record": "r1", "verdict": "missed"},
        "promote": lambda: {"id": new(), "override": True, **why},
        "demote": lambda: {"id": after("deprecate"), **why},
        "deprecate retract erase challenge qualify corroborate": lambda: {"id": new(), **why},
        "restore": lambda: {"id": after("retract"), **why},
        "accept": lambda: {"id": memory.acting_as("third", "agent").revise(new(), {"title": "x"}).id, **why},
        "confirm merge": lambda: {"id": new(), "original": "r4", **why},
        "crystallize": lambda: {"id": new("goal"), **why},
        "release": lambda: {"id": new(provenance={"sources": ["https://x.example"]}), **why},
        "decide": lambda: {"action": "snooze", "ids": [new()], **why},
        "undo": lambda: {"decision": memory.deprecate(new(), **why).id, **why},
        "set_policy": lambda: {"changes": {"receipt_days": 90}, **why},
        "conflict": lambda: {"id": memory.conflicts(limit=1)[0].id},
        "conflicts": lambda: {"limit": 100},
        "settle": lambda: {"id": disputed(), "resolution": "dismiss", **why},
        "receive": lambda: {"envelope": memory.envelope("r1").to_text()},
        "novelty": lambda: {"text": query},
        "diverse": lambda: {"texts": corpus.queries(5)},
        "prime": lambda: {"goals": [f"timing {n}"]},
        "token_create": lambda: {"actor": "x"},
        "token_revoke": lambda: {"id": memory.token_create(actor="x").id},
    }
    return next((make() for names, make in makers.items() if name in names.split()), {})


def command_line(name, given):
    """In this process, so that it leaves out the start-up, which is timed apart."""
    words = {"get": ["show"], "page": ["page"]}.get(
        name, name.split("_") if "token" in name else [name.replace("_", "-")]
    )
    for key, value in given.items():
        text = value if isinstance(value, str) else json.dumps(value)
        words += (
            [text]
            if key in OPERATIONS[name].positional
            else [f"--{key.replace('_', '-')}", *([] if value is True else [text])]
        )
    return words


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
def mcp_caller(transport):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(McpClient(transport)) as client:

        def call(name, given):
            result = portal.call(client.call_tool, "operation", {"name": name, "arguments": given})
            assert not result.is_error, result.content

        yield call


def over_http(url, token):
    client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=600)
    return streamable_http_client(f"{url}/mcp", http_client=client)


def overheads(location, memory, url, token, client, mcp):
    """Each query goes through every door in turn, so that drift in the machine's speed falls on all alike."""
    plain, headers = HTTPConnection(url.removeprefix("http://")), {"Authorization": f"Bearer {token}"}

    def post(query):
        plain.request("POST", f"/v1/spaces/{memory.space_name}/recall", json.dumps({"task": query}).encode(), headers)
        assert plain.getresponse().read().startswith(b'{"task"')

    words = [*HARDWON[1:], "--store", location, "--space", memory.space_name, "mcp", "--consolidate-every", "0"]
    with mcp_caller(StdioServerParameters(command=HARDWON[0], args=words, env=dict(os.environ))) as stdio:
        doors = {
            "library": memory.recall,
            "HTTP": post,
            "MCP on stdio": lambda query: stdio("recall", {"task": query}),
            "Client": client.recall,
            "library with to_prompt": lambda query: memory.recall(query).to_prompt(),
            "MCP on HTTP": lambda query: mcp("recall", {"task": query}),
        }
        times, rng = {name: [] for name in doors}, random.Random(0)
        for query in corpus.queries(350):
            for name in rng.sample(list(doors), len(doors)):
                times[name] += milliseconds(doors[name], [query])
    for name, each in times.items():
        added = np.subtract(each, times["library"])[100:]
        show(f"Recall through {name}: median, added", f"{np.median(each[100:]):.1f}", f"{np.median(added):.1f}")
    scratch = Client(url, memory.token_create(actor="bench", role="admin", spaces=["bulk"]).token, space="bulk")
    bulk = threading.Thread(
        target=scratch.add_many, args=[[{"kind": "method", "text": text} for text in corpus.texts(600, next(serial))]]
    )
    bulk.start()
    during = [each for query in corpus.queries(900) if bulk.is_alive() for each in milliseconds(post, [query])]
    bulk.join()
    scratch.erase(everything=True, reason="the benchmark is over")
    show("HTTP recall during a bulk write: median, p99", f"{np.median(during):.1f}", f"{np.percentile(during, 99):.1f}")


def measure(location, size, parts):
    with (
        corpus.loaded(location, size) as memory,
        served(location, memory) as (url, token, client),
        mcp_caller(over_http(url, token)) as mcp,
    ):
        if "overheads" in parts:
            overheads(location, memory, url, token, client, mcp)
        if "pages" in parts:
            browser = httpx2.Client(base_url=url, cookies={"hardwon_session": token}, timeout=600)

            def visit(path):
                browser.get(path).raise_for_status()

            pages = [
                *PAGES,
                f"conflict?id={memory.conflicts(limit=1)[0].id}",
                f"receipt?id={memory.recall('x').receipt}",
            ]
            show(
                "Console pages",
                *(f"/{page.partition('?')[0]} {median(visit, [page] * 3):.0f}" for page in pages),
            )

        def cli(name, given):
            result = CliRunner().invoke(
                main,
                ["--store", location, "--space", memory.space_name, "--actor", "bench", *command_line(name, given)],
            )
            assert result.exit_code == 0, (name, result.output)

        doors = [lambda name, given, door=door: door.call(OPERATIONS[name], given) for door in (memory, client)] + [
            mcp,
            cli,
        ]
        for name in (name for name in OPERATIONS if name not in WHOLE_SPACE and "each" in parts):
            usable = doors[:3] if name in ("receive", "ingest", "backup") else doors
            show(
                name,
                *(
                    f"{median(lambda given: door(name, given), [prepared(memory, name) for _ in range(3)]):.0f}"
                    for door in usable
                ),
            )


if __name__ == "__main__":
    options = arguments(__doc__, sizes=[10_000, 100_000], parts=["overheads", "pages", "each"])
    for kind in options.stores:
        with corpus.place(kind) as location:
            for size in options.sizes:
                show(f"{kind}, {size:,}: median ms", "library", "HTTP", "MCP", "command line")
                measure(location, size, options.parts)
