"""Putting any embedder's similarities on the default model's scale, for which every threshold was chosen.

Under e5, two unrelated texts have a cosine of 0.75, and under the default model one of 0.05. So a model is measured on
the texts in probes.toml, and three things are corrected: what all its vectors share, what the vectors of a language
that it does not know share, and how well a text can match by chance.
"""

import base64
import io
import tomllib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from hardwon.search.embedding import DEFAULT_MODEL, Embedder, Vectors

DEFAULT_FILE = "default_calibration.txt"
"""The default model's, so that no process has to measure it. `python -m tools.calibration` writes it."""
_CHANCE = 90  # of unrelated turns, the percentile whose best match stands for a match by chance
_IN_LANGUAGE = 0.35
"""A request whose cosine with a language's direction is above this is in that language."""
_ALIKE = 0.15
_FINDS_ANSWERS = 0.4


def _unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-6), dtype=np.float32)


def _nothing() -> Vectors:
    return np.zeros(0, np.float32)


@dataclass(frozen=True)
class Calibration:
    """With no fields given, it changes nothing."""

    centre: Vectors = field(default_factory=_nothing)
    languages: Vectors = field(default_factory=_nothing)
    """A direction for each language whose sentences the model takes for alike."""
    chance: Vectors = field(default_factory=_nothing)
    """One number: the cosine that an unrelated request may reach."""

    def stored(self, vectors: Vectors) -> Vectors:
        """An embedder's vectors as the index holds them."""
        return _unit(vectors - self.centre) if self.centre.size else vectors

    def without_language(self, vector: Vectors) -> Vectors:
        """So that a Russian question does not match a Russian text for being Russian."""
        if not self.languages.size:
            return vector
        shares = self.languages @ vector
        if shares.max() < _IN_LANGUAGE:
            return vector
        return _unit(vector - shares.max() * self.languages[shares.argmax()])

    def similarities(self, cosines: list[float]) -> list[float]:
        """What the default model would give for matches as good as these."""
        if not self.centre.size:
            return cosines
        rescaled: list[float] = np.interp(cosines, [-1, 0, *self.chance, 1], [-1, 0, *_default().chance, 1]).tolist()
        return rescaled

    def dump(self) -> str:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **{name: each.astype(np.float16) for name, each in vars(self).items()})
        return base64.b64encode(buffer.getvalue()).decode()


@lru_cache(16)
def _load(dumped: str) -> Calibration:
    with np.load(io.BytesIO(base64.b64decode(dumped))) as arrays:
        return Calibration(**{name: each.astype(np.float32) for name, each in arrays.items()})


@cache
def _default() -> Calibration:
    return _load((files(__package__) / DEFAULT_FILE).read_text("ascii"))


def of_space(model: str, dumped: str) -> Calibration:
    """A space that an earlier release indexed with another model has none until it is reindexed."""
    if dumped:
        return _load(dumped)
    return _default() if model == DEFAULT_MODEL else Calibration()


def _mean_cosine(vectors: Vectors) -> float:
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())


def _centre(vectors: Vectors) -> Vectors:
    """Nearly all of their mean. The rest leaves unrelated texts as slightly alike as the default model does."""
    return np.asarray(vectors.mean(axis=0) * (1 - 0.2 * np.sqrt(max(1e-4, 1 - _mean_cosine(vectors)))), np.float32)


def measure(embedder: Embedder) -> Calibration:
    probes = tomllib.loads((files(__package__) / "probes.toml").read_text("utf-8"))
    pairs = embedder([text for pair in probes["pairs"] for text in pair])
    # The default model's vectors stay as earlier releases stored them.
    centred = Calibration() if embedder.name == DEFAULT_MODEL else Calibration(_centre(pairs))
    requests, answers = centred.stored(pairs[0::2]), centred.stored(pairs[1::2])
    if np.mean((requests @ answers.T).argmax(axis=1) == np.arange(len(answers))) < _FINDS_ANSWERS:
        return Calibration()  # such as a hash of words: there is no scale of meaning to correct
    turns, manuals = centred.stored(embedder(probes["turns"])), centred.stored(embedder(probes["manuals"]))
    chance = np.percentile((turns @ np.vstack([manuals, answers]).T).max(axis=1), _CHANCE)
    foreign = centred.stored(embedder([each for sentences in probes["languages"].values() for each in sentences]))
    by_language = np.split(foreign, len(probes["languages"]))
    unknown = [_unit(each.mean(axis=0)) for each in by_language if _mean_cosine(each) > _ALIKE]
    return Calibration(centred.centre, np.array(unknown, np.float32), np.array([np.clip(chance, 0.05, 0.9)]))


def for_new_index(embedder: Embedder) -> str:
    """What a space's head keeps. It runs the model once in a process, so call it before any transaction."""
    if embedder.name != DEFAULT_MODEL and not embedder.calibration:
        embedder.calibration = measure(embedder).dump()
    return embedder.calibration
