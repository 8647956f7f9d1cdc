"""A command for any operation, made from its request model."""

import json
import sys
from contextlib import suppress
from typing import Any

import click
from hardwon import HardwonError, Memory
from hardwon.operations.operation import Operation
from hardwon.records.schemas import alternatives, schema_of
from hardwon.verbs import Verbs
from pydantic.fields import FieldInfo

from hardwon_api.cli import Target, display

JSON_FLAG = click.Option(["--json", "as_json"], is_flag=True, help="Print the response as JSON.")
_MAY_START_A_STORE = ("add", "add_many", "report", "receive", "prime", "set_policy", "token_create")


def _open(target: Target, create: bool, role: str) -> Verbs:
    if not target.store.startswith(("http://", "https://")):
        who: Any = {"space": target.space, "actor": target.actor, "role": target.role or role}
        return Memory.open(target.store, model=target.model, create=create, **who)
    from hardwon_api.client import Client

    if target.actor or target.role:
        click.echo("On a server the token decides the actor and the role, not --actor and --role.", err=True)
    return Client(target.store, space=target.space)


def connect(create: bool = False, role: str = "admin") -> Verbs:
    """The store that the global options name. It is closed when the command ends."""
    context = click.get_current_context()
    verbs = context.with_resource(_open(context.obj, create, role))
    with suppress(HardwonError):  # the command itself will say what is wrong
        if not create and not verbs.changes(limit=1):
            click.echo(f"Space {verbs.space_name!r} is empty. If you expected records, check --space.", err=True)
    return verbs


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
