"""Every test that takes `location` or `memory` runs on both stores, in a space of its own."""

import os
import secrets
from contextlib import ExitStack

import pytest
from hardwon import Memory
from hardwon_api import Client
from hardwon_api.cli import demo
from hypothesis import HealthCheck, settings

from tests.helpers import serving
from tools.neo4j_server import NoNeo4jError, neo4j

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
for name in [
    name for name in os.environ if name.startswith("HARDWON_") and name not in ("HARDWON_MODEL_DIR", "HARDWON_DATA")
]:
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests on Neo4j, so that one server is enough."""
    for item in items:
        if ("neo4j" in item.name or "neo4j_uri" in item.fixturenames) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("neo4j"))


@pytest.fixture(scope="session")
def neo4j_uri():
    try:
        with neo4j() as uri:
            yield uri
    except NoNeo4jError as error:
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI must test on Neo4j. {error}")
        pytest.skip(f"NEO4J WAS SKIPPED, SO HALF OF THE SUITE DID NOT RUN. {error}")


@pytest.fixture(params=["embedded", "neo4j"])
def location(request, tmp_path):
    return str(tmp_path / "store") if request.param == "embedded" else request.getfixturevalue("neo4j_uri")


@pytest.fixture
def opened():
    """Opens new spaces, and afterwards erases those on a server that outlives the tests."""
    memories = []

    def open_space(location, **options):
        memories.append(
            (location, Memory.open(location, **{"space": f"test-{secrets.token_hex(6)}", "actor": "admin"} | options))
        )
        return memories[-1][1]

    yield open_space
    for location, memory in memories:
        if location == os.environ.get("NEO4J_TEST_URI"):
            with Memory.open(location, space=memory.space_name) as own:
                own.erase(everything=True, reason="the test is over")
        memory.close()


@pytest.fixture
def memory(location, opened):
    return opened(location)


@pytest.fixture
def embedded(tmp_path, opened):
    """For what lies above the store port, where a second store would only repeat the test."""
    return opened(tmp_path / "embedded")


@pytest.fixture
def agent(memory):
    return memory.acting_as("agent", "agent")


@pytest.fixture
def other(memory):
    return memory.acting_as("other", "agent")


@pytest.fixture
def server(location, memory):
    with serving(location, memory.space_name) as url:
        yield url


@pytest.fixture
def closed_after():
    """Gives back what it is given, and closes it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def connect(closed_after):
    return lambda *arguments, **options: closed_after(Client(*arguments, **options))


@pytest.fixture(scope="session")
def load_example(tmp_path_factory):
    """Fills an empty space with the demo's memory. Restoring it is several times as quick as replaying its work."""
    folder = tmp_path_factory.mktemp("example")
    with Memory.open(folder / "store", actor="admin") as memory:
        demo.load(memory)
        memory.export(folder / "backup.jsonl")
    return lambda memory: memory.import_files(folder / "backup.jsonl")
