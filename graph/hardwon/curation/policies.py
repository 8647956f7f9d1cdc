"""Reading and changing a space's policy."""

from pydantic import JsonValue, ValidationError

from hardwon import credentials
from hardwon.core import refusals
from hardwon.core.refusals import Seen
from hardwon.curation import actions
from hardwon.errors import InvalidInputError, NotFoundError, RefusedError
from hardwon.ledger import Change, Space, new_id
from hardwon.records.base import SYSTEM_PREFIX, Uri, Words
from hardwon.records.checking import explain
from hardwon.records.policy import Policy
from hardwon.records.views import Brief, Page
from hardwon.rules import consequences, sources, tracks


def policy(space: Space) -> Policy:
    """The space's thresholds, trusted sources and house rules."""
    with space.read() as view:
        return view.policy


def set_policy(space: Space, changes: dict[str, JsonValue], *, reason: Words, seen: Seen | None = None) -> Policy:
    """Change fields of the policy. Records already stored keep their quarantine until released."""
    if isinstance(shapes := changes.get("shapes"), str):
        from hardwon.semantic.validation import check_house_rules

        check_house_rules(shapes)

    def decide(change: Change) -> Policy:
        before = change.policy
        if change.head.policy and seen is not None and change[change.head.policy].seq > seen:
            account = refusals.account(change, change.session.histories([change.head.policy])[-1])
            raise RefusedError(f"The policy has changed since position {seen}: {account}. Read it again.")
        try:
            after = Policy.model_validate(before.model_dump() | credentials.mask(changes))
        except ValidationError as error:
            raise InvalidInputError(f"policy: {explain(error, Policy)}") from None
        for pattern in set(after.trusted) - set(before.trusted):
            sources.check_pattern(pattern)
        note = change.note(reason)
        change.head.policy = change.create(new_id(f"{SYSTEM_PREFIX}policy"), "policy", after.model_dump()).id
        change.update(change.head.policy, "policy_set", note=note)
        if any(getattr(before, name) != getattr(after, name) for name in ("threshold", "class_thresholds", "breadth")):
            for method in [node.id for node in change.find("kind", "method") if node.state.track]:
                tracks.assess(change, method)
        consequences.auto_promote(change, [node for node in change.find("concern", "ready") if node.kind == "method"])
        return after

    return space.commit(decide)


def trust(space: Space, source: Uri, *, reason: Words = "It is a source that we trust.") -> Page[Brief]:
    """Add a domain, a URL or a folder to the trusted sources, and release the records that waited only for that."""
    if source not in (trusted := policy(space).trusted):
        set_policy(space, {"trusted": [*trusted, source]}, reason=reason)
    try:
        return Page[Brief](items=actions.release(space, source=source, reason=reason).records)
    except NotFoundError:
        return Page[Brief](items=[])
