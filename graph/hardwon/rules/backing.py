"""Who stands behind a record's evidence, so that a curator can tell a crowd from one loud actor."""

from pydantic import Field

from hardwon.ledger import View
from hardwon.records.base import Model
from hardwon.records.node import Node
from hardwon.rules import tracks


class Backing(Model):
    reporters: int = Field(description="The actors who reported its trials, or an anti-pattern's failures.")
    supporters: int = Field(description="Those of them who reported what it promises: a success, or that failure.")
    outcomes: int
    without_receipt: int = Field(description="The outcomes for which no recall shows that the reporter was served it.")

    def __str__(self) -> str:
        return (
            f"Reporters: {self.reporters}, of whom {self.supporters} saw it hold. "
            f"Outcomes without a receipt: {self.without_receipt} of {self.outcomes}."
        )


def failures_behind(view: View, lesson: Node) -> list[Node]:
    direct = [*view.many(lesson.targets("derived_from")).values(), *view.pointing_at([lesson.id], "supports")]
    linked = {each.id: each for each in [*direct, *tracks.drawn_on(view, lesson)]}.values()
    return [each for each in linked if tracks.counts(each) and each.state.outcome != "success"]


def _of_episodes(outcomes: list[Node], trials: list[Node], supporting: list[Node]) -> Backing:
    return Backing(
        reporters=len({each.state.author for each in trials}),
        supporters=len({each.state.author for each in supporting}),
        outcomes=len(outcomes),
        without_receipt=sum(not tracks.has_receipt(each) for each in outcomes),
    )


def backing(view: View, node: Node) -> Backing:
    if node.kind == "anti_pattern":
        failures = failures_behind(view, node)
        return _of_episodes(failures, failures, failures)
    if not node.track.knows_reporters:
        outcomes = [each for each in tracks.uses_of(view, node.id) if tracks.counts(each) and tracks.operational(each)]
        trials = [each for each in outcomes if node.id in each.state.trial_of]
        return _of_episodes(outcomes, trials, [each for each in trials if each.state.outcome == "success"])
    track = node.track
    successes = track.reporters.values()
    return Backing(
        reporters=len(successes),
        supporters=sum(count > 0 for count in successes),
        outcomes=track.attempts,
        without_receipt=track.without_receipt or 0,
    )
