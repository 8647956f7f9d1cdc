"""The table of operations, as the verbs that `Memory` and the HTTP client share."""

import asyncio
from abc import ABC, abstractmethod
from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from typing import Any, Concatenate, Self, Unpack, overload

from hardwon import (
    auditing,
    backup,
    consolidation,
    curation,
    disputes,
    envelopes,
    erasure,
    evidence,
    history,
    ideas,
    ingestion,
    lineage,
    policies,
    queue,
    reading,
    recall,
    receipts,
    reindexing,
    review,
    tokens,
    undoing,
    withdrawal,
    writing,
)
from hardwon.consolidation import flow, priming
from hardwon.ledger import Space
from hardwon.operations import Operation
from hardwon.records.base import Context, Role, Time
from hardwon.records.kinds import Stage
from hardwon.records.views import Page, Stored
from hardwon.run import Run, checked

OPERATIONS: dict[str, Operation] = {}


class Verb[**P, R]:
    """Enters a function in the table, and gives it to callers as a method with its own signature."""

    def __init__(self, function: Callable[Concatenate[Space, P], R], role: Role, route: str) -> None:
        self._parts = function, role, route
        self.__doc__ = function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.operation = OPERATIONS[name] = Operation(name, *self._parts)

    @overload
    def __get__(self, verbs: AsyncVerbs, owner: type | None = None) -> Callable[P, Awaitable[R]]: ...
    @overload
    def __get__(self, verbs: Table, owner: type | None = None) -> Callable[P, R]: ...
    def __get__(self, verbs: Table, owner: type | None = None) -> Callable[P, Any]:
        def bound(*args: Any, **kwargs: Any) -> Any:
            return verbs.call(self.operation, self.operation.name_arguments(args, kwargs))

        bound.__doc__, bound.__name__ = self.__doc__, self.operation.name
        return bound


class Table(ABC):
    # Records
    add = Verb(writing.add, "agent", "POST records")
    add_many = Verb(writing.add_many, "agent", "POST batches")
    revise = Verb(writing.revise, "agent", "POST records/{id}/revise")
    get = Verb(reading.get, "reader", "GET records/{id}")
    page = Verb(reading.page, "reader", "GET records")
    changes = Verb(history.changes, "reader", "GET changes")
    history = Verb(history.history, "reader", "GET records/{id}/history")
    # Recall and evidence
    check = Verb(recall.check, "reader", "POST check")
    recall = Verb(recall.recall, "reader", "POST recall")
    report = Verb(evidence.report, "agent", "POST reports")
    conclude = Verb(evidence.conclude, "agent", "POST outcomes")
    profile = Verb(evidence.profile, "reader", "GET records/{id}/profile")
    compare = Verb(evidence.compare, "reader", "GET comparison")
    gate = Verb(evidence.evaluate, "reader", "GET records/{id}/gate")
    receipt = Verb(receipts.receipt, "reader", "GET receipts/{id}")
    unreported = Verb(receipts.unreported, "reader", "GET unreported")
    feedback = Verb(receipts.feedback, "agent", "POST feedback")
    receipts = Verb(receipts.search, "reader", "GET receipts")
    # Curation
    queue = Verb(queue.queue, "curator", "GET queue")
    promote = Verb(curation.promote, "curator", "POST records/{id}/promote")
    demote = Verb(curation.demote, "curator", "POST records/{id}/demote")
    deprecate = Verb(curation.deprecate, "curator", "POST records/{id}/deprecate")
    accept = Verb(curation.accept, "curator", "POST records/{id}/accept")
    confirm = Verb(curation.confirm, "curator", "POST records/{id}/confirm")
    merge = Verb(curation.merge, "curator", "POST records/{id}/merge")
    release = Verb(curation.release, "curator", "POST records/{id}/release")
    decide = Verb(curation.decide, "curator", "POST decisions")
    undo = Verb(undoing.undo, "curator", "POST undo")
    policy = Verb(policies.policy, "reader", "GET policy")
    set_policy = Verb(policies.set_policy, "curator", "POST policy")
    # Validation and conflicts
    challenge = Verb(review.challenge, "agent", "POST records/{id}/challenge")
    qualify = Verb(review.qualify, "agent", "POST records/{id}/qualify")
    corroborate = Verb(review.corroborate, "agent", "POST records/{id}/corroborate")
    crystallize = Verb(review.crystallize, "curator", "POST records/{id}/crystallize")
    conflicts = Verb(disputes.conflicts, "reader", "GET conflicts")
    conflict = Verb(disputes.conflict, "reader", "GET conflicts/{id}")
    settle = Verb(disputes.settle, "curator", "POST conflicts/{id}/settle")
    # Attribution
    originals = Verb(lineage.originals, "reader", "GET records/{id}/originals")
    groundedness = Verb(lineage.groundedness, "reader", "GET groundedness")
    lineage = Verb(lineage.lineage, "reader", "GET records/{id}/lineage")
    envelope = Verb(envelopes.envelope, "reader", "GET records/{id}/envelope")
    receive = Verb(envelopes.receive, "agent", "POST envelopes")
    impact = Verb(withdrawal.impact, "reader", "GET records/{id}/impact")
    retract = Verb(withdrawal.retract, "curator", "POST records/{id}/retract")
    restore = Verb(withdrawal.restore, "curator", "POST records/{id}/restore")
    erase = Verb(erasure.erase, "admin", "POST records/{id}/erase")
    # Ideas
    novelty = Verb(ideas.novelty, "reader", "POST novelty")
    diverse = Verb(ideas.diverse, "reader", "POST diverse")
    regions = Verb(ideas.regions, "reader", "GET regions")
    frontier = Verb(ideas.frontier, "reader", "GET frontier")
    # Consolidation
    consolidate = Verb(consolidation.consolidate, "agent", "POST consolidate")
    prime = Verb(priming.prime, "agent", "POST prime")
    status = Verb(flow.status, "reader", "GET status")
    # Exchange and upkeep
    ingest = Verb(ingestion.ingest, "agent", "POST imports")
    backup = Verb(backup.backup, "curator", "GET backup")
    validate = Verb(auditing.validate, "reader", "GET validation")
    verify = Verb(auditing.verify, "reader", "GET verification")
    reindex = Verb(reindexing.reindex, "admin", "POST reindex")
    token_create = Verb(tokens.create, "admin", "POST tokens")
    token_list = Verb(tokens.tokens, "admin", "GET tokens")
    token_revoke = Verb(tokens.revoke, "admin", "POST tokens/{id}/revoke")

    @abstractmethod
    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any: ...


