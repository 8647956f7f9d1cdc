"""Mutated and oversized input for the parsers that we wrote, in a process whose memory and time are capped.

`python -m tests.fuzz ROUNDS` exits with 0 if each input was read, or refused with a message.
"""

import faulthandler
import gzip
import json
import random
import resource
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from hardwon import HardwonError, Memory
from hardwon_api.server import otlp

from tests.embedder import bag_of_words

MEMORY = 2**30
CPU_SECONDS_EACH = 10
CALL = {"tool_call_id": "1", "function_name": "look", "arguments": {"at": [1]}}
SPAN = {
    "traceId": "0a" * 16,
    "spanId": "0b" * 8,
    "startTimeUnixNano": "1700000000000000000",
    "attributes": [{"key": "gen_ai.tool.name", "value": {"arrayValue": {"values": [{"stringValue": "look"}]}}}],
}
TRACE = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]})
FILES = {
    "SKILL.md": "---\nname: a-b\ndescription: Do it\nmetadata: {a: &x [1], b: *x}\n---\n# Steps\n> 1. [One](a) *two*\n",
    "otel.json": TRACE,
    "atif.json": json.dumps({"schema_version": "ATIF-v1", "steps": [{"source": "agent", "tool_calls": [CALL]}]}),
    "chat.json": json.dumps([{"role": "user", "content": [{"type": "text", "text": "Book it"}]}]),
    "method.yaml": "- title: x\n  preconditions: [{key: v, op: version, value: '>=1.4,<2'}, {key: n, op: lt, value: 3}]",
    "method.csv": 'title,steps,preconditions\nx,"1. a\n2. b",os = linux\n',
}


def mutated(rng, text):
    """A slice is dropped, moved, or repeated until it is very long or very deep."""
    start = rng.randrange(len(text))
    end = start + rng.choice([1, 1, 2, 5, 30])
    flood = text[start:end].replace("\n", "") * 30_000  # many short rows would only be a large, valid import
    piece = rng.choice(["", text[rng.randrange(len(text)) :][:8], chr(rng.randrange(256)), flood])
    return text[:start] + piece + text[end:]


def survive(call, *arguments, **options):
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_EACH)
    print(repr(arguments)[:300], flush=True)
    with suppress(HardwonError):
        call(*arguments, **options)


def fuzz(memory, folder, rng):
    for name, text in FILES.items():
        (folder / name).write_text(mutated(rng, text))
        survive(memory.import_files, folder / name, kind="method", dry_run=True)
    envelope = memory.envelope("m")
    for text in (envelope.to_text(), envelope.model_dump_json()):
        survive(memory.receive, mutated(rng, text))
    survive(memory.recall, "upgrade", context={"v": mutated(rng, "1.5.0rc1")})
    survive(otlp.spans_in, gzip.compress(mutated(rng, TRACE).encode(), 1), zipped=True, is_json=True)


if __name__ == "__main__":
    faulthandler.register(signal.SIGPROF, chain=True)  # it shows where the time went, and ends the process
    with tempfile.TemporaryDirectory() as scratch, Memory.open(scratch, model=bag_of_words) as store:
        needs = [{"key": "v", "op": "version", "value": ">=1.4"}]
        store.add({"kind": "method", "id": "m", "title": "upgrade", "preconditions": needs})
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + MEMORY, used + MEMORY))
        survive(otlp.spans_in, gzip.compress(bytes(2**24)) * 256, zipped=True, is_json=False)  # 4 GB once unpacked
        for seed in range(int(sys.argv[1])):
            fuzz(store, Path(scratch), random.Random(seed))
