import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hardwon import InvalidInputError
from hardwon.exchange import importing
from hypothesis import given
from hypothesis import strategies as st

from tests.embedder import bag_of_words
from tests.helpers import DATA, ROLLBACK, ROOT, WEB, claim, ids, links, needs_data

CLEAN = 'id,title,steps,tags,review_by\nr,"Roll back, safely","Stop writers\nRun it","db, ops",2026-03-14\n'
EXPECTED = ("r", "Roll back, safely", ["Stop writers", "Run it"], ["db", "ops"], datetime(2026, 3, 14, tzinfo=UTC), {})


@pytest.fixture
def load(embedded, tmp_path):
    def write_and_import(name, content, memory=embedded, **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return memory.import_files(tmp_path / name, **options)

    return write_and_import


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("excel.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        (
            "titled.csv",
            'Lessons of 2026;;\n\n ID ;Title;STEPS;Tags;Review By;\n;;;;;\nr;Roll back, safely;"1. Stop writers\n2. Run it";db, ops;14.03.2026;\n',
        ),
        (
            "tabs.tsv",
            'id\tname\tsteps\ttags\treviewBy\nr\tRoll back, safely\t["Stop writers", "Run it"]\tdb;ops\tMarch 14, 2026\n',
        ),
        (
            "a.yaml",
            "methods:\n- {id: r, title: 'Roll back, safely', steps: [Stop writers, Run it], tags: [db, ops], review_by: 2026-03-14}\n",
        ),
        (
            "a.json",
            '\ufeff[\n{"id": "r", "Title": "Roll back, safely", "steps": ["Stop writers", "Run it"], "tags": ["db", "ops"], "review_by": "2026/03/14"}\n]',
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_record(load, embedded, name, content):
    assert load(name, content, kind="method").added == 1
    [each] = embedded.list()
    assert (each.id, each.title, each.steps, each.tags, each.review_by, each.metadata) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "title,review_by\nx,01/02/2026\n", "a.csv:2: review_by: .*--day-first"),
        ("a.csv", "title,review_by\nx,46095\n", "not one clear date"),
        ("a.csv", "title,text\nx,one, two\n", "line 2 has more cells"),
        ("a.csv", 'title\n"x\ny\n', "quotation marks"),
        ("a.csv", "title,integration_cost\nx,0.1\nTotal,0.1\n", "row of totals"),
        ("a.csv", "foo,bar\n1,2\n", "no header row"),
        ("a.csv", "title\ncafé\n".encode("cp1252"), "--encoding"),
        ("a.jsonl", '{"id": "a", "title": "x"}\n{"id": "a", "title": "y"}', "a.jsonl:2: id: an earlier row"),
        ("a.json", "[" * 100_000, "nested too deep"),
        ("a.yaml", "[" * 100_000, "nest"),
        (
            "a.yaml",
            "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)),
            "aliases",
        ),
        ("a.yaml", "title: !!python/object/apply:os.getcwd []", "not YAML"),
        ("a.json", json.dumps({"title": "x", "preconditions": ["y"] * 20_001}), "over 20,000 items"),
        ("a.docx", "x", "Save it as"),
    ],
    ids=lambda value: value[:24],
)
def test_an_ambiguous_or_oversized_file_gets_a_message_that_names_the_cause(load, embedded, name, content, message):
    with pytest.raises(InvalidInputError, match=message):
        load(name, content, kind="method")
    assert not embedded.list()


def test_options_settle_dates_and_encodings_and_yaml_keeps_what_was_typed(load, embedded):
    load(
        "a.csv", "id,title,date\na,café,01/02/2026\n".encode("utf-16"), kind="claim", day_first=True, encoding="utf-16"
    )
    load("b.yaml", "{kind: claim, id: 7, subject: s, value: no, context: {python: 3.10, port: 80}}")
    assert (embedded.get("a").title, embedded.get("a").occurred_at.month) == ("café", 2)
    assert (embedded.get("7").value, embedded.get("7").context) == ("no", {"python": "3.10", "port": 80})


