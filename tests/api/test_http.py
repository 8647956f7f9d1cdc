import asyncio
import gzip
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from google.rpc.status_pb2 import Status
from hardwon import ForbiddenError, HardwonError, InvalidInputError, Method, NotFoundError, UnauthenticatedError
from hardwon.operations.table import OPERATIONS
from hardwon.records.base import ROLES
from hardwon_api import AsyncClient, Client
from hardwon_api.mcp import tools
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.exchange.test_live_traces import span
from tests.helpers import HARDWON, ROLLBACK, TASK, WEB, claim, ids, limit, links, method, serving, wait_for
from tools.neo4j_server import free_port


def token(memory, role="agent", **options):
    return memory.token_create(actor=role, role=role, **options).token


@pytest.fixture
def http(closed_after):
    def client(url, memory, secret):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        return closed_after(httpx2.Client(base_url=f"{url}/v1/spaces/{memory.space_name}/", headers=headers))

    return client


@pytest.fixture
def url(embedded, tmp_path):
    with serving(tmp_path / "embedded", embedded.space_name) as address:
        yield address


def test_the_client_has_the_verbs_and_errors_of_memory(server, memory):
    with Client(server, token(memory), space=memory.space_name) as client:
        assert client.add(Method(**ROLLBACK)).author == "agent"
        with client.run(TASK, context={"database": "postgres"}) as run:
            run.use(run.packet.methods[0].id)
            run.finish("success")
        assert client.get("rollback") == memory.get("rollback") and "1/1" in client.recall(TASK).to_prompt()
        odd = ["a/history", "..", "é ?#%2F"]
        client.add_many([claim(id, "x") for id in odd])
        assert [client.get(id).id for id in odd] == ids(client.list(kind="claim")) == odd
        for error, call in [
            (NotFoundError, lambda: client.get("none")),
            (ForbiddenError, client.queue),
            (InvalidInputError, lambda: client.add({"kind": "claim"})),
        ]:
            with pytest.raises(error):
                call()

    async def recall():
        async with AsyncClient(server, token(memory, "reader"), space=memory.space_name) as client:
            return await client.recall(TASK)

    assert ids(asyncio.run(recall()).methods) == ["rollback"]


def arguments_for(operation, id, conflict):
    known = {
        "id": conflict if "conflicts" in operation.route else id,
        "reason": "x",
        "task": "poison advice",
        "plan": "poison advice",
        "text": "poison advice",
        "texts": ["poison advice"],
        "a": id,
        "b": "rollback",
        "outcome": "success",
        "changes": {},
        "record": id if operation.name == "feedback" else claim("mine", "poison advice"),
        "records": [],
        "receipt": "none",
        "verdict": "missed",
        "action": "snooze",
        "ids": [id],
        "decision": "none",
        "resolution": "dismiss",
        "envelope": "none",
        "source": "none.example",
        "actor": "someone",
        "trajectory": "none",
        "entries": [],
    }
    return {
        name: known[name]
        for name, field in operation.request.model_fields.items()
        if field.is_required() or (name == "id" and "{id}" in operation.route)
    }


