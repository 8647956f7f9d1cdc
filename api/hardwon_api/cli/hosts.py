"""The commands that give coding agents a memory."""

import json
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
from hardwon import InvalidInputError, Memory
from hardwon.rules.sources import OWN_FILES
from hardwon.verbs import Verbs

from hardwon_api import places
from hardwon_api.cli import Target, display
from hardwon_api.cli.generated import connect, locate
from hardwon_api.cli.registry import command
from hardwon_api.project import Project, Settings, is_server, save_token

HOST_NAMES = ["claude-code", "codex", "gemini", "cursor"]


def _say(line: str) -> None:
    click.echo(display.printable(line), err=True)


def _folder(target: Target, project: Project) -> Path:
    """Where the store, or with a server the local files, are or will be."""
    if target.store and "://" not in target.store:
        return Path(target.store).expanduser().absolute()
    return Path(places.find_store(str(project.top)) or project.main / places.STORE)


def _store_arguments(folder: Path, project: Project) -> list[str]:
    """None for a store that is found by itself, so that the project can be moved."""
    return (
        [] if folder.parent in (project.top, project.main) and folder.name == places.STORE else ["--store", str(folder)]
    )


def _exclude(project: Project, paths: list[Path], remove: bool) -> None:
    """Settings that we made hold this machine's paths, so git is told to leave them alone."""
    if not (named := project.git("rev-parse", "--git-path", "info/exclude")):
        return
    file, mark = project.top / named, "# hardwon"
    lines = file.read_text("utf-8", "surrogateescape").splitlines() if file.exists() else []
    for pattern in (f"/{path.relative_to(project.top).as_posix()}" for path in paths):
        place = next((n for n in range(len(lines)) if lines[n : n + 2] == [mark, pattern]), None)
        if remove and place is not None:
            del lines[place : place + 2]
        elif not remove and place is None:
            lines += [mark, pattern]
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")


def _present(project: Project) -> list[str]:
    from hardwon_api.hosts.adapters import HOSTS

    homes = (project.top, Path.home())
    found = [
        host.name
        for host in HOSTS.values()
        if shutil.which(host.program) or any((home / host.folder).is_dir() for home in homes)
    ]
    if not found:
        raise InvalidInputError(f"No coding agent was found here. Name one with --host: {', '.join(HOSTS)}.")
    return found


def _prepare_store(target: Target, project: Project, folder: Path) -> Verbs:
    before = Settings.read(folder)
    given = {"space": target.space, "actor": target.actor, "model": target.model}
    given["store"] = target.store if target.store and "://" in target.store else None
    settings = before.model_copy(update={name: value for name, value in given.items() if value})
    address = locate(target, folder, settings)
    memory = click.get_current_context().with_resource(address.open(settings.actor or project.person))
    memory.novelty("Load the model now, and not in the first hook.")
    if isinstance(memory, Memory) and not {OWN_FILES, str(project.main)} <= set(trusted := memory.policy().trusted):
        own = list(dict.fromkeys([*trusted, OWN_FILES, str(project.main)]))
        memory.set_policy({"trusted": list[Any](own)}, reason="The repository's own files.")
    if is_server(address.store) and (token := os.environ.get("HARDWON_TOKEN")):
        save_token(address.store, token.strip())
    settings.model_copy(update={"since": before.since or datetime.now(UTC)}).save(folder)
    return memory


def _import_history(memory: Verbs, project: Project, settings: Settings, yes: bool) -> dict[str, int]:
    from hardwon_api.cli.commands import progress_bar
    from hardwon_api.hosts import history

    added = {}
    for offer in history.offers(project.top, settings.since):
        if not (offer.host or isinstance(memory, Memory)):
            _say(f"To share the {offer.what}, a curator of the server can run `hardwon import` on them.")
        elif yes or click.confirm(f"Import the {offer.what} ({len(offer.paths)} files)?", default=True, err=True):
            importer = memory
            if offer.host and isinstance(memory, Memory):  # as the agent, so that pages it fetched are not trusted
                importer = memory.acting_as(f"{settings.actor or project.person}/{offer.host}", "agent")
            with progress_bar() as progress:
                result = importer.import_files(offer.paths, progress, skip_invalid=True, context=project.context)
            added[offer.what] = result.added
            _say(f"From the {offer.what}: {next(display.lines(result))}")
            for problem in result.problems[:5]:
                _say(f"  {problem}")
    return added


