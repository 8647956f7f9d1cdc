"""The kinds of record. A new kind takes a model here, a class in the ontology and a shape."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, get_args

from pydantic import Field, JsonValue, ValidationError

from hardwon.errors import InvalidInputError
from hardwon.records.base import Id, Model, Name, Record, Scalar, Time, first_line
from hardwon.records.checking import check_context, check_storable, explain
from hardwon.records.conditions import Condition
from hardwon.search import windows
from hardwon.search.text import CHUNK, words
from hardwon.shell import recoveries

Outcome = Literal["success", "failure", "partial", "unknown"]
Stage = Literal["simulated", "dry_run", "shadow", "operational"]
Judgment = Literal["improved", "regressed", "neutral", "unknown"]
Tier = Literal["procedural", "episodic", "semantic"]
Composition = Literal[
    "serial", "parallel", "debate", "retrieval_augmented", "reflection", "ensemble", "routing", "promotion"
]
Cost = dict[str, float]
"""Amounts by resource, such as tokens, seconds or usd."""
_MOST_ERRORS = 5
_MOST_TOLD = 12
_LIST_ITEM = re.compile(
    r"^[ \t#]*+(?:(?:step|phase) \d+[:.)]?|\d+[.)]|[-*])[ \t]*+[-\u2013\u2014]?[ \t]*+(.*\S)",
    re.IGNORECASE | re.MULTILINE,
)


class Method(Record):
    kind: Literal["method"] = "method"
    task_class: str | None = None
    preconditions: list[Condition] = []
    steps: list[str] = []
    expected_outputs: list[str] = []
    dependencies: list[str] = Field(default=[], description="Tools it needs. Link to other methods with depends_on.")
    resource_profile: Cost = Field(default={}, description="The most that a run may cost, on average.")
    failure_modes: list[str] = []
    transfer_limits: list[Condition] = Field(default=[], description="Where it does not carry over.")
    decision_pivots: list[str] = []
    composition: Composition | None = None
    baseline: Id | None = Field(default=None, description="A method that this one must beat to be promoted.")
    integration_cost: float = Field(
        default=0.0, description="The gain in success rate that adopting it has to pay for."
    )
    files: dict[str, str] = Field(default={}, description="Companion files: relative path to base64 content.")

    def prose(self) -> list[str]:
        return [step for step in self.steps if step not in self.text]

    def steps_to_show(self) -> list[str]:
        """All the steps, or none if the text lists them all in order, as a skill's does."""
        listed = iter(_LIST_ITEM.findall(self.text))
        for step in self.steps:
            first, *rest = step.strip().splitlines() or [""]
            if first.strip() not in listed or not all(line.strip() in self.text for line in rest):
                return self.steps
        return []


class AntiPattern(Record):
    kind: Literal["anti_pattern"] = "anti_pattern"
    failed_pattern: str = ""
    triggering_conditions: list[Condition] = []
    observed_harm: str = ""
    detection_method: str = ""
    corrected_approach: str = ""
    transfer_limits: list[Condition] = Field(default=[], description="Where the lesson does not apply.")
    evidence: list[str] = []

    def prose(self) -> list[str]:
        return [self.failed_pattern, *(c.text for c in self.triggering_conditions), self.observed_harm]

    def passages(self) -> list[str]:
        # A plan resembles the mistake or its trigger more than the whole account of it.
        extra = [self.failed_pattern, *(c.text for c in self.triggering_conditions)]
        return list(dict.fromkeys([*super().passages(), *filter(None, extra)]))


class Metric(Model):
    name: str
    value: float
    direction: Literal["higher", "lower"] = Field(description="Which way is better.")
    min_delta: float | None = Field(
        default=None, description="A change within this is neutral. Default: 1% of the baseline."
    )
    primary: bool = False


class Expectation(Model):
    """Registered before a tool runs, and checked against its result."""

    about: str
    expected: Scalar
    actual: Scalar | None = None


