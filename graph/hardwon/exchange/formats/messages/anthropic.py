"""The content blocks in which Anthropic's Messages API calls a tool."""

from typing import Any

from hardwon.exchange.formats.runs import Run


def read(run: Run, block: dict[str, Any]) -> bool:
    """Whether the block was one of these. Tools that Anthropic runs have types such as `web_search_tool_result`."""
    sort, content = str(block.get("type")), block.get("content")
    if sort.endswith("tool_use"):
        run.call(block.get("id"), block["name"], block.get("input"))
    elif sort.endswith("tool_result"):
        failed_on_the_server = isinstance(content, dict) and (content.get("error_code") or content.get("return_code"))
        run.answer(block.get("tool_use_id"), content, bool(block.get("is_error") or failed_on_the_server))
    else:
        return False
    return True
