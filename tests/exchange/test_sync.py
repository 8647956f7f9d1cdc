"""Sharing memory through real git repositories."""

import subprocess
import sys
from itertools import count

import pytest
from hardwon import ForbiddenError, Memory
from hardwon.exchange.sharing import texts
from hardwon.exchange.sharing.entries import SharedRecord
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.api.test_http import token
from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, WEB

FOLDER = ".hardwon-shared"
_TEAMS = count()


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


class Clone:
    def __init__(self, team, name, memory=None):
        self.top, self.name = team / name, name
        git(team, "clone", "-q", "origin", name)
        git(self.top, "config", "user.email", name), git(self.top, "config", "user.name", name)
        self.memory = memory or Memory.open(self.top / ".hardwon", actor=name, model=bag_of_words)

    def sync(self):
        result = self.memory.sync(self.top / FOLDER, editor=self.name)
        assert not result.problems
        return result

    def commit(self):
        git(self.top, "add", "-A"), git(self.top, "commit", "-qm", "Work", "--allow-empty")

    def merge(self):
        """A conflict in git fails the test."""
        self.commit()
        git(self.top, "pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
        git(self.top, "push", "-q", "origin", "HEAD:main")

    def exchange(self):
        self.sync(), self.merge()
        return self.sync()

    def text(self):
        return "".join(f"{path.name}\n{path.read_text()}" for path in sorted((self.top / FOLDER).rglob("*.yaml")))

    def edit(self, old, new):
        [file] = (each for each in (self.top / FOLDER).rglob("*.yaml") if old in each.read_text())
        file.write_text(file.read_text().replace(old, new))
        return file

    def knows(self):
        def view(each):
            own = each.model_dump(include={"status", "pinned", "retracted", "track", "author", "version"})
            return own | {"title": each.record.headline(), "originator": each.attribution.originator}

        shared = (each for each in self.memory.each(past=True) if each.kind != "episode" and each.record)
        return {each.id: view(each) for each in shared if not each.retracted}


@pytest.fixture
def clones(tmp_path):
    made = []

    def team(*names, **memories):
        (top := tmp_path / str(next(_TEAMS))).mkdir()
        git(top, "init", "-q", "-b", "main", "first")
        git(top / "first", "-c", "user.name=a", "-c", "user.email=a", "commit", "-qm", "Start", "--allow-empty")
        git(top, "clone", "-q", "--bare", "first", "origin")
        made.extend(Clone(top, name, memories.get(name)) for name in names)
        return made[-len(names) :]

    yield team
    for clone in made:
        clone.memory.close()


def settle(team):
    for clone in team * 2:
        clone.exchange()


def test_authors_versions_rulings_and_outcomes_arrive_whole_and_a_second_sync_changes_nothing(memory, clones):
    ann, bob = clones("ann", "bob", bob=memory)
    ann.memory.add(ROLLBACK)
    second = ann.memory.acting_as("bot").revise("rollback", {"steps": ["Stop", "Restore"]}, reason="It is safer").id
    calls = {"tool_invocations": [{"name": "psql", "result": "PRINTED"}], "ground_truth_access": "direct"}
    ann.memory.acting_as("bot").report(second, "success", task="Undo 42", provenance=calls)
    late = ann.memory.report(second, "success", task="Undo 43")
    ann.memory.judge("failure", id=late.id)
    ann.memory.promote(second, reason="We rely on it", override=True)
    settle([ann, bob])
    here = memory.get(second)
    assert bob.knows() == ann.knows() and (here.author, here.attribution.originator) == ("bot", "ann")
    assert (here.status, here.override, here.track.trials, here.track.checked) == ("promoted", "We rely on it", 2, 2)
    assert memory.reporters() == ann.memory.reporters() and memory.verify().ok and memory.validate().ok
    before, position = bob.text(), memory.changes(limit=1000).items[-1]
    assert bob.sync().written == 0 and bob.text() == before == ann.text()
    assert memory.changes(limit=1000).items[-1] == position


def test_tool_output_receipts_quarantined_text_and_local_paths_never_leave(clones, tmp_path):
    ann, bob = clones("ann", "bob")
    calls = {"tool_invocations": [{"name": "cat", "arguments": "ARGUMENT", "result": "PRINTED"}]}
    ann.memory.add(ROLLBACK | {"provenance": calls})
    receipt = ann.memory.recall("QUESTION about a migration").receipt
    actions = [{"name": "cat", "result": "PRINTED"}]
    ann.memory.report("rollback", "success", task="Undo 42", receipt=receipt, provenance=calls, actions=actions)
    ann.memory.report("rollback", "failure", task="OUTSIDE", diagnosis="OUTSIDE", provenance=WEB)
    ann.memory.add({"kind": "claim", "text": "OUTSIDE", "provenance": WEB})
    ann.memory.report(None, "success", task="UNRELATED")
    (tmp_path / "drain.md").write_text("# Drain\n1. Stop new jobs")
    ann.memory.import_files(tmp_path / "drain.md")
    settle([ann, bob])
    for private in ("PRINTED", "ARGUMENT", "QUESTION", "OUTSIDE", "UNRELATED", receipt, str(tmp_path)):
        assert private not in ann.text()
    assert bob.memory.get("rollback").track == ann.memory.get("rollback").track


def test_an_edit_is_a_new_version_and_rival_edits_are_a_conflict_in_memory_and_not_in_git(clones):
    team = ann, bob, _ = clones("ann", "bob", "cy")
    ann.memory.add(ROLLBACK)
    settle(team)
    ann.edit("Stop the writers", "Pause the writers"), bob.edit("Stop the writers", "Drain the writers")
    ann.sync(), bob.sync()
    settle(team)
    for clone in team:
        [conflict] = clone.memory.conflicts()
        sides = {(each.author, each.steps[0]) for each in map(clone.memory.get, conflict.records)}
        assert sides == {("ann", "Pause the writers"), ("bob", "Drain the writers")}
    bob.memory.settle(bob.memory.conflicts().items[0].id, "dismiss", reason="Both do")
    settle(team)
    assert not ann.memory.conflicts()


def test_an_edit_committed_without_a_sync_is_one_version_by_its_committer_even_for_a_new_clone(clones):
    ann, bob, cy = clones("ann", "bob", "cy")
    ann.memory.add(ROLLBACK), ann.exchange()
    ann.edit("Stop the writers", "Pause the writers"), ann.merge()
    bob.merge(), cy.merge(), bob.sync(), cy.sync()
    settle([bob, cy, ann])
    [method] = cy.memory.list(kind="method")
    assert (method.author, method.version, method.steps[0]) == ("ann", 2, "Pause the writers")
    assert ann.knows() == bob.knows() == cy.knows()


def test_two_records_under_one_id_both_arrive_and_are_set_against_each_other(clones):
    team = ann, bob = clones("ann", "bob")
    ann.memory.add(ROLLBACK), bob.memory.add(ROLLBACK | {"steps": ["Restore the dump"]})
    ann.memory.report("rollback", "success", task="Undo 42")
    settle(team)
    for clone in team:
        trials = {each.author: each.track.trials for each in clone.memory.list(kind="method")}
        assert trials == {"ann": 1, "bob": 0} and len(clone.memory.conflicts()) == 1


def test_a_skill_that_two_people_import_is_one_method(clones, tmp_path):
    team = clones("ann", "bob", "cy")
    for steps in ("1. Stop new jobs", "1. Wait for the jobs"):
        (tmp_path / "drain.md").write_text(f"# Drain\n{steps}")
        for clone in team[:2]:
            clone.memory.import_files(tmp_path / "drain.md"), clone.sync()
            clone.memory.report(clone.memory.list(kind="method").items[0].id, "success", task=clone.name)
        settle(team)
        assert [[each.track.trials for each in clone.memory.list(kind="method")] for clone in team] == [[2]] * 3


def test_an_erasure_spreads_to_stores_and_files_and_warns_of_gits_history(memory, clones):
    team = ann, bob = clones("ann", "bob", bob=memory)
    ann.memory.add({"kind": "claim", "id": "home", "text": "Zed lives in PRIVATE street"})
    ann.memory.add(ROLLBACK | {"text": "Ask PRIVATE first"})
    clean = ann.memory.revise("rollback", {"text": "Ask first"}).id
    ann.memory.pin(clean, reason="PRIVATE said so")
    settle(team)
    memory.revise("home", {"text": "Zed lives at 4 PRIVATE street"})
    ann.memory.erase(text="PRIVATE", reason="They asked")
    assert "history" in ann.sync().notes[0]
    ann.merge()
    assert "history" in bob.exchange().notes[0]
    settle(team)
    for clone in team:
        assert "private" not in clone.text().lower() and [each.id for each in clone.memory.list()] == [clean]
        assert "PRIVATE" not in "".join(clone.memory.backup().items)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("content:", "<<<<<<< HEAD\ncontent:", "not YAML"),
        ("  steps:", "  stpes:", "stpes"),
        ("author: ann", "author: bob", "must change"),
        ("hardwon: 1", "hardwon: 2", "Upgrade"),
    ],
)
def test_a_spoilt_file_is_named_and_left_as_it_is(clones, old, new, message):
    [ann] = clones("ann")
    ann.memory.add(ROLLBACK), ann.sync()
    spoilt = (file := ann.edit(old, new)).read_text()
    [problem] = ann.memory.sync(ann.top / FOLDER).problems
    assert file.name in problem and message in problem and file.read_text() == spoilt