class Episode(Record):
    kind: Literal["episode"] = "episode"
    type: Literal["run", "incident", "decision"] = "run"
    trajectory: Name | None = None
    task: str = ""
    task_class: str | None = None
    actions: list[str | dict[str, JsonValue]] = []
    outcome: Outcome = "unknown"
    stage: Stage = "operational"
    metrics: list[Metric] = []
    cost: Cost = {}
    expectations: list[Expectation] = []
    diagnosis: str = ""
    rationale: str = ""
    judgment: Judgment | None = Field(
        default=None, description="The author's own. It is flagged if the numbers disagree."
    )
    baseline: Id | None = Field(
        default=None, description="The episode to judge against. Default: the trajectory's best."
    )
    receipt: Id | None = None
    branch: Name | None = None
    commit: Name | None = Field(default=None, description="The commit that was checked out when it ended.")
    changes: Literal["none", "committed", "uncommitted"] | None = Field(
        default=None, description="Whether its work is in that commit, lay on top of it, or changed nothing."
    )

    def attempted(self) -> list[str]:
        """Its actions by name, without arguments or results."""
        names = [a if isinstance(a, str) else _action_name(a) for a in self.actions]
        return [name for name in names if name] or [call.name for call in self.provenance.tool_invocations]

    def blamed(self) -> list[str]:
        """Of a failure's actions and commands, the three that its diagnosis says most of."""
        if self.outcome not in ("failure", "partial") or not self.diagnosis:
            return []
        lines = [call.line for call in recoveries.calls_of(self.provenance.tool_invocations) if len(call.line) < 300]
        said = set(words(self.diagnosis))
        shared = {each: len(said.intersection(words(each))) for each in [*self.attempted(), *lines] if " " in each}
        return sorted((each for each in shared if shared[each] >= 2), key=lambda each: -shared[each])[:3]

    def headline(self) -> str:
        """The task stands in for a title, and not the text, which in an imported run is the reply."""
        if self.title or not self.task.strip():
            return super().headline()
        if len(self.task) <= CHUNK:
            return first_line(self.task)
        return " ... ".join(map(first_line, windows.ends(self.task)))

    def prose(self) -> list[str]:
        return [self.task, self.diagnosis, self.rationale]

    def passages(self) -> list[str]:
        # The task stands alone and first, because recall learns from its vector.
        told = [each for each in self.attempted() if " " in each and self.outcome in ("success", "unknown")]
        account = "\n".join(filter(None, [self.title, self.text, self.diagnosis, self.rationale, *told[-_MOST_TOLD:]]))
        # It is also found by the errors that it met, which are never shown.
        met = dict.fromkeys(call.error for call in recoveries.calls_of(self.provenance.tool_invocations) if call.error)
        return [text for text in (self.task, account, *self.blamed(), *list(met)[-_MOST_ERRORS:]) if text.strip()]


def _action_name(action: dict[str, JsonValue]) -> str:
    function = action.get("function")
    if isinstance(function, dict):
        return _action_name(function)
    names = (action.get(key) for key in ("name", "tool", "tool_name", "function", "action", "step", "text"))
    return next((name for name in names if isinstance(name, str)), "")


class Trace(Record):
    kind: Literal["trace"] = "trace"
    intake: str = ""
    receipt: Id | None = Field(
        default=None, description="The retrieval: the receipt of the recall that this work used."
    )
    transformations: list[str] = []
    routing_decisions: list[str] = []
    metacognitive_review: str = ""
    packaging: str = ""
    feedback: str = ""

    def prose(self) -> list[str]:
        steps = [*self.transformations, *self.routing_decisions]
        return [self.intake, *steps, self.metacognitive_review, self.packaging, self.feedback]


class Claim(Record):
    kind: Literal["claim"] = "claim"
    subject: str | None = None
    attribute: str | None = None
    value: Scalar | None = None
    valid_from: Time | None = None
    valid_until: Time | None = None
    confidence: float | None = None
    holder: Name | None = None
    stance: Literal["belief", "desire", "intention"] = "belief"

    def prose(self) -> list[str]:
        return [" ".join(str(part) for part in (self.subject, self.attribute, self.value) if part is not None)]


