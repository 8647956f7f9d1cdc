"""The constraints that a task states, as checks in code: its length, its format, and its required or banned words."""

import json
import re
from collections.abc import Callable, Iterator

_NUMBERS = {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}
_NUMBERS |= {"a single": 1, "twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50, "a hundred": 100}
_BULLET = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s", re.MULTILINE)
_COUNTS: dict[str, Callable[[str], int]] = {
    "word": lambda reply: len(reply.split()),
    "character": len,
    "sentence": lambda reply: len(re.split(r"(?<=[.!?])\s+(?=\S)", reply.strip())),
    "line": lambda reply: sum(bool(line.strip()) for line in reply.splitlines()),
    "bullet": lambda reply: len(_BULLET.findall(reply)),
}
_UNDER, _AT_LEAST = "under|fewer than|less than", "at least|no fewer than|no less than"
_LENGTH = re.compile(
    rf"\b(?P<before>{_AT_LEAST}|at most|no more than|up to|max(?:imum)?(?: of)?:?|{_UNDER}|exactly"
    r"|within|in|using|with) "
    rf"(?P<number>\d{{1,6}}|{'|'.join(_NUMBERS)}) (?P<unit>{'|'.join(_COUNTS)})s?\b(?! of\b)",
    re.IGNORECASE,
)
_OR_FEWER = re.compile(rf"\b(\d{{1,6}}|{'|'.join(_NUMBERS)}) (\w+) (?:or (?:fewer|less)|max\b|at most)", re.IGNORECASE)
_QUOTED = r"""(?:the (?:word|phrase) (?:["'\u201c](.+?)["'\u201d]|(\w+))|["\u201c](.+?)["\u201d])"""
_WORD = re.compile(
    rf"\b(?P<no>(?:not|n't|never|without|avoid) )?(?:us(?:e|ing)|includ(?:e|ing)|mention(?:ing)?|say(?:ing)?|contain|"
    rf"(?P<bare>without|avoid)) {_QUOTED}",
    re.IGNORECASE,
)
_JSON = re.compile(
    r"\b(?:answer|reply|respond|output|return|give)\b[^.?]{0,30}\b(?:as|in|with|only) (?:valid )?JSON\b", re.I
)


def _length(task: str, reply: str) -> Iterator[str]:
    for found in _LENGTH.finditer(_OR_FEWER.sub(r"at most \1 \2", task)):
        number, unit, before = found["number"].lower(), found["unit"].lower(), found["before"].lower()
        limit, count = _NUMBERS.get(number) or int(number), _COUNTS[unit](reply)
        if re.fullmatch(_AT_LEAST, before):
            rule, holds = f"at least {limit}", count >= limit
        elif before == "exactly" or (unit == "bullet" and before in ("in", "using", "with")):
            rule, holds = f"exactly {limit}", count == limit
        else:
            limit -= bool(re.fullmatch(_UNDER, before))
            rule, holds = f"at most {limit}", count <= limit
        if not holds:
            yield f"It must have {rule} {unit}{'s' if limit != 1 else ''}, and has {count}."


def _words(task: str, reply: str) -> Iterator[str]:
    for found in _WORD.finditer(task):
        word = next(filter(None, found.groups()[2:]))
        is_banned, has = bool(found["no"] or found["bare"]), re.search(rf"(?<!\w){re.escape(word)}(?!\w)", reply, re.I)
        if is_banned and has:
            yield f'It must not contain "{word}".'
        elif not (is_banned or has):
            yield f'It must contain "{word}".'


def _format(task: str, reply: str) -> Iterator[str]:
    if _JSON.search(task):
        try:
            json.loads(reply)
        except ValueError, RecursionError:
            yield "It must be valid JSON, with nothing around it."
    if re.search(r"\b(?:in|all|only) lower ?case\b", task, re.IGNORECASE) and reply != reply.lower():
        yield "It must be all in lower case."


def violations(task: str, reply: str) -> list[str]:
    return [*_length(task, reply), *_words(task, reply), *_format(task, reply)]