class Verbs(Table):
    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(
        self,
        task: str,
        *,
        context: Context | None = None,
        trajectory: str | None = None,
        task_class: str | None = None,
        stage: Stage = "operational",
        **options: Any,
    ) -> Run:
        """Recall for a task, and report when the block ends. Other options go to `recall`."""
        details = {"context": context, "trajectory": trajectory, "task_class": task_class, "stage": stage}
        checked(**{name: value for name, value in details.items() if value is not None})
        return Run(self.recall(task, context=context, **options), self.get, self.report, details)

    def each(
        self, *, past: bool = False, as_of: Time | None = None, **filters: Unpack[reading.Filters]
    ) -> Iterator[Stored]:
        """Every record that passes the filters, fetched a page at a time."""
        after: Any = 0
        while after is not None:
            page = self.page(after=after, limit=1000, past=past, as_of=as_of, **filters)
            yield from page
            after = page.cursor

    def list(
        self, *, past: bool = False, as_of: Time | None = None, **filters: Unpack[reading.Filters]
    ) -> Page[Stored]:
        """Every record that passes the filters. `past` adds the superseded and the retracted."""
        return Page[Stored](items=[*self.each(past=past, as_of=as_of, **filters)])


async def _to_the_end(function: Callable[..., None], *arguments: Any) -> None:
    """Call a function in a worker thread. A cancellation is raised only once it has returned."""
    call, cancellation = asyncio.get_running_loop().run_in_executor(None, function, *arguments), None
    while not call.done():
        try:
            await asyncio.wait([call])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from call.exception()
    call.result()


class AsyncVerbs(Table):
    """The verbs of a `Memory` or a client, each awaited in a worker thread."""

    def __init__(self, sync: Verbs) -> None:
        self.sync = sync

    async def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        return await to_thread(self.sync.call, operation, arguments)

    async def list(self, **options: Any) -> Page[Stored]:
        return await to_thread(self.sync.list, **options)

    @asynccontextmanager
    async def run(self, task: str, **options: Any) -> AsyncIterator[Run]:
        """As `Verbs.run`, but the report is sent when the block ends, so `finish` never blocks."""
        run = await to_thread(self.sync.run, task, **options)
        run.deferred = True
        try:
            yield run
        except BaseException as error:
            await _to_the_end(run.__exit__, type(error), error, None)
            raise
        await _to_the_end(run.__exit__, None, None, None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await _to_the_end(self.sync.close)
