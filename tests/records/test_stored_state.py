"""What is stored means the same whatever the code's defaults are, and a state takes no field that it does not have."""

import pytest
from hardwon import Condition, Expectation, Goal, Metric, Provenance, Source, ToolInvocation
from hardwon.records import kinds, stored
from hardwon.records.state import Standing, State

from tests.helpers import ROLLBACK


def test_a_mistyped_field_of_a_state_is_refused_and_one_that_was_stored_fails_verify(memory):
    with pytest.raises(TypeError, match="retarcted"):
        Standing(retarcted=True)
    memory.add(ROLLBACK)
    memory.space.commit(lambda change: change.update("rollback", "retracted", State.of({"retarcted": True})))
    assert "retarcted" in memory.verify().problems[0].message


def test_a_new_default_changes_no_stored_record(memory, monkeypatch):
    class UrgentGoal(Goal):
        priority: float = 0.9

    memory.add({"kind": "goal", "id": "old", "title": "Ship it"})
    monkeypatch.setitem(kinds.KINDS, "goal", UrgentGoal)
    memory.add({"kind": "goal", "id": "new", "title": "Test it"})
    assert [memory.get(id).priority for id in ("old", "new")] == [0.5, 0.9]
    assert memory.revise("old", {"title": "Ship it now"}).priority == 0.5
    monkeypatch.undo()
    assert memory.get("new").priority == 0.9


def test_every_default_that_is_not_empty_has_a_fixed_stored_meaning():
    parts = {
        model.__name__.lower(): model for model in (Provenance, Condition, Source, ToolInvocation, Metric, Expectation)
    }
    for sort, model in (kinds.KINDS | parts).items():
        optional = {name: field for name, field in model.model_fields.items() if not field.is_required()}
        filled = {name for name, field in optional.items() if not field.default_factory and field.default}
        assert filled - {"kind"} <= stored.ABSENT.get(sort, {}).keys(), sort
