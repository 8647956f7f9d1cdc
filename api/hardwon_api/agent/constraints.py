"""The constraints that a task puts on its reply, as checks in code: length, format, and required or banned words.

Only a sentence that gives an order holds any. "Why are passwords with 8 characters refused?" limits nothing.
"""

import json
import re
from collections.abc import Callable, Iterator

_NUMBERS = {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}
_NUMBERS |= {"a single": 1, "twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50, "a hundred": 100}
_BULLET = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+(?=\S)|\n+")
_COUNTS: dict[str, Callable[[str], int]] = {
    "word": lambda reply: len(reply.split()),
    "character": len,
    "sentence": lambda reply: len(_SENTENCE_END.split(_BULLET.sub("", reply).strip())),
    "line": lambda reply: sum(bool(line.strip()) for line in reply.splitlines()),
    "bullet": lambda reply: len(_BULLET.findall(reply)),
}
_NUMBER = rf"\d{{1,6}}|{'|'.join(_NUMBERS)}"
_ORDER = re.compile(
    r"\W*(?:please |and |but |then )?(?:answer|reply|respond|explain|describe|say|write|give|list|name"
    r"|summari[sz]e|tell|keep|limit|use|do not|don't|never|avoid|include|return|output|provide|state|define"
    r"|draft|in|no|not|at|max\w*|only"
    rf"|exactly|under|without|(?:your|the) (?:answer|reply|response)|(?:can|could) you|{_NUMBER})\b",
    re.IGNORECASE,
)
_AT_LEAST = "at least|no fewer than|no less than"
_AT_MOST = r"at most|not? (?:more|longer) than|not exceed|up to|max(?:imum)?(?: of)?:?|within"
_UNDER = "under|fewer than|less than"
_LENGTH = re.compile(
    rf"(?:^\W*|\b(?P<bound>{_AT_LEAST}|{_AT_MOST}|{_UNDER}|exactly|in|to|use|using|an?|give|write|list) )"
    rf"(?P<number>{_NUMBER})[ -](?P<unit>{'|'.join(_COUNTS)})s?\b(?! of\b)",
    re.IGNORECASE,
)
_IN_A_QUESTION = re.compile(rf"\bin (?:[a-z]+ ){{0,3}}(?:{_NUMBER}) (?:word|sentence|bullet)s?\b", re.IGNORECASE)
_QUOTED = re.compile(r"""(?<!\w)["'](.+?)["'](?!\w)""")
_ABOUT_WORDS = re.compile(
    r"\b(?:(?P<no>(?:not|don't|never) (?:use|include|mention|say|contain)|without(?: using| saying)?|avoid(?: using)?)"
    r"""|use|include|mention|contain)(?: the (?:word|phrase)s? (?P<named>.+)| (?P<quoted>["'].+))""",
    re.IGNORECASE,
)
_JSON = re.compile(r"\b(?:(?:as|in|only)|^\W*(?:return|output|give(?: me)?)) (?:an? )?(?:valid )?JSON\b", re.IGNORECASE)
_LOWER_CASE = re.compile(r"\b(?:in|all|only|use) lower ?case\b", re.IGNORECASE)
_OWN_SUBJECT = re.compile(r"\b(?:why|how|what|whether|which|when)\b(?!.*,)", re.IGNORECASE)


def _length(order: str, reply: str) -> Iterator[str]:
    for found in _LENGTH.finditer(order):
        number, unit, bound = found["number"].lower(), found["unit"].lower(), (found["bound"] or "").lower()
        limit, count = _NUMBERS.get(number) or int(number), _COUNTS[unit](reply)
        if re.fullmatch(_AT_LEAST, bound):
            rule, holds = f"at least {limit}", count >= limit
        elif bound == "exactly" or (unit == "bullet" and not re.fullmatch(f"{_AT_MOST}|{_UNDER}|to", bound)):
            rule, holds = f"exactly {limit}", count == limit
        else:
            limit -= bool(re.fullmatch(_UNDER, bound))
            rule, holds = f"at most {limit}", count <= limit
        if not holds:
            yield f"It must have {rule} {unit}{'s' if limit != 1 else ''}, and has {count}."


def _words(order: str, reply: str) -> Iterator[str]:
    for found in _ABOUT_WORDS.finditer(order):
        for word in _QUOTED.findall(found["named"] or found["quoted"]) or re.findall(r"^\w+", found["named"] or ""):
            has = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", reply, re.IGNORECASE)
            if found["no"] and has:
                yield f'It must not contain "{word}".'
            elif not (found["no"] or has):
                yield f'It must contain "{word}".'


def _format(order: str, reply: str) -> Iterator[str]:
    """In "Explain why the API answers in JSON", the format is the API's."""
    own = _OWN_SUBJECT.split(order)[0]
    if _JSON.search(own):
        try:
            json.loads(reply)
        except ValueError, RecursionError:
            yield "It must be valid JSON, with nothing around it."
    if _LOWER_CASE.search(own) and reply != reply.lower():
        yield "It must be all in lower case."


def violations(task: str, reply: str, without_citations: str) -> list[str]:
    """A citation does not count against a limit on length."""
    found: list[str] = []
    for sentence in _SENTENCE_END.split(task.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))):
        if _ORDER.match(sentence):
            found += [*_length(sentence, without_citations), *_words(sentence, reply), *_format(sentence, reply)]
        elif sentence.endswith("?") and (limit := _IN_A_QUESTION.search(sentence)):
            found += _length(limit[0], without_citations)
    return found
