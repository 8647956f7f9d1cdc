"""An entry as a YAML file. Its name and its bytes follow from the entry alone, so two people never write rivals."""

import re
from typing import Any

import yaml
from pydantic import ValidationError

from hardwon.errors import InvalidInputError
from hardwon.exchange.formats import skills, yaml_text
from hardwon.exchange.sharing.entries import Entry, SharedDecision, SharedErasure, SharedRecord, plain_id
from hardwon.ledger import digest
from hardwon.records.checking import check_storable, explain

FORMAT = 1
BLANK = "# What this file held was erased.\n"
"""No file is deleted. Git would take that for a renaming to a like file, and two branches would then conflict."""
_SORTS: dict[str, type[Entry]] = {"record": SharedRecord, "decision": SharedDecision, "erased": SharedErasure}
_FOLDERS = {"anti_pattern": "warnings", "episode": "outcomes"}
_CHANGED_BY_YAML = re.compile("[\r\x85\u2028\u2029\ufeff]")
_HOW_TO_EDIT = "# Edit `content` and run `hardwon sync`. That makes a new version, and puts this file back as it was.\n"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = '"' if _CHANGED_BY_YAML.search(text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def _fields(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", exclude_defaults=True)


def _seal(fields: dict[str, Any]) -> str:
    return digest("", fields)[:12]


def name_of(entry: Entry) -> str:
    """It holds no title, since the name outlasts an erasure."""
    seal = _seal(_fields(entry))
    if isinstance(entry, SharedErasure):
        return f"erased/{seal}.yaml"
    if isinstance(entry, SharedDecision):
        return f"decisions/{entry.at:%Y-%m-%d}-{entry.action}-{seal}.yaml"
    folder = _FOLDERS.get(entry.kind, f"{entry.kind}s")
    if entry.kind == "episode":
        return f"{folder}/{entry.written:%Y-%m}/{seal}.yaml"
    return f"{folder}/{entry.written:%Y-%m-%d}.{skills.slug(plain_id(entry.record)) or entry.kind}.{seal}.yaml"


def _ordered(value: Any) -> Any:
    """One order of keys whichever store they came from, with what a reader looks for first."""
    if isinstance(value, dict):
        return {
            key: _ordered(value[key]) for key in sorted(value, key=lambda key: (key != "title", key != "text", key))
        }
    return [*map(_ordered, value)] if isinstance(value, list) else value


def text_of(entry: Entry) -> str:
    fields = {name: _ordered(value) for name, value in _fields(entry).items()}
    document = {"hardwon": FORMAT, "seal": _seal(fields), **fields}
    is_editable = isinstance(entry, SharedRecord) and entry.kind != "episode"
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)
    return _HOW_TO_EDIT + text if is_editable else text


def parse(text: str) -> tuple[Entry, bool]:
    """The entry, and whether it is as it was written."""
    fields = yaml_text.as_dumped(text)
    if not isinstance(fields, dict) or not (sort := next((v for k, v in _SORTS.items() if k in fields), None)):
        raise InvalidInputError("`hardwon sync` did not write it. Bring it in with `hardwon import`, and remove it.")
    if fields.pop("hardwon", FORMAT) != FORMAT:
        raise InvalidInputError("a later release of Hardwon wrote it. Upgrade to read it.")
    seal = fields.pop("seal", None)
    check_storable(fields, "its fields")
    try:
        entry = sort.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(explain(error, sort)) from None
    return entry, seal == _seal(_fields(entry))
