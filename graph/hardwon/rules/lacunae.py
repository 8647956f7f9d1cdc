"""When a known gap is no longer one."""

from collections.abc import Collection

from hardwon.ledger import View


def filled(view: View, ids: Collection[str]) -> set[str]:
    """Those that a live method or claim is about."""
    answers = (node for node in view.pointing_at(ids, "about") if node.live and node.kind in ("method", "claim"))
    return {id for node in answers for id in node.targets("about") if id in ids}
