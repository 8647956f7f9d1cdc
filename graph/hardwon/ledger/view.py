"""Reading a space."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hardwon.errors import NotFoundError, RefusedError, UnavailableError
from hardwon.ledger.caller import Caller
from hardwon.ledger.events import digest, replay
from hardwon.records.base import SYSTEM_PREFIX, Record
from hardwon.records.conditions import canonical
from hardwon.records.kinds import KINDS, Episode
from hardwon.records.node import Node
from hardwon.records.policy import Policy
from hardwon.records.state import Standing, State, Trustworthiness
from hardwon.search import calibration, scoring
from hardwon.search.calibration import Calibration
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found
from hardwon.search.text import Terms
from hardwon.store.base import Event, Session

END = 2**62
PAGE = 1000
FETCHED = 16
"""A key with so many nodes is not read ahead."""
_DEFAULT_POLICY = Policy()


class View:
    """A space as it stands, or as it stood at a ledger position."""

    def __init__(self, space: Caller, session: Session, position: int | None, unfinished: bool) -> None:
        self.space, self.session, self.head, self.position = space, session, session.head, position
        self._nodes: dict[str, Node | None] = {}
        self._keyed: dict[tuple[str | None, str], list[Node]] = {}
        self._policies = {"": _DEFAULT_POLICY}
        if self.head.pending.startswith("restore") and not unfinished:
            raise UnavailableError(f"Space {space.name!r} is being restored. Run the restore again to finish it.")
        if self.head.pending == "erase" and not unfinished:
            raise UnavailableError(f"Space {space.name!r} is being erased. Erase everything again to finish that.")

    @property
    def me(self) -> str:
        return self.actor_id(self.space.actor)

    def key(self, *parts: Any) -> str:
        """A digest that means nothing outside this space."""
        return digest(self.head.salt, parts)[:20]

    def actor_id(self, name: str) -> str:
        return f"{SYSTEM_PREFIX}actor:{self.key(name)}"

    @property
    def policy(self) -> Policy:
        if (id := self.head.policy) not in self._policies:
            self._policies[id] = Policy.model_validate(self._constants([id])[id].content)
        return self._policies[id]

    def names(self, actors: Iterable[str]) -> dict[str, str]:
        return {id: node.content.get("name", "(erased)") for id, node in self._constants(set(actors)).items()}

    def name(self, actor: str) -> str:
        cached = self.space.cache.get(((self.head.salt, self.head.erasures), actor))
        return str(cached.content["name"]) if cached and cached.content else self.names([actor])[actor]

    def _constants(self, ids: Collection[str]) -> dict[str, Node]:
        cache, era = self.space.cache, (self.head.salt, self.head.erasures)
        found = {id: node for id in ids if (node := cache.get((era, id)))}
        unknown = [id for id in ids if id not in found]
        if missing := {node.id: node for node in self.session.nodes(unknown)} if unknown else {}:
            if len(cache) > 10_000:
                cache.clear()
            cache.update({(era, id): node for id, node in missing.items()})
        return found | missing

    def check_model(self) -> None:
        if self.head.pending.startswith("reindex"):
            raise UnavailableError(
                "This space's search index is being rebuilt. If that has stopped, run `reindex` again."
            )
        if self.head.model not in ("", self.space.embedder.name):
            raise RefusedError(
                f"Space {self.space.name!r} was indexed with {self.head.model!r}, not {self.space.embedder.name!r}. "
                "Open it with that model, or run `reindex` to change to this one."
            )

    def check_vectors(self, vectors: Vectors) -> None:
        self.check_model()
        if self.head.dimension not in (0, vectors.shape[-1]):
            raise RefusedError(
                f"The embedder gives {vectors.shape[-1]} dimensions and this space has {self.head.dimension}. "
                "Use the model that it was indexed with, or run `reindex`."
            )
        if not self.space.embedder.has_signature(self.head.signature):
            raise RefusedError(
                f"Space {self.space.name!r} was indexed with another function of the same name, {self.head.model!r}. "
                "Open it with that function, or run `reindex` to change to this one."
            )

    @property
    def calibration(self) -> Calibration:
        return calibration.of_space(self.head.model, self.head.calibration)

    def search(self, vector: Vectors, terms: Terms, wanted: Mapping[str, int]) -> dict[str, Found]:
        """Each lane's best entries, with cosines on the default model's scale. Give a calibrated vector."""
        found = self.session.search(vector, terms, wanted)
        if not self.head.calibration:
            return found
        for lane, each in found.items():
            cosines = self.calibration.similarities([candidate.cosine for candidate in each.candidates])
            rescaled = (old._replace(cosine=new) for old, new in zip(each.candidates, cosines, strict=True))
            found[lane] = scoring.best(rescaled, len(cosines), each.totals, each.weights)
        return found

    def title_key(self, titled: Record | str) -> str:
        """Case and spacing make no difference. A run with no title has the key of its task, which no title has."""
        if isinstance(titled, str):
            return self.key("title", canonical(titled))
        if isinstance(titled, Episode) and not titled.title:
            return self.key("task", canonical(titled.task))
        return self.title_key(titled.title or titled.text or titled.body())

    def commit_key(self, commit: str) -> str:
        """From as much of it as git shows."""
        return self.key("commit", commit[:7].lower())

    def _admit(self, nodes: Sequence[Node]) -> list[Node]:
        """Rows from the store as this view sees them."""
        fresh = [node for node in nodes if node.id not in self._nodes]
        self._nodes.update((node.id, node) for node in fresh)
        if self.position is not None and fresh:
            events = self.session.histories([node.id for node in fresh])
            past = replay(event for event in events if event.seq <= self.position)
            for node in fresh:
                self._nodes[node.id] = _as_it_was(node, past[node.id]) if node.id in past else None
        return [seen for node in nodes if (seen := self._nodes[node.id])]

    def many(self, ids: Iterable[str]) -> dict[str, Node]:
        ids = list(ids)
        if missing := {id for id in ids if id not in self._nodes}:
            self._admit(self._read(missing))
            self._nodes.update({id: self._nodes.get(id) for id in missing})
        return {id: node for id in ids if (node := self._nodes[id])}

    def _read(self, ids: set[str]) -> list[Node]:
        return self.session.nodes(ids)

    def get(self, id: str) -> Node | None:
        return self._nodes.get(id) or self.many([id]).get(id)

    def __getitem__(self, id: str) -> Node:
        return self.many([id])[id]

    def record(self, id: str, *kinds: str) -> Node:
        """The record that a caller named, which must be of one of these kinds if any are given."""
        node = self.get(id)
        if not node or (node.kind not in KINDS and node.kind not in kinds):
            was = "is" if self.position is None else "was, at that time,"
            raise NotFoundError(
                f"There {was} no record {id!r} in space {self.space.name!r}. Find ids with list or recall."
            )
        if kinds and node.kind not in kinds:
            hint = " `conflicts` lists a record's conflicts, with their ids." if "conflict" in kinds else ""
            raise RefusedError(f"Record {id!r} is of kind {node.kind}. This takes: {', '.join(kinds)}.{hint}")
        return node

    def fetch(self, ids: Collection[str], keys: Sequence[tuple[str, str]]) -> None:
        """Read at once what later calls of `many` and `find` will ask for. Only a view that does not write may."""
        named, *keyed = self.session.look_up(ids, keys, FETCHED)
        self._admit(named)
        self._nodes.update({id: self._nodes.get(id) for id in ids})
        self._keyed |= {key: rows for key, rows in zip(keys, keyed, strict=True) if len(rows) < FETCHED}

    def find(
        self, slot: str | None, value: str = "", after: int = 0, page: int = PAGE, newest: bool = False
    ) -> Iterator[Node]:
        """Every node with that key, fetched a page at a time. Only the last page is kept in memory."""
        if not after and (slot, value) in self._keyed:
            yield from self._admit(self._keyed[slot, value][:: -1 if newest else 1])
            return
        after = after or (END if newest else 0)
        while rows := self.session.find(slot, value, after, page, newest):
            yield from self._admit(rows)
            if len(rows) < page:
                return
            after = rows[-1].seq
            self._forget()

    def keyed(self, slot: str, values: Collection[str]) -> dict[str, str]:
        """The id of each node that has one of these keys today, with its key."""
        return self.session.keyed(slot, values)

    def _forget(self) -> None:
        self._nodes.clear()

    def events(self, ids: Collection[str], tracked: bool = True) -> list[Event]:
        """Those of these nodes, up to this view's position."""
        return [
            each for each in self.session.histories(ids, tracked) if self.position is None or each.seq <= self.position
        ]

    def pointing_at(self, ids: Collection[str], *types: str) -> list[Node]:
        """The nodes that link to these, in ledger order."""
        sources = self.many({edge.source for edge in self.session.edges(ids, types, inward=True)})
        found = sorted(sources.values(), key=lambda node: node.seq)
        return found if self.position is None else [n for n in found if any(to in ids for to in n.targets(*types))]

    def walk(self, ids: Collection[str], types: Sequence[str], inward: bool) -> list[Node]:
        """These nodes with all their ancestors, or inward all their descendants. Parents come first."""
        found = sorted(self._admit(self.session.walk(ids, types, inward)), key=lambda node: node.seq)
        return found if self.position is None else _linked(found, set(ids), types, inward)


