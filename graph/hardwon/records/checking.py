"""Refusing input that cannot be stored, and saying what is wrong with it."""

import math
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import (
    BaseModel,
    ValidationError,
)

from hardwon.errors import InvalidInputError, TooLargeError
from hardwon.records.base import Provenance, Record

MAX_DEPTH = 32
MAX_CONTEXT_KEYS = 1000
MAX_CONTEXT = 100_000


def check_context(context: object, path: str = "context") -> None:
    if not isinstance(context, Mapping):
        return
    texts = (part for pair in context.items() for part in pair if isinstance(part, str))
    if len(context) > MAX_CONTEXT_KEYS or sum(map(len, texts)) > MAX_CONTEXT:
        raise TooLargeError(
            f"{path} may hold {MAX_CONTEXT_KEYS:,} keys and {MAX_CONTEXT:,} characters in all. "
            "Keep it to the facts that preconditions test."
        )


def check_storable(value: Any, path: str, depth: int = 0) -> None:
    """Refuse what JSON or either store cannot hold exactly."""
    problem = ""
    if isinstance(value, str):
        if "\0" in value or not (value.isascii() or value.encode(errors="replace").decode() == value):
            problem = "holds a NUL or half of a surrogate pair: remove it"
    elif isinstance(value, dict | list | tuple):
        if depth > MAX_DEPTH:
            raise InvalidInputError(f"{path[:80]} is nested more than {MAX_DEPTH} deep: flatten it.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            check_storable(key, f"a key of {path}")
            check_storable(item, f"{path}.{key}", depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "is not a finite number: send null or text instead"
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        problem = "does not fit in 64 bits: send it as text"
    if problem:
        raise InvalidInputError(f"{path} {problem}.")


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """Pydantic's findings as `field: what to do`."""
    findings = []
    for finding in error.errors(include_url=False, include_input=False)[:10]:
        message = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            near = get_close_matches(str(finding["loc"][-1]), model.model_fields, n=1, cutoff=0.7)
            message = "no such field" + (f"; did you mean {near[0]!r}?" if near else "")
            if issubclass(model, Record) and finding["loc"][0] in Provenance.model_fields:
                message = f"it belongs inside provenance, as provenance.{finding['loc'][0]}"
            elif not near and issubclass(model, Record):
                message += "; the store sets author and states, and your own data goes in metadata"
        findings.append(f"{'.'.join(map(str, finding['loc'])) or 'input'}: {message}")
    if error.error_count() > len(findings):
        findings.append(f"and {error.error_count() - len(findings)} more")
    return "; ".join(findings)
