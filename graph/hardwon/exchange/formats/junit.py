"""JUnit XML, as an outcome."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from hardwon.errors import InvalidInputError


def _root(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {path} as JUnit XML: {error}. Give the exit code instead.") from None
    if root.tag.rpartition("}")[2] not in ("testsuites", "testsuite"):
        raise InvalidInputError(f"{path} is not JUnit XML, which starts with <testsuites> or <testsuite>.")
    return root


def _did_not_run(case: ElementTree.Element) -> bool:
    """GoogleTest and CTest say so in an attribute."""
    return case.find("{*}skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped")


def outcome(paths: Iterable[Path]) -> Literal["success", "failure"]:
    """A suite that could not be set up has errors and no test, so the suites' own counts are read too."""
    roots = [_root(path) for path in paths]
    suites = [suite for root in roots for suite in (root, *root.iterfind(".//{*}testsuite"))]
    counted = any(suite.get(name, "0").strip() not in ("0", "") for suite in suites for name in ("failures", "errors"))
    if counted or any(root.find(f".//{{*}}{tag}") is not None for root in roots for tag in ("failure", "error")):
        return "failure"
    if all(_did_not_run(case) for root in roots for case in root.iterfind(".//{*}testcase")):
        raise InvalidInputError("No test ran in that JUnit XML, so it shows no outcome. Give the exit code instead.")
    return "success"
