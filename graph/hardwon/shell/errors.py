"""Telling one error from another by what a command printed.

That is outside text. A signature may be compared and searched for, and is never shown as advice.
"""

import re

_TAIL = 4000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(
    r"""^(?:E\s+)?(?:[\w.]+\.)?\w*(?:Error|Exception|ImproperlyConfigured|NotFound|NotReady)\b(?::|$|\s\[)
    | ^(?:[\w./-]+:\s)?(?:error|fatal|panic)(?:\[\w+\]|\sTS\d+)?: | ^\S+:\d+(?::\d+)?:\s(?:fatal\s)?error:
    | ^npm\s(?:ERR!|error)\s | ^\s?ERR_\w+ | ^make(?:\[\d+\])?:\s\*\*\* | ^E:\s | ^\[ERROR\]
    | :\s(?:command\s)?not\sfound$ | :\sNo\smodule\snamed\s | :\sPermission\sdenied | :\sbad\sinterpreter
    | :\sNo\ssuch\sfile\sor\sdirectory$ | :\scannot\sexecute | ^Cannot\sconnect\sto\s
    | ^Error\sresponse\sfrom\s | ^Segmentation\sfault""",
    re.VERBOSE | re.IGNORECASE,
)
_SAYS_LITTLE = re.compile(
    r"^make(\[\d+\])?: \*\*\* \[|^npm (ERR!|error) *(A complete log|code|errno|syscall|path|$|/|To see|  )"
    r"|^error: (could not compile|aborting due|subprocess-exited|command failed)|^ERROR: \w+ \(|^Exit code",
    re.IGNORECASE,
)
_FAILED_TEST = re.compile(
    r"\bAssertion(Failed)?Error\b|^E\s+assert\b|^FAILED \(failures=|^FAIL[: ]|^\s*--- FAIL"
    r"|(?<![\w.:])[1-9]\d* (failed|failing)\b|\b[Aa]ssertion\b.{0,200}\bfailed|^\s*Expected:? .*\n\s*(Received|Actual)"
    r"|\b[Ee]xpected\b.{0,200}\bbut (was|got)\b|\bFailed asserting\b|\bFailures: [1-9]|\btest failures\b",
    re.MULTILINE,
)
_OWN_CODE = re.compile(r"\b(Syntax|Indentation|Tab|Name|UnboundLocal|Reference)Error\b|unexpected EOF|syntax error")
_MISSING = re.compile(r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)'")
_NOT_FOUND = re.compile(r"([\w.+-]+): (?:command )?not found$|command not found: ([\w.+-]+)")
_VARYING = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\S*[/\\]\S*|0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\d+""")


def _lines(output: str) -> list[str]:
    return [line.strip() for line in _COLOUR.sub("", output[-_TAIL:]).splitlines() if line.strip()]


def error_line(output: str) -> str:
    """The last line that states an error, or nothing."""
    errors = [line for line in _lines(output) if _ERROR.search(line[:400])]
    telling = [line for line in errors if not _SAYS_LITTLE.search(line)]
    return (telling or errors or [""])[-1][:400]


def signature(output: str, failed: bool = True) -> str:
    """The error line without its paths, numbers and quoted names, but with the name of anything that is missing.

    A command that is known to have failed, and states no error, has its last line instead."""
    line = error_line(output)
    if not line and failed:
        line = next((each for each in reversed(_lines(output)) if not _SAYS_LITTLE.search(each)), "")[:400]
    if missing := _MISSING.search(line):
        return f"No module named {missing[1] or missing[2]}"
    if missing := _NOT_FOUND.search(line):
        return f"{missing[1] or missing[2]}: command not found"
    return " ".join(_VARYING.sub("_", line.removeprefix("E ")).split())[:200]


def has_failed_test(output: str) -> bool:
    return bool(_FAILED_TEST.search(_COLOUR.sub("", output[-_TAIL:])))


def is_about_the_code(output: str) -> bool:
    """A failed assertion, or a slip in what was just written. An edit mends those, and they teach nothing."""
    return has_failed_test(output) or bool(_OWN_CODE.search(error_line(output)))
