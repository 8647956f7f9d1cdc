"""OTLP over HTTP, in protobuf or JSON."""

import gzip
import io
import json
import zlib

from google.protobuf.json_format import MessageToDict, MessageToJson
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from hardwon import HardwonError, Memory, TooLargeError
from hardwon.exchange import live_traces
from hardwon.exchange.documents import MALFORMED
from hardwon.exchange.formats import otel, traces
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
from hardwon_api.server.guard import MAX_BODY, problem


def spans_in(body: bytes, zipped: bool, is_json: bool) -> list[traces.Span]:
    try:
        if zipped and len(body := gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY + 1)) > MAX_BODY:
            raise TooLargeError(f"A request may hold {MAX_BODY // 2**20} MB once unpacked. Send smaller batches.")
        spans = otel.spans(json.loads(body) if is_json else MessageToDict(ExportTraceServiceRequest.FromString(body)))
    except (*MALFORMED, DecodeError, OSError, EOFError, zlib.error) as error:
        raise HardwonError(f"The body is not an OTLP trace export ({type(error).__name__}).") from None
    check_storable(spans, "spans")
    return spans


def _is_json(request: Request) -> bool:
    return "json" in request.headers.get("content-type", "")


def _response(request: Request, message: Message, status: int = 200) -> Response:
    """OTLP answers in the encoding of the request, errors included."""
    if _is_json(request):
        return Response(MessageToJson(message), status, media_type="application/json")
    return Response(message.SerializeToString(), status, media_type="application/x-protobuf")


def _answer(memory: Memory, request: Request, body: bytes) -> Response:
    spans = spans_in(body, request.headers.get("content-encoding") == "gzip", _is_json(request))
    answer, refused = ExportTraceServiceResponse(), live_traces.receive(memory.space, spans)
    if refused.spans:
        answer.partial_success.rejected_spans = refused.spans
        answer.partial_success.error_message = "; ".join(refused.problems)[:2000]
    return _response(request, answer)


def routes(authenticator: Authenticator) -> list[Route]:
    async def export(request: Request) -> Response:
        try:
            memory = await run_in_threadpool(authenticator.admit, request, request.path_params.get("space"))
            return await run_in_threadpool(_answer, memory, request, await request.body())
        except HardwonError as error:
            response = _response(request, Status(message=str(error)), error.status)
            usual = problem(error.status, str(error)).headers
            response.headers.update(
                {name: usual[name] for name in ("retry-after", "www-authenticate") if name in usual}
            )
            return response

    return [Route(path, export, methods=["POST"]) for path in ("/v1/traces", "/v1/spaces/{space}/v1/traces")]
