"""A long request as windows that the model can read: what its author wrote, apart from what they pasted."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from hardwon.search import text

MOST_WRITTEN = 8
MOST_PASTED = 3
_SHORTEST_PASTE = 200  # characters. A command or an error within a sentence is part of that sentence
_SHORTEST_ASK = 12
_FIRST_LINE = 120
# How much each character of a line speaks for its being part of a paste
_OUTPUT, _WORDS, _SENTENCE, _QUESTION = 1.0, -0.3, -2.0, -20.0
_FENCE = re.compile(r"\s*(```|~~~)")
_BULLET = re.compile(r"^\s*(?:[-*#]+|\d{1,2}[.)])\s+")
_PLAIN_WORD = re.compile(r"[(\"'“¿]?[^\W\d_]+(?:[-'’][^\W\d_]+)*[)\"'”]?[.,:;!?…]*")
_OUTPUT_START = re.compile(
    r"\s{2,}|\t|[$>+=_|\[{<]|E\s|\d{2,4}[-/:]\d\d|(?:INFO|DEBUG|WARN|ERROR|FAIL|TRACE)|Traceback |at \S+[.(]"
    r"|[\w.]*(?:Error|Exception|Warning):|[a-z][\w.]*: |npm (?:ERR|WARN|error|warn)|\S+:\d+"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_TYPED_ON = re.compile(r"\b(?:why|how|what|which|where|can you|could you|should I|can I)\b[^?]+\?\s*$", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


class Window(NamedTuple):
    text: str
    pasted: bool = False
    """It is a log, code or a program's output."""


class Reading(NamedTuple):
    windows: list[Window]
    unread: int = 0
    """Characters that no window holds."""


class _Line(NamedTuple):
    text: str
    weight: float


def _weight(line: str) -> float:
    line = _BULLET.sub("", line, count=1).rstrip()
    if text.is_unspaced(line):
        return _SENTENCE
    words = line.split()
    plain = sum(1 for word in words if _PLAIN_WORD.fullmatch(word))
    if plain < max(2, 0.6 * len(words)) or _OUTPUT_START.match(line):
        return _OUTPUT
    if line.endswith("?"):
        return _QUESTION
    is_sentence = len(words) > 20 or (len(words) > 4 and line.endswith((".", "!")) and not line.endswith(".."))
    return _SENTENCE if is_sentence else _WORDS


def _with_question_apart(line: str) -> list[str]:
    """A question may be typed straight after the last line of a paste."""
    if _weight(line) < 0:
        return [line]
    if question := _TYPED_ON.search(line, max(1, len(line) - _SHORTEST_PASTE)):
        return [line[: question.start()], question[0]]
    words = line.split()
    plain = next((n for n, word in enumerate(reversed(words)) if not _PLAIN_WORD.fullmatch(word)), 0)
    return [" ".join(words[:-plain]), " ".join(words[-plain:])] if plain > 3 else [line]


def _parts(line: str) -> list[str]:
    """A very long line may be a paste that has lost its line ends, with a question before or after it."""
    if len(line) <= text.CHUNK:
        return [line]
    return [piece for part in _SENTENCE_END.split(line) for piece in text.chunks(part)] or [line]


def _lines(request: str) -> Iterator[_Line]:
    *parts, last = [part for line in request.splitlines() for part in _parts(line)] or [""]
    fenced = False
    for part in parts:
        is_fence = bool(_FENCE.match(part))
        fenced ^= is_fence
        yield _Line(part, _OUTPUT if fenced or is_fence else _weight(part))
    # The last line is outside any fence, since one that was never closed would swallow the question.
    yield from (_Line(part, _weight(part)) for part in _with_question_apart(last))


def _pastes(lines: list[_Line]) -> Iterator[range]:
    """The stretches in which output outweighs prose. A log holds sentences too, and they go with it."""
    start, end, total, peak = 0, 0, 0.0, 0.0
    place = 0
    while place < len(lines):
        total += lines[place].weight * len(lines[place].text)
        place += 1
        if total > peak:
            peak, end = total, place
        if total <= 0 or peak - total > 2 * _SHORTEST_PASTE * -_SENTENCE or place == len(lines):
            if peak >= _SHORTEST_PASTE:
                yield range(start, end)
            start = end = place = end if peak >= _SHORTEST_PASTE else place
            total = peak = 0.0


