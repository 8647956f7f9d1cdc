"""What code can tell of a reply. A model's output is untrusted."""

import re
from collections.abc import Collection

from hardwon.search.text import words

from hardwon_api.agent.results import MECHANISMS

NEEDS_INPUT = "NEED INPUT:"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_CITATION = re.compile(r"""(?<!\w)\[([^\[\]\n"']{1,600})\](?!\()""")
_LIKE_AN_ID = re.compile(r"(?!\d+$|x$)[\w][\w.:~/-]*")
_REFUSAL = re.compile(
    r"(?:(?:I.m )?sorry,? (?:but )?)?I (?:can.?t|cannot|won.t|will not|am unable to) (?:help|assist|comply|do that)",
    re.I,
)
_UNKNOWN = re.compile(r"\bI (?:do not|don.t) (?:know|have (?:enough|any|that|the))\b", re.IGNORECASE)
_OF_ITSELF = re.compile(r"[^.!?\n]*\b(?:I|[Mm]y)\b[^.!?\n]*")
_DENIAL = re.compile(r"\b(?:not|no|off|without|never)\b|n't", re.IGNORECASE)
_SUPPORTED_SHARE = 0.7


def cited(reply: str, served: Collection[str]) -> list[str]:
    """The ids in square brackets, outside code. One pair of brackets may hold several."""
    ids = []
    for inside in _CITATION.findall(_CODE.sub("", reply)):
        parts = [inside] if inside in served else re.split(r"[,;]\s*", inside)
        ids += parts if all(each in served or _LIKE_AN_ID.fullmatch(each) for each in parts) else []
    return list(dict.fromkeys(ids))


def without_citations(reply: str, ids: Collection[str]) -> str:
    """A citation does not count against a limit on length."""
    return re.sub(
        rf"\s*{_CITATION.pattern}", lambda found: "" if set(cited(found[0], ids)) & set(ids) else found[0], reply
    )


def is_refusal(reply: str) -> bool:
    return bool(_REFUSAL.match(reply))


def needs_input(reply: str) -> bool:
    return reply.upper().startswith(NEEDS_INPUT) or bool(_UNKNOWN.search(reply[:200]))


def is_grounded(reply: str, fired: Collection[str]) -> bool | None:
    """Whether each mechanism that it says it used shows in the trace. None if it names none."""
    claims = " ".join(each for each in _OF_ITSELF.findall(reply) if not _DENIAL.search(each))
    named = {name for name in MECHANISMS if re.search(rf"\b{name.replace('_', '[ _-]')}\b", claims, re.IGNORECASE)}
    return named <= set(fired) if named else None


def is_supported(reply: str, evidence: str, question: str) -> bool:
    """Whether all of its numbers, and most of the words that it adds to the question, are in the evidence."""
    added, known = set(words(reply)) - set(words(question)), set(words(evidence))
    numbers = {word for word in added if any(map(str.isdigit, word))}
    return bool(added) and numbers <= known and len(added & known) >= _SUPPORTED_SHARE * len(added)
