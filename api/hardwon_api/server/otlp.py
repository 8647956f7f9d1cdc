"""OTLP over HTTP, in protobuf or JSON."""

import gzip
import io
import json
import zlib

from google.protobuf.json_format import MessageToDict, MessageToJson
from google.protobuf.message import DecodeError
from hardwon import HardwonError, Memory, TooLargeError
from hardwon.exchange import live_traces
from hardwon.exchange.files import MALFORMED
from hardwon.exchange.formats import otel
from hardwon.records.checking import check_storable
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hardwon_api.authentication import Authenticator
from hardwon_api.server.guard import MAX_BODY


def spans_in(body: bytes, zipped: bool, is_json: bool) -> list[otel.Span]:
    try:
        if zipped and len(body := gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY + 1)) > MAX_BODY:
            raise TooLargeError(f"A request may hold {MAX_BODY // 2**20} MB once unpacked. Send smaller batches.")
        spans = otel.spans(json.loads(body) if is_json else MessageToDict(ExportTraceServiceRequest.FromString(body)))
    except (*MALFORMED, DecodeError, OSError, EOFError, zlib.error) as error:
        raise HardwonError(f"The body is not an OTLP trace export ({type(error).__name__}).") from None
    check_storable(spans, "spans")
    return spans


def _answer(memory: Memory, request: Request, body: bytes) -> Response:
    is_json = "json" in request.headers.get("content-type", "")
    answer = ExportTraceServiceResponse()
    if problems := live_traces.receive(
        memory.space, spans_in(body, request.headers.get("content-encoding") == "gzip", is_json)
    ):
        answer.partial_success.error_message = "; ".join(problems)[:2000]
    if is_json:
        return Response(MessageToJson(answer), media_type="application/json")
    return Response(answer.SerializeToString(), media_type="application/x-protobuf")


def routes(authenticator: Authenticator) -> list[Route]:
    async def traces(request: Request) -> Response:
        memory = await run_in_threadpool(authenticator.admit, request, request.path_params.get("space"))
        return await run_in_threadpool(_answer, memory, request, await request.body())

    return [Route(path, traces, methods=["POST"]) for path in ("/v1/traces", "/v1/spaces/{space}/v1/traces")]
