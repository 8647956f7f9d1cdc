"""A model on loopback that speaks Anthropic's, OpenAI's and Google's APIs, and does as a script says."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    arguments: dict


def anthropic(move, number):
    if isinstance(move, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": move.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": move}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    reason = "tool_use" if isinstance(move, Call) else "end_turn"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(move, number):
    if isinstance(move, Call):
        namespace, _, name = move.name.rpartition(".")
        item = {"type": "function_call", "call_id": f"c{number}", "name": name, "arguments": json.dumps(move.arguments)}
        item |= {"namespace": namespace} if namespace else {}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move}]}
    return [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}"}},
    ]


def google(move, number):
    part = {"functionCall": {"name": move.name, "args": move.arguments}} if isinstance(move, Call) else {"text": move}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


@contextmanager
def scripted_model(moves):
    """Gives its address, and the list of the requests that offered tools. The others are a host's own errands."""
    requests, waiting = [], list(moves)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            api = anthropic if "/messages" in self.path else openai if "/responses" in self.path else google
            if is_the_agent := bool(body.get("tools")):
                requests.append(body)
            events = api(waiting.pop(0) if is_the_agent and waiting else "Done.", len(requests))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
