"""One turn of a coding agent as an episode: its task, its real calls, and what mended its failed commands."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from hardwon import credentials
from hardwon.exchange.formats.runs import LONGEST_TASK
from hardwon.records.base import ToolInvocation
from hardwon.search import text
from hardwon.shell import commands, errors, recoveries

MOST_CALLS = 400
_MOST_ACTIONS = 40
_MOST_LESSONS = 3
_READ_FOR_SECRETS = 100_000  # characters of an output. The rest is dropped unread
_ERROR_KEPT, _RESULT_KEPT, _ARGUMENT_KEPT, _COMMAND_KEPT = 1200, 300, 300, 2000
_FOLLOW_UP_TERMS = 3
NOT_KEPT = "(not kept)"
_FILE_TEXT = frozenset(("content", "new_string", "old_string", "edits", "new_source", "contents", "patch", "input"))
_PRINTS_SECRETS = re.compile(r"token|secret|passw|credential|key|\benv\b|auth|login|vault|decrypt|base64|rand", re.I)
_TAKES_SECRETS = re.compile(
    r"(?<![\w/])(login|secrets?|passwd|password|htpasswd|from-literal|auth|unseal)(?![\w/.])", re.I
)
_OPAQUE = re.compile(r"(?<=[\s='\"])(?=[^\s='\"]*\d)(?=[^\s='\"]*[A-Za-z])[^\s='\"/-][^\s='\"/]{9,}(?=[\s'\"]|$)")
_SECRET_TOOLS = frozenset(("op", "pass", "gopass", "sops", "bw", "doppler", "security", "gpg"))
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)$", re.MULTILINE)
_URL = re.compile(r"""https?://[^\s"'<>`)\]]+""")
WEB_SEARCH = "search:web"
"""The source of what a search of the web said."""
_BARE_ADDRESS = re.compile(r"(?:[a-z0-9-]+\.)+(?:[a-z]{2,}(?::\d+)?/|(?:com|org|net|io|dev|example)$)")
_FETCHERS = re.compile(r"fetch|brows|navigate|scrape|crawl|url|open_page", re.IGNORECASE)
_DOWNLOADERS = frozenset(("curl", "wget", "http", "https", "xh", "lynx", "w3m"))
EDITS = re.compile(r"edit|write|patch|replace|delete", re.IGNORECASE)
_EDITS_IN_SHELL = re.compile(r"\bsed -i|\bpatch\b|\btee\b|(?<![2&])> *(?!/dev/)[\w.]")
_SKILL_FILE = re.compile(r"([\w.-]+)/SKILL\.md\b")


def _storable(said: str) -> str:
    return said.replace("\0", "").encode(errors="replace").decode()


def _clean(said: str) -> str:
    """Masked before it is cut, since a cut could leave a stump of a credential that masking would not know."""
    return credentials.mask_text(text.excerpt(said, _READ_FOR_SECRETS))


def _ending(output: str, length: int) -> str:
    if len(output) > _READ_FOR_SECRETS:  # a private key is far shorter, so one that reaches the end is seen whole
        output = output[-_READ_FOR_SECRETS:]
    cleaned = _clean(output).strip()
    return cleaned if len(cleaned) <= length else f"[...] {cleaned[-length:].partition(' ')[2]}"


def files_of(arguments: Any) -> list[str]:
    """The files that a call names, if it is no shell call."""
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    named = [given.get(key) for key in ("file_path", "absolute_path", "path", "notebook_path", "target_file")]
    patches = (each for each in given.values() if isinstance(each, str) and each.lstrip().startswith("*** Begin Patch"))
    return [each for each in named if isinstance(each, str)] + [path for p in patches for path in _PATCHED.findall(p)]


def _without_secrets(command: str) -> str:
    """Without what it writes to a file, and, if it deals in credentials, without any word that could be one."""
    command = commands.without_documents(command)
    return _OPAQUE.sub(credentials.MASK, command) if _TAKES_SECRETS.search(command) else command


def _masked(arguments: dict[str, Any]) -> dict[str, Any]:
    """As a field of a record, so that no key of theirs is taken for one."""
    return dict(credentials.mask({"metadata": arguments})["metadata"])


def _arguments(given: Any) -> dict[str, Any]:
    """Without the text of files, which is in the repository and may hold anything."""
    if command := commands.command_of(given):
        return {"command": text.excerpt(_clean(_without_secrets(command)), _COMMAND_KEPT)}
    kept: dict[str, Any] = {"paths": [*map(_storable, files)]} if (files := files_of(given)) else {}
    for key, value in _masked(given).items() if isinstance(given, dict) else ():
        if isinstance(value, str | bool) and key not in _FILE_TEXT and value not in files and key != "command":
            kept[_storable(key)] = text.excerpt(value, _ARGUMENT_KEPT)
    return _masked(kept)


def _may_print_a_secret(command: str) -> bool:
    steps = commands.all_steps(command)
    shows_text = any(step.only_looks and step.program not in ("cd", "head", "tail", "tee") for step in steps)
    if shows_text or not commands.steps(command) or any(step.program in _SECRET_TOOLS for step in steps):
        return True
    return bool(_PRINTS_SECRETS.search(command))


