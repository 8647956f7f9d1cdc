"""The two stores, behind the port in `base`."""

from pathlib import Path

from hardwon.errors import InvalidInputError
from hardwon.store.base import Store


def open_store(location: str | Path, create: bool = True) -> Store:
    """Neo4j for a neo4j:// or bolt:// address, else the embedded store in that folder."""
    scheme, is_address, _ = str(location).partition("://")
    if not is_address:
        from hardwon.store.sqlite.store import SqliteStore

        return SqliteStore(Path(location).expanduser().absolute(), create)
    if scheme.partition("+")[0] not in ("neo4j", "bolt"):
        raise InvalidInputError(
            f"Cannot open a {scheme}:// store. Give a folder or a neo4j:// address. A server takes hardwon_api.Client."
        )
    from hardwon.store.neo4j.store import Neo4jStore

    return Neo4jStore(str(location))
