"""An example memory, and a tour of it."""

import secrets
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml
from hardwon import Memory

from hardwon_api.cli import display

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


def _scenes(memory: Memory) -> Iterator[tuple[str, Any]]:
    agent, curator, analyst = (
        memory.acting_as(*who) for who in (("deploy-bot", "agent"), ("curator", "curator"), ("analyst", "reader"))
    )
    task = "the schema change broke production"
    with agent.run(task, context={"database": "postgres"}, limit=2) as run:
        yield f"An agent recalls: {task!r}. This is the prompt that it gets.", run.packet.to_prompt(700)
        run.use(run.packet.methods[0].id)
        run.finish("success")
    yield "It checks a plan against known failures.", agent.check("If the API answers 429, retry immediately")
    yield "Two agents disagree, and it is told.", agent.recall("payments API rate limit", kind="claim").to_prompt(400)
    yield "It asks about something that no one here knows.", agent.recall("how long do I roast a chicken").to_prompt()
    for host in ("gateway", "mail server", "VPN"):
        agent.report(
            None,
            "success",
            task=f"renew the TLS certificate of the {host}",
            actions=["request_certificate", "install_certificate", "reload_service"],
        )
    agent.consolidate()
    yield (
        "Three runs with no method were distilled into one, with no LLM.",
        agent.recall("our HTTPS cert expires tomorrow", kind="method", limit=1),
    )
    yield "A curator opens the queue.", curator.queue()
    yield "The gate shows each check.", curator.gate("rollback")
    yield "The curator promotes the method.", curator.promote("rollback", reason="It passes the gate.")
    conflict = curator.conflicts(record="rate-500")[0].id
    yield (
        "The curator settles the conflict.",
        curator.settle(conflict, "keep", keep="rate-500", reason="It was measured."),
    )
    yield "An analyst traces a smooth claim back to its rough origin.", analyst.lineage("best-practice")
    yield "What would break if that origin were wrong?", analyst.impact("ache")
    yield (
        "Is this idea new?",
        analyst.novelty("Let flaky tests run without blocking the merge").model_copy(update={"nearest": []}),
    )
    with TemporaryDirectory() as folder:
        memory.export(folder, "skills", promoted_only=True)
        yield (
            "Promoted methods leave as Agent Skills.",
            "\n".join(sorted(str(path.relative_to(folder)) for path in Path(folder).glob("*/*"))),
        )
    yield "The ledger's hash chain still holds.", analyst.verify()


def tour(memory: Memory, as_json: bool) -> None:
    for number, (caption, response) in enumerate(_scenes(memory), 1):
        if not as_json:
            click.secho(f"\n{number}. {caption}", fg="cyan", bold=True)
            display.show(response)
    if as_json:
        display.show(memory.status(), as_json)
    else:
        click.echo("\nNext: `hardwon demo --serve` opens the console, and `hardwon mcp-config` connects your agent.")