def test_windows_line_ends_are_no_edit(clones):
    [ann] = clones("ann")
    ann.memory.add(ROLLBACK | {"text": "One\nTwo"}), ann.sync()
    [file] = (ann.top / FOLDER).rglob("*.yaml")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert ann.sync().written == 0 and len(ann.memory.list(past=True)) == 1


def test_only_an_admin_syncs_and_a_client_can(server, connect, memory, agent, tmp_path):
    memory.add(ROLLBACK), memory.pin("rollback", reason="Always")
    with pytest.raises(ForbiddenError):
        agent.sync(tmp_path / FOLDER)
    client = connect(server, token(memory, "admin"), space=memory.space_name)
    assert client.sync(tmp_path / FOLDER).written == 2 and client.sync(tmp_path / FOLDER).written == 0


@pytest.mark.slow
def test_the_command_needs_no_init_and_makes_the_store_at_the_top_of_a_new_clone(clones):
    [ann] = clones("ann")
    ann.memory.add(ROLLBACK), ann.exchange()
    git(ann.top.parent, "clone", "-q", "origin", "new")
    (inner := ann.top.parent / "new" / "src").mkdir()
    for command, expected in (("sync", "1 received"), ("list", "rollback")):
        done = subprocess.run([sys.executable, "-m", "hardwon_api", command], cwd=inner, capture_output=True, text=True)
        assert expected in done.stdout, done.stderr
    assert (inner.parent / ".hardwon").is_dir() and not git(inner, "status", "--porcelain")