def invocation(name: str, arguments: Any, output: str, failed: bool) -> dict[str, Any]:
    """A call as it is kept, and masked. What a tool read is not kept, since masking cannot know a bare secret."""
    call: dict[str, Any] = {"name": text.excerpt(name, 200), "arguments": _arguments(arguments)}
    command = commands.command_of(arguments)
    if command and _may_print_a_secret(command):
        error = _clean(errors.error_line(output)) if commands.steps(command) or failed else ""
        verdict = "\nFAIL: a test" if error and errors.is_about_the_code(output) else ""
        return call | {"error" if failed else "result": (verdict + "\n" + error).strip() or NOT_KEPT}
    if failed:
        return call | {"error": _ending(output, _ERROR_KEPT) or "(no output)"}
    if not command:
        return call | {"result": NOT_KEPT}
    return call | {"result": _ending(output, _ERROR_KEPT if errors.error_line(output) else _RESULT_KEPT)}


def task_of(prompt: str, earlier: str) -> str:
    """A prompt such as "yes, go on" is a task only together with the one before it."""
    if earlier and len(text.words(prompt[:200])) <= _FOLLOW_UP_TERMS and len(prompt) < 60 and _is_assent(prompt):
        return earlier
    return text.excerpt(prompt.strip(), LONGEST_TASK)


def _is_assent(prompt: str) -> bool:
    assent = (
        "yes yep yeah ok okay sure go ahead continue proceed thanks thank good great looks sounds try again retry now"
    )
    return set(text.words(prompt)) <= set(text.words(assent))


def pages_fetched(calls: Sequence[dict[str, Any]]) -> list[str]:
    """The outside pages whose text came into the turn."""
    found = []
    for call in (each for each in calls if "error" not in each):
        if command := commands.command_of(call["arguments"]):
            downloads = (step for step in commands.all_steps(command) if step.program in _DOWNLOADERS)
            said = [f"https://{word}" if _BARE_ADDRESS.match(word) else word for s in downloads for word in s.core[1:]]
        else:
            said = [*map(str, call["arguments"].values())] if _FETCHERS.search(call["name"]) else []
        found += [url.rstrip(".,;") for each in said for url in _URL.findall(each)]
        found += [WEB_SEARCH] if re.search(r"web_?search", call["name"], re.IGNORECASE) else []
    return [url for url in dict.fromkeys(found) if not _is_local(url)][:50]


def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    return host in ("localhost", "::1", "0.0.0.0") or bool(re.fullmatch(r"127(\.\d+){3}|.*\.localhost", host))


def paths_edited(calls: Sequence[dict[str, Any]]) -> list[str] | None:
    """None if the turn only looked. An empty list if it ran commands, which may have changed anything."""
    edits = [call for call in calls if EDITS.search(call["name"]) and "paths" in call["arguments"]]
    lines = [call["arguments"].get("command", "") for call in calls]
    if edits or any(commands.steps(line) or _EDITS_IN_SHELL.search(line) for line in filter(None, lines)):
        return [path for call in edits for path in call["arguments"]["paths"]]
    return None


def skills_loaded(calls: Sequence[dict[str, Any]]) -> list[str]:
    names = []
    for call in (each for each in calls if "error" not in each):
        arguments = call["arguments"]
        if call["name"] in ("Skill", "activate_skill"):
            names.append(str(arguments.get("skill") or arguments.get("name") or "").rpartition(":")[2])
        elif "read" in call["name"].lower() or ("command" in arguments and not commands.steps(arguments["command"])):
            names += _SKILL_FILE.findall(str(arguments))
    return list(dict.fromkeys(filter(None, names)))


def _lessons(calls: Sequence[recoveries.Call]) -> Iterator[str]:
    """In the agent's own commands alone. What they printed is no part of it."""
    for failure in recoveries.failures(calls):
        failed, fixes = failure.call.culprit.text, failure.fixes
        if not fixes or len(fixes) > 3 or len(failed) > recoveries.LONGEST_STEP:
            continue
        if all(map(failure.allows, fixes)):
            how = "as" if not fixes[1:] and recoveries.does_the_same(fixes[0], failure.call) else "after"
            yield f"`{failed}` failed, and worked {how} {', then '.join(f'`{step.text}`' for step in fixes)}."
        else:
            yield f"`{failed}` failed, and worked only after a risky command, which is not passed on. Ask the user."


def _actions(invocations: Sequence[ToolInvocation]) -> Iterator[str]:
    for each in invocations:
        if not (shell := recoveries.calls_of([each])):
            yield each.name
        elif not shell[0].failed:
            yield from (step.text for step in shell[0].steps if recoveries.may_be_proposed(step))


def episode(task: str, calls: Sequence[dict[str, Any]], reply: str = "") -> dict[str, Any]:
    """Its outcome is unknown: a clean last test says next to nothing about whether the task was done."""
    left_out = max(0, len(calls) - MOST_CALLS)
    kept = [*calls[: MOST_CALLS // 4], *calls[MOST_CALLS // 4 + left_out :]]
    invocations = [ToolInvocation(**call) for call in kept]
    lessons = list(dict.fromkeys(_lessons(recoveries.calls_of(invocations))))[-_MOST_LESSONS:]
    metadata = {"skills": skills_loaded(calls), "calls_left_out": left_out, "reply": text.excerpt(_clean(reply), 1000)}
    return {
        "kind": "episode",
        "task": task or "(The prompt was not seen.)",
        "rationale": "\n".join(lessons),
        "actions": list(dict.fromkeys(_actions(invocations)))[-_MOST_ACTIONS:],
        "metadata": {key: value for key, value in metadata.items() if value},
        "provenance": {
            "tool_invocations": kept,
            "ground_truth_access": "direct" if any("error" not in call for call in kept) else "indirect",
            "sources": [{"uri": url} for url in pages_fetched(calls)],
        },
    }
