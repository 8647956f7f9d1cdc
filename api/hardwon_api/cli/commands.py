"""The commands on records and files that are more than an operation's arguments and its response."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO, get_args

import click
from hardwon.exchange.options import SHARED_FOLDER, Format, Progress
from hardwon.operations.table import OPERATIONS
from hardwon.records.kinds import KINDS

from hardwon_api import places
from hardwon_api.cli import display, generated
from hardwon_api.cli.generated import connect, perform
from hardwon_api.cli.registry import BUILDERS, command
from hardwon_api.project import Project


@command("add")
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


@command("report", "report", "method_id")
@click.argument("method_id")
def _report(method_id: str, as_json: bool, **arguments: Any) -> None:
    """Say how a task went. Give - as METHOD_ID if no stored method was used."""
    display.show(
        perform(OPERATIONS["report"], arguments | {"method_id": None if method_id == "-" else method_id}), as_json
    )


@command("judge", "judge")
@click.option(
    "--junit",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Take the outcome from this file. Repeat it for more.",
)
def _judge(junit: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
    """Attach a checked outcome to the episodes of a commit or a trajectory, or to one. It overrules their reports.

    In a checkout, --commit takes any name that git knows, and the commit's parent is looked up."""
    from hardwon.exchange.formats import junit as junit_xml

    if junit and arguments["outcome"]:
        raise click.UsageError("Give either an outcome or --junit.")
    if junit:
        has_failed = str(arguments.pop("exit_code") or 0) != "0"
        arguments["outcome"] = "failure" if has_failed else junit_xml.outcome(junit)
    project = Project.around(str(Path.cwd()))
    if (named := arguments["commit"]) and (
        commit := project.git("rev-parse", "--verify", "--end-of-options", f"{named}^{{commit}}")
    ):
        # From the commit's own text, since CI's shallow clone does not have the parent.
        parents = re.findall(
            r"^parent (\w+)$", project.git("cat-file", "commit", commit).partition("\n\n")[0], re.MULTILINE
        )
        arguments |= {"commit": commit, "parent": arguments["parent"] or (parents[0] if len(parents) == 1 else None)}
    display.show(perform(OPERATIONS["judge"], arguments), as_json)


@command("recall", "recall")
@click.option("--prompt", type=click.IntRange(0), metavar="TOKENS", help="Print the text that an agent would get.")
def _recall(prompt: int | None, as_json: bool, **arguments: Any) -> None:
    packet = perform(OPERATIONS["recall"], arguments)
    display.show(packet if prompt is None or as_json else packet.to_prompt(prompt), as_json)


@command("list", "page", "after", "limit", "newest")
def _list(as_json: bool, **filters: Any) -> None:
    """Every record that passes the filters, one a line. --past adds the superseded and the retracted."""
    for stored in connect().each(past=bool(filters.pop("past")), **filters):
        click.echo(stored.model_dump_json() if as_json else display.row(stored))


@command("lineage", "lineage")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
def _lineage(mermaid: bool, as_json: bool, **arguments: Any) -> None:
    lineage = perform(OPERATIONS["lineage"], arguments)
    display.show(lineage.to_mermaid() if mermaid and not as_json else lineage, as_json)


@command("receive")
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"), default="-")
def _receive(file: TextIO, as_json: bool) -> None:
    display.show(perform(OPERATIONS["receive"], {"envelope": file.read()}), as_json)


@command("house-rules", "set_policy", "changes")
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"))
def _house_rules(file: TextIO, reason: str, as_json: bool) -> None:
    """Set this space's own SHACL Core shapes, from a Turtle file. An empty file removes them."""
    display.show(
        perform(OPERATIONS["set_policy"], {"changes": {"shapes": file.read().strip() or None}, "reason": reason}),
        as_json,
    )


@command("erase", "erase")
@click.option("--yes", is_flag=True, help="Do not ask before erasing a whole space.")
def _erase(yes: bool, as_json: bool, **arguments: Any) -> None:
    if arguments["everything"] and not (yes or arguments["dry_run"]):
        space = generated.locate(click.get_current_context().obj).space
        click.confirm(f"Destroy all of space {space!r} for good?", abort=True, err=True)
    display.show(perform(OPERATIONS["erase"], arguments), as_json)


@command("reindex")
def _reindex(as_json: bool) -> None:
    with progress_bar() as progress:
        progress("Reindexing", 0, None)
        response = perform(OPERATIONS["reindex"], {})
    display.show(response, as_json)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    with Bar(
        *Bar.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


@command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--kind", type=click.Choice(list(KINDS)), help="For Markdown files, and rows that name none.")
@click.option("--dry-run", is_flag=True, help="Check everything and write nothing.")
@click.option("--skip-invalid", is_flag=True, help="Write the good rows even if some are bad.")
@click.option("--external", is_flag=True, help="Quarantine it all until a curator releases it.")
@click.option(
    "--records-only", is_flag=True, help="Of a backup, take the records without authors, standing or rulings."
)
@click.option(
    "--context",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda context, parameter, given: generated.mapping(given),
    help="For rows that have none.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="HEADING=FIELD",
    callback=lambda context, parameter, given: generated.mapping(given),
    help="Which field a heading of your own stands for. Repeat it for more.",
)
@click.option("--encoding", help="Default: UTF-8.")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026.")
def _import(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Import skills, runbooks, JSON, YAML, CSV, Excel, agent traces, other memories' files, or a backup."""
    with progress_bar() as progress:
        result = connect(create=True).import_files(paths, progress, **options)
    display.show(result, as_json)
    if result.problems and not options["skip_invalid"]:
        raise SystemExit(1)


@command("export")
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


@command("sync")
@click.option("--folder", type=click.Path(path_type=Path), help=f"Default: {SHARED_FOLDER} at the top of the checkout.")
def _sync(folder: Path | None, as_json: bool) -> None:
    """Share methods, warnings, claims and decisions through git: write them as files, and take in those of others."""
    context = click.get_current_context()
    project = generated.project_of(context.obj)
    if not (context.obj.store or places.find_store(str(Path.cwd()))):
        context.obj = replace(context.obj, store=str(project.main / places.STORE))
    memory = generated.open_store(create=True)
    name = SHARED_FOLDER if memory.space_name == "default" else f"{SHARED_FOLDER}-{memory.space_name}"
    result = memory.sync(folder or project.top / name, editor=context.obj.actor or project.person)
    display.show(result, as_json)
    if result.problems:
        raise SystemExit(1)


@command("sparql")
@click.argument("query")
def _sparql(query: str, as_json: bool) -> None:
    """Run a SELECT or ASK query over the space, with the prefixes hw: and prov:."""
    display.show(connect().sparql(query), as_json)


def _token() -> click.Command:
    commands = [generated.command(OPERATIONS[f"token_{verb}"], verb) for verb in ("create", "list", "revoke")]
    return click.Group("token", commands, help="Create, list and revoke the tokens that a server accepts.")


BUILDERS["token"] = _token