@given(
    text=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
    number=st.floats(allow_nan=False, allow_infinity=False),
)
def test_any_content_comes_back_from_its_file_unchanged(text, number):
    content = {"text": text, "metadata": {text: [number, "no", "1.10", "2026-01-01"]}}
    entry = SharedRecord(record="a~00000000", kind="claim", author="ann", written="2026-01-01", content=content)
    assert texts.parse(texts.text_of(entry)) == (entry, True)


def _work(clone, act, pick, number):
    memory = clone.memory
    methods = sorted(each.id for each in memory.list(kind="method"))
    if act == "add" or not methods:
        return memory.add({"kind": "method", "title": f"Method {number}", "steps": [f"Do {number}"]})
    method = memory.get(methods[pick % len(methods)])
    if act in ("success", "failure"):
        memory.report(method.id, act, task=f"Task {pick % 2}")
    elif act == "revise":
        memory.revise(method.id, {"title": f"Revision {number}"})
    elif act == "rule":
        (memory.deprecate if method.status == "candidate" else memory.demote)(method.id, reason="So it is")
    elif act == "promote" and method.status == "candidate" and not method.blocked:
        memory.promote(method.id, reason="So it is", override=True)
    elif act == "erase":
        memory.erase(method.id, reason="They asked")
    return None


