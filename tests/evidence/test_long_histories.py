"""A long history is kept in chapters. They change what an answer costs, and never the answer."""

import random

import pytest
from hardwon import HardwonError
from hardwon.rules import chapters
from hardwon.store.sqlite import store

from tests.embedder import bag_of_words
from tests.helpers import WEB, links, method, now


def episode(id, outcome="success", used="m", **fields):
    return {"kind": "episode", "id": id, "task": f"task {id}", "outcome": outcome, "links": links(used=used)} | fields


def random_episode(rng, id, methods):
    return episode(
        id,
        rng.choice(["success", "success", "failure", "partial", "unknown"]),
        rng.sample(methods, rng.randint(1, 2)),
        task=f"task {rng.randrange(25)}",
        task_class=rng.choice(["db", "web", None]),
        cost=rng.choice([{}, {"tokens": rng.randrange(99)}, {"tokens": 5, "usd": 0.5}]),
        stage=rng.choice(["operational"] * 5 + ["dry_run"]),
        provenance=rng.choice([{}] * 7 + [WEB]),
    )


def live_through(memory, seed):
    """Random work, and after each step what its methods look like."""
    rng, methods, written, seen = random.Random(seed), ["m", "n"], {}, []
    memory.add_many(method(id, id) for id in methods)
    for step in range(45):
        agent = memory.acting_as(rng.choice(["ann", "bob"]), "agent")
        batch = [random_episode(rng, f"e{step}-{n}", methods) for n in range(rng.choice([1, 1, 5]))]
        written |= {each.id: agent for each in agent.add_many(batch)}
        id, verb = rng.choice(list(written)), rng.choice("retract restore release erase check undo conclude".split())
        try:
            if verb == "conclude":
                written[id].conclude("success", id=id)
            elif verb in ("check", "undo"):
                decision = memory.judge(rng.choice(["success", "failure"]), id=id)
                memory.undo(decision.id, reason="x") if verb == "undo" and decision.id else None
            else:
                getattr(memory, verb)(id, reason="x")
        except HardwonError:
            seen.append("refused")
        if step == 30:
            methods.append(memory.revise("m", {"id": "m2", "tags": ["same"]}).id)
        for each in methods:
            profile = memory.profile(each)
            seen += [profile.model_dump(exclude={"over_time": {"__all__": {"at"}}}), memory.gate(each).backing]
        seen.append(memory.compare("m", "n"))
    assert memory.verify().ok
    return seen


@pytest.mark.parametrize("seed", range(4))
def test_chapters_give_what_reading_the_whole_history_gives(tmp_path, opened, monkeypatch, seed):
    whole = live_through(opened(tmp_path / "whole", model=bag_of_words), seed)
    for name, value in {"SIZE": 4, "LONG": 8}.items():
        monkeypatch.setattr(chapters, name, value)
    assert live_through(opened(tmp_path / "cut", model=bag_of_words), seed) == whole


def test_a_long_history_keeps_its_totals_its_past_and_its_alarm(location, opened, tmp_path):
    memory = opened(location, model=bag_of_words)
    memory.add_many([method("m"), *(episode(f"e{n}", task_class="db", cost={"usd": 2}) for n in range(480))])
    memory.promote("m", reason="proven")
    before, then = memory.profile("m"), now()
    assert before.track.trials == before.track.attempts == before.by_task_class["db"].trials == 480

    memory.acting_as("vandal", "agent").add_many(episode(f"bad{n}", "failure") for n in range(12))
    memory.add_many(episode(f"dry{n}", stage="dry_run") for n in range(310))
    memory.retract("e3", reason="it never ran")
    assert memory.get("m").degraded, "rehearsals pushed the failures out of the watch"
    memory.retract(actor="vandal", reason="it made them up")
    assert not memory.get("m").degraded

    after = memory.profile("m")
    assert after.track.trials == after.over_time[-1].trials == 479 and list(after.by_reporter) == ["admin"]
    assert after.by_task_class["db"].cost == {"usd": 2}
    assert memory.profile("m", as_of=then) == before
    memory.add_many([method("n", "n"), *(episode(f"n{n}", "failure", "n", task=f"task e{n}") for n in range(9))])
    assert (memory.compare("n", "m").shared_tasks, memory.compare("m", "n").only_a) == (8, 8)

    memory.export(tmp_path / "backup.jsonl")
    copy = opened(location, model=bag_of_words)
    copy.import_files(tmp_path / "backup.jsonl")
    copy.restore("e3", reason="it did run")
    assert copy.profile("m").by_task_class == before.by_task_class and copy.verify().ok
    assert copy.compare("n", "m").shared_tasks == 9


