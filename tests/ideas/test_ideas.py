from tests.helpers import ids, links

TESTS = [
    "Shuffle test order to expose flaky tests",
    "Rerun flaky tests in isolation",
    "Track how often each flaky test fails",
]
COSTS = [
    "Move cold data to cheaper cloud storage",
    "Compress old data in cloud storage",
    "Delete unused cloud storage volumes",
]


def store(memory):
    memory.add_many({"kind": "idea", "id": f"i{n}", "text": text} for n, text in enumerate(TESTS + COSTS))


def test_novelty_works_from_the_first_idea_and_stores_nothing(agent):
    assert agent.novelty(TESTS[0]).score == 1
    assert agent.add({"kind": "idea", "id": "first", "text": TESTS[0]}).novelty == 1
    repeat, near, far = (agent.novelty(text) for text in (TESTS[0], TESTS[1], COSTS[0]))
    assert repeat.score == 0 < near.score < far.score and ids(near.nearest) == ["first"]
    assert len(agent.list()) == 1


def test_a_failed_direction_nearby_is_named_and_leaves_the_frontier(agent):
    store(agent)
    agent.report(None, "failure", task="tried rerunning", links=links(used="i1"))
    agent.add_many(
        [
            {"kind": "claim", "text": "It saved a third", "links": links(supports="i3")},
            {"kind": "lacuna", "id": "gap", "missing": "Egress prices"},
        ]
    )
    assert ids(agent.novelty("Run flaky tests again on their own").failed_nearby) == ["i1"]
    regions = agent.regions().regions
    assert [(ids(each.ideas), each.successes, each.failures) for each in regions] == [
        (["i0", "i1", "i2"], 0, 1),
        (["i3", "i4", "i5"], 1, 0),
    ]
    assert "flaky" in regions[0].label and "storage" in regions[1].label
    assert (agent.frontier().regions, ids(agent.frontier().lacunae)) == (regions[1:], ["gap"])
    agent.add({"kind": "claim", "text": "Egress is 9 cents", "links": links(about="gap")})
    assert not agent.frontier().lacunae


def test_a_diverse_pick_avoids_what_is_stored_and_its_own_twins(agent):
    store(agent)
    batch = [TESTS[0], "Teach parrots to sing opera", "Teach parrots to sing arias", "Heat the office with servers"]
    picks = [each.text for each in agent.diverse(batch, count=2)]
    assert batch[3] in picks and TESTS[0] not in picks
