"""Check that a store which release 0.1.0 wrote on Neo4j 5.26 opens whole with this code on the newest Neo4j.

`make upgrade-check` runs it. The release's own Python runs this file too, to write the store and say what it holds.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from hardwon import Claim, Episode, Memory, Method
from neo4j import GraphDatabase

from tools.neo4j_server import VERSION, Server

OLDEST = "5.26.30"
VERBS = "Restart Upgrade Monitor Encrypt Resize Audit Throttle Replicate Archive Benchmark".split()
THINGS = "database cache mailer firewall scheduler website printer warehouse compiler".split()
PLACES = "Oslo Lima Cairo Tokyo Sydney".split()
TASKS = [f"{verb} the {thing} in {place}" for verb, thing, place in product(VERBS, THINGS, PLACES)]
QUESTIONS = {  # paraphrases, and codes that only one method's words hold
    "large": ["reboot the Norwegian database", "encryption for the Japanese web site", "zq7031x", "zq7404x"],
    "small": ["reboot the Norwegian database", "zq7003x"],
}
# Recall blends the two indexes, so one could hide the loss of the other. Here each alone must find every entry.
BY_VECTOR = """MATCH (e:HardwonEntry {lane_key: $index}) CALL db.index.vector.queryNodes($index, 50, e.vector)
    YIELD node WHERE node = e RETURN count(e)"""
BY_WORDS = """MATCH (e:HardwonEntry {lane_key: $index})
    CALL db.index.fulltext.queryNodes('hardwon_entry_terms', e.tokens) YIELD node WHERE node = e RETURN count(e)"""


def cypher(uri: str, query: str, **values: Any) -> list[Any]:
    with GraphDatabase.driver(uri, notifications_min_severity="OFF", telemetry_disabled=True) as driver:
        return [value for row in driver.execute_query(f"CYPHER 5 {query}", values).records for value in row]


def fill(memory: Memory, tasks: list[str]) -> None:
    memory.add_many([Method(id=f"m{n}", title=task, steps=[f"Run job zq{7000 + n}x"]) for n, task in enumerate(tasks)])
    memory.add(Episode(task="Move the office", actions=["Hire a van"], outcome="failure"))
    for n, outcome in enumerate(["success", "success", "success", "failure"]):
        receipt = memory.recall(tasks[1]).receipt
        memory.report("m1", outcome=outcome, id=f"run{n}", task=f"Ticket {n}", receipt=receipt, cost={"usd": 0.25})
    memory.promote("m1", reason="The team relies on it", override=True)
    memory.add(Claim(id="port", subject="gateway", attribute="port", value=8080))
    memory.challenge("port", reason="It listens on 9090")
    memory.revise("m2", changes={"steps": ["Warn the users", "Pull the plug"]})
    memory.add(Claim(id="private", text="Ada lives at 12 Elm Street"))
    memory.erase("private", reason="She asked")
    assert memory.get("m1").status == "promoted" and memory.get("m2").superseded_by
    assert memory.get("private").erased and memory.conflicts().items


def contents(memory: Memory) -> dict[str, Any]:
    def dumped(items: Any) -> list[Any]:
        return [item.model_dump(mode="json") for item in items]

    return {
        "records": dumped(memory.each(past=True)),
        "conflicts": dumped(memory.conflicts()),
        "verification and ledger head": memory.verify().model_dump(include={"ok", "problems", "events", "hash"}),
        "receipts": dumped(memory.receipts()),
        "receipts by record": [receipt.id for receipt in memory.receipts(record="m1")],
        "tokens": dumped(memory.token_list()),
    }


def best_hits(memory: Memory) -> list[str]:
    return [memory.recall(question).methods[0].id for question in QUESTIONS[memory.space_name]]


def write(uri: str) -> None:
    with Memory.open(uri, space="large", actor="ada") as large:
        small = large.acting_as("ada", space="small")
        fill(large, TASKS)
        fill(small, TASKS[:5])
        secret = large.token_create(actor="bot").token
        print(json.dumps([secret, {each.space_name: [best_hits(each), contents(each)] for each in (large, small)}]))


def expect(what: str, found: Any, wanted: Any) -> None:
    if lost := next(differences(found, wanted, what), None):
        sys.exit(f"FAILED {lost}")
    print(f"ok  {what}")


def differences(found: Any, wanted: Any, path: str) -> Iterator[str]:
    """Fields that this code adds to the release's are no difference."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in wanted:
            yield from differences(found.get(key), wanted[key], f"{path}.{key}")
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for place, pair in enumerate(zip(found, wanted, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
    elif found != wanted:
        yield f"{path}: {found!r:.300}, not {wanted!r:.300}"


def check(uri: str, secret: str, spaces: dict[str, Any]) -> None:
    from hardwon.admin.auth import authenticate  # the release has no such module

    for name, (hits, held) in spaces.items():
        with Memory.open(uri, space=name, actor="ada") as memory:
            for part, found in contents(memory).items():
                expect(f"{name}: {part}", found, held[part])
            expect(f"{name}: best hits", best_hits(memory), hits)
            expect(f"{name}: the token's holder", authenticate(memory.space, secret).actor, "bot")
            native = """MATCH (m:Method {space: $name, id: 'm1'}), (e:Episode {space: $name, id: 'run0'})
                RETURN m.success_rate, e.cost_usd, COUNT { (n:Hardwon {space: $name}) WHERE n.recorded IS NULL }"""
            expect(f"{name}: native properties", cypher(uri, native, name=name), [0.75, 0.25, 0])
            receipt = held["receipts"][0]
            memory.report(receipt["served"][0], outcome="success", id="late", receipt=receipt["id"])
            expect(f"{name}: a report on an old receipt", memory.receipt(receipt["id"]).used_by, ["late"])
            memory.add(Method(id="new", title="Bake sourdough bread", steps=["Feed the starter"]))
            expect(f"{name}: a new write", memory.recall("bake a loaf").methods[0].id, "new")
            expect(f"{name}: verification after it", memory.verify().ok, True)
    [index] = cypher(uri, "SHOW VECTOR INDEXES YIELD name")
    entries = cypher(uri, "MATCH (e:HardwonEntry {lane_key: $index}) RETURN count(e)", index=index)
    for kind, query in {"vector": BY_VECTOR, "full-text": BY_WORDS}.items():
        expect(f"the {kind} index finds all {entries[0]} entries", cypher(uri, query, index=index), entries)


@contextmanager
def running(home: str, version: str) -> Iterator[str]:
    server = Server(Path(home), version=version)
    server.start()
    try:
        print("Neo4j", cypher(server.uri, "CALL dbms.components() YIELD versions RETURN versions[0]")[0])
        yield server.uri
    finally:
        server.stop()


def main(released_python: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        with running(home, OLDEST) as uri:  # -E keeps PYTHONPATH from putting this code before the release
            written = subprocess.check_output([released_python, "-E", "-m", "tools.upgrade_check", "--write", uri])
        with running(home, VERSION) as uri:
            check(uri, *json.loads(written))


if __name__ == "__main__":
    write(sys.argv[2]) if sys.argv[1] == "--write" else main(sys.argv[1])
