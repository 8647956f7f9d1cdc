"""The parts in which Gemini calls a tool. Its REST API names them in camel case, and its SDK with underscores."""

from typing import Any

from hardwon.exchange.formats.runs import Run


def read(run: Run, part: dict[str, Any]) -> bool:
    """Whether the part was one of these. A response with the key `error` is a failure."""
    if call := part.get("functionCall") or part.get("function_call"):
        run.call(call.get("id"), call["name"], call.get("args"))
    elif result := part.get("functionResponse") or part.get("function_response"):
        run.answer(result.get("id"), result.get("response"), name=result.get("name"))
    elif code := part.get("executableCode") or part.get("executable_code"):
        run.call(None, "code_execution", code.get("code"))
    elif ran := part.get("codeExecutionResult") or part.get("code_execution_result"):
        run.answer(None, ran.get("output"), ran.get("outcome") != "OUTCOME_OK", "code_execution")
    else:
        return False
    return True