ACTS = st.sampled_from(["add", "success", "failure", "revise", "rule", "promote", "erase", "sync", "merge", "both"])


@pytest.mark.slow
@settings(max_examples=10, phases=[Phase.generate])
@given(script=st.lists(st.tuples(st.integers(0, 2), ACTS, st.integers(0, 5)), min_size=12, max_size=30))
def test_three_clones_that_work_sync_and_merge_in_any_order_end_the_same(clones, script):
    team = clones("ann", "bob", "cy")
    _work(team[0], "add", 0, -1), team[0].exchange(), team[1].exchange(), team[2].exchange()
    for number, (who, act, pick) in enumerate(script):
        steps = {"sync": team[who].sync, "merge": team[who].merge, "both": team[who].exchange}
        steps[act]() if act in steps else _work(team[who], act, pick, number)
    settle(team), settle(team)
    assert team[0].knows() == team[1].knows() == team[2].knows()
    assert team[0].text() == team[1].text() == team[2].text()
    assert [(each.written, each.blanked, each.received) for each in (clone.sync() for clone in team)] == [(0, 0, 0)] * 3


def forked(team):
    ann, bob = team[:2]
    ann.memory.add(ROLLBACK), settle(team[:2])
    sides = [clone.memory.revise("rollback", {"steps": [clone.name]}).id for clone in (ann, bob)]
    settle(team[:2])
    return sides


def test_of_rival_rulings_on_one_conflict_the_later_stands(clones):
    sides = forked(team := clones("ann", "bob"))
    for clone, side in zip(team, sides, strict=True):
        clone.memory.settle(clone.memory.conflicts()[0].id, "keep", keep=side, reason="Mine")
    settle(team)
    assert [[clone.memory.get(side).status for side in sides] for clone in team] == [["deprecated", "candidate"]] * 2


def test_scoping_and_a_rewordings_standing_reach_every_clone(clones):
    sides = forked(team := clones("ann", "bob", "cy"))
    ann = team[0].memory
    ann.promote(sides[0], reason="We rely on it", override=True), ann.report(sides[0], "success", task="Undo 42")
    ann.settle(ann.conflicts()[0].id, "scope", scopes={side: {"env": side} for side in sides}, reason="Both")
    ann.revise(ann.list(status="promoted")[0].id, {"title": "Roll back a failed migration."})
    settle(team)
    for clone in team:
        [promoted] = clone.memory.list(status="promoted")
        assert promoted.track.trials == 1 and not clone.memory.conflicts() and clone.knows() == team[0].knows()


def test_a_newcomer_who_imports_a_changed_skill_before_syncing_has_it_once(clones, tmp_path):
    team = ann, bob = clones("ann", "bob")
    for step, importers in (("Stop", [ann]), ("Wait", [ann, bob]), ("Drain", [bob])):
        (tmp_path / "drain.md").write_text(f"# Drain\n1. {step}")
        for clone in importers:
            clone.memory.import_files(tmp_path / "drain.md"), clone.exchange()
    settle(team)
    assert [[each.steps for each in clone.memory.list()] for clone in team] == [[["Drain"]]] * 2


def test_two_outcomes_of_one_person_under_one_id_both_count(clones):
    team = clones("ann", "bob")
    team[0].memory.add(ROLLBACK), settle(team)
    for clone in team:
        clone.memory.acting_as("ann").report("rollback", "success", id="run-1", task=clone.name)
    settle(team)
    assert [clone.memory.get("rollback").track.trials for clone in team] == [2, 2]
