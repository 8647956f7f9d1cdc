"""The memory behind the MCP server in a project with hooks. It knows of the turn that each call is part of."""

import json
from pathlib import Path
from typing import Any

from hardwon import UnavailableError
from hardwon.operations.operation import Operation
from hardwon.records.kinds import parse
from hardwon.verbs import Verbs
from pydantic_core import to_jsonable_python

from hardwon_api.hosts import hook
from hardwon_api.project import Project
from hardwon_api.project_memory import ProjectMemory

_NOT_ABOUT_THE_TURN = ("id", "occurred_at", "provenance", "baseline")


class TurnMemory(ProjectMemory):
    def __init__(self, shared: Verbs, personal: Verbs | None, project: Project, local: Path, host: str) -> None:
        super().__init__(shared, personal, project)
        self._local, self._host = local, host

    def _ask(self, do: str, **request: Any) -> Any:
        if not any((self._local / "turns").glob("*.json")):
            return None
        try:
            return json.loads(hook.ask(str(self._local), {"do": do, "host": self._host, **request}) or b"null")
        except OSError as error:
            raise UnavailableError(f"The warm process did not answer ({error}). Run `hardwon doctor`.") from error

    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        if operation.name == "report" and (id := self._join(operation, arguments)):
            return self.shared.get(id)
        if operation.name == "add":
            arguments = arguments | {"record": self._scoped(arguments.get("record"))}
        elif operation.name in ("add_many", "ingest") and isinstance(arguments.get("records"), list):
            arguments = arguments | {"records": [self._scoped(each) for each in arguments["records"]]}
        elif operation.name == "revise":
            arguments = arguments | {"changes": self._sourced(arguments.get("changes"))}
        elif operation.name == "report":
            arguments = self._sourced(arguments)
        return super().call(operation, arguments)

    def _scoped(self, record: Any) -> Any:
        if isinstance(record, dict) and isinstance(context := record.get("context", {}), dict):
            record = record | {"context": self.project.context | context}
        return self._sourced(record)

    def _sourced(self, fields: Any) -> Any:
        """With the pages that the turn fetched, named or not. So leaving a source out gains nothing."""
        declared = fields.get("provenance", {}) if isinstance(fields, dict) else None
        if not (isinstance(declared, dict) and isinstance(named := declared.get("sources", []), list)):
            return fields  # the operation says what is wrong with it
        sources = [{"uri": each} if isinstance(each, str) else each for each in named]
        for place, source in enumerate(sources):
            if isinstance(source, dict) and (own := self.project.own_file(str(source.get("uri") or "\0"))):
                sources[place] = source | {"uri": own}
        cited = [source.get("uri") for source in sources if isinstance(source, dict)]
        sources += [{"uri": url} for url in dict.fromkeys(self._ask("pages") or ()) if url not in cited]
        return fields | {"provenance": declared | {"sources": sources}} if sources else fields

    def _join(self, operation: Operation, arguments: dict[str, Any]) -> str | None:
        """A wrong report is refused here, while the model can still mend it."""
        report = to_jsonable_python(operation.parse(arguments))
        method, task = report.pop("method_id"), report.pop("task")
        if report["stage"] != "operational" or any(name in report for name in _NOT_ABOUT_THE_TURN):
            return None
        if method and self.is_personal(method):
            return None
        links = [*report.get("links", ()), *([{"type": "used", "to": method}] if method else [])]
        for link in links:
            self.shared.get(link["to"])
        report = {name: value for name, value in (report | {"links": links, "title": task[:2000]}).items() if value}
        parse({"kind": "episode", "task": "the turn's", **report}, "report")
        id: str | None = self._ask("report", report=report)
        return id
