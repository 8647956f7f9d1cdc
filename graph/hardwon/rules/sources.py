"""Sources, and whether a space trusts them."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

from hardwon.errors import InvalidInputError
from hardwon.ledger import View
from hardwon.records.base import SYSTEM_PREFIX

OWN_FILES = "./"
"""In `trusted`, it covers the relative paths of a project's own files."""
_SITE = re.compile(r"\.(com|org|net|io|dev|ai|app|co|edu|gov|info|me|xyz|example|test|de|uk|fr|ru|cn|jp|us|eu)$")
_FETCHED = frozenset(("node_modules", "site-packages", "vendor", ".venv"))


def _locate(uri: str) -> tuple[str, str, str]:
    """Host, path and query, so that two spellings of one place agree. A file has no host."""
    try:
        parts = urlsplit(uri.strip().replace("\\", "/"))
    except ValueError:
        return "", uri, ""
    path = unquote(parts.path) if parts.netloc or parts.scheme in ("", "file") else uri
    return (parts.hostname or "").rstrip("."), posixpath.normpath(path or "/"), parts.query


def source_id(view: View, uri: str) -> str:
    host, path, query = _locate(uri)
    id = f"{SYSTEM_PREFIX}source:{view.key(host.removeprefix('www.'), path, query)}"
    while (node := view.get(id)) and node.state.erased:  # cited again after an erasure, it is a new node
        id += "+"
    return id


def _is_relative_path(uri: str) -> bool:
    """Such as `package.json` or `src/app.py`, and not `docs.example/limits`, `../x` or a fetched package."""
    first, *rest = posixpath.normpath(uri.strip().replace("\\", "/").partition("#")[0]).split("/")
    if ":" in re.sub(r":\d+(-\d+)?$", "", uri) or first in ("", "..") or first.startswith(("~", "www.")):
        return False
    looks_like_a_site = "." in first.lstrip(".") if rest else bool(_SITE.search(first))
    return not (looks_like_a_site and not uri.startswith("./")) and _FETCHED.isdisjoint([first, *rest])


def check_pattern(pattern: str) -> None:
    """A wildcard that covered nothing would be trusted in vain."""
    if re.search(r"[*]", pattern.removeprefix("*.")) or (pattern.startswith("*.") and "." not in pattern[2:]):
        raise InvalidInputError(
            f"trusted: {pattern!r}: a wildcard can only stand before a domain, as in *.docs.example. "
            "A domain covers its subdomains anyway, and a URL or a folder covers all that lies under it."
        )


def covers(pattern: str, uri: str) -> bool:
    """A domain covers its subdomains, and `*.domain` only those. A path or a URL covers what lies under it."""
    if pattern == OWN_FILES:
        return _is_relative_path(uri)
    host, path, query = _locate(uri)
    if pattern.startswith("*."):
        return covers(pattern[2:], uri) and host != _locate(f"//{pattern[2:]}")[0]
    is_domain = "." in pattern.partition("/")[0] and ":" not in pattern and bool(host)
    wanted_host, wanted_path, wanted_query = _locate(f"//{pattern}" if is_domain else pattern)
    same_host = host == wanted_host or (bool(wanted_host) and host.endswith(f".{wanted_host}"))
    return same_host and f"{path}/".startswith(f"{wanted_path.rstrip('/')}/") and wanted_query in ("", query)


def trusted(view: View, uri: str) -> bool:
    return any(covers(pattern, uri) for pattern in view.policy.trusted)


def sources_under(view: View, pattern: str) -> list[str]:
    return [node.id for node in view.find("kind", "source") if covers(pattern, node.content.get("uri", "\0"))]
