"""The models extra."""

import numpy as np
import pytest
from hardwon import RefusedError
from hardwon.search.embedding import choose, model_file

from tests.helpers import ROLLBACK, TASK, claim, ids, method

pytestmark = pytest.mark.models


def least_likeness_to_sentence_transformers(embedder):
    texts = [TASK, "混合检索失败时重试", "x = f(y) " * 400, "a"]
    return np.sum(embedder(texts) * choose("sentence-transformers/all-MiniLM-L6-v2")(texts), axis=1).min()


def test_with_the_same_weights_onnx_and_sentence_transformers_give_the_same_vectors(tmp_path):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model_quantized.onnx").symlink_to(model_file("onnx/model.onnx"))
    (tmp_path / "tokenizer.json").symlink_to(model_file("tokenizer.json"))
    assert least_likeness_to_sentence_transformers(choose(None, str(tmp_path))) > 0.9999


def test_quantized_weights_move_a_vector_only_a_little():
    assert least_likeness_to_sentence_transformers(choose(None)) > 0.97


def test_another_model_by_name_after_a_reindex(embedded, opened, tmp_path):
    embedded.add(ROLLBACK)
    changed = opened(tmp_path / "embedded", space=embedded.space_name, model="sentence-transformers/all-MiniLM-L12-v2")
    with pytest.raises(RefusedError):
        changed.recall(TASK)
    changed.reindex()
    assert ids(changed.recall(TASK).methods) == ["rollback"]


def test_nli_suspects_a_contradiction_only_about_one_subject(memory):
    memory.set_policy({"nli": True}, reason="we have the model")
    texts = [
        "The billing service is written in Go",
        "The billing service is written in Python",
        "Service A listens on 80",
        "Service B listens on 443",
    ]
    memory.add_many(claim(f"c{n}", text) for n, text in enumerate(texts))
    assert not memory.conflicts()
    memory.consolidate()
    assert [(each.cause, each.records) for each in memory.conflicts()] == [("suspected", ["c0", "c1"])]


def test_reranking_shows_in_the_score(embedded):
    embedded.add_many([ROLLBACK, method("plan", "Plan a database migration", steps=["List the tables"])])
    [hit] = embedded.recall(TASK, rerank=True, limit=1).methods
    assert hit.id == "rollback" and "reranked" in hit.parts
