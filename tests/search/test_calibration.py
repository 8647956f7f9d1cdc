import numpy as np
import pytest
from hardwon.search import calibration
from hardwon.search.embedding import DEFAULT_MODEL, choose

from tests.helpers import ROLLBACK, TASK, claim, ids, method, outcomes

RECORDS = [ROLLBACK, method("cert", "Renew an expired TLS certificate", steps=["Reload the gateway"], failure_modes=[])]


def cramped(texts):
    """The default model, but with all its cosines above 0.8, as e5's are."""
    vectors = choose(None)(texts)
    return np.hstack([vectors, np.full((len(vectors), 1), 2.0)])


def test_the_default_models_calibration_is_what_its_probes_give():
    shipped, measured = calibration.of_space(DEFAULT_MODEL, ""), calibration.measure(choose(None))
    for name, values in vars(measured).items():
        assert getattr(shipped, name) == pytest.approx(values, abs=0.002), "Run `python -m tools.calibration`."


def assert_tells_what_fits(memory):
    outcomes(memory, "rollback", "SSSS")
    assert ids(memory.recall(TASK, unasked=True).methods) == ["rollback"]
    assert ids(memory.recall("the site's certificate has expired", unasked=True).methods) == ["cert"]
    for turn in ("thanks, now commit it", "how long do I roast a chicken", "Как приготовить борщ?"):
        assert memory.recall(turn, unasked=True).to_prompt() == ""
    memory.add(claim("a", "The office closes at six"))
    assert memory.add(claim("b", "Invoices are sent monthly")).near_twin is None


def test_a_new_space_is_calibrated_for_its_model(location, opened):
    memory = opened(location, model=cramped)
    memory.add_many(RECORDS)
    assert_tells_what_fits(opened(location, space=memory.space_name, model=cramped))


def test_a_reindex_calibrates_for_the_new_model(memory, location, opened):
    memory.add_many(RECORDS)
    (changed := opened(location, space=memory.space_name, model=cramped)).reindex()
    assert_tells_what_fits(changed)


@pytest.mark.models
@pytest.mark.parametrize(
    "model", ["intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
)
def test_other_real_models_tell_what_fits(tmp_path, opened, model):
    memory = opened(tmp_path, model=model)
    memory.add_many(RECORDS)
    assert_tells_what_fits(memory)
    if "multilingual" in model:
        assert ids(memory.recall("Как продлить истёкший сертификат TLS?", unasked=True).methods) == ["cert"]
