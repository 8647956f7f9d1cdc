"""What code can tell of a reply. A model's output is untrusted."""

import re
from collections.abc import Collection, Iterable

from hardwon.search.text import words

from hardwon_api.agent.results import MECHANISMS

NEEDS_INPUT = "NEED INPUT:"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_CITATION = re.compile(r"""(?:(?<!\w)|(?=\[[^\]]*-))\[([^\[\]\n"']{1,600})\](?!\()""")
_LABEL = re.compile(r"^(?:id|source|ref|record|see):?\s+", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"(?!\d+$|x$|receipt-)[a-z0-9][a-z0-9_~-]*")
_REFUSAL = re.compile(
    r"\W*(?:(?:I.m sorry|I am sorry|sorry|I apologi[sz]e|unfortunately),? (?:but )?)?"
    r"I(?: can.?t| cannot| won.t| will not|(?: am|.m) (?:unable|not able) to) "
    r"(?:help|assist|comply|provide|fulfil|do that)",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(
    rf"^\W*{NEEDS_INPUT[:-1]}|\bI (?:do not|don.t) (?:know|have (?:enough|any|that|the))\b", re.IGNORECASE
)
_HEDGE = re.compile(r"\b(?:unknown|unclear|not (?:known|stated|clear)|no information|might|probably|perhaps)\b", re.I)
_OF_ITSELF = re.compile(r"[^.!?\n]*\b(?:I (?:use|used|have|ran|applied|relied)|[Mm]y)\b[^.!?\n]*")
_DENIAL = re.compile(r"\b(?:not|no|off|without|never)\b|n't", re.IGNORECASE)
_SUPPORTED_SHARE = 0.7


def cited(reply: str, served: Collection[str], task: str = "") -> list[str]:
    """The ids in square brackets, outside code. Brackets that the task has too, as in `[ERROR]`, hold none."""
    ids, known = [], {id.casefold(): id for id in served}
    for inside in _CITATION.findall(_CODE.sub("", reply)):
        parts = [inside] if inside in served else [_LABEL.sub("", each) for each in re.split(r"[,;]\s*", inside)]
        ids += [known[each.casefold()] for each in parts if each.casefold() in known]
        if f"[{inside}]" not in task and all(each.casefold() in known or _LIKE_AN_ID.fullmatch(each) for each in parts):
            ids += [each for each in parts if each.casefold() not in known]
    return list(dict.fromkeys(ids))


def without_citations(reply: str, ids: Collection[str]) -> str:
    return re.sub(
        rf"\s*{_CITATION.pattern}", lambda found: "" if set(cited(found[0], ids)) & set(ids) else found[0], reply
    )


def is_refusal(reply: str) -> bool:
    return bool(_REFUSAL.match(reply))


def needs_input(reply: str) -> bool:
    return bool(_UNKNOWN.search(reply[:200]))


def is_grounded(reply: str, fired: Collection[str]) -> bool | None:
    """Whether each mechanism that it says it used shows in the trace. None if it names none."""
    claims = " ".join(each for each in _OF_ITSELF.findall(reply) if not _DENIAL.search(each))
    named = {name for name in MECHANISMS if re.search(rf"\b{name.replace('_', '[ _-]')}\b", claims, re.IGNORECASE)}
    return named <= set(fired) if named else None


def sentence_behind(reply: str, evidence: Iterable[str], question: str) -> str | None:
    """The sentence of the evidence that says what the reply does, and is on the question's subject."""
    said, asked = set(words(reply)), set(words(question))
    if _HEDGE.search(reply) or not (added := said - asked):
        return None
    for sentence in (each for text in evidence for each in re.split(r"(?<=[.!?])\s+|\n", text)):
        own = set(words(sentence))
        has_its_numbers = all(word in own for word in added if any(map(str.isdigit, word)))
        agrees = len(added & own) >= _SUPPORTED_SHARE * len(added) and bool(_DENIAL.search(sentence)) == bool(
            _DENIAL.search(reply)
        )
        if has_its_numbers and agrees and 2 * len(asked & own) >= len(asked):
            return sentence
    return None
