"""Reading and changing a space's policy."""

from pydantic import JsonValue, ValidationError

from hardwon import credentials
from hardwon.errors import InvalidInputError
from hardwon.ledger import Change, Space, new_id
from hardwon.records.base import SYSTEM_PREFIX, Words
from hardwon.records.checking import explain
from hardwon.records.policy import Policy
from hardwon.rules import consequences, tracks


def policy(space: Space) -> Policy:
    """The space's thresholds, trusted sources and house rules."""
    with space.read() as view:
        return view.policy


def set_policy(space: Space, changes: dict[str, JsonValue], *, reason: Words) -> Policy:
    """Change fields of the policy. Records already stored keep their quarantine until released."""
    if isinstance(shapes := changes.get("shapes"), str):
        from hardwon.semantic.validation import check_house_rules

        check_house_rules(shapes)

    def decide(change: Change) -> Policy:
        before = change.policy
        try:
            after = Policy.model_validate(before.model_dump() | credentials.mask(changes))
        except ValidationError as error:
            raise InvalidInputError(f"policy: {explain(error, Policy)}") from None
        note = change.note(reason)
        change.head.policy = change.create(new_id(f"{SYSTEM_PREFIX}policy"), "policy", after.model_dump()).id
        change.update(change.head.policy, "policy_set", note=note)
        if any(getattr(before, name) != getattr(after, name) for name in ("threshold", "class_thresholds", "breadth")):
            for method in [node.id for node in change.find("kind", "method") if node.state.track]:
                tracks.assess(change, method)
        consequences.auto_promote(change, [node for node in change.find("concern", "ready") if node.kind == "method"])
        return after

    return space.commit(decide)