def test_a_retry_becomes_the_trial_when_the_first_attempt_long_ago_is_retracted(tmp_path, opened):
    memory = opened(tmp_path, model=bag_of_words)
    memory.add_many([method("m"), episode("first", "failure", task="x"), *(episode(f"e{n}") for n in range(400))])
    memory.add(episode("retry", task="x"))
    memory.retract("first", reason="wrong")
    assert (memory.get("m").track.trials, memory.get("m").track.successes) == (401, 401)


def test_a_batch_with_a_rewording_and_its_runs_counts_each_once(memory):
    memory.add(method("m"))
    memory.add_many([method("m2", tags=["same"], links=links(supersedes="m")), episode("e", used="m2")])
    assert (memory.get("m2").track.trials, memory.get("m2").track.attempts) == (1, 1)


def test_a_profile_a_comparison_and_a_retraction_read_a_small_part_of_a_long_history(tmp_path, opened, monkeypatch):
    memory = opened(tmp_path, model=bag_of_words)
    memory.add_many([method("m"), *(episode(f"e{n}") for n in range(1600))])
    read, parse = [], store._nodes
    monkeypatch.setattr(store, "_nodes", lambda rows: (nodes := parse(rows), read.extend(nodes))[0])
    assert memory.profile("m").track.trials == 1600 and len(read) < 250
    memory.add_many([method("n", "n"), episode("one", "failure", "n", task="task e7")])
    read.clear()
    assert memory.compare("m", "n").only_a == 1 and len(read) < 250
    read.clear()
    memory.retract("e5", reason="wrong")
    assert len(read) < 500


@pytest.fixture
def promoted(tmp_path, opened):
    memory = opened(tmp_path / "store", model=bag_of_words)
    memory.add_many([method("m"), *(episode(f"open{n}", "unknown") for n in range(15))])
    memory.add_many(episode(f"e{n}") for n in range(200))
    memory.promote("m", reason="proven")
    return memory


def test_checking_an_old_success_does_not_clear_a_standing_alarm(promoted):
    results = ["failure"] * 12 + ["success", "failure"] * 300
    promoted.add_many(episode(f"later{n}", outcome) for n, outcome in enumerate(results))
    promoted.judge("success", id="e3")
    assert promoted.get("m").degraded


def test_a_late_outcome_keeps_its_place_in_a_long_history(promoted):
    promoted.add_many(episode(f"later{n}", "success" if n < 200 else "failure") for n in range(214))
    for n in range(15):
        promoted.judge("success", id=f"open{n}") if n % 2 else promoted.conclude("success", id=f"open{n}")
    times = [point.at for point in promoted.profile("m").over_time]
    assert promoted.get("m").degraded and promoted.get("m").track.trials == 429 and times == sorted(times)


def test_a_resource_keeps_its_mean_among_many_others(promoted):
    promoted.add(episode("first", cost={"usd": 1}))
    promoted.add_many(
        episode(f"c{n}", cost={f"r{n % 60}": 1} | ({"usd": 50} if n % 50 == 49 else {})) for n in range(500)
    )
    before = promoted.get("m").track.cost
    promoted.retract("e3", reason="wrong")
    assert promoted.get("m").track.cost == before and before["usd"] == pytest.approx(501 / 11)


def test_an_erased_task_class_leaves_no_digest_to_confirm_a_guess(promoted, tmp_path):
    promoted.add_many(episode(f"c{n}", task_class="layoffs" if n < 3 else "db") for n in range(300))
    promoted.erase(text="layoffs", reason="asked")
    promoted.export(tmp_path / "backup.jsonl")
    with promoted.space.read() as view:
        assert view.key("layoffs")[:8] not in (tmp_path / "backup.jsonl").read_text()
    assert set(promoted.profile("m").by_task_class) == {"db", "unclassified"}