def test_every_bad_row_is_reported_and_nothing_is_written_unless_asked(load, memory):
    rows = [claim("good", "x"), claim("odd", "x", confidence=2), claim("orphan", "x", links=links(derived_from="odd"))]
    content = "\n".join(map(json.dumps, rows)) + "\n\n{broken\n"
    with pytest.raises(InvalidInputError, match=r"(?s)a.jsonl:2: .*confidence.*a.jsonl:5: this is not JSON"):
        load("a.jsonl", content, memory)
    assert len(load("a.jsonl", content, memory, dry_run=True).problems) == 2 and not memory.list()
    assert "a.jsonl:3: record 'orphan': links" in load("a.jsonl", content, memory, skip_invalid=True).problems[1]
    assert ids(memory.list()) == ["good"]


def test_unknown_columns_are_kept_and_named_once_with_a_suggestion(load, embedded):
    result = load("a.csv", "title,setps,owner\nx,1,data\ny,2,web\n", kind="method")
    assert result.notes == [
        "Column 'setps' is kept as metadata. Did you mean 'steps'?",
        "Column 'owner' is kept as metadata.",
    ]
    assert embedded.list()[1].metadata == {"setps": "2", "owner": "web"}


def test_an_interrupted_import_runs_again_without_duplicates_and_links_may_cross_batches(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    rows = [
        *({"kind": "claim", "text": f"fact {word}"} for word in "abc"),
        claim("child", "c", derived_from="parent"),
        claim("x", "x"),
        claim("parent", "p"),
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def interrupt(stage, done, total):
        if stage == "Importing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.import_files(path, interrupt)
    result = memory.import_files(path)
    assert (result.added, result.unchanged, len(memory.list())) == (4, 2, 6)


def test_a_curators_import_is_internal_and_a_file_can_only_take_standing_away(load, memory, agent):
    rows = [
        claim("web", "a", provenance=WEB),
        claim("q", "b", quarantined=True),
        claim("r", "c", retracted="TRUE"),
        ROLLBACK | {"status": "promoted"},
        claim("d", "d", status="Deprecated"),
    ]
    load("a.json", rows, memory)
    load("b.json", [claim("outside", "e")], memory, external=True)
    load("c.json", [claim("agents", "f", provenance=WEB)], agent)
    stored = memory.list(past=True)
    assert [each.id for each in stored if each.quarantined] == ["q", "outside", "agents"]
    assert (stored[2].retracted, stored[3].status, stored[4].status) == (True, "candidate", "deprecated")


def test_exported_csv_keeps_formulas_as_text_and_imports_back_the_same(embedded, opened, tmp_path, load_example):
    load_example(embedded)
    embedded.add_many(claim(f"f{n}", text) for n, text in enumerate(["=1+1", "@SUM(A1)", "'=kept", "-2", "+x"]))
    embedded.erase("ache", reason="its descendants must still import")
    with pytest.raises(InvalidInputError, match="overwrite a store"):
        embedded.export(tmp_path / "embedded" / "graph.db", "csv")
    embedded.export(tmp_path / "all.csv", "csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "-", "@"))]
    copy = opened(tmp_path / "copy")
    assert copy.import_files(tmp_path / "all.csv").notes == [] and not copy.get("bisect").superseded_by
    assert [each.text for each in copy.list()][-5:] == [each.text for each in embedded.list()][-5:]
    assert (
        copy.get("rollback").record == embedded.get("rollback").record and copy.get("big-bang").status == "deprecated"
    )


def test_an_openai_message_list_becomes_an_episode_with_its_real_calls(load, embedded):
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}}
        for id, name in (("1", "search"), ("2", "book"))
    ]
    load(
        "chat.json",
        [
            {"role": "user", "content": [{"type": "text", "text": "Book a flight"}]},
            {"role": "assistant", "content": None, "tool_calls": calls},
            {"role": "tool", "tool_call_id": "2", "content": "Error: full"},
            {"role": "tool", "tool_call_id": "1", "content": "3 flights"},
        ],
    )
    [episode] = embedded.list()
    assert (episode.task, episode.outcome) == ("Book a flight", "unknown")
    assert [(c.name, c.result, c.error) for c in episode.provenance.tool_invocations] == [
        ("search", "3 flights", None),
        ("book", None, "Error: full"),
    ]


