"""Every operation, with its name, the least role that may call it, and its HTTP route."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, overload

from hardwon.admin import auditing, auth, backup, erasure, reindexing
from hardwon.consolidation import assignments, flow, passes, priming
from hardwon.core import reading, receipts, revising, writing
from hardwon.curation import actions, conflicts, policies, queue, retraction, review, undoing
from hardwon.evidence import effects, feedback, profiles, reports, verdicts
from hardwon.exchange import ingestion
from hardwon.exchange.sharing import merging
from hardwon.ideas import mapping, outcomes, placing
from hardwon.ledger import Space
from hardwon.operations.operation import Operation
from hardwon.provenance import envelopes, history, impact, lineage
from hardwon.recall import checking, looking_up, recalling, replaying
from hardwon.records.base import Role

OPERATIONS: dict[str, Operation] = {}


class Verb[**P, R]:
    """Enters a function in the table, and gives it to callers as a method with its own signature."""

    def __init__(self, function: Callable[Concatenate[Space, P], R], role: Role, route: str) -> None:
        self._parts = function, role, route
        self.__doc__ = function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.operation = OPERATIONS[name] = Operation(name, *self._parts)

    @overload
    def __get__(self, table: AwaitedTable, owner: type | None = None) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, table: Table, owner: type | None = None) -> Callable[P, R]: ...
    def __get__(self, table: Table, owner: type | None = None) -> Callable[P, Any]:
        def bound(*args: Any, **kwargs: Any) -> Any:
            return table.call(self.operation, self.operation.name_arguments(args, kwargs))

        bound.__doc__, bound.__name__ = self.__doc__, self.operation.name
        bound.__dict__["__signature__"] = self.operation.signature
        return bound


class Table(ABC):
    # Records
    add = Verb(writing.add, "agent", "POST records")
    add_many = Verb(writing.add_many, "agent", "POST batches")
    revise = Verb(revising.revise, "agent", "POST records/{id}/revise")
    preview = Verb(revising.preview, "reader", "POST records/{id}/preview")
    get = Verb(reading.get, "reader", "GET records/{id}")
    page = Verb(reading.page, "reader", "GET records")
    search = Verb(looking_up.search, "reader", "POST search")
    timeline = Verb(history.timeline, "reader", "GET timeline")
    changes = Verb(history.changes, "reader", "GET changes")
    history = Verb(history.history, "reader", "GET records/{id}/history")
    # Recall and evidence
    check = Verb(checking.check, "reader", "POST check")
    recall = Verb(recalling.recall, "reader", "POST recall")
    rules = Verb(recalling.rules, "reader", "POST rules")
    report = Verb(reports.report, "agent", "POST reports")
    conclude = Verb(reports.conclude, "agent", "POST outcomes")
    judge = Verb(verdicts.judge, "curator", "POST verdicts")
    reporters = Verb(verdicts.reporters, "reader", "GET reporters")
    effect = Verb(effects.effect, "reader", "GET records/{id}/effect")
    effects = Verb(effects.effects, "reader", "GET effects")
    profile = Verb(profiles.profile, "reader", "GET records/{id}/profile")
    compare = Verb(profiles.compare, "reader", "GET comparison")
    gate = Verb(profiles.evaluate, "reader", "GET records/{id}/gate")
    receipt = Verb(receipts.receipt, "reader", "GET receipts/{id}")
    replay = Verb(replaying.replay, "reader", "GET receipts/{id}/packet")
    unreported = Verb(receipts.unreported, "reader", "GET unreported")
    feedback = Verb(feedback.feedback, "agent", "POST feedback")
    receipts = Verb(receipts.search, "reader", "GET receipts")
    # Curation
    queue = Verb(queue.queue, "curator", "GET queue")
    promote = Verb(actions.promote, "curator", "POST records/{id}/promote")
    demote = Verb(actions.demote, "curator", "POST records/{id}/demote")
    deprecate = Verb(actions.deprecate, "curator", "POST records/{id}/deprecate")
    pin = Verb(actions.pin, "curator", "POST records/{id}/pin")
    unpin = Verb(actions.unpin, "curator", "POST records/{id}/unpin")
    accept = Verb(actions.accept, "curator", "POST records/{id}/accept")
    confirm = Verb(actions.confirm, "curator", "POST records/{id}/confirm")
    merge = Verb(actions.merge, "curator", "POST records/{id}/merge")
    release = Verb(actions.release, "curator", "POST records/{id}/release")
    decide = Verb(actions.decide, "curator", "POST decisions")
    undo = Verb(undoing.undo, "curator", "POST undo")
    policy = Verb(policies.policy, "reader", "GET policy")
    set_policy = Verb(policies.set_policy, "curator", "POST policy")
    trust = Verb(policies.trust, "curator", "POST trusted")
    # Validation and conflicts
    challenge = Verb(review.challenge, "agent", "POST records/{id}/challenge")
    qualify = Verb(review.qualify, "agent", "POST records/{id}/qualify")
    corroborate = Verb(review.corroborate, "agent", "POST records/{id}/corroborate")
    crystallize = Verb(review.crystallize, "curator", "POST records/{id}/crystallize")
    conflict = Verb(conflicts.conflict, "reader", "GET conflicts/{id}")
    settle = Verb(conflicts.settle, "curator", "POST conflicts/{id}/settle")
    conflicts = Verb(conflicts.conflicts, "reader", "GET conflicts")
    # Attribution
    originals = Verb(lineage.originals, "reader", "GET records/{id}/originals")
    groundedness = Verb(lineage.groundedness, "reader", "GET groundedness")
    lineage = Verb(lineage.lineage, "reader", "GET records/{id}/lineage")
    envelope = Verb(envelopes.envelope, "reader", "GET records/{id}/envelope")
    receive = Verb(envelopes.receive, "agent", "POST envelopes")
    impact = Verb(impact.impact, "reader", "GET records/{id}/impact")
    retract = Verb(retraction.retract, "curator", "POST records/{id}/retract")
    restore = Verb(retraction.restore, "curator", "POST records/{id}/restore")
    erase = Verb(erasure.erase, "admin", "POST records/{id}/erase")
    # Ideas
    novelty = Verb(placing.novelty, "reader", "POST novelty")
    diverse = Verb(placing.diverse, "reader", "POST diverse")
    attempts = Verb(outcomes.attempts, "reader", "GET records/{id}/attempts")
    regions = Verb(mapping.regions, "reader", "GET regions")
    frontier = Verb(mapping.frontier, "reader", "GET frontier")
    # Consolidation
    consolidate = Verb(passes.consolidate, "agent", "POST consolidate")
    assignment = Verb(assignments.assignment, "agent", "POST assignments")
    prime = Verb(priming.prime, "agent", "POST prime")
    status = Verb(flow.status, "reader", "GET status")
    # Exchange and upkeep
    ingest = Verb(ingestion.ingest, "agent", "POST imports")
    share = Verb(merging.share, "admin", "POST shared")
    backup = Verb(backup.backup, "curator", "GET backup")
    validate = Verb(auditing.validate, "reader", "GET validation")
    verify = Verb(auditing.verify, "reader", "GET verification")
    reindex = Verb(reindexing.reindex, "admin", "POST reindex")
    token_create = Verb(auth.create, "admin", "POST tokens")
    token_list = Verb(auth.tokens, "admin", "GET tokens")
    token_revoke = Verb(auth.revoke, "admin", "POST tokens/{id}/revoke")

    @abstractmethod
    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any: ...


class AwaitedTable(Table):
    """A table whose `call`, and so each verb, is awaited."""
