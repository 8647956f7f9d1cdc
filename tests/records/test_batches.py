def test_a_record_that_is_twice_in_a_batch_is_stored_once(memory):
    first, second = memory.add_many([{"kind": "claim", "text": "The disk is small"}] * 2)
    assert first.id == second.id and len(memory.list()) == 1
