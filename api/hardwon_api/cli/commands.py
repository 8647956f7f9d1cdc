"""The commands that are more than an operation's arguments and its response."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, get_args

import click
from hardwon import InvalidInputError, Memory
from hardwon.exchange import Format
from hardwon.exchange.options import Progress
from hardwon.records.kinds import KINDS
from hardwon.verbs import OPERATIONS

from hardwon_api.cli import Target, display, generated
from hardwon_api.cli.generated import JSON_FLAG, connect, parameters, perform

_BUILDERS: dict[str, Callable[[], click.Command]] = {}
_consolidate_every = click.option(
    "--consolidate-every", default=60.0, show_default=True, type=click.FloatRange(0), help="Seconds. 0 turns it off."
)


def find(name: str) -> click.Command | None:
    if name in _BUILDERS:
        return _BUILDERS[name]()
    operation = OPERATIONS.get("get" if name == "show" else name.replace("-", "_"))
    return generated.command(operation, name) if operation else None


def _command(name: str, like: str | None = None, *without: str) -> Callable[[Callable[..., None]], None]:
    """Register a command. With `like`, it also takes that operation's parameters and help."""

    def register(function: Callable[..., None]) -> None:
        own = getattr(function, "__click_params__", [])[::-1]

        def build() -> click.Command:
            inherited = parameters(OPERATIONS[like], *without) if like else [JSON_FLAG]
            return click.Command(
                name,
                params=[*own, *inherited],
                callback=function,
                help=function.__doc__ or OPERATIONS[like or name].summary,
            )

        _BUILDERS[name] = build

    return register


@_command("add")
@click.argument("fields", nargs=-1)
@click.option("--kind", type=click.Choice(list(KINDS)))
@click.option("--id")
@click.option("--title")
@click.option("--text")
@click.option("--step", "steps", multiple=True)
@click.option("--tag", "tags", multiple=True)
def _add(fields: tuple[str, ...], as_json: bool, **named: Any) -> None:
    """Store a record. FIELDS are KEY=VALUE pairs, a JSON object, or - to read one from standard input."""
    record = generated.mapping(fields) | {name: value for name, value in named.items() if value}
    display.show(perform(OPERATIONS["add"], {"record": record}), as_json)


@_command("report", "report", "method_id")
@click.argument("method_id")
def _report(method_id: str, as_json: bool, **arguments: Any) -> None:
    """Say how a task went. Give - as METHOD_ID if no stored method was used."""
    display.show(
        perform(OPERATIONS["report"], arguments | {"method_id": None if method_id == "-" else method_id}), as_json
    )


@_command("recall", "recall")
@click.option("--prompt", type=click.IntRange(0), metavar="TOKENS", help="Print the text that an agent would get.")
def _recall(prompt: int | None, as_json: bool, **arguments: Any) -> None:
    packet = perform(OPERATIONS["recall"], arguments)
    display.show(packet if prompt is None or as_json else packet.to_prompt(prompt), as_json)


@_command("list", "page", "after", "limit", "newest")
def _list(as_json: bool, **filters: Any) -> None:
    """Every record that passes the filters, one a line. --past adds the superseded and the retracted."""
    for stored in connect().each(past=bool(filters.pop("past")), **filters):
        click.echo(stored.model_dump_json() if as_json else display.row(stored))


@_command("lineage", "lineage")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
def _lineage(mermaid: bool, as_json: bool, **arguments: Any) -> None:
    lineage = perform(OPERATIONS["lineage"], arguments)
    display.show(lineage.to_mermaid() if mermaid and not as_json else lineage, as_json)


@_command("receive")
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"), default="-")
def _receive(file: TextIO, as_json: bool) -> None:
    display.show(perform(OPERATIONS["receive"], {"envelope": file.read()}), as_json)


@_command("house-rules", "set_policy", "changes")
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"))
def _house_rules(file: TextIO, reason: str, as_json: bool) -> None:
    """Set this space's own SHACL Core shapes, from a Turtle file. An empty file removes them."""
    display.show(
        perform(OPERATIONS["set_policy"], {"changes": {"shapes": file.read().strip() or None}, "reason": reason}),
        as_json,
    )


@_command("erase", "erase")
@click.option("--yes", is_flag=True, help="Do not ask before erasing a whole space.")
def _erase(yes: bool, as_json: bool, **arguments: Any) -> None:
    if arguments["everything"] and not (yes or arguments["dry_run"]):
        click.confirm(f"Destroy all of space {click.get_current_context().obj.space!r} for good?", abort=True, err=True)
    display.show(perform(OPERATIONS["erase"], arguments), as_json)


@_command("reindex")
def _reindex(as_json: bool) -> None:
    with _progress() as progress:
        progress("Reindexing", 0, None)
        response = perform(OPERATIONS["reindex"], {})
    display.show(response, as_json)