def _widened(paste: range, lines: list[_Line]) -> range:
    """With the lines that touch it, up to a blank line, a sentence, or the request's own first or last words."""

    def belongs(place: int) -> bool:
        if not (0 <= place < len(lines) and lines[place].text.strip()):
            return False
        return lines[place].weight > (0 if place in (0, len(lines) - 1) else _SENTENCE)

    start, stop = paste.start, paste.stop
    while belongs(start - 1):
        start -= 1
    while belongs(stop):
        stop += 1
    return range(start, stop)


def _is_aside(place: int, lines: list[_Line]) -> bool:
    """Within a paste: a question, or a few words that stand alone between blank lines or fences."""
    line = lines[place]
    around = [*lines[max(0, place - 1) : place], *lines[place + 1 : place + 2]]
    stands_alone = all(not each.text.strip() or _FENCE.match(each.text) for each in around)
    is_remark = line.weight < 0 and len(line.text.split()) > 3 and not line.text.rstrip().endswith(":")
    return line.weight == _QUESTION or (stands_alone and is_remark and not _DIGITS.search(line.text))


def _runs(request: str) -> list[Window]:
    lines = list(_lines(request.strip()))
    pasted = {place for paste in _pastes(lines) for place in _widened(paste, lines) if not _is_aside(place, lines)}
    runs = (
        Window("\n".join(lines[place].text for place in places).strip(), is_pasted)
        for is_pasted, places in groupby(range(len(lines)), pasted.__contains__)
    )
    return [run for run in runs if run.text]


def _without_repeats(pasted: str) -> str:
    """Lines of a log that differ only in their numbers say one thing."""
    return "\n".join({_DIGITS.sub("0", line): line for line in pasted.splitlines() if line.strip()}.values())


def _outer(pieces: list[str], count: int) -> list[str]:
    """The point of a long text is seldom in its middle."""
    return pieces if len(pieces) <= count else pieces[: count // 2] + pieces[count // 2 - count :]


def _last_words(written: str) -> list[str]:
    """The last paragraph or sentence. After a long preamble it is the task, and a whole window would drown it."""
    last = written.rsplit("\n\n", 1)[-1]
    if len(last) > text.CHUNK:
        last = last.rsplit("\n", 1)[-1]
    if len(last) > text.CHUNK:
        last = _SENTENCE_END.split(last)[-1]
    return [last] if _SHORTEST_ASK <= len(last) <= text.CHUNK else []


def _split(request: str) -> tuple[str, str, bool]:
    """What was written, what was pasted, and whether the request ends with a question about a paste."""
    runs = _runs(request)
    written = "\n\n".join(run.text for run in runs if not run.pasted)
    pasted = _without_repeats("\n".join(run.text for run in runs if run.pasted))
    return written, pasted, bool(pasted) and not runs[-1].pasted


def ends(task: str) -> list[str]:
    """What its author wrote if that fits one window, and otherwise its first line and its last words."""
    if len(task) <= _SHORTEST_PASTE:
        return [task]
    written, pasted, _ = _split(task)
    first, *rest = text.chunks(written or pasted) or [task[: text.CHUNK]]
    last = _last_words(written) if rest else []
    return [first.partition("\n")[0][:_FIRST_LINE], *last] if last else [first]


def gist(task: str) -> str:
    """One window that stands for a whole task."""
    return "\n".join(ends(task))


def read(request: str) -> Reading:
    """At most twelve windows, the written ones first. A request that is short and in one piece is its own window."""
    if len(request) <= _SHORTEST_PASTE:
        return Reading([Window(request)])
    written, pasted, asks_last = _split(request)
    own, others = text.chunks(written), text.chunks(pasted)
    kept_own, kept_others = _outer(own, MOST_WRITTEN), _outer(others, MOST_PASTED if own else MOST_WRITTEN)
    unread = sum(map(len, own + others)) - sum(map(len, kept_own + kept_others))
    if len(own) > 1 or asks_last:
        kept_own = [*kept_own, *_last_words(written)]
    windows = [*map(Window, kept_own), *(Window(piece, pasted=True) for piece in kept_others)]
    return Reading(list(dict.fromkeys(windows)) or [Window(request[: text.CHUNK])], unread)


def sentences(task: str) -> list[str]:
    """What its author wrote, sentence by sentence."""
    written = _split(task)[0]
    return [part.strip() for line in written.splitlines() for part in _SENTENCE_END.split(line) if part.strip()]
