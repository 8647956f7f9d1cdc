"""Hardwon's doors: the command line, HTTP, MCP, the client, the console and framework adapters."""

TYPE_CHECKING = False  # a hook imports this package, and has no time for `typing`
if TYPE_CHECKING:
    from typing import Any

    from hardwon_api.client import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hardwon --help` does not wait for the library.
    if name not in __all__:
        raise AttributeError(name)
    from hardwon_api import client

    return getattr(client, name)
