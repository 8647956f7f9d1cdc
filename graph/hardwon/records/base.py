"""What every record is made of."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)
from pydantic_core import PydanticUndefined

from hardwon.errors import InvalidInputError

# An argument that pydantic turns into a list. A type checker would refuse a list[Method] for a list[Record].
if TYPE_CHECKING:
    from collections.abc import Iterable

    type Many[T] = Iterable[T]
else:
    Many = list

SYSTEM_PREFIX = "hw:"


def _utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def _not_a_count_of_seconds(given: Any) -> Any:
    """Pydantic would read 20270105, or 2027, as a moment in 1970."""
    if isinstance(given, str | int) and re.fullmatch(r"[0-9]{1,20}", digits := str(given).strip()):
        if len(digits) == 8:
            return datetime.fromisoformat(digits)
        if len(digits) not in (10, 13):  # Unix time, in seconds or milliseconds
            raise ValueError("write a time such as 2026-01-31 or 2026-01-31T09:30Z")
    return given


def first_line(text: str) -> str:
    return next(iter(text.lstrip()[:120].splitlines()), "")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank: give some text")
    return text


Time = Annotated[datetime, BeforeValidator(_not_a_count_of_seconds), AfterValidator(_utc)]
"""A moment in UTC. One with no zone is taken to be UTC."""
Id = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f\x7f]+$"), AfterValidator(_not_blank)]
Name = Id
Words = Annotated[str, Field(min_length=1, max_length=100_000), AfterValidator(_not_blank)]
SPACE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Uri = Annotated[str, Field(min_length=1, max_length=4000)]
Scalar = bool | int | float | str
Context = dict[str, Scalar]
Role = Literal["reader", "agent", "curator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
Position = Literal["autologous", "heterologous", "panlogous"]
Access = Literal["direct", "mediated", "indirect", "absent"]
LinkType = Literal[
    "derived_from", "supersedes", "depends_on", "used", "supports", "contradicts", "warns_against", "about", "part_of"
]


class Model(BaseModel):
    """Frozen, and strict about names so that a misspelt field is not lost."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        # Pydantic would deep-copy each `[]` and `{}` default for every instance, which took a tenth of a recall.
        for field in cls.model_fields.values():
            if field.default in ([], {}):
                field.default, field.default_factory = PydanticUndefined, type(field.default)


class Link(Model):
    type: LinkType
    to: Id


class Source(Model):
    uri: Uri
    retrieved_at: Time | None = None
    digest: str | None = None
    primary: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_uri(cls, value: Any) -> Any:
        return {"uri": value} if isinstance(value, str) else value


class ToolInvocation(Model):
    """A tool that was really called. Its result is kept as evidence, and never enters a prompt or a draft."""

    name: str
    arguments: JsonValue = None
    result: JsonValue = None
    error: str | None = None
    seconds: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Provenance(Model):
    """What the author declares, in the terms of CMCP layer 9. The store works out what is borne out."""

    epistemic_position: Position | None = None
    ground_truth_access: Access = "indirect"
    verifiability_latency: float = 1.0
    tool_invocations: list[ToolInvocation] = []
    sources: list[Source] = []
    originator: Name | None = Field(default=None, description="The person whose words these are, if not the author.")
    credited_to: Name | None = Field(default=None, description="Whom the author credits with the idea.")
    model: str | None = Field(default=None, description="The model that wrote it.")
    model_family: str | None = Field(default=None, description="Left out, it is the first word of the model's name.")
    contribution: str = Field(default="", description="What this inscription adds to its parents.")
    asserted: dict[str, JsonValue] = Field(
        default={}, description="What another system said of it. It confers no authority."
    )
    synthetic: bool = False


class Record(Model):
    id: Id | None = None
    kind: str
    title: Annotated[str, Field(max_length=2000)] = ""
    text: Annotated[str, Field(max_length=1_000_000)] = ""
    tags: list[str] = []
    context: Context = Field(default={}, description="Where it holds.")
    metadata: dict[str, JsonValue] = Field(default={}, description="Your own JSON. The store never reads it.")
    occurred_at: Time | None = None
    review_by: Time | None = None
    provenance: Provenance = Field(default_factory=Provenance)  # a shared default would be deep-copied
    links: list[Link] = []

    def targets(self, *types: str) -> list[str]:
        """The ids that its links of these types point at."""
        return [link.to for link in self.links if link.type in types]

    def headline(self) -> str:
        """The title, or what stands in for one."""
        return self.title or first_line(self.body())

    def prose(self) -> list[str]:
        """The prose that its kind adds to `text`."""
        return []

    def body(self) -> str:
        """The prose under the title."""
        return "\n".join(part for part in [self.text, *self.prose()] if part)

    def passages(self) -> list[str]:
        """The texts by which it is found."""
        return [f"{self.title}\n{self.body()}".strip()]


def reaches(role: Role, needed: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)


def space_name(name: str) -> str:
    if not re.fullmatch(SPACE_PATTERN, name):
        raise InvalidInputError(
            "space: use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit."
        )
    return name