class Origin(Record):
    """The first fragment of an idea, kept verbatim in `text`."""

    kind: Literal["origin"] = "origin"
    ids_state: str | None = None
    cluster: str | None = None


class Concept(Record):
    """Link with `part_of` to a broader concept, and with `about` to a related one."""

    kind: Literal["concept"] = "concept"
    definition: str = ""

    def prose(self) -> list[str]:
        return [self.definition]


class Idea(Record):
    """With a `next_test` it is a hypothesis. Other records `support` or `contradict` it."""

    kind: Literal["idea"] = "idea"
    usefulness: float | None = None
    next_test: str = ""


class Goal(Record):
    """A subgoal links to its goal with `part_of`."""

    kind: Literal["goal"] = "goal"
    priority: float = 0.5
    valence: Literal["approach", "avoid"] = "approach"
    deadline: Time | None = None
    state: Literal["active", "achieved", "abandoned"] = "active"


class Lacuna(Record):
    kind: Literal["lacuna"] = "lacuna"
    missing: str = ""
    evidence_of_absence: str = ""
    impact: str = ""
    how_to_check: str = ""
    next_query: str = ""

    def prose(self) -> list[str]:
        return [self.missing, self.next_query]


class Objection(Record):
    """Link with `about` to what it objects to. A challenge also opens a conflict; a qualification blocks nothing."""

    kind: Literal["objection"] = "objection"
    force: Literal["objection", "challenge", "qualification"] = "objection"
    severity: Literal["low", "medium", "severe"] = "medium"
    perspective: str = ""
    simulated: bool = False
    assumptions: list[str] = []
    affected_values: list[str] = []
    confidence: float | None = None
    disposition: Literal["proceed", "revise", "defer", "reject"] | None = None


class Benchmark(Record):
    """Link with `about` to the method that was measured."""

    kind: Literal["benchmark"] = "benchmark"
    task_class: str | None = None
    workflow: str = ""
    baseline: str = ""
    budget: Cost = {}
    baseline_budget: Cost = {}
    capability: float | None = Field(default=None, description="The workflow's success rate.")
    baseline_capability: float | None = None
    reliability: float | None = None
    integration_cost: float = 0.0
    negative_slices: list[str] = Field(default=[], description="Where the workflow did worse.")

    def prose(self) -> list[str]:
        return [self.workflow, self.baseline, *self.negative_slices]


_Kinds = (
    Method | AntiPattern | Episode | Trace | Claim | Origin | Concept | Idea | Goal | Lacuna | Objection | Benchmark
)
AnyRecord = Annotated[_Kinds, Field(discriminator="kind")]
KINDS: dict[str, type[Record]] = {model.model_fields["kind"].default: model for model in get_args(_Kinds)}
Kind = Literal[
    "method",
    "anti_pattern",
    "episode",
    "trace",
    "claim",
    "origin",
    "concept",
    "idea",
    "goal",
    "lacuna",
    "objection",
    "benchmark",
]
PROCEDURAL = ("method", "anti_pattern")
EPISODIC = ("episode", "trace")


def tier(kind: str) -> Tier:
    return "procedural" if kind in PROCEDURAL else "episodic" if kind in EPISODIC else "semantic"


def parse(given: object, place: str = "record") -> Record:
    """A checked record from a model, a dict, or something that the store served."""
    served = given.get("record") if isinstance(given, Mapping) else getattr(given, "record", None)
    given = served or given
    if isinstance(given, Record):
        given = given.model_dump(exclude_defaults=True, warnings=False) | {"kind": given.kind}
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"{place}: give a record model, or a dict with a kind.")
    if isinstance(given.get("id"), str):
        place += f" {given['id'][:80]!r}"
    kind = given.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InvalidInputError(f"{place}: kind: give one of {', '.join(KINDS)}.")
    check_context(given.get("context"), f"{place}: context")
    check_storable(dict(given), place)
    try:
        return KINDS[kind].model_validate(given)
    except ValidationError as error:
        raise InvalidInputError(f"{place}: {explain(error, KINDS[kind])}") from None
