"""Finding a command by name: one written by hand, else one made from its operation."""

from collections.abc import Callable

import click
from hardwon.operations.table import OPERATIONS

from hardwon_api.cli import generated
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