@command("init")
@click.option("--host", "named", multiple=True, type=click.Choice(HOST_NAMES), help="Default: all that are found.")
@click.option("--yes", is_flag=True, help="Ask nothing, and import what is offered.")
@click.option("--remove", is_flag=True, help="Take the hooks and the MCP server out again. The store is kept.")
def _init(named: tuple[str, ...], yes: bool, remove: bool, as_json: bool) -> None:
    """Give this repository's coding agents a memory, through their hooks and MCP."""
    from hardwon_api.hosts import config_files, hook
    from hardwon_api.hosts.adapters import HOSTS

    if os.name != "posix":
        raise InvalidInputError("Hooks need Linux, macOS or WSL. Here, `hardwon mcp-config` connects an agent.")
    target: Target = click.get_current_context().obj
    project = Project.around(str(Path.cwd()))
    folder = _folder(target, project)
    arguments = _store_arguments(folder, project)
    hosts = [HOSTS[name] for name in named or (HOSTS if remove else _present(project))]
    edits = [edit for host in hosts for edit in config_files.edits(project.top, host, None if remove else arguments)]
    for edit in edits:
        verb = "Create" if edit.before is None else "Delete" if edit.after is None else "Change"
        _say(f"{verb} {edit.path}: {'take out' if remove else 'add'} Hardwon's {', '.join(edit.parts)}.")
    if not remove:
        _say(f"Each turn's prompt and tool calls will be kept, with credentials masked, in {target.store or folder}.")
    if edits and not yes:
        click.confirm("Go on?", default=True, abort=True, err=True)
    earlier = Settings.read(folder)
    memory = None if remove else _prepare_store(target, project, folder)
    for edit in edits:
        edit.make()
    _exclude(project, [edit.path for edit in edits if remove or edit.before is None], remove)
    with suppress(OSError):  # it starts again on demand, with the new settings
        hook.ask(str(folder / places.LOCAL), {"do": "stop"}, start=False)
    imported = {}
    if memory:
        settings = Settings.read(folder).model_copy(update={"since": earlier.since})
        imported = _import_history(memory, project, settings, yes)
    for edit in () if remove else edits:
        if project.git("ls-files", "--", str(edit.path)):
            _say(f"{edit.path} is in git, and now holds a path of this machine. Teammates run `hardwon init` too.")
    if as_json:
        changed = [str(edit.path) for edit in edits]
        click.echo(json.dumps({"hosts": [host.name for host in hosts], "changed": changed, "imported": imported}))
    elif remove:
        click.echo(f"Hardwon's hooks are gone. The store in {folder} is kept.")
    else:
        for host in hosts:
            click.echo(f"{host.title} is set up. {host.to_trust}")
        click.echo(
            "Work as usual. `hardwon doctor` checks the chain, and `hardwon status` shows what memory has served."
        )


@command("doctor")
def _doctor(as_json: bool) -> None:
    """Check the hooks, the warm process and the store, and say what to mend."""
    from hardwon_api.hosts.doctor import diagnose

    target: Target = click.get_current_context().obj
    project = Project.around(str(Path.cwd()))
    folder = _folder(target, project)
    address = locate(target, folder, Settings.read(folder))
    diagnosis = diagnose(project, folder, address, _store_arguments(folder, project))
    if as_json:
        display.show(diagnosis, as_json)
    for each in () if as_json else diagnosis.findings:
        detail = each.detail.replace("\n", "\n        ")
        click.echo(display.printable(f"{'ok  ' if each.ok else 'MEND'}  {each.name}: {detail}"))
    if not diagnosis.ok:
        raise SystemExit(1)


@command("hook")
@click.option("--host", required=True, type=click.Choice(HOST_NAMES))
def _hook(host: str, as_json: bool) -> None:
    """Answer one of a coding agent's events, read from standard input. `init` installs it."""
    from hardwon_api.hosts import hook

    target: Target = click.get_current_context().obj
    store = (
        target.store if not target.store or "://" in target.store else str(Path(target.store).expanduser().absolute())
    )
    given = {"HARDWON_STORE": store, "HARDWON_SPACE": target.space, "HARDWON_ACTOR": target.actor}
    hook.run(host, {name: value for name, value in given.items() if value})


def _set_paused(paused: bool) -> None:
    folder = _folder(click.get_current_context().obj, Project.around(str(Path.cwd())))
    if not folder.is_dir():
        raise InvalidInputError(f"There is no store at {folder}. Run `hardwon init`.")
    Settings.read(folder).model_copy(update={"paused": paused}).save(folder)


@command("pause")
def _pause(as_json: bool) -> None:
    """Stop the hooks from recording prompts and tool calls. Rules and warnings are still given."""
    _set_paused(True)
    click.echo(json.dumps({"paused": True}) if as_json else "Paused. Run `hardwon resume` to go on.")


@command("resume")
def _resume(as_json: bool) -> None:
    """Let the hooks record again."""
    _set_paused(False)
    click.echo(json.dumps({"paused": False}) if as_json else "The hooks record again.")


@command("remember")
@click.argument("text", nargs=-1, required=True)
@click.option("--pin", is_flag=True, help="Give it to agents at the start of every conversation.")
@click.option("--personal", is_flag=True, help="Keep it in your own store, which is read in all your projects.")
def _remember(text: tuple[str, ...], pin: bool, personal: bool, as_json: bool) -> None:
    """Store a fact or a rule in your own words."""
    from hardwon_api.project_memory import ProjectMemory

    memory: Verbs
    if personal:
        memory = click.get_current_context().with_resource(Memory.open(places.personal_store()))
    else:
        memory = connect(create=True)
    context = memory.project.context if isinstance(memory, ProjectMemory) else {}
    stored = memory.add({"kind": "claim", "text": " ".join(text), "context": context})
    if pin and not stored.pinned:
        memory.pin(stored.id, reason="It was remembered as a rule.")
        stored = stored.model_copy(update={"pinned": True})
    display.show(stored if as_json else display.row(stored), as_json)
    if not as_json:
        display.remarks(stored)
