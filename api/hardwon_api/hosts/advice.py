"""What a conversation is told: only what fits, each record once, and nothing that the host loads by itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from hardwon import Hit, Packet
from hardwon.curation.conflicts import Conflict
from hardwon.exchange.formats import rule_files
from hardwon.recall import prompt
from hardwon.recall.showing import quote
from hardwon.search import text
from hardwon.shell import commands, errors, recoveries

from hardwon_api.hosts import prohibitions
from hardwon_api.hosts.adapters import Host
from hardwon_api.hosts.events import Event
from hardwon_api.hosts.journal import Conversation
from hardwon_api.project_memory import ProjectMemory

BUDGET = 1500
BUDGET_FOR_A_CALL = 700
LIMIT = 3


def _tells_of(run: Hit, error: str) -> bool:
    """A run whose calls are known must have met that very error, since its lesson does not say which error it mends."""
    if run.kind != "episode" or not run.record or not (run.rationale or run.diagnosis):
        return False
    calls = recoveries.calls_of(run.provenance.tool_invocations)
    return not calls or any(call.error == error for call in calls)


@dataclass
class Adviser:
    memory: ProjectMemory
    host: Host
    conversation: Conversation
    event: Event

    def rules(self) -> str:
        return self._tell(self.memory.rules(), [], BUDGET)

    def on_prompt(self, task: str) -> str:
        packet = self.memory.recall(task, unasked=True, limit=LIMIT)
        self.conversation.turn.receipt, self.conversation.turn.held_out = packet.receipt, packet.held_out
        return self._tell_packet(packet, BUDGET)

    def before_call(self) -> str:
        told = self._prohibitions()
        steps = commands.steps(commands.command_of(self.event.arguments))
        if plan := "\n".join(step.text[:500] for step in steps[:10] if not step.is_inline):
            known = self.memory.check(text.excerpt(plan, 5000), limit=LIMIT)
            told.append(self._tell((hit for hit in known if hit.fit == "fitting"), [], BUDGET_FOR_A_CALL))
        return "\n".join(filter(None, told))

    def on_error(self, output: str) -> str:
        if not (error := errors.error_line(output) or errors.signature(output)):
            return ""
        packet = self.memory.recall(text.excerpt(error), unasked=True, limit=LIMIT)
        runs = [hit for hit in packet.episodes if _tells_of(hit, errors.signature(output))]
        return self._tell_packet(packet.model_copy(update={"episodes": runs}), BUDGET_FOR_A_CALL)

    def _prohibitions(self) -> list[str]:
        top, cwd, told = self.memory.project.top, Path(self.conversation.cwd), list[str]()
        lines = (call["arguments"].get("command", "") for call in self.conversation.calls[-50:] if "error" not in call)
        earlier = [step for line in lines for step in commands.steps(line)]
        for ban in prohibitions.broken(top, cwd, self.event.tool, self.event.arguments, earlier):
            key = self._key(sha256(ban.rule.encode()).hexdigest()[:12])
            if key not in self.conversation.shown and len(told) < LIMIT:
                self.conversation.shown.add(key)
                told.append(f"This call seems to break a rule in {quote(ban.file)}: {quote(ban.rule, 500)}")
        return told

    def _key(self, id: str) -> str:
        return f"{self.event.agent} {id}"

    def _tell_packet(self, packet: Packet, budget: int) -> str:
        runs = [hit for hit in packet.episodes if self._teaches(hit)][:2]
        hits = [*packet.pinned, *packet.warnings, *packet.methods, *packet.knowledge, *runs]
        told = self._tell(hits, packet.conflicts, budget)
        served = [hit.id for hit in packet.methods if f"[{hit.id}]" in told]
        self.conversation.turn.methods += served
        return told

    def _teaches(self, run: Hit) -> bool:
        """A run with no outcome and no lesson says nothing, and the model knows this conversation's own runs."""
        if run.kind != "episode" or not run.record:
            return False
        is_own = run.trajectory == self.conversation.id and self._key("compacted") not in self.conversation.shown
        return not is_own and bool(run.outcome != "unknown" or run.rationale or run.diagnosis or run.text)

    def _tell(self, hits: Iterable[Hit], conflicts: Sequence[Conflict], budget: int) -> str:
        shown = self.conversation.shown
        new = [hit for hit in hits if self._key(hit.id) not in shown and not self._is_needless(hit)]
        told = prompt.render_hits(new, conflicts, budget)
        shown.update(self._key(hit.id) for hit in new if f" [{hit.id}] " in told)
        return told

    def _is_needless(self, hit: Hit) -> bool:
        """It comes from a file that the host loads, or from a rule that its file no longer has."""
        top = self.memory.project.top
        files = (
            [Path(unquote(each.uri.removeprefix("file://"))) for each in hit.provenance.sources] if hit.record else []
        )
        if hit.kind == "method":
            skills = (file.parent.name for file in files if file.name.lower() == "skill.md")
            folders = [base / folder for base in (top, Path.home()) for folder in self.host.skill_folders]
            return any((folder / name / "SKILL.md").exists() for name in skills for folder in folders)
        if hit.kind != "claim":
            return False
        present = list(prohibitions.files_in(top, Path(self.conversation.cwd)))
        holders = [file for file in present if hit.text in prohibitions.rules_of(file)]
        if any(self._is_loaded(file) for file in holders):
            return True
        from_rule_file = {file.name for file in files if rule_files.is_rule_file(file)}
        return not holders and not hit.pinned and any(file.name in from_rule_file for file in present)

    def _is_loaded(self, file: Path) -> bool:
        top, loaded = self.memory.project.top, self.host.rule_files
        if file.name in loaded or any(file.is_relative_to(top / name) for name in loaded):
            return True
        own = top / loaded[0]  # CLAUDE.md is often a link to AGENTS.md, or imports it
        return own.is_file() and (own.samefile(file) or f"@{file.name}" in own.read_text("utf-8", "replace"))
