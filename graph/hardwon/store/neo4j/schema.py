"""Bringing a Neo4j database's indexes to what the migrations ask for, whatever a kill or a DROP has left."""

import re
import time
from collections import Counter
from contextlib import suppress
from functools import cache

from hardwon.errors import UnavailableError
from hardwon.store.base import migrations
from hardwon.store.neo4j.properties import node_of, properties_of
from hardwon.store.neo4j.reads import Run

PAUSE_SECONDS = 0.1
ABANDONED_AFTER_PAUSES = 30
ATTEMPTS = 5
NATIVE_FROM = 4
"""The format that first has numbers and times as native properties."""
_STATES = """SHOW INDEXES YIELD name, state, populationPercent WHERE name IN $names
    RETURN name, CASE WHEN state = 'POPULATING' AND populationPercent = 100 THEN 'FILLED' ELSE state END"""


@cache
def _indexes() -> dict[str, str]:
    """The statement that makes each index, by name. A constraint's index has the constraint's name."""
    statements = (statement for _, script in migrations("neo4j", 0) for statement in script)
    return {made[1]: each for each in statements if (made := re.search(r"(\w+) IF NOT EXISTS", each))}


def prepare(run: Run) -> None:
    # Schema and data cannot change in one transaction, so each statement is safe to run twice.
    [[applied]] = run("MATCH (f:HardwonFormat) RETURN coalesce(max(f.version), 0)")
    lacking = dict(migrations("neo4j", applied))
    _bring_online(run)
    for number, statements in lacking.items():
        for statement in (each for each in statements if each not in _indexes().values()):
            run(statement)
        if number == NATIVE_FROM:
            _write_properties_again(run)
        run("MERGE (:HardwonFormat {version: $number})", number=number)


def _write_properties_again(run: Run) -> None:
    """Cypher cannot parse the JSON that earlier formats kept numbers in. A node changed meanwhile is skipped."""
    page = "MATCH (n:Hardwon) WHERE n._key > $after WITH n ORDER BY n._key LIMIT 2000 RETURN properties(n)"
    write = """UNWIND $rows AS row MATCH (n:Hardwon {_key: row.new._key}) SET n._lock = true REMOVE n._lock
        WITH n, row WHERE n._state = row.state AND n.recorded IS NULL SET n = row.new"""
    after = ""
    while found := [properties for [properties] in run(page, after=after)]:
        after = found[-1]["_key"]
        run(
            write,
            rows=[
                {"state": each["_state"], "new": properties_of(each["space"], node_of(dict(each)))} for each in found
            ],
        )


def _bring_online(run: Run) -> None:
    """Poll, since `db.awaitIndexes` would also wait for other programs' indexes, and holds locks that block a DROP."""
    made, filled = Counter[str](), Counter[str]()
    while True:
        states = dict.fromkeys(_indexes(), "MISSING") | dict(map(tuple, run(_STATES, names=[*_indexes()])))
        if set(states.values()) == {"ONLINE"}:
            return
        for name, state in states.items():
            # A process killed while it makes a constraint can leave the index filled, and never brought online.
            filled[name] = filled[name] + 1 if state == "FILLED" else 0
            if state == "MISSING":
                made[name] += 1
                _make(run, name, made[name])
            elif state == "FAILED":
                run(f"DROP CONSTRAINT {name} IF EXISTS")
                run(f"DROP INDEX {name} IF EXISTS")
            elif filled[name] > ABANDONED_AFTER_PAUSES and "CONSTRAINT" in _indexes()[name]:
                with suppress(UnavailableError):  # its maker was only slow, or another process has dropped it
                    run(f"DROP INDEX {name} IF EXISTS")
        time.sleep(PAUSE_SECONDS)


def _make(run: Run, name: str, attempt: int) -> None:
    if attempt > ATTEMPTS:
        raise UnavailableError(f"Neo4j cannot build the index {name}. Its debug.log has the cause.")
    try:
        run(_indexes()[name])
    except UnavailableError:
        if attempt == ATTEMPTS:  # until then, it may be another process that is making or dropping it
            raise
