"""CMCP envelopes: a record and its chain, carried to another store. What one says confers no authority."""

import base64
import re
import textwrap
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, ValidationError

from hardwon.core import reading, refusals, writing
from hardwon.core.drafts import Draft
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Space, View, digest
from hardwon.records.base import Id, Model, Name, Time
from hardwon.records.checking import explain
from hardwon.records.kinds import parse
from hardwon.records.node import ANCESTRY, Node
from hardwon.records.state import Trustworthiness
from hardwon.records.stored import content_of
from hardwon.records.views import Stored

_BLOCK = re.compile(r"-----BEGIN CMCP ENVELOPE-----([^-]*)-----END CMCP ENVELOPE-----")
_DAMAGED = "envelope: the block is cut short or damaged. Copy it again, whole."
_LOCAL = ("links", "baseline", "receipt")


class Inscription(Model):
    id: Id
    parents: list[Id] = []
    author: Name
    originator: Name
    time: Time
    validation_state: str = "nascent"
    trust: str = "internal"
    record: dict[str, JsonValue]


class Envelope(Model):
    format: Literal["cmcp-envelope/1"] = "cmcp-envelope/1"
    chain: Annotated[list[Inscription], Field(min_length=1, max_length=10_000)]
    """Oldest first. The last is the record that was sent."""

    def to_text(self) -> str:
        """A block that survives a clipboard, a chat window or a quoted e-mail."""
        body = textwrap.fill(base64.b64encode(self.model_dump_json().encode()).decode(), 76)
        return f"-----BEGIN CMCP ENVELOPE-----\n{body}\n-----END CMCP ENVELOPE-----"


def _inscription(view: View, node: Node, present: set[str]) -> Inscription:
    if node.state.quarantined or node.state.retracted:
        raise RefusedError(f"Record {node.id!r} of the chain is {reading.standing(node)}, so it cannot be sent.")
    asserted = node.record.provenance.asserted.get("author")
    return Inscription(
        id=node.id,
        parents=[id for id in node.targets(*ANCESTRY) if id in present],
        author=asserted if isinstance(asserted, str) else view.name(node.state.author),
        originator=view.name(node.state.originator),
        time=datetime.fromisoformat(node.state.began_at),
        validation_state=node.state.validation_state,
        trust=node.state.trust,
        record=_portable(node),
    )


def _portable(node: Node) -> dict[str, Any]:
    return {"kind": node.kind, **{key: value for key, value in node.content.items() if key not in _LOCAL}}


def _words(fields: dict[str, Any]) -> dict[str, Any]:
    """Without what each store adds as a record passes through it."""
    return {key: value for key, value in fields.items() if key not in ("provenance", "occurred_at")}


def envelope(space: Space, id: Id) -> Envelope:
    """Pack a record and its chain for another store or a clipboard."""
    with space.read() as view:
        ancestors = view.walk([view.record(id).id], ANCESTRY, inward=False)
        chain = [node for node in ancestors if node.id == id or not node.state.erased]
        present = {node.id for node in chain}
        return Envelope(chain=[_inscription(view, node, present) for node in chain])


def _open(text: str) -> Envelope:
    if not (block := _BLOCK.search(text)) and "CMCP ENVELOPE-----" in text and not text.lstrip().startswith("{"):
        raise InvalidInputError(_DAMAGED)
    try:
        return Envelope.model_validate_json(base64.b64decode(block[1]) if block else text)
    except ValidationError as error:
        raise InvalidInputError(f"envelope: {explain(error, Envelope)}. Paste the whole block, or its JSON.") from None
    except ValueError:
        raise InvalidInputError(_DAMAGED) from None


def _arrival(view: View, sent: Inscription, ids: dict[str, str]) -> Draft | None:
    """The inscription as a record here. None if this space has it already, as when an envelope comes home."""
    if missing := [parent for parent in sent.parents if parent not in ids]:
        raise InvalidInputError(
            f"envelope: {sent.id!r} names the parent {missing[0]!r}, which does not come before it."
        )
    record = parse(
        {key: value for key, value in sent.record.items() if key not in _LOCAL}, f"envelope record {sent.id!r}"
    )
    fields: dict[str, Any] = {"kind": record.kind, **content_of(record)}
    known = view.get(sent.id)
    if known and known.state.retracted and _words(_portable(known)) == _words(fields):
        refusals.require_not_withdrawn(view, known)
    if known and reading.readable(view, known) and _words(_portable(known)) == _words(fields):
        ids[sent.id] = sent.id
        return None
    asserted = {"author": sent.author, "validation_state": sent.validation_state, "id": sent.id}
    fields["provenance"] = (
        fields.get("provenance", {})
        | {"asserted": asserted}
        | ({} if sent.parents else {"originator": sent.originator})
    )
    fields |= {
        "occurred_at": sent.time,
        "links": [{"type": "derived_from", "to": ids[parent]} for parent in sent.parents],
    }
    draft = Draft.of(fields | {"id": sent.id}, "envelope record")
    if known and known.content != draft.content:
        draft = Draft.of(
            fields | {"id": f"{sent.id[:200]}@{digest(view.head.salt, draft.content)[:8]}"}, "envelope record"
        )
    if sent.trust == "external" or not view.space.may("curator"):
        draft.marks |= Trustworthiness(external=True)
    ids[sent.id], draft.imported = draft.id, True
    return draft


def receive(space: Space, envelope: Envelope | str) -> Stored:
    """Store an envelope's chain, given as JSON or a pasted block. An agent's envelope is quarantined."""
    chain = (_open(envelope) if isinstance(envelope, str) else envelope).chain
    ids: dict[str, str] = {}
    with space.read() as view:
        view.many(sent.id for sent in chain)
        batch = [draft for sent in chain if (draft := _arrival(view, sent, ids))]
        for known in view.many(draft.id for draft in batch).values():
            refusals.require_not_withdrawn(view, known)
    writing.write(space, batch)
    with space.read() as view:
        return reading.present(view, view.record(ids[chain[-1].id]))
