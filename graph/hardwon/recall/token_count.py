"""How many tokens a text may take, with no tokenizer at hand."""

import re
from functools import lru_cache

_PIECES = re.compile(r"[A-Z]?[a-z]+|.", re.DOTALL)


_COMMON_SHAPE = re.compile(r"(?:[^aeiouy]{0,3}[aeiouy]{1,2})+[^aeiouy]{0,3}")


def _count(word: str) -> int:
    """With the space before it, which is free before a letter."""
    count = int(not (word[:1].isascii() and word[:1].isalpha()))
    for piece in _PIECES.findall(word):
        wordlike = 1 < len(piece) < 13 and _COMMON_SHAPE.fullmatch(piece.lower())
        count += (len(piece) + 2) // 3 if wordlike else len(piece.encode())
    return count


_count_short = lru_cache(50_000)(_count)


def tokens(text: str) -> int:
    """An estimate on the high side of what byte-pair and word-piece tokenizers make of a text."""
    words = text.split(" ")
    return sum(map(_count_short if max(map(len, words)) < 200 else _count, words))
