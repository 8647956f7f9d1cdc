"""A day in the example memory. Every indented line is made from an answer that the memory has just given."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

import click
from hardwon import Memory, Provenance, ToolInvocation

from hardwon_api.cli import display

_WIDTH = 100


@dataclass
class Scene:
    caption: str
    lines: list[str]


def _an_agent_works(agent: Memory) -> Iterator[Scene]:
    task = "the schema change broke production"
    with agent.run(task, context={"database": "postgres"}, limit=1, tier="procedural") as run:
        yield Scene(f'An agent asks about "{task}". This goes into its prompt.', run.packet.to_prompt(600).splitlines())
        run.use(method := run.packet.methods[0])
        run.finish("success")
    before, after = method.track, agent.get(method.id).track
    if before and after:
        change = f"Its record goes from {before.successes}/{before.trials} to {after.successes}/{after.trials}."
        yield Scene("It follows the method and reports a success.", [change])
    plan = "If the API answers 429, retry immediately"
    warning = agent.check(plan)[0]
    yield Scene(
        f'It checks a plan: "{plan}".', [f"Known failure: {warning.title}", f"Instead: {warning.corrected_approach}"]
    )
    unknown = agent.recall("how long do I roast a chicken").assessment
    yield Scene(
        "It asks how long to roast a chicken, and the memory says that it does not know.", [unknown.next_action]
    )


def _a_method_is_learned(agent: Memory) -> Iterator[Scene]:
    actions = ["certbot renew", "install the certificate", "reload the service"]
    for host in ("gateway", "mail server", "VPN"):
        agent.report(None, "success", task=f"renew the TLS certificate of the {host}", actions=actions)
    agent.consolidate()
    learned = agent.recall("our HTTPS cert expires tomorrow", kind="method", limit=1).methods[0]
    yield Scene(
        "Three runs renew a certificate with no method to follow. The memory writes one, with no LLM.",
        [learned.title, *(f"{number}. {step}" for number, step in enumerate(learned.steps, 1))],
    )
    dump = agent.report(None, "success", task="dump the orders", actions=["PGPASSWORD=Tr0ub4dor-3 pg_dump orders"])
    yield Scene("Another report holds a password, which is masked before anything is stored.", dump.attempted())


def _a_pitfall_is_learned(agent: Memory, ci: Memory) -> Iterator[Scene]:
    calls = [
        ToolInvocation(name="shell", arguments={"command": "pytest"}, error="bash: pytest: command not found"),
        ToolInvocation(name="shell", arguments={"command": "uv run pytest"}, result="3 passed"),
    ]
    for task, commit in (("add a cart page", "c0ffee1"), ("mend the search", "c0ffee2")):
        agent.report(None, "success", task=task, commit=commit, provenance=Provenance(tool_invocations=calls))
    agent.consolidate()
    pitfall = agent.check("pytest")[0]
    yield Scene(
        "Two runs record their shell calls, as the hooks of `hardwon init` do. The third is warned beforehand.",
        [pitfall.title, pitfall.corrected_approach],
    )
    ci.judge(exit_code=0, commit="c0ffee1")
    ci.judge(exit_code=1, commit="c0ffee2")
    yield Scene("CI tests both commits. One fails, which overrules that report.", list(display.lines(ci.reporters())))


def _a_curator_decides(curator: Memory) -> Iterator[Scene]:
    gate = curator.gate("rollback")
    curator.promote("rollback", reason="It passes the gate.")
    yield Scene(
        "A curator checks the evidence for the rollback method, and promotes it.",
        [f"{sum(check.passed for check in gate.checks)} of {len(gate.checks)} checks pass.", str(gate.backing)],
    )
    curator.pin(
        curator.add({"kind": "claim", "id": "ask-first", "text": "Ask before any push."}).id, reason="Our rule."
    )
    yield Scene(
        'The curator pins a rule. Now even "thanks, now commit it" gets that rule, and nothing else.',
        curator.recall("thanks, now commit it", unasked=True).to_prompt().splitlines(),
    )
    [conflict] = curator.conflicts(record="rate-500")
    curator.settle(conflict.id, "keep", keep="rate-500", reason="It was measured.")
    sides = curator.conflict(conflict.id).sides
    yield Scene(
        "Two agents disagree. Until now, each answer came with word of the other. The curator keeps one.",
        [f"{side.author}: {side.title} ({'dropped' if side.standing == 'deprecated' else 'kept'})" for side in sides],
    )


def _an_analyst_traces(analyst: Memory) -> Iterator[Scene]:
    lineage = analyst.lineage("best-practice")
    yield Scene(
        f'An analyst asks where this came from: "{analyst.get("best-practice").text}"',
        [
            f'First said by {lineage.originator}: "{lineage.fragment}"',
            *(f"It {each.detail}." for each in lineage.drift),
        ],
    )
    verified = analyst.verify()
    verdict = "none was edited" if verified.ok else "some were edited"
    yield Scene("The analyst checks the history.", [f"Of {verified.events} recorded changes, {verdict}."])


def _a_teammate_syncs(memory: Memory) -> Iterator[Scene]:
    with TemporaryDirectory() as top, Memory.open(Path(top, "store"), actor="teammate") as teammate:
        written = memory.sync(Path(top, "shared")).written
        teammate.sync(Path(top, "shared"))
        yield Scene(
            f"`hardwon sync` writes {written} files for git. A teammate's new store takes them in, evidence and all.",
            [display.row(teammate.get("rollback"))],
        )


def _scenes(memory: Memory) -> Iterator[Scene]:
    agent = memory.acting_as("deploy-bot", "agent")
    yield from _an_agent_works(agent)
    yield from _a_method_is_learned(agent)
    yield from _a_pitfall_is_learned(agent, memory.acting_as("ci", "curator"))
    yield from _a_curator_decides(memory.acting_as("curator", "curator"))
    yield from _an_analyst_traces(memory.acting_as("analyst", "reader"))
    yield from _a_teammate_syncs(memory)


def tell(memory: Memory, as_json: bool) -> None:
    for number, scene in enumerate(_scenes(memory), 1):
        if not as_json:
            click.secho(
                "\n" + fill(f"{number}. {scene.caption}", _WIDTH, subsequent_indent="   "), fg="cyan", bold=True
            )
            for line in scene.lines:
                click.echo(fill(line, _WIDTH, initial_indent="     ", subsequent_indent="       "))
    if as_json:
        display.show(memory.status(), as_json)
    else:
        click.echo("\nNext: `hardwon demo --serve` opens the console, and `hardwon init` connects your agent.")
        click.echo("With an LLM, `hardwon demo --keep` and then `hardwon ask QUESTION` answer from this memory.")
