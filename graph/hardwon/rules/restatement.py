"""Whether two records say the same thing.

An embedder puts "staging runs Postgres" as near to "production runs Postgres" as to a true paraphrase. So the words are
compared too, and in doubt the two are different: serving a fact twice costs less than hiding one.
"""

import re
from functools import cached_property

from hardwon.records.conditions import canonical
from hardwon.records.node import Node, once_per_node
from hardwon.rules import conflicts
from hardwon.search import text

KINDS = ("claim", "idea", "anti_pattern", "lacuna", "goal")
SAME_WORDS_FROM = 0.7
MORE_WORDS_FROM = 0.78
OTHER_WORDS_FROM = 0.86
_LONGEST = 600
_DENIAL = re.compile(
    r"(?:\b(?:not|no|never|avoid|without|cannot|instead of|rather than|over)\b|n['’]t\b)([^,.;:!?]*)", re.IGNORECASE
)
_NAME = re.compile(r"(?<=\w )[A-Z]\w*|`[^`]*`|(?<!\w)--?[\w-]+|\w+(?:[./_]\w+)+")
_SIGN = re.compile(r"""[^\w\s.,;:!?'’"“”()`—–-]|!=|-(?=\d)""")
_LIGHT = frozenset(
    text.words("""always also just here must need use using used prefer run make sure remember note important keep every
    not no never avoid without cannot don doesn t s instead rather than over get has""")
)
_SETS_APART = frozenset(
    text.words("only except unless before after until above below more less first last min max enable disable")
)


def _weighty(part: str) -> list[str]:
    return [word for word in text.words(part) if word not in _LIGHT]


class _Wording:
    """Each part is worked out when it is first needed, since most pairs differ in the first."""

    def __init__(self, said: str) -> None:
        self.said = said

    @cached_property
    def signs(self) -> list[str]:
        return _SIGN.findall(self.said)

    @cached_property
    def words(self) -> list[str]:
        """Those that carry its meaning, in order."""
        return _weighty(self.said)

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(self.words)

    @cached_property
    def denied(self) -> set[str]:
        """The first such word after each denial."""
        return {next(iter(_weighty(rest)), "") for rest in _DENIAL.findall(self.said)}

    @cached_property
    def names(self) -> set[str]:
        """Those that are capitalised within a sentence, or are part of a flag, a path or an identifier."""
        return set(_weighty(" ".join(_NAME.findall(self.said))))


@once_per_node
def _wording(node: Node) -> _Wording:
    record = node.record
    return _Wording(f"{record.title}\n{record.body()}\n{node.content.get('corrected_approach', '')}".strip())


@once_per_node
def _topic(node: Node) -> object:
    """What two records that say the same have in common."""
    where = {key: canonical(value) for key, value in node.content.get("context", {}).items()}
    return node.kind, node.targets("warns_against"), where


def _are_comparable(one: Node, other: Node) -> bool:
    if _topic(one) != _topic(other) or one.state.objections:
        return False
    if "family" in one.keys and "family" in other.keys and conflicts.stand(one) != conflicts.stand(other):
        return False
    return one.state.conflicts.keys().isdisjoint(other.state.conflicts) and conflicts.overlap(one.record, other.record)


def _differ_in_substance(a: _Wording, b: _Wording) -> bool:
    if a.signs != b.signs:
        return True
    ours, theirs = a.vocabulary, b.vocabulary
    if any(word in _SETS_APART or any(map(str.isdigit, word)) for word in ours ^ theirs):
        return True
    if not (ours ^ theirs).isdisjoint(a.names | b.names):
        return True
    if (a.denied - b.denied) & (theirs | {""}) or (b.denied - a.denied) & (ours | {""}):
        return True
    changed = [place for place, (x, y) in enumerate(zip(a.words, b.words, strict=False)) if x != y]
    if ours == theirs:  # "A calls B" is not "B calls A"
        return len(a.words) == len(b.words) and len(changed) == 2 and changed[1] > changed[0] + 1
    if ours < theirs or theirs < ours:  # words added at an end are most often a condition: "tests need Docker on macOS"
        short, long = (a.words, b.words) if ours < theirs else (b.words, a.words)
        return long[-1] not in short or long[0] not in short
    return len(ours - theirs) == 1 and len(theirs - ours) == 1  # one thing in the place of another


def least_cosine(one: Node, other: Node) -> float | None:
    """How near their vectors must lie for the two to say the same. None if they do not, however near."""
    if not _are_comparable(one, other):
        return None
    a, b = _wording(one), _wording(other)
    if max(len(a.said), len(b.said)) > _LONGEST:
        return SAME_WORDS_FROM if canonical(a.said) == canonical(b.said) else None
    if _differ_in_substance(a, b):
        return None
    ours, theirs = a.vocabulary, b.vocabulary
    if ours == theirs:
        return SAME_WORDS_FROM
    return MORE_WORDS_FROM if ours < theirs or theirs < ours else OTHER_WORDS_FROM
