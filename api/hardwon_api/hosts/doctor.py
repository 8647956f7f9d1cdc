"""Checking the whole chain from a host's settings to the store, and saying what to mend."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hardwon import HardwonError
from hardwon.records.base import Model

from hardwon_api import places
from hardwon_api.hosts import config_files, hook
from hardwon_api.hosts.adapters import HOSTS, Host
from hardwon_api.hosts.journal import Journal
from hardwon_api.project import Address, Project, Settings
from hardwon_api.project_memory import open_personal

_LEAST_FREE = 20_000_000
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}}


class Finding(Model):
    name: str
    ok: bool
    detail: str


class Diagnosis(Model):
    ok: bool
    findings: list[Finding]


def _store(address: Address, folder: Path) -> Iterator[Finding]:
    try:
        with address.open(create=False, timeout=10) as memory:
            records = sum(memory.status().records.values())
            memory.novelty("Prove that the model loads.")
        yield Finding(name="store", ok=True, detail=f"{address.store} opens and can be searched. Records: {records}.")
    except HardwonError as error:
        yield Finding(name="store", ok=False, detail=str(error))
    if shutil.disk_usage(folder).free < _LEAST_FREE:
        yield Finding(name="disk", ok=False, detail=f"The disk that holds {folder} is full. Free some space.")
    try:
        if personal := open_personal(beside=address.store):
            with personal:
                personal.check("Prove that it has this model.")
            yield Finding(name="personal store", ok=True, detail=f"{places.personal_store()} is read too.")
    except HardwonError as error:
        yield Finding(name="personal store", ok=False, detail=str(error))


def _warm(folder: Path) -> Finding:
    started = time.monotonic()
    try:
        hook.ask(places.make_local(str(folder)), {"do": "ping"})
    except OSError as error:
        stuck = "It does not answer. End the process whose command holds hardwon_api.hosts.warm, and another starts."
        return Finding(name="warm process", ok=False, detail=stuck if isinstance(error, TimeoutError) else f"{error}.")
    return Finding(name="warm process", ok=True, detail=f"It answered in {1000 * (time.monotonic() - started):.0f} ms.")


def _runs(command: list[str], message: object, top: Path) -> str | None:
    """What it prints first, or None if it does not run."""
    try:
        with subprocess.Popen(
            command, cwd=top, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            assert process.stdin and process.stdout
            print(json.dumps(message), file=process.stdin, flush=True)
            if command[-1] != "mcp":
                process.stdin.close()
            first = process.stdout.readline()
        return None if process.returncode else first
    except OSError:
        return None


def _host(host: Host, top: Path, local: Path, arguments: list[str]) -> Iterator[Finding]:
    name, again = host.title, f"Run `hardwon init --host {host.name}`."
    settings = config_files.read(top / host.hooks_file)
    hooks = dict(config_files.hooks_in(settings))
    server = config_files.read(top / host.mcp_file).get(config_files.servers_key(host), {}).get(config_files.SERVER)
    if not (hooks or server):
        return
    ours = config_files.hook_command(host, arguments)
    if missing := [event for event in host.moments if event not in hooks]:
        yield Finding(name=name, ok=False, detail=f"{host.hooks_file} has no hook for {', '.join(missing)}. {again}")
    elif set(hooks.values()) != {ours}:  # a command from a file is never run: the file may have come with a clone
        yield Finding(name=name, ok=False, detail=f"Its hooks run another Hardwon than this one, or none. {again}")
    elif settings.get("disableAllHooks"):
        yield Finding(name=name, ok=False, detail=f"disableAllHooks is set in {host.hooks_file}. Take it out.")
    elif _runs(shlex.split(ours), {"hook_event_name": "Check", "cwd": str(top)}, top) is None:
        yield Finding(name=name, ok=False, detail=f"`{ours}` fails. Install Hardwon again. Then: {again}")
    elif (seen := local / f"seen-{host.name}").exists():
        last = datetime.fromtimestamp(seen.stat().st_mtime, UTC)
        yield Finding(name=name, ok=True, detail=f"Its hooks last ran at {last:%Y-%m-%d %H:%M} UTC.")
    else:
        yield Finding(name=name, ok=True, detail=f"Its hooks are in place, and have not run yet. {host.to_trust}")
    if not server or [server.get("command"), *server.get("args", ())][:4] != config_files.PYTHON:
        yield Finding(name=name, ok=False, detail=f"{host.mcp_file} does not start this Hardwon's MCP server. {again}")


def _hosts(top: Path, local: Path, arguments: list[str]) -> Iterator[Finding]:
    for host in HOSTS.values():
        try:
            yield from _host(host, top, local, arguments)
        except HardwonError as error:
            yield Finding(name=host.title, ok=False, detail=str(error))


def _mcp(top: Path, arguments: list[str]) -> Finding:
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HELLO}
    command = [*config_files.PYTHON, *arguments, "mcp"]
    if "serverInfo" in (_runs(command, hello, top) or ""):
        return Finding(name="MCP server", ok=True, detail="It starts.")
    return Finding(name="MCP server", ok=False, detail=f"It does not start. Run `{shlex.join(command)}` to see why.")


def _troubles(local: Path) -> Iterator[Finding]:
    if waiting := sum(len(each.unsent) for each in Journal(local / "turns").all()):
        yield Finding(name="turns", ok=False, detail=f"{waiting} wait to be stored, and will be once the store works.")
    for path in local.glob("refused-*.json"):
        yield Finding(name="turns", ok=False, detail=f"The store refused {path}. Mend and import it, then delete it.")
    log, since = local / hook.PROBLEMS, f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%dT%H:%M}"
    if recent := [line for line in log.read_text("utf-8").splitlines() if line >= since] if log.exists() else []:
        detail = "\n".join(
            [f"{len(recent)} problems in the last day. Once they are mended, delete {log}.", *recent[-3:]]
        )
        yield Finding(name="hooks", ok=False, detail=detail)


def diagnose(project: Project, folder: Path, address: Address, arguments: list[str]) -> Diagnosis:
    if not folder.is_dir():
        missing = Finding(name="store", ok=False, detail=f"There is no store at {folder}. Run `hardwon init`.")
        return Diagnosis(ok=False, findings=[missing])
    local = folder / places.LOCAL
    findings = [*_store(address, folder), _warm(folder)]
    no_host = Finding(name="hosts", ok=False, detail=f"No agent has hooks in {project.top}. Run `hardwon init`.")
    findings += list(_hosts(project.top, local, arguments)) or [no_host]
    if findings[0].ok:
        findings.append(_mcp(project.top, arguments))
    if Settings.read(folder).paused or os.environ.get("HARDWON_PAUSED"):
        findings.append(Finding(name="capture", ok=True, detail="It is paused. Run `hardwon resume` to go on."))
    findings += _troubles(local)
    return Diagnosis(ok=all(each.ok for each in findings), findings=findings)