@pytest.mark.slow
def test_every_operation_checks_token_role_and_space_and_leaks_nothing(server, memory, location, opened, connect):
    elsewhere = opened(location)
    elsewhere.add(claim("elsewhere", "SECRET poison advice"))
    scout, hidden = (
        memory.acting_as("scout", "agent"),
        {"title": "SECRET poison advice", "tags": ["SECRET"], "provenance": WEB | {"contribution": "SECRET"}},
    )
    scout.add_many([ROLLBACK, limit("a", 1), limit("b", 2)])
    aims = {
        "method": {},
        "anti_pattern": {"warns_against": "rollback"},
        "idea": {},
        "claim": {"contradicts": "a"},
        "objection": {"about": "rollback"},
        "episode": {"used": "rollback"},
        "lacuna": {},
    }
    scout.add_many({"kind": kind, "id": kind, "links": links(**to), **hidden} for kind, to in aims.items())
    conflict = memory.conflicts()[0].id
    clients = {role: connect(server, token(memory, role), space=memory.space_name) for role in ROLES}
    strangers = {
        UnauthenticatedError: connect(server, "none", space=memory.space_name),
        ForbiddenError: connect(server, token(elsewhere, "admin"), space=memory.space_name),
    }
    for operation in OPERATIONS.values():
        for error, stranger in strangers.items():
            with pytest.raises(error):
                stranger.call(operation, arguments_for(operation, "rollback", conflict))
        for role, id in [(role, id) for role in ROLES for id in ("method", "claim", "rollback", "elsewhere")]:
            if (
                role in ("curator", "admin")
                and operation.name in ("release", "erase", "retract", "deprecate")
                and id != "elsewhere"
            ):
                continue  # these would lift or remove what the rest of the walk looks for
            try:
                answer = tools.use(
                    clients[role],
                    "operation",
                    {"name": operation.name, "arguments": arguments_for(operation, id, conflict)},
                )
            except HardwonError as error:
                answer = error
            assert isinstance(answer, ForbiddenError) == (ROLES.index(role) < ROLES.index(operation.role)), (
                operation.name,
                role,
            )
            shown_to_curators = role in ("curator", "admin") and operation.name in ("get", "queue", "backup")
            assert (
                "SECRET" not in str(answer)
                or (shown_to_curators and id != "elsewhere")
                or operation.name in ("queue", "backup")
            ), (operation.name, role)


def test_tokens_are_hashed_expire_are_revoked_at_once_and_cannot_widen_their_reach(
    url, embedded, tmp_path, connect, http
):
    made = embedded.token_create(actor="lead", role="admin")
    admin = connect(url, made.token, space=embedded.space_name)
    with pytest.raises(ForbiddenError):
        admin.token_create(actor="x", spaces=["*"])
    embedded.token_create(actor="root", role="admin", spaces=["*"])
    assert ids(admin.token_list()) == [made.id]
    assert not any(made.token.encode() in path.read_bytes() for path in (tmp_path / "embedded").iterdir())
    embedded.token_revoke(made.id)
    for secret in (made.token, token(embedded, days=1e-9), made.token[:-1], None):
        assert http(url, embedded, secret).get("records").status_code == 401


def test_problems_limits_hosts_and_origins(url, embedded, http):
    client = http(url, embedded, token(embedded))
    for status, response in [
        (422, client.post("recall", content="{")),
        (422, client.post("recall", content="[" * 100_000)),
        (422, client.post("recall", content='{"task": "\\ud800"}')),
        (422, client.post("records", json=ROLLBACK | {"author": "boss"})),
        (422, client.post("records", content='{"kind": "claim", "text": "x", "metadata": {"n": NaN}}')),
        (413, client.post("batches", json={"records": [{}] * 5001})),
        (413, client.post("recall", content=iter([b" " * 2**20] * 33))),
        (404, client.get("nothing")),
        (405, client.delete("records")),
        (421, client.get("records", headers={"Host": "other.example"})),
        (403, client.get("records", headers={"Origin": "https://other.example"})),
    ]:
        assert (response.status_code, response.headers["content-type"], response.json()["status"]) == (
            status,
            "application/problem+json",
            status,
        )


