import pytest
import skills_ref

from tests.embedder import bag_of_words
from tests.helpers import DATA, ROLLBACK, ids, links, method, needs_data

SKILL = "---\nname: deploy\ndescription: Ship it --- safely: always\nversion: 1.10\n---\n# Deploy\n\n## Steps\n\n1. Build\n2. Push\n"


@pytest.fixture
def skill(tmp_path):
    (folder := tmp_path / "in" / "deploy").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SKILL)
    (folder / "run.bin").write_bytes(b"\0\xff")
    return folder


def counts(result):
    return result.added, result.revised, result.unchanged


def test_a_skill_imports_once_and_a_changed_file_is_a_new_version(memory, skill):
    assert counts(memory.import_files(skill.parent)) == (1, 0, 0)
    stored = memory.get("deploy")
    assert (stored.steps, list(stored.files), stored.provenance.sources[0].uri) == (
        ["Build", "Push"],
        ["run.bin"],
        (skill / "SKILL.md").as_uri(),
    )
    (skill / "SKILL.md").write_bytes(("\ufeff" + SKILL).replace("\n", "\r\n").encode())
    assert counts(memory.import_files(skill)) == (0, 0, 1)
    (skill / "SKILL.md").write_text(SKILL + "3. Watch\n")
    assert counts(memory.import_files(skill)) == (0, 1, 0)
    assert [(each.version, each.steps[-1]) for each in memory.list()] == [(2, "Watch")]


def test_a_runbook_imports_the_same_way(embedded, tmp_path):
    (tmp_path / "disk.md").write_text(
        "# Free a full disk\n\n## Step 1: Find the big folders\ndu\n\n## Step 2: Rotate logs\n"
    )
    embedded.import_files(tmp_path / "disk.md")
    assert (embedded.get("disk").title, embedded.get("disk").steps) == (
        "Free a full disk",
        ["Find the big folders", "Rotate logs"],
    )


def test_an_export_is_valid_carries_its_standing_and_later_withdraws_only_its_own(memory, skill, tmp_path):
    out = tmp_path / "out"
    (out / "deploy").mkdir(parents=True)
    (out / "deploy" / "SKILL.md").write_text("mine")
    memory.import_files(skill)
    memory.add_many(
        [ROLLBACK, {"kind": "anti_pattern", "title": "Lost rows", "links": links(warns_against="rollback")}]
    )
    memory.report("rollback", "success", task="x")
    assert memory.export(out, "skills").records == 2
    exported = [out / "deploy-2", out / "roll-back-a-failed-migration"]
    assert [skills_ref.validate(each) for each in exported] == [[], []]
    text = (exported[1] / "SKILL.md").read_text()
    assert all(
        part in text
        for part in ("candidate; 1 of 1", "Warning: Lost rows", "First from admin", "Id: rollback", "2. Run the down")
    )
    assert (exported[0] / "run.bin").read_bytes() == b"\0\xff" and counts(memory.import_files(exported)) == (0, 0, 2)
    (exported[0] / "notes.txt").write_text("mine too")
    memory.decide("deprecate", ["deploy", "rollback"], reason="old")
    memory.export(out, "skills")
    assert sorted(path.read_text() for path in out.rglob("[!.]*") if path.is_file()) == ["mine", "mine too"]


def test_titles_paths_and_symlinks_reach_nothing_outside(embedded, skill, tmp_path):
    (secret := tmp_path / "secret").mkdir()
    (secret / "key.md").write_text("SECRET")
    (skill / "link.md").symlink_to(secret / "key.md")
    (skill / "folder").symlink_to(secret)
    (skill.parent / "linked.md").symlink_to(secret / "key.md")
    embedded.import_files(skill.parent)
    assert (ids(embedded.list()), list(embedded.get("deploy").files)) == (["deploy"], ["run.bin"])
    embedded.add(
        method(
            "evil", "../../x", files={"../../escaped": "eA==", str(tmp_path / "absolute"): "eA==", "sub/key.md": "eA=="}
        )
    )
    embedded.export(out := tmp_path / "deep" / "out", "skills")
    (out / "x" / "sub" / "key.md").unlink()
    (out / "x" / "sub").rmdir()
    (out / "x" / "sub").symlink_to(secret)
    assert embedded.export(out, "skills").notes
    assert (secret / "key.md").read_text() == "SECRET" and not [*tmp_path.rglob("escaped"), *tmp_path.rglob("absolute")]


@needs_data
@pytest.mark.slow
def test_real_skills_go_in_come_out_valid_and_go_in_again_unchanged(opened, tmp_path):
    embedded = opened(tmp_path / "store", model=bag_of_words)
    assert counts(embedded.import_files(DATA / "skills")) == (61, 0, 0)
    embedded.export(out := tmp_path / "out", "skills")
    assert [skills_ref.validate(path.parent) for path in out.glob("*/SKILL.md")] == [[]] * 61
    assert counts(embedded.import_files(out)) == (0, 0, 61)
    longest = max(embedded.list(), key=lambda each: len(each.text))
    assert longest.id in ids(embedded.recall(longest.text[-200:]).methods)
