"""The content blocks in which Bedrock's Converse API calls a tool."""

from typing import Any

from hardwon.exchange.formats.runs import Run


def read(run: Run, block: dict[str, Any]) -> bool:
    """Whether the block was one of these."""
    if use := block.get("toolUse"):
        run.call(use.get("toolUseId"), use["name"], use.get("input"))
    elif result := block.get("toolResult"):
        failed = {"error": True, "success": False}.get(result.get("status"))
        run.answer(result.get("toolUseId"), result.get("content"), failed)
    else:
        return False
    return True
