"""Spans as exporters really send them: late, twice, and in batches that overlap."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

from hardwon.exchange import live_traces
from hardwon.exchange.formats import otel
from hardwon.ledger import stamp
from hardwon.store.base import ReceiptRow

from tests.helpers import run_cypher


def span(number, **attributes):
    """Span 1 is the root, and the others are its tool calls."""
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": f"tool{number}"} if number > 1 else {}
    named = tool | {f"hardwon.{key}": value for key, value in attributes.items()}
    return {
        "traceId": "0a" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" * (number > 1),
        "startTimeUnixNano": str(10**18 + number * 10**9),
        "endTimeUnixNano": str(10**18 + 10**11),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in named.items()],
    }


ROOT = span(1, task="Book a flight")


def send(agent, *batches):
    for batch in batches:
        document = {"resourceSpans": [{"scopeSpans": [{"spans": batch}]}]}
        assert not live_traces.receive(agent.space, otel.spans(document)).spans
    return [(each.attempted(), each.outcome) for each in agent.list()]


def test_a_retry_adds_nothing_and_an_overlap_loses_nothing(agent):
    assert send(agent, [span(2)], [ROOT], [span(2)], [ROOT]) == [(["tool2"], "unknown")]
    assert send(agent, [span(3)], [span(3), span(4)])[1:] == [(["tool3"], "unknown"), (["tool4"], "unknown")]


def test_a_late_outcome_counts_once_for_the_whole(agent):
    late = [span(2, outcome="failure")], [span(3, outcome="success")]
    assert [outcome for _, outcome in send(agent, [ROOT], *late)] == ["failure", "unknown", "unknown"]


def test_a_root_that_comes_after_the_wait_is_kept(agent, monkeypatch):
    monkeypatch.setattr(live_traces, "PATIENCE", timedelta(0))
    assert send(agent, [span(2)], [span(1, task="Book a flight", outcome="success")]) == [
        (["tool2"], "success"),
        ([], "unknown"),
    ]
    assert agent.list()[1].task == "Book a flight"


def test_late_spans_go_with_an_erased_trace_and_do_not_bring_it_back(memory, agent):
    send(agent, [ROOT], [span(2)])
    assert len(memory.erase(memory.list()[0].id, reason="private").erased) == 2
    assert send(agent, [span(3)]) == []


def test_a_span_that_waited_in_a_store_of_format_2_joins_its_trace(memory, location, opened):
    [waiting] = otel.spans({"resourceSpans": [{"scopeSpans": [{"spans": [span(2)]}]}]})
    row = ReceiptRow(f"{waiting['trace']}.{waiting['id']}", stamp(), "agent", [waiting["trace"]], json.dumps(waiting))
    memory.space.store.put_receipts(old_place := f"_spans.{memory.space_name}", [row])
    if "://" in location:
        run_cypher(location, "MATCH (f:HardwonFormat) WHERE f.version > 2 DELETE f")
    else:
        with closing(sqlite3.connect(f"{location}/receipts.db")) as db:
            db.executescript("DROP TABLE spans; PRAGMA user_version=2")
    agent = opened(location, space=memory.space_name).acting_as("agent", "agent")
    assert send(agent, [ROOT]) == [(["tool2"], "unknown")] and not agent.space.store.receipt(old_place, row.id)


def test_an_outcome_on_a_second_root_of_the_same_length_is_kept(agent):
    again = span(1, outcome="success") | {"spanId": f"{9:016x}"}
    assert send(agent, [ROOT], [again]) == [([], "success")]


def test_an_agents_span_that_comes_after_a_plain_root_does_not_wait(agent):
    assert send(agent, [span(1)], [span(2)]) == [(["tool2"], "unknown")]
