"""An import stores each row or says why not, and honours each option or refuses it."""

import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hardwon import InvalidInputError
from hardwon.exchange.formats import steps


@pytest.fixture
def load(embedded, tmp_path):
    def write_and_import(name, content, memory=embedded, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return memory.import_files(tmp_path / name, **options)

    return write_and_import


def titles(memory):
    return [each.record.headline() for each in memory.list()]


def test_a_record_that_holds_a_list_is_no_wrapper(load, embedded):
    rows = [{"Name": "Warm", "owners": []}, {"Name": "Patch", "items": [{"name": "Guide"}]}]
    load("a.json", rows, kind="claim")
    load("b.json", [{"Lesson": "Drain", "refs": [{"name": "Guide"}]}], kind="claim", columns={"Lesson": "title"})
    result = load("c.json", {"name": "Our claims", "claims": [{"title": "Wrapped"}]})
    assert titles(embedded) == ["Warm", "Patch", "Drain", "Wrapped"] and "'name'" in result.notes[0]


@pytest.mark.parametrize("kind", [None, "episode"])
@pytest.mark.parametrize(
    "content",
    [
        [{"from": "human", "value": "Hi"}] * 50,
        [{"span_id": "a", "name": "tool"}],
        {"results": []},
        [1, 2],
        {"a": {"b": 1}},
    ],
)
def test_another_format_is_refused_once_and_kind_is_not_advised(load, content, kind):
    with pytest.raises(InvalidInputError, match="no format that is read") as refusal:
        load("a.json", content, kind=kind)
    assert len(str(refusal.value).splitlines()) == 2 and "--kind" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "title,text\n"), ("a.json", "[]"), ("a.md", "---\ntitle: A\n---\n")]
)
def test_a_file_that_gives_nothing_is_an_error(load, name, content):
    with pytest.raises(InvalidInputError, match="no record|no text"):
        load(name, content, kind="claim")


def test_markdown_gets_the_kind_that_was_asked_for(load, embedded):
    outage = "# Outage\n## What happened\n1. Deleted the write-ahead log"
    load("outage.md", outage, kind="episode")
    assert [each.kind for each in embedded.list()] == ["episode"]
    assert load("outage.md", outage, kind="episode").unchanged == 1
    with pytest.raises(InvalidInputError, match="kind method, not claim"):
        load("SKILL.md", outage, kind="claim")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("# A\n## Next steps\n1. Read maps.md\n2. Read colours.md", []),
        ("# A\n## What not to do\n1. Delete the log", []),
        ("# A\nNever do any of these:\n\n1. Delete the log", []),
        ("# Deploy\n## Before you start\n1. Ask\n## Rollback steps\n1. Revert", []),
        ("# A\n## Steps\n1. Stop\n### Then\n2. Start", ["Stop", "Start"]),
        ("# A\n## Timeline\n1. Deleted the log", []),
        ("# A\n1. [Maps](maps.md)\n2. [Colours](colours.md)", []),
        ("# A\n## 1. Overview\n## 2. Colours", []),
        ("# A\n## Upload workflow\n1. Pick\n## Download workflow\n1. Fetch", []),
        ("## Phase 1: Prepare\n### 1.1 Freeze\n## Phase 2: Ship\n### 2.1 Tag", ["Prepare", "Ship"]),
        ("# A\n## Causes\n1. Logs\n## Mitigation\n1. Prune\n\n```\nx\n```\n\n2. Check", ["Prune", "Check"]),
    ],
)
def test_steps_are_the_procedure_or_nothing(body, expected):
    assert steps.outline(body)[1] == expected


def test_a_site_with_linked_skills_an_empty_index_and_loose_front_matter_is_read(embedded, tmp_path):
    for folder in ("site/deeper", "drain", "other"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "site/_index.md").write_text("---\ntitle: Storage\n---\n")
    (tmp_path / "drain/SKILL.md").write_text(
        "---\nname: drain\ndescription: >\n  Drain a\n  worker.\nwhen: use: always\n---\nGo"
    )
    (tmp_path / "other/SKILL.md").write_text("Not this one")
    for link, target in (("site/drain", "drain"), ("site/deeper/other", "other"), ("drain/other", "other")):
        (tmp_path / link).symlink_to(tmp_path / target)
    result = embedded.import_files(tmp_path / "site")
    [skill] = embedded.list()
    assert (skill.text, skill.files) == ("Drain a worker.\n\nGo", {})
    assert "_index.md" in result.left_out[0] and "symbolic link" in result.notes[0]


@pytest.mark.parametrize("id", ["", "disk"])
def test_a_second_import_deprecates_what_the_file_now_does_but_overturns_no_ruling(load, memory, id):
    def table(status):
        return load("a.csv", f"id,title,status\n{id},The disk is small,{status}", memory, kind="claim")

    table("active")
    assert table("deprecated").revised == 1 and table("deprecated").unchanged == 1
    [claim] = memory.list()
    assert claim.status == "deprecated"
    memory.demote(claim.id, reason="It still holds")
    assert "ruled" in table("deprecated").left_out[0] and memory.get(claim.id).status is None


def test_a_mem0_memory_holds_until_its_expiration_date_has_ended(load, embedded):
    load("a.json", {"results": [{"id": "u", "memory": "Is on leave", "expiration_date": "2026-03-31"}]})
    assert embedded.list().items[0].valid_until == datetime(2026, 4, 1, tzinfo=UTC)


def workbook(path, rows, merged=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    book.create_sheet("Legend").append(["Red means urgent"])
    book.save(path)
    return path


def test_a_workbook_is_read_with_the_teams_own_headings(memory, tmp_path):
    rows = [
        ["Lessons of 2026"],
        [],
        ["Area", "What went wrong", "Do instead", "When", "Ticket"],
        ["db", "Dropped a column", "Rename it", datetime(2026, 2, 1), 4711],  # noqa: DTZ001
        [None, "Locked a table", "Use batches", None, None],
    ]
    path = workbook(tmp_path / "a.xlsx", rows, "A4:A5")
    with pytest.raises(InvalidInputError, match="--column"):
        memory.import_files(path, kind="anti_pattern")
    columns = {"What went wrong": "failed_pattern", "do instead": "corrected_approach", "When": "date", "Area": "tags"}
    result = memory.import_files(path, kind="anti_pattern", columns=columns)
    first, second = memory.list()
    assert (first.corrected_approach, first.occurred_at.month, first.metadata) == ("Rename it", 2, {"ticket": "4711"})
    assert second.tags == ["db"] and "Legend" in result.left_out[0]
    for wrong, message in (({"Owner": "text"}, "no table has the heading"), ({"Area": "tag"}, "'tags'")):
        with pytest.raises(InvalidInputError, match=message):
            memory.import_files(path, kind="anti_pattern", columns=columns | wrong)


def test_a_workbook_with_an_error_or_a_far_off_cell_is_refused(embedded, tmp_path):
    with pytest.raises(InvalidInputError, match="#REF!"):
        embedded.import_files(workbook(tmp_path / "a.xlsx", [["title"], ["#REF!"]]), kind="claim")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "title", "stray"
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InvalidInputError, match="limit"):
        embedded.import_files(tmp_path / "b.xlsx", kind="claim")
