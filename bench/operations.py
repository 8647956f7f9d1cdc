"""Every operation through the library, HTTP, MCP and the command line, and every console page, at two sizes."""

import json
import time
from itertools import count, cycle

import httpx2
from click.testing import CliRunner
from hardwon.operations.table import OPERATIONS
from hardwon_api.cli import main

from bench import corpus
from bench.common import arguments, median, show
from bench.doors import mcp_caller, served

WHOLE_SPACE = ("verify", "validate", "groundedness", "reindex", "consolidate", "share")
"""These read all that is stored, or all that is new, so scale.py and growth.py time them."""
PAGES = [
    "",
    "queue",
    "browse",
    "conflicts",
    "ideas",
    "record?id=r0",
    "lineage?id=r60",
    "recall?task=compress+a+folder",
    "trajectory?id=timed",
]
serial = count(time.time_ns())
to_pin = cycle(f"r{n}" for n in range(11, 16))


def prepared(memory, name):
    """Arguments for one call, on records made for it."""
    n, why = next(serial), {"reason": "timing"}
    other = memory.acting_as("other", "agent")

    def new(kind="method", **fields):
        return other.add({"kind": kind, "text": f"timing {next(serial)}", **fields}).id

    def after(verb):
        getattr(memory, verb)(id := new(), **why)
        return id

    def pinned(wanted):
        """Always of the same few, since each recall looks at all that were ever pinned."""
        if memory.get(id := next(to_pin)).pinned != wanted:
            (memory.pin if wanted else memory.unpin)(id, **why)
        return id

    def disputed():
        memory.challenge(id := new(), **why)
        return memory.conflicts(record=id)[0].id

    [query], record = corpus.queries(1, skip=n % 900), {"kind": "method", "text": f"timing {n}"}
    makers = {
        "add": lambda: {"record": record},
        "add_many ingest": lambda: {"records": [record]},
        "revise preview": lambda: {"id": new(), "changes": {"title": "x"}},
        "recall": lambda: {"task": query},
        "check": lambda: {"plan": query},
        "get history profile effect gate lineage originals envelope impact": lambda: {"id": "r1"},
        "compare": lambda: {"a": "r1", "b": "r2"},
        "report": lambda: {"method_id": "r3", "outcome": "success", "task": query},
        "conclude": lambda: {"outcome": "success", "id": new("episode")},
        "judge": lambda: {"outcome": "failure", "id": other.report("r3", "success", task=f"timing {n}").id},
        "timeline": lambda: {"trajectory": "timed"},
        "attempts": lambda: {"id": "r92"},
        "pin": lambda: {"id": pinned(False), **why},
        "unpin": lambda: {"id": pinned(True), **why},
        "trust": lambda: {"source": f"https://trusted{n}.example", **why},
        "receipt replay": lambda: {"id": memory.recall(query).receipt},
        "feedback": lambda: {"receipt": memory.recall(query).receipt, "record": "r1", "verdict": "missed"},
        "promote": lambda: {"id": new(), "override": True, **why},
        "demote": lambda: {"id": after("deprecate"), **why},
        "deprecate retract erase challenge qualify corroborate": lambda: {"id": new(), **why},
        "restore": lambda: {"id": after("retract"), **why},
        "accept": lambda: {"id": memory.acting_as("third", "agent").revise(new(), {"title": "x"}).id, **why},
        "confirm merge": lambda: {"id": new(), "original": "r4", **why},
        "crystallize": lambda: {"id": new("goal"), **why},
        "release": lambda: {"id": new(provenance={"sources": ["https://x.example"]}), **why},
        "decide": lambda: {"action": "snooze", "ids": [new(provenance={"sources": ["https://x.example"]})], **why},
        "undo": lambda: {"decision": memory.deprecate(new(), **why).id, **why},
        "set_policy": lambda: {"changes": {"receipt_days": 90}, **why},
        "conflict": lambda: {"id": memory.conflicts(limit=1)[0].id},
        "conflicts": lambda: {"limit": 100},
        "settle": lambda: {"id": disputed(), "resolution": "dismiss", **why},
        "receive": lambda: {"envelope": memory.envelope("r1").to_text()},
        "novelty search": lambda: {"text": query},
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


def pages(memory, url, token):
    """The ideas page is also timed just after a new idea, when it has to cluster."""
    browser = httpx2.Client(base_url=url, cookies={"hardwon_session": token}, timeout=600)

    def visit(path):
        browser.get(path).raise_for_status()

    def new_idea():
        memory.add({"kind": "idea", "text": corpus.texts(1, next(serial))[0]})
        return "ideas"

    paths = [*PAGES, f"conflict?id={memory.conflicts(limit=1)[0].id}", f"receipt?id={memory.recall('x').receipt}"]
    show("Console pages", *(f"/{path.partition('?')[0]} {median(visit, [path] * 7):.0f}" for path in paths))
    show("Ideas, just after a new one", f"{median(visit, (new_idea() for _ in range(7))):.0f}")


def measure(location, size, parts):
    with (
        corpus.loaded(location, size) as memory,
        served(location, memory) as (url, token, client),
        mcp_caller(url, token) as mcp,
    ):
        memory.report("r1", "success", task="compress a folder", trajectory="timed")
        if "pages" in parts:
            pages(memory, url, token)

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
                    f"{median(lambda given: door(name, given), [prepared(memory, name) for _ in range(5)]):.0f}"
                    for door in usable
                ),
            )


if __name__ == "__main__":
    options = arguments(__doc__, sizes=[10_000, 100_000], parts=["pages", "each"])
    for kind in options.stores:
        with corpus.place(kind) as location:
            for size in options.sizes:
                show(f"{kind}, {size:,}: median ms", "library", "HTTP", "MCP", "command line")
                measure(location, size, options.parts)
