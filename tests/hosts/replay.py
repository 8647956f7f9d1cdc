"""Each host's events, laid out as that host sends them, and its answers read back."""

import json

NAMES = {
    "claude-code": ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"),
    "codex": ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"),
    "gemini": ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"),
    "cursor": ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop", "sessionEnd"),
}
SHELL = {"claude-code": "Bash", "codex": "Bash", "gemini": "run_shell_command", "cursor": "Shell"}
MISSING = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'shop'"


class Conversation:
    def __init__(self, repository, host="claude-code", id="one", cwd=None, **variables):
        self.repository, self.host, self.id, self.variables = repository, host, id, variables
        self.cwd, self.for_the_person = str(cwd or repository.top), []
        self.names = dict(zip(("start", "prompt", "before", "after", "stop", "end"), NAMES[host], strict=True))

    def send(self, name, **fields):
        """What the model is told."""
        common = {"hook_event_name": self.names.get(name, name), "transcript_path": None}
        if self.host == "cursor":
            common |= {"conversation_id": self.id, "cursor_version": "3.20", "workspace_roots": [self.cwd], "cwd": None}
        else:
            common |= {"session_id": self.id, "cwd": self.cwd}
        answer = self.repository.hook(self.host, common | fields, **self.variables)
        self.for_the_person += filter(None, [answer.get("systemMessage"), answer.get("user_message")])
        if self.host == "cursor":
            return answer.get("additional_context") or answer.get("followup_message") or ""
        assert answer.keys() <= {"hookSpecificOutput", "systemMessage", "decision", "reason"}
        return answer.get("hookSpecificOutput", {}).get("additionalContext") or answer.get("reason") or ""

    def start(self, source="startup"):
        return self.send("start", source=source)

    def prompt(self, text):
        return self.send("prompt", prompt=text)

    def tool(self, name, arguments, output="", code=0):
        call = {"tool_name": name, "tool_input": arguments}
        told = self.send("before", **call)
        if code and self.host == "claude-code":
            return told + self.send("PostToolUseFailure", **call, error=f"Exit code {code}\n{output}")
        response = {
            "claude-code": {"tool_response": {"stdout": output, "stderr": "", "interrupted": False}},
            "codex": {"tool_response": output},  # it gives no exit code
            "gemini": {"tool_response": {"llmContent": f"Output: {output}\n" + f"Exit Code: {code}\n" * bool(code)}},
            "cursor": {"tool_output": json.dumps({"exitCode": code, "stdout": output})},
        }[self.host]
        return told + self.send("after", **call, **response)

    def shell(self, command, output="", code=0):
        return self.tool(SHELL[self.host], {"command": command}, output, code)

    def stop(self, reply="Done.", again=False):
        if self.host == "cursor":
            self.send("afterAgentResponse", text=reply)
            return self.send("stop", status="completed", loop_count=int(again))
        key = "prompt_response" if self.host == "gemini" else "last_assistant_message"
        return self.send("stop", stop_hook_active=again, **{key: reply})

    def answer(self, request, reply):
        """Cursor and Gemini hand the request to the model as a prompt."""
        if self.host in ("cursor", "gemini"):
            assert not self.prompt(request)
        return self.stop(reply, again=True)

    def fight(self):
        self.shell("pytest -q", MISSING, 1)
        self.shell("pip install -e .", "Successfully installed shop")
        self.shell("pytest -q", "3 passed")
