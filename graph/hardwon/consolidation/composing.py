"""The words of a draft, with no LLM. Tool arguments and results never enter one."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from hardwon.consolidation import actions
from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.rules import tracks
from hardwon.search import text

SHORT = 100
_SYMPTOMS = 3
_MESSAGE = re.compile(
    r"""(?<!\w)(['"])([^'"]*\b(?:not|no|cannot|failed|denied|invalid|error)\b[^'"]*)\1""", re.IGNORECASE
)
_ADVICE = re.compile(r"\b(should|instead|next time|will|must|need to|fix(ed)? by)\b", re.IGNORECASE)


class Attempt:
    def __init__(self, node: Node) -> None:
        self.node, self.episode = node, tracks.episode_of(node)
        self.failed = node.state.outcome != "success"
        self.purpose = ""
        self.task = self.episode.task or self.episode.headline()

    @cached_property
    def steps(self) -> list[str]:
        return actions.steps(self.episode.attempted())


def _typical(texts: Sequence[str]) -> str:
    """The text that shares most of its words with the others."""
    vocabularies = [set(text.words(each[:4000])) for each in texts]
    overlap = [sum(len(own & other) / max(1, len(own | other)) for other in vocabularies) for own in vocabularies]
    return texts[overlap.index(max(overlap))] if texts else ""


def _diagnoses(attempts: Sequence[Attempt]) -> list[str]:
    return [each.episode.diagnosis for each in attempts if each.episode.diagnosis]


def _common_context(attempts: Sequence[Attempt]) -> list[Any]:
    shared = (
        item
        for item in attempts[0].episode.context.items()
        if all(item in each.episode.context.items() for each in attempts)
    )
    return [{"key": key, "value": value} for key, value in shared if actions.masked(str(value)) == str(value)]


def _one(values: Sequence[Any]) -> Any:
    return values[0] if len(set(values)) == 1 else None


def _symptom(task: str) -> str:
    """A quoted message is the symptom itself, so it loses its quotes and not its words."""
    return actions.masked(_MESSAGE.sub(r"\2", task))


def circumstances(successes: Sequence[Attempt], failures: Sequence[Attempt]) -> dict[str, Any]:
    """When a method applies, by the tasks that it solved, and how like attempts failed, if any said."""
    tasks = dict.fromkeys(actions.clipped(_symptom(each.episode.headline()), 140) for each in successes)
    symptoms = "; ".join(f'"{task}"' for task in list(tasks)[:_SYMPTOMS])
    harm = actions.clipped(actions.masked(_typical(_diagnoses(failures))), 300)
    return {
        "task_class": _one([each.episode.task_class for each in successes]),
        "preconditions": [*_common_context(successes), f"The case is like one of these: {symptoms}"],
        "failure_modes": [harm] if harm else [],
    }


def method(successes: Sequence[Attempt], failures: Sequence[Attempt], purpose: str) -> dict[str, Any]:
    steps, task = (
        actions.shared([each.steps for each in successes]),
        actions.masked(_typical([each.task for each in successes])),
    )
    astray = [each.steps for each in failures if each.steps]
    detours = actions.lacking(actions.shared(astray), [each.steps for each in successes]) if astray[1:] else []
    pivots = [f"Do not skip {step}: failed attempts did" for step in (actions.lacking(steps, astray) if astray else [])]
    pivots += [f"Think twice before {step}: only failed attempts did it" for step in detours]
    optional = actions.lacking(
        actions.shared([each.steps for each in successes], max(0.3, 2 / len(successes))), [steps]
    )
    pivots += [f"Some runs also needed: {', '.join(optional)}"] if optional else []
    ending = text.split_identifiers(purpose).strip().capitalize()
    return {
        "kind": "method",
        "title": task if len(task) <= SHORT else ending,
        "text": "" if len(task) <= SHORT else f"For tasks like: {actions.clipped(task, 240)}",
        "steps": steps,
        "decision_pivots": pivots,
        **circumstances(successes, failures),
        "provenance": {"contribution": f"The steps that {len(successes)} successful episodes share."},
    }


def anti_pattern(
    view: View, failures: Sequence[Attempt], successes: Sequence[Attempt], rehearsed: Sequence[Attempt]
) -> dict[str, Any]:
    task, diagnoses = actions.masked(_typical([each.task for each in failures])), _diagnoses(failures)
    steps, diagnosis = actions.shared([each.steps for each in failures]), actions.clipped(_typical(diagnoses), 1500)
    worked = actions.shared([each.steps for each in successes if each.steps and each.episode.stage == "operational"])
    sentences = re.split(r"(?<=[.!?])\s+", diagnosis)
    advice = " ".join(sentence for sentence in sentences if _ADVICE.search(sentence))
    used = [
        each
        for each in tracks.methods_used(view, failures[0].node)
        if all(each.id in f.node.targets("used") for f in failures)
    ]
    cause = (
        "It works in rehearsal and fails in operation"
        if rehearsed
        else actions.masked(sentences[0]) or "Repeated failure"
    )
    tasks = dict.fromkeys(actions.clipped(actions.masked(each.task), 600) for each in failures)
    return {
        "kind": "anti_pattern",
        "title": f"{actions.clipped(task, 70)}: {actions.clipped(cause, 110)}",
        "failed_pattern": ", then ".join(steps),
        "triggering_conditions": [*list(tasks)[:4], *_common_context(failures)],
        "observed_harm": " ".join(each for each in sentences if not _ADVICE.search(each))
        or f"{len(failures)} attempts failed.",
        "corrected_approach": advice or (f"What worked: {', then '.join(worked)}" if worked else ""),
        # Against a promoted method, mixed outcomes are a matter for its track record and not for a conflict.
        "links": [{"type": "warns_against", "to": each.id} for each in used if each.state.status == "candidate"],
        "provenance": {"contribution": f"What {len(failures)} failed episodes share."},
    }
