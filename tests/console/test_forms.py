"""A record's form, as a browser posts it."""

import pytest
from hardwon import InvalidInputError
from hardwon.records.kinds import KINDS, Claim, Method
from hardwon.records.policy import Policy
from hardwon_api.console import editing
from hypothesis import given
from hypothesis import strategies as st

from tests.console.browsing import decide, shows, sign_in

TEXT = st.text(st.sampled_from(list("a1 .\n\r\t<&\"'=,\u2028é")), max_size=8)
SCALAR = st.one_of(TEXT, st.booleans(), st.integers(), st.floats(allow_nan=False, allow_infinity=False))
CONDITION = st.fixed_dictionaries({"text": TEXT, "key": st.just("k"), "value": SCALAR})
AWKWARD = "\n  two\r\nlines </textarea> &amp; \r"


def posted(model):
    controls = (control for field in editing.fields(model) for row in field.rows for control in row)
    return {
        each.name: "\r\n".join(each.value.replace("\r\n", "\n").replace("\r", "\n").split("\n")) for each in controls
    }


def filled(kind, text, scalar, condition):
    values = {"string": text, "array": [text, text], "scalar": scalar, "conditions": [condition, text], "number": 0.5}
    fields = {each.name: values.get(each.sort) for each in editing.fields(KINDS[kind]())}
    times = dict.fromkeys(("review_by", "valid_from", "valid_until", "deadline"), "2026-01-31T09:30:00.5Z")
    fields |= {
        name: times.get(name)
        for name in ("baseline", "holder", "trajectory", "branch", "commit", "metrics", "expectations", *times)
        if name in fields
    }
    return KINDS[kind](**{name: each for name, each in fields.items() if each is not None}, context={"a": scalar})


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "episode"])
@given(text=TEXT, scalar=SCALAR, condition=CONDITION)
def test_a_form_that_is_posted_untouched_changes_nothing(kind, text, scalar, condition):
    record = filled(kind, text, scalar, condition)
    with pytest.raises(InvalidInputError, match="Nothing was edited"):
        editing.changes(record, posted(record))
    assert editing.changes(record, posted(record) | {"edit.title": "Another"}) == {"title": "Another"}


@pytest.mark.slow
def test_a_real_browser_posts_awkward_text_back_untouched(page, server, memory):
    memory.add(
        filled("method", AWKWARD, True, {"key": "k", "op": "in", "value": [1, "a"]}).model_copy(update={"id": "m"})
    )
    sign_in(page, f"{server}/record?id=m", memory, "curator")
    page.get_by_text("Revise it").click()
    decide(page.locator("main details.card"), "Revise")
    shows(page, "Nothing was edited")


@pytest.mark.parametrize(
    ("record", "typed", "expected"),
    [
        (Claim(value=True), {"edit.value": "false"}, {"value": False}),
        (Claim(value=10), {"edit.value": "10.50"}, {"value": 10.5}),
        (Claim(value="1.10"), {"edit.value": "1.2"}, {"value": "1.2"}),
        (Claim(context={"a": 1, "b": "x"}), {"edit.context.2": "", "edit.context.more": "c=y"}, {"context": {"a": 1, "c": "y"}}),
        (Method(steps=["a", "b"]), {"edit.steps.1": "", "edit.steps.more": "z\n1. y"}, {"steps": ["y", "b", "z"]}),
        (Method(), {"edit.preconditions.1.key": "n", "edit.preconditions.1.op": "ge", "edit.preconditions.1.value": "3"}, {"preconditions": [{"key": "n", "op": "ge", "value": 3}]}),
        (Policy(), {"edit.auto_promote": "true"}, {"auto_promote": "true"}),
    ],
)  # fmt: skip
def test_an_edit_keeps_the_type_of_what_it_edits(record, typed, expected):
    assert editing.changes(record, posted(record) | typed) == expected
