"""Finding a command by name: one written by hand, else one made from its operation."""

import json
from collections.abc import Callable

import click
from hardwon.operations.table import OPERATIONS

from hardwon_api.cli import SECTIONS, generated
from hardwon_api.cli.generated import JSON_FLAG, parameters

BUILDERS: dict[str, Callable[[], click.Command]] = {}


def find(name: str) -> click.Command | None:
    if name in BUILDERS:
        return BUILDERS[name]()
    operation = OPERATIONS.get("get" if name == "show" else name.replace("-", "_"))
    return generated.command(operation, name) if operation else None


def command(name: str, like: str | None = None, *without: str) -> Callable[[Callable[..., None]], None]:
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

        BUILDERS[name] = build

    return register


@command("commands")
def list_all(as_json: bool) -> None:
    """List every command, with what it does."""
    found = {name: find(name) for names in SECTIONS.values() for name in names.split()}
    summaries = {name: each.get_short_help_str(200) for name, each in found.items() if each}
    formatter = click.get_current_context().make_formatter()
    for section, names in SECTIONS.items():
        with formatter.section(section):
            formatter.write_dl([(name, summaries[name]) for name in names.split()])
    click.echo(json.dumps(summaries) if as_json else formatter.getvalue().rstrip())
