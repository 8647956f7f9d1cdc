"""How much public text does masking change, and what does it add to a write?"""

import json
import time

from hardwon import credentials

from bench.common import DATA, MODEL, arguments, methods, rows, scratch, show, store

WRITES = 100


def samples():
    files = sorted(path for path in (DATA / "skills").rglob("*") if path.is_file())
    yield "tldr pages", methods("tldr")
    yield "Files of skills", [{"kind": "method", "text": path.read_text(errors="replace")} for path in files]
    yield "Coding runs", [episode(run) for run in rows("runs/runs.jsonl")]


def episode(run):
    calls = [{"name": "shell", "result": call} for call in run["calls"]]
    return {"kind": "episode", "task": run["task"], "provenance": {"tool_invocations": calls}}


def seconds(call, records):
    start = time.perf_counter()
    for record in records:
        call(record)
    return time.perf_counter() - start


def main():
    for kind in arguments(__doc__, stores=["embedded"]).stores:
        with store(kind) as location:
            for name, records in samples():
                changed = sum(credentials.mask(record) != record for record in records)
                timed = [each for each in records[1::2] if "\\u0000" not in json.dumps(each) and len(str(each)) > 50][
                    :WRITES
                ]
                with scratch(location, MODEL) as memory:
                    memory.add({"kind": "claim", "text": "The first write loads the model."})
                    share = seconds(credentials.mask, timed) / seconds(memory.add, timed)
                show(f"{name}, {kind}: changed, in all, masking's share of a write", changed, len(records), share)


if __name__ == "__main__":
    main()
