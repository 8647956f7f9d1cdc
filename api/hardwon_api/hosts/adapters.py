"""Each host's names for its events, its answers and its files. None of them decides anything."""

import json
import re
from contextlib import suppress
from typing import Any, ClassVar

from hardwon.exchange.formats.runs import prose, with_exit_code

from hardwon_api.hosts.events import Answer, Event, Moment

Fields = dict[str, Any]
TIMEOUT = 20  # seconds. The hook gives up long before


def _output(response: Any) -> tuple[str, bool]:
    """A tool's answer as text, and whether it says that the call failed."""
    if isinstance(response, str) and response.startswith('{"'):
        with suppress(ValueError):
            response = json.loads(response)
    if not isinstance(response, dict):
        return with_exit_code(prose(response))
    said = (prose(response.get(key)) for key in ("stdout", "output", "aggregated_output", "content", "stderr"))
    return "\n".join(filter(None, said)), any(response.get(key) for key in ("exit_code", "exitCode", "isError"))


class Host:
    """As Claude Code has it. The others differ from that where they say so."""

    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]
    folder: ClassVar[str]
    hooks_file: ClassVar[str]
    mcp_file: ClassVar[str]
    moments: ClassVar[dict[str, Moment]]
    rule_files: ClassVar[tuple[str, ...]]
    skill_folders: ClassVar[tuple[str, ...]]
    """What it puts before the model by itself."""
    to_trust: ClassVar[str]
    """What the person still has to do after `init`."""
    reaches_model: ClassVar[tuple[Moment, ...]] = ("start", "prompt", "before_call", "after_call")

    def event(self, fields: Fields) -> Event | None:
        if not (moment := self.moments.get(fields["hook_event_name"])):
            return None
        output, failed = self.result(fields) if moment == "after_call" else ("", False)
        model = fields.get("model")
        return Event(
            moment,
            str(fields.get("session_id") or fields.get("conversation_id") or "unnamed"),
            agent=str(fields.get("agent_id") or ""),
            text=prose(fields.get("prompt") if moment == "prompt" else self.reply(fields)),
            forgot=fields.get("source") in ("clear", "compact"),
            continued=bool(fields.get("stop_hook_active") or fields.get("loop_count")),
            tool=str(fields.get("tool_name") or ""),
            arguments=fields.get("tool_input"),
            output=output,
            failed=failed,
            model=model if isinstance(model, str) else None,
        )

    def reply(self, fields: Fields) -> Any:
        return fields.get("last_assistant_message")

    def result(self, fields: Fields) -> tuple[str, bool]:
        if fields["hook_event_name"].endswith("Failure"):
            return prose(fields.get("error") or fields.get("error_message")), True
        return _output(fields.get("tool_response", fields.get("tool_output")))

    def answer(self, event_name: str, answer: Answer) -> Fields:
        said: Fields = {"systemMessage": answer.message} if answer.message else {}
        if answer.context:
            said["hookSpecificOutput"] = {"hookEventName": event_name, "additionalContext": answer.context}
        return said | ({"decision": "block", "reason": answer.request} if answer.request else {})

    def hook_entry(self, event_name: str, command: str) -> Fields:
        return {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT}]}


class ClaudeCode(Host):
    name, title, program, folder = "claude-code", "Claude Code", "claude", ".claude"
    hooks_file, mcp_file = ".claude/settings.local.json", ".mcp.json"
    moments: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
        "PostToolUseFailure": "after_call",
        "Stop": "stop",
        "StopFailure": "abort",
        "SessionEnd": "end",
    }
    rule_files = ("CLAUDE.md", "CLAUDE.local.md", ".claude/rules")
    skill_folders = (".claude/skills",)
    to_trust = "It will ask whether you trust this folder and its MCP server. The hooks work without the server."

    def event(self, fields: Fields) -> Event | None:
        """A call that the person interrupted neither failed nor worked."""
        return None if fields.get("is_interrupt") else super().event(fields)


class Codex(Host):
    name, title, program, folder = "codex", "Codex", "codex", ".codex"
    hooks_file, mcp_file = ".codex/hooks.json", ".codex/config.toml"
    moments: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    rule_files = ("AGENTS.md", "AGENTS.override.md")
    skill_folders = (".agents/skills", ".codex/skills")
    to_trust = "It runs no hook until you trust this folder, and then review and trust the hooks with /hooks."

    def hook_entry(self, event_name: str, command: str) -> Fields:
        entry = super().hook_entry(event_name, command)
        if event_name == "SessionEnd":  # Codex allows this one three seconds at most
            entry["hooks"][0]["timeout"] = 3
        return entry


class Gemini(Host):
    name, title, program, folder = "gemini", "Gemini CLI", "gemini", ".gemini"
    hooks_file = mcp_file = ".gemini/settings.json"
    moments: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_call",
        "AfterTool": "after_call",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    rule_files = ("GEMINI.md",)
    skill_folders = (".gemini/skills", ".agents/skills")
    to_trust = "It will ask whether you trust this folder, and tell you of the new hooks."
    reaches_model = ("start", "prompt", "after_call")
    _TRAILER = re.compile(r"^(Exit Code|Process Group PGID|Background PIDs|Signal): .*$|</?untrusted_context>", re.M)

    def reply(self, fields: Fields) -> Any:
        return fields.get("prompt_response")

    def result(self, fields: Fields) -> tuple[str, bool]:
        response = fields.get("tool_response") or {}
        said, error = prose(response.get("llmContent")), response.get("error")
        failed = bool(error or re.search(r"^Exit Code: -?[1-9]", said, re.MULTILINE))
        output = self._TRAILER.sub("", said).strip().removeprefix("Output: ")
        return output or prose(error.get("message") if isinstance(error, dict) else error), failed

    def hook_entry(self, event_name: str, command: str) -> Fields:
        return {"hooks": [{"type": "command", "name": "hardwon", "command": command, "timeout": 1000 * TIMEOUT}]}


class Cursor(Host):
    name, title, program, folder = "cursor", "Cursor", "cursor", ".cursor"
    hooks_file, mcp_file = ".cursor/hooks.json", ".cursor/mcp.json"
    moments: ClassVar[dict[str, Moment]] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "postToolUseFailure": "after_call",
        "afterAgentResponse": "reply",
        "stop": "stop",
        "sessionEnd": "end",
    }
    rule_files = ("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules")
    skill_folders = (".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills")
    to_trust = "It will ask whether you trust this workspace and its MCP server."
    reaches_model = ("start", "prompt", "after_call")

    def event(self, fields: Fields) -> Event | None:
        """Only some of its events have a session's id, and all have the conversation's."""
        event = None if fields.get("is_interrupt") else super().event(fields | {"session_id": None})
        if event and event.moment == "stop" and fields.get("status") in ("aborted", "error"):
            return Event("abort", event.conversation)
        return event

    def reply(self, fields: Fields) -> Any:
        return fields.get("text")

    def answer(self, event_name: str, answer: Answer) -> Fields:
        said = {
            "additional_context": answer.context,
            "user_message": answer.message,
            "followup_message": answer.request,
        }
        return {key: value for key, value in said.items() if value}

    def hook_entry(self, event_name: str, command: str) -> Fields:
        return {"command": command, "timeout": TIMEOUT}


HOSTS: dict[str, Host] = {host.name: host for host in (ClaudeCode(), Codex(), Gemini(), Cursor())}


def of_client(client: str) -> str:
    """The host that an MCP client's name stands for, or else that name."""
    return next((host.name for host in HOSTS.values() if client.lower().startswith(host.program)), client)
