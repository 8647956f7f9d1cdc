"""Replacing the credentials in a text, or in any JSON value."""

import base64
import re
from collections.abc import Iterable
from typing import Any

from hardwon.credentials import patterns
from hardwon.credentials.names import Secrecy, is_credential, is_scrambled, looks_random, secrecy

MASK = "<masked>"
_SHORTEST = 8
"""No shorter text holds both a credential and the sign that it is one."""
_NAMING = ("key", "name", "attribute", "about", "Key", "Name")
_NAMED = ("value", "expected", "actual", "Value")
"""In {"name": "DB_PASSWORD", "value": ...}, a condition, a claim or an expectation, one field names another."""
_NOT_TEXT = ("id", "kind", "links", "baseline", "receipt", "cost", "budget", "baseline_budget", "resource_profile")
"""A record's fields that hold only ids and amounts."""
_HEADERS = ("authorization", "proxy-authorization", "cookie", "set-cookie")
_MOST_REPEATED = 1000


class _Masker:
    """One pass over a value. It notes what it masks, and masks `repeats` wherever they stand."""

    def __init__(self, repeats: Iterable[str] = ()) -> None:
        self.found: set[str] = set()
        alternatives = "|".join(map(re.escape, sorted(repeats, key=len, reverse=True)))
        self._repeats = re.compile(alternatives) if alternatives else None

    def _replace(self, text: str, spans: Iterable[patterns.Span]) -> str:
        parts, position = [], 0
        for start, end in spans:
            if start >= position:
                parts += [text[position:start], MASK]
            self.found.add(text[start:end])
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def text(self, text: str) -> str:
        if self._repeats:
            return self._repeats.sub(MASK, text)
        spans = patterns.find(text) if len(text) >= _SHORTEST else []
        return self._replace(text, spans) if spans else text

    def value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, str):
            return self._named_text(value, name)
        if isinstance(value, dict):
            return self.mapping(value)
        if isinstance(value, list):
            return [self.value(item, name) for item in self._arguments(value)]
        if type(value) is int and value >= 1000 and secrecy(name) is Secrecy.CERTAIN:
            return MASK
        return value

    def _named_text(self, text: str, name: str) -> str:
        if name.lower() in _HEADERS:
            return self.text(f"{name}: {text}").removeprefix(f"{name}: ")
        if name and is_credential(name, text):
            return self._replace(text, [(0, len(text))])
        return self.text(text)

    def mapping(self, fields: dict[str, Any]) -> dict[str, Any]:
        label = next((fields[key] for key in _NAMING if isinstance(fields.get(key), str)), "")[:200]
        masked: dict[str, Any] = {}
        for key, item in fields.items():
            new_key = self.text(key)
            while new_key != key and (new_key in masked or new_key in fields):
                new_key += "'"
            masked[new_key] = self.value(item, label if key in _NAMED else key[:200])
        return masked

    def _arguments(self, items: list[Any]) -> list[Any]:
        """In a command given as a list, an option and its value are two items."""
        texts = [item for item in items if isinstance(item, str)]
        options = [text for text in texts if text.startswith("-")]
        if len(items) == len(texts) == 2 and not options and is_scrambled(texts[1]):  # a header, as a pair
            return [texts[0], self._named_text(texts[1], texts[0][:200])]
        if not options or any(" " in option for option in options):  # with a space, they are lines of a list in prose
            return items
        line = " ".join(item.replace(" ", "\0") if isinstance(item, str) else "$0" for item in items)
        words = self._replace(line, patterns.find(line)).split(" ")
        if len(words) != len(items):
            return items
        return [
            word.replace("\0", " ") if isinstance(item, str) else item for word, item in zip(words, items, strict=True)
        ]

    def file(self, encoded: str) -> str:
        try:
            text = base64.b64decode(encoded).decode()
        except ValueError:  # not text
            return encoded
        masked = self.text(text)
        return encoded if masked == text else base64.b64encode(masked.encode()).decode()

    def record(self, content: dict[str, Any]) -> dict[str, Any]:
        masked = content | self.mapping({k: v for k, v in content.items() if k not in (*_NOT_TEXT, "files")})
        if "files" in content:
            masked["files"] = {path: self.file(data) for path, data in content["files"].items()}
        return masked


def mask(content: dict[str, Any]) -> dict[str, Any]:
    """A record's fields, or a request's. What one field shows to be a credential is masked in the others too."""
    first = _Masker()
    masked = first.record(content)
    repeats = sorted(each for each in first.found if looks_random(each))[:_MOST_REPEATED]
    return _Masker(repeats).record(masked) if repeats else masked


def mask_text(text: str) -> str:
    masked: str = mask({"text": text})["text"]
    return masked


def holds_token(text: str) -> bool:
    return any(patterns.tokens(text))
