"""The `hardwon` command. Nothing heavy is imported until a command is chosen."""

import gc
from dataclasses import dataclass
from typing import Any

import click

FIRST_COMMANDS = {
    "demo": "See agents, a curator and an analyst at work on an example.",
    "init": "Give this repository's coding agents a memory.",
    "remember": "Store a fact or a rule in your own words.",
    "import": "Bring in skills, runbooks, spreadsheets and traces.",
    "recall": "Find the methods, warnings and facts that bear on a task.",
    "report": "Say how a task went, so that the memory learns.",
    "show": "Read one record, with its evidence.",
    "queue": "See what awaits a curator, and what can be done about it.",
    "promote": "Mark a method as proven.",
    "serve": "Start the HTTP API and the web console.",
}
SECTIONS = {
    "Start": "demo commands import export sync serve mcp mcp-config token",
    "Coding agents": "init doctor remember pause resume hook",
    "Agents": "ask recall rules check add add-many revise preview report conclude feedback unreported challenge "
    "qualify corroborate receive prime assignment",
    "Curators": "queue gate promote demote deprecate pin unpin accept release confirm merge settle crystallize "
    "decide undo retract restore policy set-policy trust house-rules consolidate judge reporters "
    "effect effects",
    "Analysts": "list search show history timeline lineage originals impact groundedness envelope profile compare "
    "conflicts conflict "
    "receipts receipt replay changes status sparql",
    "Ideas": "novelty attempts diverse regions frontier",
    "Upkeep": "validate verify reindex erase",
}


@dataclass(frozen=True)
class Target:
    store: str | None
    space: str | None
    actor: str | None
    role: Any
    model: str | None


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return " ".join(SECTIONS.values()).split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from hardwon_api.cli import asking, commands, hosts, registry, serving  # noqa: F401  # they register their commands

        return registry.find(cmd_name.replace("_", "-"))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands to start with"):
            formatter.write_dl(list(FIRST_COMMANDS.items()))
        formatter.write_paragraph()
        formatter.write_text("`hardwon commands` lists them all. Each has its own --help, and takes --json.")

    def invoke(self, ctx: click.Context) -> Any:
        from hardwon.errors import HardwonError

        from hardwon_api.cli.display import printable

        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if any(error.option_name in option.opts for option in self.params):
                raise click.UsageError(f"Put {error.option_name} before the command's name.", ctx) from None
            raise
        except HardwonError as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--store",
    envvar="HARDWON_STORE",
    help="A folder, neo4j://... or https://... Default: the project's .hardwon, here or in a folder above.",
)
@click.option("--space", envvar="HARDWON_SPACE", help="The space to work in. Default: the project's, or `default`.")
@click.option(
    "--actor", envvar="HARDWON_ACTOR", help="Who is acting. Default: your login name, or after `init` your git address."
)
@click.option(
    "--role", type=click.Choice(["reader", "agent", "curator", "admin"]), help="Default: admin, or agent for mcp."
)
@click.option("--model", envvar="HARDWON_MODEL", help="A sentence-transformers model to embed with.")
@click.version_option(package_name="hardwon")
@click.pass_context
def main(ctx: click.Context, /, **target: Any) -> None:
    """Hardwon: memory for AI agents that learns from outcomes and shows its evidence. Try `hardwon demo`."""
    gc.set_threshold(20_000)  # a recall makes thousands of short-lived objects: do not collect in its midst
    ctx.obj = Target(**target)
