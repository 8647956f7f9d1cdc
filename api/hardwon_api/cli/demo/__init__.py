"""An example memory. `story` tells what happens in it."""

import secrets
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml
from hardwon import Memory

_RUNS = {
    "rollback": ("undo the migration that broke {}", "SSSSSSFSSSSSSSSSSS"),
    "canary": ("ship the new build of {}", "SSSSSSSSSSSS"),
    "big-bang": ("push a release of {} to all hosts", "SFFSF"),
    "nightly-restore": ("check the backup of {}", "SSSSSSSSSSSS"),
    "flaky": ("the {} tests fail at random", "SFS"),
}
_SERVICES = """orders billing search accounts shipping catalog reviews invoices returns pricing stock checkout coupons
    ledger mail profiles reports support""".split()


@contextmanager
def place(store: str, space: str, keep: bool) -> Iterator[tuple[str, str]]:
    """Where the example goes. On Neo4j it stays, in a space of its own, so that it can be read in Cypher."""
    if keep or store.startswith(("neo4j", "bolt")):
        yield store, space if keep else f"demo-{secrets.token_hex(3)}"
    else:
        with TemporaryDirectory() as folder:
            yield folder, space


def _work(memory: Memory, method: str, task: str, results: str, days_ago: int) -> None:
    for number, result in enumerate(results):
        agent = memory.acting_as(("deploy-bot", "ops-agent", "code-agent")[number % 3], "agent")
        packet = agent.recall(task.format(_SERVICES[number % len(_SERVICES)]))
        when = datetime.now(UTC) - timedelta(days=days_ago - number)
        agent.report(
            method,
            "success" if result == "S" else "failure",
            task=packet.task,
            receipt=packet.receipt,
            occurred_at=when,
        )


def load(memory: Memory) -> None:
    for actor, records in yaml.safe_load((files(__name__) / "example.yaml").read_text("utf-8")).items():
        memory.acting_as(actor, "agent").add_many(records)
    for method, (task, results) in _RUNS.items():
        _work(memory, method, task, results, 30)
    curator, agent = memory.acting_as("curator", "curator"), memory.acting_as("ops-agent", "agent")
    curator.decide("promote", ["canary", "nightly-restore"], reason="Twelve clean runs each.")
    curator.deprecate("big-bang", replacement="canary", reason="It failed three releases of five.")
    _work(memory, "nightly-restore", "restore last night's backup of {}", "FFFFFF", 7)
    tried: Any = {
        "links": [{"type": "used", "to": "idea-quarantine"}],
        "diagnosis": "No one looked at the lane, and a real bug shipped.",
    }
    agent.report(None, "failure", task="try a non-blocking lane for flaky tests", **tried)
    agent.consolidate()
    agent.revise(
        "bisect",
        {"steps": ["Run the test three times at each commit", "Run git bisect with that as its script"]},
        reason="Guards against flakiness.",
    )


def open_console(memory: Memory, store: str, port: int) -> None:
    from hardwon_api.server import Settings, serve

    code, token = secrets.token_urlsafe(16), memory.token_create(actor="curator", role="curator", days=1)
    url = f"http://127.0.0.1:{port}/welcome?code={code}"
    click.echo(f"Open {url}\nTo sign in again, use the token {token.token}", err=True)
    opener = threading.Timer(2, webbrowser.open, [url])
    opener.daemon = True
    opener.start()
    serve(Settings(store=store, space=memory.space_name, port=port, welcome=(code, token.token)))
