"""Adding our hooks and MCP server to a host's settings, and taking them out, with all else left as it is."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from hardwon import InvalidInputError

from hardwon_api import places
from hardwon_api.hosts.adapters import Host

SERVER = "hardwon"
PASSED_ON = [
    *("HARDWON_STORE", "HARDWON_SPACE", "HARDWON_ACTOR", "HARDWON_TOKEN", "HARDWON_MODEL", "HARDWON_MODEL_DIR"),
    *("HARDWON_LLM_URL", "HARDWON_LLM_MODEL", "HARDWON_LLM_KEY", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_ENDPOINT", "XDG_CACHE_HOME", "SSL_CERT_FILE", "HTTPS_PROXY", "NO_PROXY"),
]
"""Codex gives an MCP server only the variables that are named."""
PYTHON = [sys.executable, "-P", "-m", "hardwon_api"]
"""Without -P, a project's own `mcp` or `click` package would be imported in place of the real one."""
_OUR_HOOK = re.compile(r"hardwon(_api)?(\.exe)?['\"]? (.* )?hook --host")
Settings = MutableMapping[str, Any]


@dataclass(frozen=True)
class Edit:
    path: Path
    before: str | None
    after: str | None
    """None if the file is to go."""
    parts: list[str]
    """What of ours it holds."""

    def make(self) -> None:
        path = self.path.resolve()  # settings are often links into a folder of dotfiles
        if self.after is None:
            self.path.unlink()
            if self.path.parent.name.startswith(".") and not any(self.path.parent.iterdir()):
                self.path.parent.rmdir()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.new")
        draft.touch(0o600 if path.exists() else 0o644)
        draft.write_text(self.after, "utf-8", newline="")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def hook_command(host: Host, arguments: list[str]) -> str:
    """By its full path, since an editor's PATH is seldom the shell's. The script starts sooner than `python -m`."""
    script = Path(sys.executable).with_name("hardwon")
    return shlex.join([*([str(script)] if script.exists() else PYTHON), *arguments, "hook", "--host", host.name])


def mcp_server(arguments: list[str], for_codex: bool = False) -> dict[str, Any]:
    server: dict[str, Any] = {"command": PYTHON[0], "args": [*PYTHON[1:], *arguments, "mcp"]}
    return server | {"env_vars": PASSED_ON, "omit_tools_from": ["deferred"]} if for_codex else server


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))


def hooks_in(settings: Settings) -> Iterator[tuple[str, str]]:
    """The event and the command of each of our hooks."""
    for event, entries in settings.get("hooks", {}).items():
        for entry in entries if isinstance(entries, list) else ():
            yield from ((event, hook["command"]) for hook in [entry, *entry.get("hooks", ())] if _is_ours(hook))


def _remove_hooks(settings: Settings) -> None:
    for event in {event for event, _ in hooks_in(settings)}:
        kept = []
        for entry in settings["hooks"][event]:
            inner = entry.get("hooks", [])
            others = [hook for hook in inner if not _is_ours(hook)]
            if not _is_ours(entry) and (others or not inner):
                kept.append(entry | {"hooks": others} if inner else entry)
        settings["hooks"][event] = kept
        if not kept:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
    if settings == {"version": 1}:
        settings.clear()


def _add_hooks(settings: Settings, host: Host, arguments: list[str]) -> None:
    command = hook_command(host, arguments)
    if sorted(hooks_in(settings)) == sorted((event, command) for event in host.moments):
        return
    _remove_hooks(settings)
    if host.name == "cursor":
        settings.setdefault("version", 1)
    for event in host.moments:
        settings.setdefault("hooks", {}).setdefault(event, []).append(host.hook_entry(event, command))


def servers_key(host: Host) -> str:
    return "mcp_servers" if host.mcp_file.endswith(".toml") else "mcpServers"


def _add_server(settings: Settings, top: Path, host: Host, arguments: list[str]) -> None:
    key = servers_key(host)
    if key not in settings:
        settings[key] = tomlkit.table(is_super_table=True) if key == "mcp_servers" else {}
    if host.name == "cursor" and not arguments:  # it starts a server in the home folder, where no store would be found
        arguments = ["--store", places.find_store(str(top)) or str(Path(places.main_checkout(str(top)), places.STORE))]
    wanted = mcp_server(arguments, for_codex=host.name == "codex")
    if SERVER not in settings[key]:
        settings[key][SERVER] = wanted
    elif any(settings[key][SERVER].get(name) != value for name, value in wanted.items()):
        settings[key][SERVER].update(wanted)


def _remove_server(settings: Settings, host: Host) -> None:
    if SERVER in settings.get(key := servers_key(host), {}):
        del settings[key][SERVER]
        if not settings[key]:
            del settings[key]


def _text_of(path: Path) -> str | None:
    return path.read_text("utf-8-sig", newline="") if path.exists() else None


def read(path: Path) -> Settings:
    try:
        text = _text_of(path) or ""
        settings: Settings = tomlkit.parse(text) if path.suffix == ".toml" else json.loads(text.strip() or "{}")
        list(hooks_in(settings))
    except (ValueError, OSError, AttributeError, TypeError) as error:
        raise InvalidInputError(
            f"Cannot read {path} as settings ({error}). Mend it, or take out its comments, and try again. "
            "Nothing was changed."
        ) from None
    return settings


def _written(path: Path, settings: Settings, before: str | None) -> str | None:
    """In the file's own indentation and line ends."""
    if path.suffix == ".toml":
        text = tomlkit.dumps(settings)
        ending = "\r\n" if text.endswith("\r\n") else "\n"
        return text.rstrip() + ending if text.strip() else None
    if not settings:
        return "{}\n" if path.is_symlink() else None
    indent = re.search(r'^([ \t]+)"', before or "", re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    text += "\n" if not before or before.endswith("\n") else ""
    return text.replace("\n", "\r\n") if "\r\n" in (before or "") else text


def _as_committed(path: Path, settings: Settings) -> str | None:
    """Git's text of the file if it says the same, since writing JSON again loses its layout."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = ["git", "-C", str(path.parent), "cat-file", "--filters", f":./{path.name}"]
        text = subprocess.run(command, capture_output=True, check=True, timeout=5).stdout.decode()
        if json.loads(text) == settings:
            return text
    return None


def edits(top: Path, host: Host, arguments: list[str] | None) -> Iterator[Edit]:
    """To install with these arguments for the server, or with None to remove."""
    changes: list[tuple[str, Callable[[Settings], None]]]
    if arguments is None:
        changes = [(host.hooks_file, _remove_hooks), (host.mcp_file, lambda each: _remove_server(each, host))]
    else:
        changes = [
            (host.hooks_file, lambda each: _add_hooks(each, host, arguments)),
            (host.mcp_file, lambda each: _add_server(each, top, host, arguments)),
        ]
    for name in dict.fromkeys(name for name, _ in changes):
        path = top / name
        if arguments is None and not (path.exists() and SERVER.encode() in path.read_bytes()):
            continue
        settings = read(path)
        try:
            for change in (change for file, change in changes if file == name):
                change(settings)
        except AttributeError, TypeError:
            raise InvalidInputError(f"{path} is not laid out as {host.title} wants. Nothing was changed.") from None
        if settings != read(path):
            parts = [part for part, file in (("hooks", host.hooks_file), ("MCP server", host.mcp_file)) if file == name]
            after = _as_committed(path, settings) if arguments is None else None
            yield Edit(path, _text_of(path), after or _written(path, settings, _text_of(path)), parts)
