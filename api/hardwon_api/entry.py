"""Where the `hardwon` command starts. A hook runs before every tool call, so it does not load the parser."""

import sys


def main() -> None:
    match sys.argv[1:]:
        case ["hook", "--host", host]:
            _hook(host, {})
        case ["--store", store, "hook", "--host", host] if store.startswith("/"):
            _hook(host, {"HARDWON_STORE": store})
        case _:
            from hardwon_api import cli

            cli.main(prog_name="hardwon")


def _hook(host: str, variables: dict[str, str]) -> None:
    from hardwon_api.hosts import hook

    hook.run(host, variables)
