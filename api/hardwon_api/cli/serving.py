"""The commands that start a server or the demo."""

import json
import shlex
from typing import Any

import click
from hardwon import InvalidInputError, Memory
from hardwon.verbs import Verbs

from hardwon_api import places
from hardwon_api.cli import Target, display
from hardwon_api.cli.generated import has_hooks, locate, open_store, personal_store, project_of, store_folder
from hardwon_api.cli.registry import command
from hardwon_api.project import Settings as ProjectSettings

_consolidate_every = click.option(
    "--consolidate-every", default=60.0, show_default=True, type=click.FloatRange(0), help="Seconds. 0 turns it off."
)


@command("serve")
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

    address = locate(click.get_current_context().obj)
    serve(Settings(store=address.store, space=address.space, model=address.model, **options))


@command("mcp")
@_consolidate_every
def _mcp(consolidate_every: float, as_json: bool) -> None:
    """Serve MCP on standard input and output: as an agent named after the client, unless --role or --actor is given."""
    from hardwon_api.hosts import adapters
    from hardwon_api.hosts.turn_memory import TurnMemory
    from hardwon_api.mcp.server import serve_stdio

    target: Target = click.get_current_context().obj
    shared, folder = open_store(create=True, role="agent"), store_folder(target)
    in_project = has_hooks(target)
    project, personal = project_of(target), personal_store(target) if in_project else None

    def acting_as(actor: str) -> Verbs:
        return shared.acting_as(actor) if isinstance(shared, Memory) else shared

    def for_client(client: str) -> Verbs:
        if not in_project:
            return acting_as(target.actor or client)
        host, person = adapters.of_client(client), target.actor or ProjectSettings.read(folder).actor or project.person
        return TurnMemory(acting_as(f"{person}/{host}"), personal, project, folder / places.LOCAL, host)

    serve_stdio(shared, for_client, target.role or "agent", consolidate_every)


@command("mcp-config")
def _mcp_config(as_json: bool) -> None:
    """Print the settings that connect an MCP client, with no hooks. For a coding agent, `init` does more."""
    import tomlkit

    from hardwon_api.hosts.config_files import mcp_server

    target: Target = click.get_current_context().obj
    address = locate(target)
    chosen = [
        part for name in ("actor", "role", "model") if (value := getattr(target, name)) for part in (f"--{name}", value)
    ]
    arguments = ["--store", address.store, "--space", address.space, *chosen]
    server = mcp_server(arguments)
    cursor = json.dumps({"mcpServers": {"hardwon": server}})
    claude = shlex.join(["claude", "mcp", "add", "hardwon", "--", server["command"], *server["args"]])
    codex = tomlkit.dumps({"mcp_servers": {"hardwon": mcp_server(arguments, for_codex=True)}})
    click.echo(cursor if as_json else f"# Claude Code: run\n{claude}\n\n# Cursor: add to .cursor/mcp.json\n{cursor}\n")
    if not as_json:
        click.echo(f"# Codex: add to ~/.codex/config.toml\n{codex.rstrip()}")


@command("demo")
@click.option(
    "--keep", is_flag=True, help="Load the example into --store and --space, which must be empty, and leave it there."
)
@click.option("--serve", is_flag=True, help="Open the console on the example, signed in.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def _demo(keep: bool, serve: bool, port: int, as_json: bool) -> None:
    """Load an example memory into a scratch store, and walk through an agent's, a curator's and an analyst's work."""
    from hardwon_api.cli import demo
    from hardwon_api.cli.demo import story

    target: Target = click.get_current_context().obj
    with (
        demo.place(target.store or places.STORE, target.space or "default", keep) as (store, space),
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
            story.tell(memory, as_json)
