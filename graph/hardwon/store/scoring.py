"""BM25 and its blend with cosine. Both stores score through here, so their answers agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
K1, B = 2.0, 0.6
LEXICAL_WEIGHT = 0.25


def term_weights(frequencies: NDArray[Any], entries: int) -> Floats:
    """Each query term's idf, scaled so that scores compare across queries and across lanes of any size."""
    idf = np.log1p((entries - frequencies + 0.5) / (frequencies + 0.5))
    rarest = np.log1p((entries + 0.5) / 0.5)
    return np.asarray(idf / np.sqrt(rarest * max(idf.sum(), 1e-9)), dtype=np.float32)


def saturation(counts: NDArray[Any], lengths: NDArray[Any], mean_length: float) -> Floats:
    """How much a term that occurs `counts` times in entries of these lengths is worth."""
    return np.asarray(
        counts * np.float32(K1 + 1) / (counts + K1 * (1 - B) + lengths * np.float32(K1 * B / mean_length))
    )


def blend(cosine: Any, lexical: Any) -> Any:
    return cosine + LEXICAL_WEIGHT * lexical


def top(scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The places of the highest scores, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
