"""Hardwon: a knowledge-graph memory and provenance store for AI agents."""

from hardwon.consolidation.wording import Llm
from hardwon.errors import (
    ForbiddenError,
    HardwonError,
    InvalidInputError,
    NotFoundError,
    RateLimitedError,
    RefusedError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from hardwon.memory import Memory
from hardwon.recall.findings import Hit
from hardwon.recall.packet import Packet
from hardwon.records.base import Link, Provenance, Record, Source, ToolInvocation
from hardwon.records.conditions import Condition
from hardwon.records.kinds import (
    AntiPattern,
    Benchmark,
    Claim,
    Concept,
    Episode,
    Expectation,
    Goal,
    Idea,
    Lacuna,
    Method,
    Metric,
    Objection,
    Origin,
    Trace,
)
from hardwon.records.views import Stored
from hardwon.run import Run
from hardwon.verbs import AsyncVerbs

__all__ = [
    "AntiPattern",
    "AsyncVerbs",
    "Benchmark",
    "Claim",
    "Concept",
    "Condition",
    "Episode",
    "Expectation",
    "ForbiddenError",
    "Goal",
    "HardwonError",
    "Hit",
    "Idea",
    "InvalidInputError",
    "Lacuna",
    "Link",
    "Llm",
    "Memory",
    "Method",
    "Metric",
    "NotFoundError",
    "Objection",
    "Origin",
    "Packet",
    "Provenance",
    "RateLimitedError",
    "Record",
    "RefusedError",
    "Run",
    "Source",
    "Stored",
    "TooLargeError",
    "ToolInvocation",
    "Trace",
    "UnauthenticatedError",
    "UnavailableError",
]
