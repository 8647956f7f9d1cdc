"""How long a coding agent waits for a hook, against a bare start of Python."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from hardwon_api.hosts import hook
from hardwon_api.project import Settings

from bench import corpus
from bench.common import arguments, milliseconds, rows, show

HOOK = [str(Path(sys.executable).with_name("hardwon")), "hook", "--host", "claude-code"]


def events(run):
    """A real run, as Claude Code would tell of it."""
    yield {"hook_event_name": "SessionStart", "source": "startup"}
    yield {"hook_event_name": "UserPromptSubmit", "prompt": run["task"]}
    for call in run["calls"]:
        tool = {"tool_name": "Bash", "tool_input": {"command": call["input"]}}
        yield {"hook_event_name": "PreToolUse", **tool}
        if call["failed"]:
            yield {"hook_event_name": "PostToolUseFailure", "error": call["output"], **tool}
        else:
            yield {"hook_event_name": "PostToolUse", "tool_response": {"stdout": call["output"]}, **tool}
    yield {"hook_event_name": "Stop", "last_assistant_message": "Done."}
    yield {"hook_event_name": "UserPromptSubmit", "prompt": "thanks, now commit it", "label": "a short prompt"}


def measure(folder, space, runs):
    times, answers = defaultdict(list), []

    def start(command, event):
        answers.append(subprocess.run(command, input=event, capture_output=True, check=True).stdout)

    Settings(space=space).save(folder / ".hardwon")
    silent = 0
    for number, run in enumerate(runs):
        for event in events(run):
            sent = json.dumps(event | {"session_id": run["id"], "cwd": str(folder)}).encode()
            [bare, hooked] = milliseconds(lambda command: start(command, sent), [[sys.executable, "-c", "pass"], HOOK])
            if number:  # the first run starts the process and loads the index
                times["a bare start of Python"].append(bare)
                times["every hook"].append(hooked)
                times[event.get("label", event["hook_event_name"])].append(hooked)
                silent += not answers[-1]
    floor = statistics.median(times["a bare start of Python"])
    for name, each in times.items():
        show(name, len(each), statistics.median(each), statistics.median(each) / floor, max(each))
    show("Hooks that printed nothing", silent)
    problems = folder / ".hardwon" / "local" / hook.PROBLEMS
    show("Problems", problems.read_text() if problems.exists() else "none")


if __name__ == "__main__":
    options = arguments(__doc__, size=100_000, runs=21)
    with corpus.place("embedded") as location, tempfile.TemporaryDirectory() as scratch:
        corpus.loaded(location, options.size).close()
        shutil.copytree(location, store := Path(scratch, ".hardwon"))
        show("hook", "count", "median ms", "times a bare start", "slowest ms")
        try:
            measure(
                Path(scratch), f"corpus-{options.size}", rows("runs/runs.jsonl")[:: 490 // options.runs][: options.runs]
            )
        finally:
            hook.ask(str(store / "local"), {"do": "stop"}, start=False)
