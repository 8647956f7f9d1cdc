"""Any response as indented text, for people at a terminal and for models."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from hardwon.exchange.formats.turns import WEB_SEARCH
from hardwon.records.stored import content_of
from hardwon.records.views import Stored
from pydantic import BaseModel


def plain(response: BaseModel) -> dict[str, Any]:
    """Without what is empty. A record's fields stand beside its states, less its files' data and raw tool results."""
    fields = response.model_dump(mode="json", exclude={"record"})
    if isinstance(response, Stored) and response.record:
        content = content_of(response.record)
        content["files"] = list(content.get("files", ()))
        content["actions"] = response.attempted() if response.kind == "episode" else []
        if calls := content.get("provenance", {}).get("tool_invocations"):
            content["provenance"]["tool_invocations"] = [call["name"] for call in calls]
        fields = {key: fields[key] for key in ("id", "kind", "title")} | content | fields
    elif isinstance(items := getattr(response, "items", None), list):
        fields["items"] = [plain(item) if isinstance(item, BaseModel) else item for item in items]
    return fields


def lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if item in (None, "", [], {}) or (item is False and key not in ("ok", "passed")):
                continue
            inner = list(lines(item))
            if len(inner) == 1 and not isinstance(item, dict):
                yield f"{key}: {inner[0].removeprefix('- ') if isinstance(item, list) else inner[0]}"
            elif inner:
                yield from [f"{key}:", *(f"  {line}" for line in inner)]
    elif isinstance(value, list):
        for item in value:
            yield from (f"{'  ' if place else '- '}{line}" for place, line in enumerate(lines(item)))
    else:
        yield from (f"{value:.4g}" if isinstance(value, float) else str(value)).splitlines()


def how_to_release(stored: Stored) -> str:
    """For the person, about a record that was quarantined."""
    release = f'`hardwon release {shlex.quote(stored.id)} --reason "I read it"`'
    uris = [source.uri for source in stored.provenance.sources] if stored.record else []
    sites = []
    for uri in uris:
        with suppress(ValueError):
            sites.append(urlsplit(uri).hostname)
    site = next((each for each in sites if each and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", each)), None)
    site = site or next((uri for uri in uris if uri == WEB_SEARCH), None)
    trust = f", or `hardwon trust {site}` to trust that source" if site else ""
    return f"It rests on outside text, so other agents cannot see it yet. Run {release}{trust}."
