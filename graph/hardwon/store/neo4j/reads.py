"""Reads that can share one round trip."""

from collections.abc import Callable
from typing import Any, NamedTuple

Run = Callable[..., list[Any]]


class Read(NamedTuple):
    """A Cypher expression with its parameters, and any clauses that must come before it."""

    expression: str
    values: dict[str, Any]
    clauses: str = ""


def together(run: Run, *reads: Read) -> list[Any]:
    """The value of each. No two may give one parameter different values."""
    clauses = " ".join(read.clauses for read in reads)
    values = {name: value for read in reads for name, value in read.values.items()}
    answers: list[Any] = run(f"{clauses} RETURN [{', '.join(read.expression for read in reads)}]", **values)[0][0]
    return answers
