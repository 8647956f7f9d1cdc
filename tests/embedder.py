from zlib import crc32

import numpy as np


def bag_of_words(texts):
    """A caller's own embedder, quick enough for tests that write thousands of records."""
    vectors = np.full((len(texts), 64), 1e-3)
    for row, text in enumerate(texts):
        for word in text.lower().split():
            vectors[row, crc32(word.encode()) % 64] += 1 if crc32(word.encode()) & 64 else -1
    return vectors
