"""A memory as it is used from inside a project."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hardwon import HardwonError, Hit, Memory, NotFoundError, Packet
from hardwon.operations.operation import Operation
from hardwon.verbs import Verbs

from hardwon_api import places
from hardwon_api.project import Project

_SCOPED = ("recall", "check", "rules", "report", "assignment")
_SECTIONS = ("methods", "warnings", "episodes", "knowledge")


def open_personal(beside: str) -> Memory | None:
    """The person's own store, if they have one and it is not the one in use."""
    folder = Path(places.personal_store())
    if not (folder / "graph.db").exists() or Path(beside).expanduser().resolve() == folder.resolve():
        return None
    return Memory.open(folder, role="agent", create=False)


def _best_first(*sections: Iterable[Hit]) -> list[Hit]:
    """Under one id, the project's record is the one served."""
    hits = {hit.id: hit for section in reversed(sections) for hit in section}
    return sorted(hits.values(), key=lambda hit: (hit.fit == "weak", -hit.score))


def _merged(own: Packet, personal: Packet, limit: int) -> Packet:
    sections = {name: _best_first(getattr(own, name), getattr(personal, name)) for name in _SECTIONS}
    sections = {name: hits if name == "warnings" else hits[:limit] for name, hits in sections.items()}
    assessment = max(own.assessment, personal.assessment, key=lambda each: each.confidence)
    rest = {"pinned": own.pinned + personal.pinned, "conflicts": own.conflicts + personal.conflicts}
    return own.model_copy(update=sections | rest | {"assessment": assessment})


class ProjectMemory(Verbs):
    """The project goes into `context` by itself, and the personal store is read too."""

    def __init__(self, shared: Verbs, personal: Verbs | None, project: Project) -> None:
        self.shared, self.personal, self.project = shared, personal, project

    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        if operation.name in _SCOPED and isinstance(context := arguments.get("context") or {}, dict):
            arguments = arguments | {"context": self.project.context | context}
        if not self.personal:
            return self.shared.call(operation, arguments)
        if operation.name == "report" and self.is_personal(arguments.get("method_id")):
            return self.personal.call(operation, arguments)
        if operation.name in ("get", "lineage") and self.is_personal(arguments.get("id")):
            return self.personal.call(operation, arguments)
        answer = self.shared.call(operation, arguments)
        if operation.name in ("recall", "check", "rules"):
            with suppress(HardwonError):  # `hardwon doctor` says what is wrong with the personal store
                more = self.personal.call(operation, arguments)
                if operation.name == "recall":
                    return _merged(answer, more, int(arguments.get("limit") or 5))
                return answer.model_copy(update={"items": _best_first(answer.items, more.items)})
        return answer

    def is_personal(self, id: Any) -> bool:
        if not (self.personal and id):
            return False
        with suppress(NotFoundError):
            return not self.shared.get(id)
        with suppress(HardwonError):
            return bool(self.personal.get(id))
        return False

    @property
    def space_name(self) -> str:
        return self.shared.space_name

    def restore_backup(self, path: Path, dry_run: bool = False) -> int:
        return self.shared.restore_backup(path, dry_run)

    def close(self) -> None:
        self.shared.close()
        if self.personal:
            self.personal.close()
