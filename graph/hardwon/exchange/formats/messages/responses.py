"""The items of OpenAI's Responses API that are not messages."""

from typing import Any

from hardwon.exchange.formats.runs import Run

_ASIDES = (
    *("reasoning", "reasoning_deadline", "compaction", "item_reference", "configuration_update"),
    *("current_time_reminder", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
)
_CALLS = ("_call", "program")
_OUTPUTS = ("_call_output", "program_output", "tool_search_output")
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation", "queries", "code")
_RESULTS = ("error", "output", "outputs", "results", "result", "tools")


def recognises(item: dict[str, Any]) -> bool:
    sort = str(item.get("type"))
    is_call = sort.endswith(_CALLS + _OUTPUTS) and bool(item.keys() & {"call_id", "status", "output", "arguments"})
    return (is_call or sort in _ASIDES) and not item.keys() & {"kind", "title"}


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _answer(run: Run, id: Any, item: dict[str, Any]) -> None:
    result, failed = _first(item, _RESULTS), bool(item.get("error")) or item.get("status") == "failed"
    if item["type"] == "shell_call_output":
        failed = failed or any(each["outcome"].get("exit_code", 1) for each in result)  # a timeout has no code
        result = [each["stdout"] + each["stderr"] for each in result]
    run.answer(id, result, failed or None)


def read(run: Run, item: dict[str, Any]) -> None:
    sort, id = item["type"], item.get("call_id") or item.get("id")
    if sort in _ASIDES:
        run.skip(sort)
    elif sort.endswith(_OUTPUTS):
        _answer(run, id, item)
    else:
        run.call(id, item.get("name") or sort.removesuffix("_call"), _first(item, _ARGUMENTS))
        if "call_id" not in item:  # OpenAI ran it, and the one item holds its result too
            _answer(run, id, item)