@contextmanager
def _progress() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    with Bar(
        *Bar.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


@_command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--kind", type=click.Choice(list(KINDS)), help="For rows that name none.")
@click.option("--dry-run", is_flag=True, help="Check everything and write nothing.")
@click.option("--skip-invalid", is_flag=True, help="Write the good rows even if some are bad.")
@click.option("--external", is_flag=True, help="Quarantine it all until a curator releases it.")
@click.option("--encoding", help="Default: UTF-8.")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026.")
def _import(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Import skills, runbooks, JSON, YAML, CSV, agent traces, other memories' files, or a backup."""
    with _progress() as progress:
        result = connect(create=True).import_files(paths, progress, **options)
    display.show(result, as_json)
    if result.problems and not options["skip_invalid"]:
        raise SystemExit(1)


@_command("export")
@click.option(
    "--format",
    type=click.Choice(get_args(Format)),
    help="Default: by the suffix of --output, else jsonl, the lossless backup.",
)
@click.option("--output", required=True, metavar="PATH", help="A file, a folder for skills, or - for standard output.")
@click.option("--promoted-only", is_flag=True, help="For skills and csv.")
def _export(format: Format | None, output: str, promoted_only: bool, as_json: bool) -> None:
    """Write the space as a backup, Agent Skills, RDF or a spreadsheet."""
    result = connect().export(output, format, promoted_only=promoted_only)
    if output not in ("-", "/dev/stdout"):
        display.show(result, as_json)


@_command("sparql")
@click.argument("query")
def _sparql(query: str, as_json: bool) -> None:
    """Run a SELECT or ASK query over the space, with the prefixes hw: and prov:."""
    display.show(connect().sparql(query), as_json)


def _token() -> click.Command:
    commands = [generated.command(OPERATIONS[f"token_{verb}"], verb) for verb in ("create", "list", "revoke")]
    return click.Group("token", commands, help="Create, list and revoke the tokens that a server accepts.")


_BUILDERS["token"] = _token


@_command("serve")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1))
@click.option("--allow-host", "hosts", multiple=True, help="A name by which clients reach it, besides loopback.")
@click.option(
    "--rate",
    default=500.0,
    show_default=True,
    type=click.FloatRange(0.1),
    help="Requests a second, for each token and worker.",
)
@_consolidate_every
def _serve(as_json: bool, **options: Any) -> None:
    """Serve HTTP, MCP, OTLP and the console."""
    from hardwon_api.server import Settings, serve

    target: Target = click.get_current_context().obj
    serve(Settings(store=target.store, space=target.space, model=target.model, **options))


@_command("mcp")
@_consolidate_every
def _mcp(consolidate_every: float, as_json: bool) -> None:
    """Serve MCP on standard input and output: as an agent named after the client, unless --role or --actor is given."""
    from hardwon_api.mcp_server import serve_stdio

    target: Target = click.get_current_context().obj
    serve_stdio(connect(create=True, role="agent"), target.actor, target.role or "agent", consolidate_every)


@_command("mcp-config")
def _mcp_config(as_json: bool) -> None:
    """Print what to paste into Claude Code, Cursor and Codex."""
    target: Target = click.get_current_context().obj
    store = target.store if "://" in target.store else str(Path(target.store).expanduser().absolute())
    chosen = [
        part for name in ("actor", "role", "model") if (value := getattr(target, name)) for part in (f"--{name}", value)
    ]
    arguments = ["-m", "hardwon_api", "--store", store, "--space", target.space, *chosen, "mcp"]
    cursor = json.dumps({"mcpServers": {"hardwon": {"command": sys.executable, "args": arguments}}})
    claude = shlex.join(["claude", "mcp", "add", "hardwon", "--", sys.executable, *arguments])
    codex = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps(arguments, ensure_ascii=False)}"
    click.echo(cursor if as_json else f"# Claude Code: run\n{claude}\n\n# Cursor: add to .cursor/mcp.json\n{cursor}\n")
    if not as_json:
        click.echo(f"# Codex: add to ~/.codex/config.toml\n[mcp_servers.hardwon]\n{codex}")


@_command("demo")
@click.option(
    "--keep", is_flag=True, help="Load the example into --store and --space, which must be empty, and leave it there."
)
@click.option("--serve", is_flag=True, help="Open the console on the example, signed in.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def _demo(keep: bool, serve: bool, port: int, as_json: bool) -> None:
    """Load an example memory into a scratch store, and walk through an agent's, a curator's and an analyst's work."""
    from hardwon_api import demo

    target: Target = click.get_current_context().obj
    with (
        demo.place(target.store, target.space, keep) as (store, space),
        Memory.open(store, space=space, model=target.model) as memory,
    ):
        if memory.changes(limit=1):
            raise InvalidInputError(f"Space {space!r} is not empty. Choose another with --space.")
        demo.load(memory)
        if serve:
            demo.open_console(memory, store, port)
        elif keep:
            display.show(memory.status(), as_json)
        else:
            demo.tour(memory, as_json)
