"""A command for any operation, made from its request model."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from hardwon import HardwonError
from hardwon.operations.operation import Operation
from hardwon.records.base import Role
from hardwon.records.schemas import alternatives, schema_of
from hardwon.verbs import Verbs
from pydantic.fields import FieldInfo

from hardwon_api import places
from hardwon_api.cli import Target, display
from hardwon_api.project import Address, Project, Settings, is_server
from hardwon_api.project_memory import ProjectMemory, open_personal

JSON_FLAG = click.Option(["--json", "as_json"], is_flag=True, help="Print the response as JSON.")
_MAY_START_A_STORE = ("add", "add_many", "report", "receive", "prime", "set_policy", "token_create")


def store_folder(target: Target) -> Path:
    """The one that was named, or the project's, or else one here."""
    if target.store and "://" not in target.store:
        return Path(target.store).expanduser().absolute()
    return Path(places.find_store(str(Path.cwd())) or places.STORE).absolute()


def locate(target: Target, folder: Path | None = None, settings: Settings | None = None) -> Address:
    """The options count before the project's settings, which hold only for the project's own store."""
    folder = folder or store_folder(target)
    settings = settings or Settings.read(folder)
    if target.store and "://" in target.store and target.store != settings.store:
        settings = Settings()
    store = target.store if target.store and "://" in target.store else settings.store or str(folder)
    return Address(store, target.space or settings.space, target.model or settings.model)


def has_hooks(target: Target) -> bool:
    folder = store_folder(target)
    is_elsewhere = target.store and "://" in target.store and Settings.read(folder).store not in (None, target.store)
    return places.is_private(str(folder / places.LOCAL)) and not is_elsewhere


def project_of(target: Target) -> Project:
    """That of the working folder, unless the store that was named is another project's own."""
    folder = store_folder(target)
    is_own = folder.name != places.STORE or str(folder) in (places.find_store(str(Path.cwd())), places.personal_store())
    return Project.around(str(Path.cwd() if is_own else folder.parent))


def open_store(create: bool = False, role: Role = "admin") -> Verbs:
    """The store that the global options name. It is closed when the command ends."""
    context = click.get_current_context()
    target: Target = context.obj
    address = locate(target)
    if is_server(address.store) and (target.actor or target.role):
        click.echo("On a server the token decides the actor and the role, not --actor and --role.", err=True)
    actor = target.actor
    if not actor and has_hooks(target):
        actor = Settings.read(store_folder(target)).actor or project_of(target).person
    verbs = context.with_resource(address.open(actor, target.role or role, create))
    with suppress(HardwonError):  # the command itself will say what is wrong
        if not create and not verbs.changes(limit=1):
            click.echo(f"Space {verbs.space_name!r} is empty. If you expected records, check --space.", err=True)
    return verbs


def personal_store(target: Target) -> Verbs | None:
    with suppress(HardwonError):  # `hardwon doctor` says what is wrong with it
        if personal := open_personal(beside=locate(target).store):
            return click.get_current_context().with_resource(personal)
    return None


def connect(create: bool = False) -> Verbs:
    """Where `init` was run, it knows the project and the personal store, as the hooks do."""
    target: Target = click.get_current_context().obj
    shared = open_store(create)
    if not has_hooks(target):
        return shared
    return ProjectMemory(shared, personal_store(target), project_of(target))


def parse_json(text: str) -> Any:
    try:
        return json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"this is not JSON: {error}") from None


def mapping(given: tuple[str, ...]) -> dict[str, Any]:
    """KEY=VALUE pairs and JSON objects, merged. A value is text unless it looks like a JSON list or object."""
    merged: dict[str, Any] = {}
    for each in given:
        key, is_pair, value = each.partition("=")
        if each == "-" or each.lstrip().startswith("{"):
            if not isinstance(parsed := parse_json(each), dict):
                raise click.BadParameter("give a JSON object")
            merged |= parsed
        elif is_pair:
            merged[key] = (
                parse_json(value) if value.startswith(('["', "[{", "[]", '{"', "{}")) or value == "null" else value
            )
        else:
            raise click.BadParameter(
                f"give KEY=VALUE, a JSON object, or - to read one from standard input, not {each!r}"
            )
    return merged


def _sequence(given: tuple[str, ...]) -> list[Any]:
    items = [parse_json(each) if each == "-" or each.startswith(('{"', '["', "[{")) else each for each in given]
    return [item for each in items for item in (each if isinstance(each, list) else [each])]


def _parameter(name: str, field: FieldInfo, positional: bool) -> click.Parameter:
    first = alternatives(schema_of(field))[0]
    sort = first.get("type", "object")
    convert: Any = {"object": mapping, "array": _sequence}.get(sort)
    options: dict[str, Any] = {
        "type": click.Choice(first["enum"]) if "enum" in first else None,
        "required": field.is_required(),
        "callback": convert and (lambda context, parameter, given: convert(given) if given else None),
    }
    if positional:
        return click.Argument([name], nargs=-1 if convert else 1, **options)
    flag = f"--{name.replace('_', '-')}"
    if sort == "boolean":
        return click.Option([flag], is_flag=True, default=None)
    shown = "Repeat it for more." if convert else None
    if field.default and not field.is_required():
        shown = f"Default: {field.default}"
    metavar = "TIME" if first.get("format") else {"object": "KEY=VALUE", "integer": "N", "number": "N"}.get(sort)
    return click.Option([flag], multiple=bool(convert), metavar=metavar, help=shown, **options)


def parameters(operation: Operation, *without: str) -> list[click.Parameter]:
    fields = operation.request.model_fields.items()
    return [
        *(_parameter(name, field, name in operation.positional) for name, field in fields if name not in without),
        JSON_FLAG,
    ]


def perform(operation: Operation, arguments: dict[str, Any]) -> Any:
    given = {name: value for name, value in arguments.items() if value is not None}
    return connect(create=operation.name in _MAY_START_A_STORE).call(operation, given)


def command(operation: Operation, name: str) -> click.Command:
    def callback(as_json: bool, **arguments: Any) -> None:
        response = perform(operation, arguments)
        display.show(response, as_json)
        if getattr(response, "ok", True) is False:
            raise SystemExit(1)

    return click.Command(name, params=parameters(operation), callback=callback, help=operation.summary)
