import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine
import uvicorn
from hardwon_api.server import Settings, create_app
from hardwon_api.server.deadlines import DeadlineProtocol
from neo4j import GraphDatabase

from tools.neo4j_server import free_port

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("HARDWON_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(  # a folder that was named must be there
    not DATA.exists() and "HARDWON_DATA" not in os.environ, reason="the public data sets are not here"
)
HARDWON = [sys.executable, "-m", "hardwon_api"]
ROUNDS = int(os.environ.get("CRASH_ROUNDS", 4))
TASK = "undo a failed database migration"
ROLLBACK = {
    "kind": "method",
    "id": "rollback",
    "title": "Roll back a failed migration",
    "steps": ["Stop the writers", "Run the down migration", "Compare row counts"],
    "preconditions": [{"key": "database", "op": "eq", "value": "postgres"}],
    "failure_modes": ["The down migration drops a column that holds new data"],
}
WEB = {"sources": [{"uri": "https://tips.example/page"}]}


def method(id, title=None, **fields):
    return ROLLBACK | {"id": id, "title": title or ROLLBACK["title"]} | fields


def claim(id, text, **fields):
    return {"kind": "claim", "id": id, "text": text, **fields}


def limit(id, value, **fields):
    return claim(id, f"The API limit is {value} a minute", subject="API", attribute="limit", value=value, **fields)


def links(**targets):
    return [
        {"type": type_, "to": to}
        for type_, each in targets.items()
        for to in ([each] if isinstance(each, str) else each)
    ]


def ids(items):
    return [item.id for item in items]


def outcomes(agent, id, results, task=TASK, **fields):
    """One episode for each letter, S or F, each on a task of its own."""
    episodes = [
        {
            "kind": "episode",
            "id": f"e-{os.urandom(6).hex()}",
            "task": f"{task} {os.urandom(3).hex()}",
            "links": links(used=id),
        }
        | {"outcome": "success" if result == "S" else "failure", **fields}
        for result in results
    ]
    return ids(agent.add_many(episodes))


def now():
    return datetime.now(UTC)


def days_later(days):
    """A block in which this process's clock is so many days ahead."""
    return time_machine.travel(now() + timedelta(days=days))


def hardwon(*arguments, check=True, **options):
    done = subprocess.run([*HARDWON, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def worker(job, location, space, name, **options):
    command = [sys.executable, "-m", "tests.workers", job, location, space, str(name)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def serving(store, space, **options):
    """A real server on loopback, in a thread."""
    port = free_port()
    app = create_app(Settings(store=str(store), space=space, port=port, **{"consolidate_every": 0} | options))
    server = uvicorn.Server(uvicorn.Config(app, port=port, http=DeadlineProtocol, log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def run_cypher(uri, query, /, **values):
    password = os.environ.get("NEO4J_PASSWORD")
    with GraphDatabase.driver(uri, auth=password and (os.environ.get("NEO4J_USERNAME", "neo4j"), password)) as driver:
        return driver.execute_query(query, values, database_=os.environ.get("NEO4J_DATABASE", "neo4j"))