def test_otlp_answers_as_its_specification_requires(url, embedded, http):
    client = http(url, embedded, token(embedded))
    for status, response in [
        (413, client.post("v1/traces", content=gzip.compress(b"\0" * 2**26), headers={"Content-Encoding": "gzip"})),
        (400, client.post("v1/traces", content=b"junk")),
        (401, http(url, embedded, None).post("v1/traces", content=b"")),
    ]:
        assert response.status_code == status and Status.FromString(response.content).message
    spans = [span(1, task="Book"), span(2)]
    spans[0]["attributes"].append({"key": "session.id", "value": {"stringValue": "x" * 300}})
    answer = client.post("v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert answer.json()["partialSuccess"]["rejectedSpans"] == "2"


def test_too_many_requests_get_429(embedded, tmp_path, http):
    with serving(tmp_path / "embedded", embedded.space_name, rate=0.1) as url:
        client = http(url, embedded, token(embedded))
        assert [client.get("policy").status_code for _ in range(2)] == [200, 429]


def test_a_retried_report_counts_once_and_the_feed_and_metrics_follow(url, embedded, http):
    client = http(url, embedded, token(embedded))
    client.post("records", json=ROLLBACK)
    cursor = client.get("changes").json()["cursor"]
    for _ in range(2):
        client.post(
            "reports",
            json={"method_id": "rollback", "outcome": "success", "task": TASK},
            headers={"Idempotency-Key": "k"},
        )
    assert [each["type"] for each in client.get("changes", params={"after": cursor}).json()["items"]].count(
        "recorded"
    ) == 1
    assert 'operation="report",status="200"' in httpx2.get(f"{url}/metrics").text
    assert [httpx2.get(f"{url}/{path}").status_code for path in ("healthz", "readyz")] == [200, 200]


def test_two_servers_see_each_others_writes_on_the_next_call(server, memory, location, connect):
    with serving(location, memory.space_name) as second:
        clients = [connect(each, token(memory), space=memory.space_name) for each in (server, second)]
        for n in range(4):
            clients[n % 2].add(method(f"m{n}"))
            assert len(clients[1 - n % 2].recall(TASK).methods) == n + 1


def test_the_real_exporter_sends_a_trace_span_by_span_and_it_becomes_one_episode(server, memory):
    exporter = OTLPSpanExporter(
        f"{server}/v1/traces", headers={"Authorization": f"Bearer {token(memory)}"}, compression=Compression.Gzip
    )
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    asked = '[{"role": "user", "parts": [{"type": "text", "content": "Book a flight"}]}]'
    with tracer.start_as_current_span(
        "invoke_agent", attributes={"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": asked}
    ):
        for name in ("search", "book"):
            tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
            with (
                tracer.start_as_current_span("client side", attributes=tool),
                tracer.start_as_current_span("server side", attributes=tool),
            ):
                pass
        late = tracer.start_span("still running", attributes=tool | {"gen_ai.tool.name": "notify"})
        assert not memory.list()
    late.end()
    tracer.start_span("GET /health").end()
    provider.shutdown()
    assert [(each.task, each.attempted(), each.outcome, each.author) for each in memory.list()] == [
        ("Book a flight", ["search", "book"], "unknown", "agent"),
        ("", ["notify"], "unknown", "agent"),
    ]
    whole, part = memory.list()
    assert [(link.type, link.to) for link in part.links] == [("derived_from", whole.id), ("part_of", whole.id)]


@pytest.mark.slow
def test_serve_shows_its_first_token_once_consolidates_in_the_background_and_stops_cleanly(tmp_path, connect):
    port, log = free_port(), tmp_path / "log"
    command = [
        *HARDWON,
        "--store",
        tmp_path / "store",
        "serve",
        "--port",
        str(port),
        "--workers",
        "2",
        "--consolidate-every",
        "0.2",
    ]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            wait_for(lambda: "Hardwon is at" in log.read_text())
            client = connect(f"http://127.0.0.1:{port}", log.read_text().splitlines()[1])
            wait_for(lambda: _answers(client))
            for host in "abc":
                client.report(None, "success", task=f"restart the web server {host}", actions=["drain", "restart"])
            wait_for(lambda: client.list(kind="method"))
        finally:
            process.terminate()
    assert process.returncode == 0 and "Traceback" not in log.read_text()


def _answers(client):
    try:
        return client.policy()
    except HardwonError:
        time.sleep(0.1)


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(url, embedded, tmp_path):
    embedded.add(ROLLBACK)
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.space" = "{embedded.space_name}"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{url}/openapi.json",
        "-H",
        f"Authorization: Bearer {token(embedded, 'admin')}",
        "--exclude-operation-id",
        "token_revoke",  # it would revoke its own token
        "--checks",
        checks,
        "--phases",
        "examples,fuzzing",
        "--max-examples",
        "4",
        "--seed",
        "1",
        "--suppress-health-check",
        "all",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