class KeptView(View):
    """The present, from the nodes that this process has kept where it can."""

    def __init__(self, space: Caller, session: Session) -> None:
        super().__init__(space, session, None, False)
        space.kept.catch_up(space.name, session)

    def _read(self, ids: set[str]) -> list[Node]:
        kept = self.space.kept.many(self.space.name, self.head, ids)
        if len(kept) == len(ids):
            return list(kept.values())
        fresh = self.session.nodes(ids.difference(kept), ahead=True)
        self.space.kept.keep(self.space.name, self.head, fresh)
        return [*kept.values(), *fresh]


def _linked(nodes: list[Node], reached: set[str], types: Sequence[str], inward: bool) -> list[Node]:
    """Those that the links of the time reach. One that a curator confirmed later was not there yet."""
    for node in nodes if inward else reversed(nodes):
        if inward and not reached.isdisjoint(node.targets(*types)):
            reached.add(node.id)
        elif not inward and node.id in reached:
            reached.update(node.targets(*types))
    return [node for node in nodes if node.id in reached]


def _as_it_was(node: Node, state: State) -> Node:
    """Today's erasure and quarantine still apply, and a later retraction is marked."""
    if node.state.erased:
        state |= Standing(erased=True)
    if node.state.quarantined:
        state |= Trustworthiness(quarantined=True)
    if node.state.retracted and not state.retracted:
        state |= Trustworthiness(flags={"since_retracted": True})
    return replace(node, state=state)
