"""`hardwon ask`."""

from typing import TYPE_CHECKING, Any

import click
from hardwon import UnavailableError

from hardwon_api.cli import display, generated
from hardwon_api.cli.registry import command

if TYPE_CHECKING:
    from hardwon_api.agent import Result


def _show(result: Result) -> None:
    click.echo(display.printable(result.text))
    for line in [
        *result.open_points,
        f"({result.kind}, {result.status}. Episode {result.episode}, trace {result.trace}.)",
    ]:
        click.echo(display.printable(line), err=True)


@command("ask")
@click.argument("task", required=False)
@click.option("--idle", is_flag=True, help="Take no task. Work on gaps, failing methods and conflicts instead.")
@click.option("--kind", type=click.Choice(["answer", "plan", "hypothesis", "critique", "method"]), default="answer")
@click.option("--risk", type=click.Choice(["normal", "high"]), default="normal")
@click.option("--conversation", help="Tasks with the same name here see each other.")
@click.option("--person", default="user", help="Who is asking.")
@click.option("--llm", metavar="PROVIDER:NAME", help="A model that Pydantic AI knows. Default: HARDWON_LLM_URL.")
@click.option(
    "--with", "added", multiple=True, metavar="MECHANISM", help="Switch one on, or `all`. Repeat it for more."
)
@click.option("--without", multiple=True, metavar="MECHANISM")
@click.option("--calls", type=click.IntRange(1), default=8, help="The most calls to the model.")
@click.option("--context-tokens", type=click.IntRange(200), default=3000)
@click.option("--seconds", type=click.IntRange(1), default=120, help="For one call.")
def _ask(task: str | None, idle: bool, as_json: bool, **given: Any) -> None:
    """Have a model answer a task from this memory, with citations and a trace."""
    try:
        from hardwon_api.agent import DEFAULT_MECHANISMS, MECHANISMS, Agent, Budget, Idled
    except ImportError:
        raise UnavailableError(
            "`ask` needs the agent extra. In a clone of Hardwon, run `make install EXTRAS=agent`."
        ) from None
    if idle == bool(task):
        raise click.UsageError("Give either a task or --idle.")
    if unknown := set(given["without"]).difference(MECHANISMS):
        raise click.UsageError(f"There is no mechanism {min(unknown)!r}. They are: {', '.join(MECHANISMS)}.")
    on = {*DEFAULT_MECHANISMS, *(MECHANISMS if "all" in given["added"] else given["added"])} - set(given["without"])
    target = click.get_current_context().obj
    context = generated.project_of(target).context if generated.has_hooks(target) else {}
    budget = Budget(calls=given["calls"], context=given["context_tokens"], seconds=given["seconds"])
    agent = Agent(generated.open_store(create=True), given["llm"], mechanisms=on, budget=budget, context=context)
    options = {name: given[name] for name in ("kind", "risk", "conversation", "person")}
    response = agent.ask(task, **options) if task else agent.idle()
    results = response.worked if isinstance(response, Idled) else [response]
    if as_json:
        display.show(response, as_json)
    for result in () if as_json else results:
        _show(result)
    if isinstance(response, Idled) and not as_json:
        click.echo(display.printable(f"Gaps closed: {', '.join(response.closed) or 'none'}. {response.stopped}"))
    if any(result.status == "failed" for result in results):
        raise SystemExit(1)
