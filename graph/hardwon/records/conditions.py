"""Preconditions and transfer limits: prose, or a test on the caller's context."""

import operator
from typing import Any, Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import model_validator

from hardwon.records.base import Context, Model, Scalar

ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
_SIGNS = {"eq": "is", "ne": "is not", "not_in": "not in", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "version": "is"}


class Condition(Model):
    text: str = ""
    key: str | None = None
    op: Literal["eq", "ne", "in", "not_in", "lt", "le", "gt", "ge", "version"] = "eq"
    value: Scalar | list[Scalar] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_prose(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _value_suits_op(self) -> Condition:
        if self.value is None:
            return self
        if isinstance(self.value, list) != (self.op in ("in", "not_in")):
            raise ValueError("'in' and 'not_in' take a list as value; other operators take one value")
        if self.op in ORDERS and (isinstance(self.value, bool) or not isinstance(self.value, int | float)):
            raise ValueError(f"{self.op!r} takes a number; for versions use op 'version' and a range like '>=3.10'")
        if self.op == "version":
            try:
                SpecifierSet(str(self.value))
            except InvalidSpecifier:
                raise ValueError("'version' takes a range such as '>=1.4,<2'") from None
        return self

    def __str__(self) -> str:
        return self.text or self._test()

    def _test(self) -> str:
        return f"{self.key} {_SIGNS.get(self.op, self.op)} {self.value}"

    def in_full(self) -> str:
        """With its test as well, if it has both prose and a test."""
        return f"{self.text} ({self._test()})" if self.text and self.key else str(self)

    def holds(self, context: Context) -> bool | None:
        """None when the context cannot tell: the condition is prose, or its key is missing or unreadable."""
        if self.key not in context:
            return None
        given = context[self.key]
        try:
            if self.op == "version":
                return SpecifierSet(str(self.value)).contains(Version(str(given)), prereleases=True)
            if self.op in ORDERS:
                return bool(ORDERS[self.op](float(given), float(str(self.value))))
        except InvalidVersion, ValueError:
            return None
        allowed = self.value if isinstance(self.value, list) else [self.value]
        return (canonical(given) in map(canonical, allowed)) == (self.op in ("eq", "in"))


def canonical(value: Scalar | None) -> str:
    """One spelling for values that people take as equal: `Postgres` and `postgres`, `5`, `5.0` and `"5"`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).casefold().split())


def differing(one: Context, other: Context) -> list[str]:
    """The keys on which two contexts disagree. With none, they overlap."""
    return [key for key, value in one.items() if key in other and canonical(value) != canonical(other[key])]
