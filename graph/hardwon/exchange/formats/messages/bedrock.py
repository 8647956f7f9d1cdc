"""The content blocks in which Bedrock's Converse API calls a tool."""

from typing import Any

from hardwon.exchange.formats.runs import Run


def read(run: Run, block: dict[str, Any]) -> bool:
    """Whether the block was one of these."""
    if use := block.get("toolUse"):
        run.call(use.get("toolUseId"), use["name"], use.get("input"))
    elif result := block.get("toolResult"):
        failed = {"error": True, "success": False}.get(result.get("status"))
        content = [each.get("json", each) for each in result.get("content") or ()]
        run.answer(result.get("toolUseId"), content[0] if len(content) == 1 else content, failed)
    else:
        return False
    return True
