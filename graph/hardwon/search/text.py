"""Text as search sees it: chunks for the embedder, and hashed terms for BM25."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from py_rust_stemmers import SnowballStemmer

Terms = NDArray[np.uint32]
CHUNK = 900  # characters: about what fits the default model's window of 256 tokens
STOP_WORDS = frozenset(
    """a about all an and any are as at be been but by can could do does for from had has have how i if in into is it
    its me my of on or our please should so some that the their them then there these they this to us was we were what
    when where which who will with would you your""".split()
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")
_CODE = re.compile(r"\b[a-z0-9]{1,40}(?:[-./][a-z0-9]{1,40}){1,8}")
_LAST_BREAK = re.compile(r""".*[\s"']""", re.DOTALL)
_stem = lru_cache(100_000)(SnowballStemmer("english").stem_word)


def split_identifiers(text: str) -> str:
    """`getUserID` and `get_user_id` as three words."""
    return _JOINT.sub(" ", text)


def words(text: str) -> list[str]:
    """Stems, bigrams for scripts without spaces, and codes such as `sr-2023-052` whole."""
    text = split_identifiers(unicodedata.normalize("NFKC", text)).casefold()
    found = [code for code in _CODE.findall(text) if any(map(str.isdigit, code))]
    for word in _WORD.findall(text):
        if not word.isascii() and _UNSPACED_RUN.match(word):
            found += [word[i : i + 2] for i in range(max(1, len(word) - 1))]
        elif word not in STOP_WORDS:
            found.append(_stem(word))
    return found


def hashed(found: Iterable[str]) -> Terms:
    return np.array([crc32(word.encode()) for word in found], dtype=np.uint32)


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script without spaces, which takes several times the tokens."""
    return len(_UNSPACED_RUN.findall(text, 0, CHUNK)) > min(len(text), CHUNK) // 8


def chunks(text: str) -> list[str]:
    """Pieces that each fit the embedder's window, cut at line ends or spaces."""
    size = CHUNK // 4 if is_unspaced(text) else CHUNK
    pieces, start = [], 0
    while len(text) - start > size:
        cuts = (text.rfind(mark, start + size // 2, start + size) for mark in "\n ")
        cut = next((cut for cut in cuts if cut > 0), start + size)
        pieces.append(text[start:cut])
        start = cut
    return [piece for piece in [*pieces, text[start:]] if piece.strip()]


def excerpt(value: object, length: int = 2000) -> str:
    """The start of any value, as text that can be stored. It says how much is left out.

    It ends between two words, so that no credential is cut to a stump that masking would not know."""
    whole = str(value)
    kept = whole[:length]
    if len(whole) > length:
        if last_break := _LAST_BREAK.match(kept, max(0, length - 500)):
            kept = kept[: last_break.end()]
        kept += f" [{len(whole) - len(kept):,} more characters were not kept]"
    return kept.replace("\0", "").encode(errors="replace").decode()


def query_terms(terms: Terms) -> Terms:
    """The first distinct terms, as many as Lucene takes with room to spare."""
    return np.array(list(dict.fromkeys(terms.tolist()))[:200], dtype=np.uint32)


def is_minted(id: str) -> bool:
    """Whether the store made this id, which then says nothing."""
    return bool(re.fullmatch(r"[a-z_]+-[0-9a-f]{12}", id))


def labels(groups: list[list[str]], count: int = 3) -> list[str]:
    """For each group of texts, the words that most set it apart from the other groups."""
    tallies = [
        Counter(
            word
            for each in group
            for word in dict.fromkeys(_WORD.findall(each.casefold()))
            if word not in STOP_WORDS and len(word) > 2 and word not in ("each", "only", "using")
        )
        for group in groups
    ]
    overall = sum(tallies, Counter[str]())
    ranked = (sorted(tally, key=lambda word: -(tally[word] ** 2) / (overall[word] + 1)) for tally in tallies)
    return [
        ", ".join(list({_stem(word): word for word in reversed(each[: 2 * count])}.values())[::-1][:count])
        for each in ranked
    ]
