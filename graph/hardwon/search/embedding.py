"""Text to unit vectors. Models load on first use, and once per process."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import shake_128
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon import forks
from hardwon.errors import UnavailableError

Vectors = NDArray[np.float32]
Encode = Callable[[list[str]], Any]
DEFAULT_MODEL = "all-MiniLM-L6-v2"
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # stored vectors must stay comparable with new ones
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_BULK_FROM = 4
_PROBE = "Roll back 3 failed database migrations, then bake the sourdough and tell José."
_SAME_MODEL_WITHIN = 0.2  # a hosted model's vectors vary a little from call to call; two models' lie about 1.4 apart


@dataclass
class Embedder:
    """A function from texts to vectors, and the name under which a space records it."""

    name: str
    encode: Encode
    anonymous: bool = False
    """Its name says little, as a lambda's does. So it is also known by what it makes of one fixed text."""
    signature: list[float] = field(default_factory=list, init=False)
    calibration: str = field(default="", init=False, repr=False)
    """Once `calibration.for_new_index` has measured it."""

    def __call__(self, texts: Sequence[str]) -> Vectors:
        if self.anonymous and not self.signature:  # now, and not later inside a transaction
            self.signature = _projections(self._unit_vectors([_PROBE])[0])
        return self._unit_vectors(texts)

    def has_signature(self, signature: list[float]) -> bool:
        return not (signature and self.signature) or math.dist(signature, self.signature) < _SAME_MODEL_WITHIN

    def _unit_vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = np.asarray(self.encode(list(texts)), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise UnavailableError(f"The embedder {self.name!r} must return one finite vector for each text.")
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not norms.all():
            raise UnavailableError(f"The embedder {self.name!r} returned a vector of zeros, which has no direction.")
        return np.asarray(vectors / norms, dtype=np.float32)


def _projections(vector: Vectors) -> list[float]:
    """Sixteen numbers whose distance from another vector's is about the distance between the two vectors."""
    bits = np.unpackbits(np.frombuffer(shake_128(b"hardwon").digest(2 * len(vector)), np.uint8))
    directions = (bits.reshape(16, -1) - 0.5) / 2
    return [round(float(each), 3) for each in directions @ vector]


def choose(model: str | Encode | None, folder: str | None = None) -> Embedder:
    """The default model (read from `folder` if given), a sentence-transformers model by name, or a function."""
    if isinstance(model, Embedder):
        return model
    if callable(model):
        return Embedder(f"function:{getattr(model, '__qualname__', type(model).__qualname__)}", model, anonymous=True)
    if model in (None, DEFAULT_MODEL):
        return Embedder(DEFAULT_MODEL, lambda texts: _MODELS.encode(texts, folder))
    return Embedder(model, lambda texts: load_extra("SentenceTransformer", model).encode(texts))


@cache
def load_extra(loader: str, name: str) -> Any:
    """A model that needs the `models` extra, from the cache if it is there."""
    try:
        import sentence_transformers
    except ImportError:
        raise UnavailableError(f"The model {name!r} needs the models extra: pip install '.[models]'.") from None
    failure = None
    for offline in (True, False):
        try:
            return getattr(sentence_transformers, loader)(name, local_files_only=offline)
        except OSError as error:
            failure = error
    raise UnavailableError(f"Cannot load the model {name!r}: {failure}. Give the path of a folder that holds it.")


def model_file(name: str, folder: str | None = None) -> str:
    """The path of one of the default model's files. A cached file takes no network call."""
    advice = f"Set HARDWON_MODEL_DIR to a folder that holds {' and '.join(_FILES)} from {_REPOSITORY}."
    if folder:
        if not Path(folder, name).is_file():
            raise UnavailableError(f"There is no {name} in {folder}. {advice}")
        return str(Path(folder, name))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(_REPOSITORY, name, revision=_REVISION), str):
        return cached
    try:
        return hf_hub_download(_REPOSITORY, name, revision=_REVISION)
    except Exception as error:  # the hub raises errors of several libraries, with no common root
        raise UnavailableError(f"Cannot download the embedding model ({type(error).__name__}). {advice}") from error


def _load_onnx(folder: str | None, threads: int) -> tuple[Any, Any]:
    # Without this, importing onnxruntime starts a thread that reports to its maker, and a forked child hangs at exit.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()  # on Windows, the variable is not enough
    weights, vocabulary = (model_file(name, folder) for name in _FILES)
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.enable_truncation(256)
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning saves a tenth on an idle machine, but doubles the time once two threads have to share a core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return tokenizer, onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _encode_onnx(tokenizer: Any, session: Any, text: str) -> Vectors:
    """By itself: the quantized model scales over a whole batch, so a vector would depend on its neighbours."""
    ids = np.array([tokenizer.encode(text[:10_000]).ids], dtype=np.int64)
    [[hidden]] = session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0})
    vector: Vectors = hidden.sum(axis=0)
    return vector


class _LoadedModels:
    """The default model's tokenizer and session, by the folder that they came from and the threads for one text."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._loaded: dict[tuple[str | None, int], tuple[Any, Any]] = {}
        forks.release_before_fork(self)

    def encode(self, texts: list[str], folder: str | None) -> Vectors:
        """A few texts get all the cores in turn. Of many, each core takes its own."""
        is_bulk = len(texts) >= _BULK_FROM
        key = folder, 1 if is_bulk else 0
        with forks.postponed():
            with self._lock:
                if key not in self._loaded:
                    self._loaded[key] = _load_onnx(*key)
                encode = partial(_encode_onnx, *self._loaded[key])
            if not is_bulk:
                return np.array([*map(encode, texts)]).reshape(-1, 384)
            with ThreadPoolExecutor(os.process_cpu_count()) as pool:
                return np.array([*pool.map(encode, texts)])

    def release(self) -> None:
        self._loaded.clear()


_MODELS = _LoadedModels()
