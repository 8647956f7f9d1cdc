"""Bearer tokens. Each is a node in a space of the store's own, which no caller can name."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Annotated

from pydantic import Field

from hardwon.errors import ForbiddenError, NotFoundError, RefusedError, UnauthenticatedError
from hardwon.ledger import Change, Space
from hardwon.records.base import SPACE_PATTERN, Id, Model, Name, Role, Time, space_name
from hardwon.records.node import Node
from hardwon.records.state import Admission, Standing
from hardwon.records.views import Page

Spaces = Annotated[list[Annotated[str, Field(pattern=rf"{SPACE_PATTERN}|^\*$")]], Field(min_length=1, max_length=1000)]


class Token(Model):
    id: str
    actor: str
    role: Role
    spaces: list[str] = Field(description="`*` stands for all.")
    expires_at: Time
    revoked: bool = False
    barred: list[str] = Field(default=[], description="The spaces from which its actor was erased.")

    def covers(self, space: str) -> bool:
        return ("*" in self.spaces or space in self.spaces) and space not in self.barred


class NewToken(Token):
    token: str = Field(description="The secret. It is shown once, and only its hash is kept.")


def _keyring(space: Space) -> Space:
    return replace(space, name="_tokens")


def _token(node: Node) -> Token:
    fields = {key: value for key, value in node.content.items() if key != "hash"}
    return Token(id=node.id, revoked=node.state.retracted, barred=[*node.state.barred], **fields)


def _within_reach(space: Space, spaces: list[str]) -> bool:
    return space.reach is None or space.reach.issuperset(spaces)


def _mint(change: Change, actor: str, role: Role, spaces: list[str], days: float) -> NewToken:
    id = secrets.token_hex(6)
    secret = f"hw_{id}_{secrets.token_urlsafe(32)}"
    expires_at = (datetime.now(UTC) + timedelta(days=days)).isoformat()
    content = {"actor": actor, "role": role, "spaces": spaces, "expires_at": expires_at}
    change.actor(change.space.actor)
    node = change.create(id, "token", content | {"hash": sha256(secret.encode()).hexdigest()})
    return NewToken(**dict(_token(node)), token=secret)


def create(
    space: Space,
    *,
    actor: Name,
    role: Role = "agent",
    spaces: Spaces | None = None,
    days: Annotated[float, Field(gt=0, le=3650)] = 90,
) -> NewToken:
    """Make a token for an actor and a role. It covers this space unless others are named."""
    covered = spaces or [space.name]
    if not _within_reach(space, covered):
        raise ForbiddenError("A token can only give access to spaces that your own token covers.")
    for name in {space.name, *covered} - {"*"} if "*" in covered else covered:
        with replace(space, name=name).read(unfinished=True) as view:
            if (known := view.get(view.actor_id(actor))) and known.state.erased:
                raise RefusedError(f"The actor {actor!r} was erased from space {name!r}. Use another name.")
    return _keyring(space).commit(lambda change: _mint(change, actor, role, covered, days))


def bar(space: Space, actor: str) -> None:
    """Shut an erased actor out of this space. A token that covers no other is destroyed, since it holds the name."""

    def decide(change: Change) -> None:
        for node in [each for each in change.find("kind", "token") if each.content.get("actor") == actor]:
            token = _token(node)
            if token.covers(space.name):
                change.actor(space.actor)
                change.update(node.id, "barred", Admission(barred={space.name: True}))
                if set(token.spaces) <= {space.name, *token.barred}:
                    change.destroy(node.id)

    _keyring(space).commit(decide)


def first(space: Space) -> NewToken | None:
    """An admin's token for all spaces, if the store has never had a token."""
    return _keyring(space).commit(
        lambda c: None if c.session.count("kind", "token") else _mint(c, "admin", "admin", ["*"], 365)
    )


def tokens(space: Space) -> Page[Token]:
    """The tokens that cover this space."""
    with _keyring(space).read() as view:
        found = (_token(node) for node in view.find("kind", "token") if node.content)
        return Page[Token](
            items=[each for each in found if each.covers(space.name) and _within_reach(space, each.spaces)]
        )


def revoke(space: Space, id: Id) -> Token:
    """End a token, and any console session that uses it, at once."""

    def decide(change: Change) -> Token:
        node = change.get(id)
        if not node or node.kind != "token" or not node.content or not _within_reach(space, node.content["spaces"]):
            raise NotFoundError(f"There is no token {id!r}. `token list` shows their ids.")
        change.actor(space.actor)
        return _token(change.update(id, "revoked", Standing(retracted=True)))

    return _keyring(space).commit(decide)


def authenticate(owner: Space, secret: str) -> Token:
    id = secret[3:15]
    with _keyring(owner).read() as view:
        key = (view.head.hash, id)  # any change to any token moves the head, so this is never stale
        node = owner.cache.get(key) or (view.get(id) if id.isascii() and id.isalnum() else None)
    if not node or not secrets.compare_digest(
        node.content.get("hash", ""), sha256(secret.encode(errors="replace")).hexdigest()
    ):
        raise UnauthenticatedError(
            "Send a valid token as `Authorization: Bearer ...`. `hardwon token create` makes one."
        )
    owner.cache[key] = node
    token = _token(node)
    if token.revoked or token.expires_at <= datetime.now(UTC):
        raise UnauthenticatedError(
            f"This token {'was revoked' if token.revoked else 'has expired'}. Ask an admin for another."
        )
    return token


def enter(owner: Space, token: Token, name: str) -> Space:
    """The space as the token's holder may use it."""
    if name in token.barred:
        raise ForbiddenError(f"This token's actor was erased from space {name!r}. Ask an admin for another token.")
    if not token.covers(name):
        covered = ", ".join(token.spaces[:10])
        raise ForbiddenError(
            f"This token covers only: {covered}. Name such a space, or ask an admin for another token."
        )
    reach = None if "*" in token.spaces else frozenset(token.spaces)
    return replace(owner, name=space_name(name), actor=token.actor, role=token.role, reach=reach)