def test_mem0_memories_keep_their_owner_and_mcp_memory_becomes_claims(load, embedded):
    load(
        "mem0.json",
        {
            "results": [
                {
                    "id": "u1",
                    "memory": "Likes green tea",
                    "user_id": "u",
                    "metadata": None,
                    "created_at": "2026-01-01T10:00:00-08:00",
                }
            ]
        },
    )
    graph = [
        {"type": "entity", "name": "billing", "entityType": "service", "observations": ["Runs on port 81"]},
        {"type": "relation", "from": "billing", "to": "db", "relationType": "reads_from"},
    ]
    load("memory.json", "\n".join(map(json.dumps, graph)))
    assert [each.record.headline() for each in embedded.list()] == [
        "Likes green tea",
        "billing",
        "Runs on port 81",
        "billing reads from db",
    ]
    assert (
        embedded.recall("tea", context={"user_id": "u"}).knowledge
        and not embedded.recall("tea", context={"user_id": "v"}).knowledge
    )


@needs_data
@pytest.mark.slow
def test_real_traces_import_with_their_tool_calls_counted_right(opened, tmp_path):
    embedded = opened(tmp_path / "store", model=bag_of_words)
    assert not embedded.import_files(DATA / "traces" / "atif").problems
    stated = sum(path.read_text().count('"tool_call_id"') for path in (DATA / "traces" / "atif").iterdir())
    assert sum(len(each.provenance.tool_invocations) for each in embedded.list()) == stated
    embedded.import_files(DATA / "traces" / "otel")
    helm = next(each for each in embedded.list() if each.task == "list all helm releases")
    assert (helm.attempted(), helm.cost["tokens"]) == (["helm_list_releases"], 2256 + 13 + 2392 + 116)
    assert {each.outcome for each in embedded.list()} == {"unknown"}
    embedded.import_files(path := DATA / "taubench" / "episodes.jsonl")
    for run in map(json.loads, path.read_text().splitlines()):
        stored = embedded.get(run["id"])
        assert stored.attempted() == [call["name"] for message in run["messages"] for call in message.get("calls", ())]
        assert (stored.outcome == "success") == run["success"]


KEYS = st.sampled_from(
    """kind title steps preconditions key op value schema_version tool_calls function_name source message observation results
    role content messages resourceSpans scopeSpans spans traceId spanId attributes memory id entityType name chain record""".split()
)
JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(["method", "ATIF-v1", "user", "tool", "version"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(junk=JUNK, text=st.text(max_size=60))
def test_malformed_input_to_our_parsers_ends_in_a_message(load, embedded, junk, text):
    documents = [
        junk,
        {"schema_version": "ATIF-v1", "steps": junk},
        {"resourceSpans": [{"scopeSpans": [{"spans": junk}]}]},
        [{"role": "assistant", "tool_calls": junk}],
        {"title": "x", "preconditions": junk},
    ]
    files = [
        *(("a.json", json.dumps(each)) for each in documents),
        ("SKILL.md", f"---\n{text}\n---\n{text}"),
        ("a.csv", f"title,text\n{text}"),
        ("a.yaml", text),
    ]
    for name, content in files:
        assert load(name, content, kind="method", dry_run=True).dry_run
    for envelope in (json.dumps({"chain": junk}), f"-----BEGIN CMCP ENVELOPE-----{text}-----END CMCP ENVELOPE-----"):
        with pytest.raises(InvalidInputError):
            embedded.receive(envelope)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_mutated_and_oversized_input_is_read_or_refused_within_a_cap_on_memory_and_time():
    done = subprocess.run([sys.executable, "-m", "tests.fuzz", "15"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout[-400:], done.stderr[-2000:])
