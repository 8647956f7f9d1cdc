"""The hook: it hands a host's event to the warm process and prints the answer.

It runs before and after every tool call, so it imports next to nothing. Whatever goes wrong, it exits with 0 in a few
seconds, and leaves a line for `hardwon doctor`. It writes no part of an event to the disk, since it cannot mask one.
"""

import json
import os
import sys
import time
from _socket import AF_UNIX, SHUT_WR, SOCK_STREAM, socket  # the `socket` module takes a quarter of Python's start
from collections.abc import Callable
from os import path

from hardwon_api import places

SOCKET, READY, SLOW, PROBLEMS = "warm.socket", "warm.ready", "warm.slow", "problems.log"
ANSWER, OUTDATED = b".", b"!"
"""The first byte of a reply."""
COLD_SECONDS, WARM_SECONDS, SLOW_SECONDS = 8.0, 3.0, 0.2
VARIABLES = ("HARDWON_STORE", "HARDWON_SPACE", "HARDWON_ACTOR", "HARDWON_TOKEN", "HARDWON_PAUSED")
_ENDS_OF_A_TURN = ("Stop", "AfterAgent")
_LONGEST_LOG = 200_000


def release() -> str:
    """It changes when Hardwon is installed anew."""
    return f"{__file__} {os.stat(__file__).st_mtime_ns}"


def note_problem(local: str, problem: str) -> None:
    log = path.join(local, PROBLEMS)
    try:
        is_full = path.exists(log) and path.getsize(log) > _LONGEST_LOG
        with open(log, "w" if is_full else "a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {' '.join(problem.split())}\n")
    except OSError:  # the disk is full
        print(f"hardwon: {problem}", file=sys.stderr)


def _within(local: str, act: Callable[[str], None]) -> None:
    """A socket's path may have about a hundred characters, so a long one is given from inside its folder."""
    if len(os.fsencode(whole := path.join(local, SOCKET))) < 100:
        act(whole)
        return
    before = os.open(".", os.O_RDONLY)
    try:
        os.chdir(local)
        act(SOCKET)
    finally:
        os.fchdir(before)
        os.close(before)


def _connected(local: str) -> socket | None:
    connection = socket(AF_UNIX, SOCK_STREAM)
    connection.settimeout(WARM_SECONDS)
    try:
        _within(local, connection.connect)
    except FileNotFoundError, ConnectionRefusedError:
        connection.close()
        return None
    return connection


def _start(local: str) -> socket | None:
    """The socket is made here and handed over, so that events queue on it while the new process loads."""
    import fcntl
    from subprocess import DEVNULL, Popen

    lock = os.open(local, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection := _connected(local):
            return connection
        for name in (SOCKET, READY, SLOW):
            if path.lexists(path.join(local, name)):
                os.unlink(path.join(local, name))
        listener = socket(AF_UNIX, SOCK_STREAM)
        _within(local, listener.bind)
        listener.listen(128)
        command = [sys.executable, "-P", "-m", "hardwon_api.hosts.warm", local]
        Popen(command, stdin=listener.fileno(), stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
        listener.close()
        return _connected(local)
    finally:
        os.close(lock)


def _patience(local: str) -> float:
    """After one answer has come too late, the next hooks hardly wait, until the process answers again."""
    if path.exists(path.join(local, SLOW)):
        return SLOW_SECONDS
    return WARM_SECONDS if path.exists(path.join(local, READY)) else COLD_SECONDS


def _exchange(connection: socket, message: bytes, seconds: float) -> bytes:
    deadline, parts = time.monotonic() + seconds, list[bytes]()
    try:
        connection.settimeout(max(seconds, 1.0))
        connection.sendall(message)
        connection.shutdown(SHUT_WR)
        while True:
            connection.settimeout(max(0.01, deadline - time.monotonic()))
            if not (part := connection.recv(1 << 16)):
                return b"".join(parts)
            parts.append(part)
    except BrokenPipeError, ConnectionResetError:
        return b""
    finally:
        connection.close()


def ask(local: str, request: dict[str, object], event: bytes = b"", start: bool = True) -> bytes | None:
    """The warm process's answer. One that has died or is outdated is replaced. None if there is none to ask."""
    header = request | {"release": release(), "id": os.urandom(8).hex()}
    message = json.dumps(header).encode() + b"\n" + event
    for _ in range(2):
        if not (connection := _connected(local) or (_start(local) if start else None)):
            return None
        if (reply := _exchange(connection, message, _patience(local))).startswith(ANSWER):
            return reply[1:]
    if not start:
        return None
    raise ConnectionError("The warm process ended without an answer")


def store_folder(cwd: str, named: str) -> str | None:
    """Where the local files lie. With a server, that is in the checkout."""
    if named and "://" not in named:
        return path.join(cwd, path.expanduser(named))
    found = places.find_store(cwd)
    if found or not named:
        return found
    return path.join(places.main_checkout(places.checkout(cwd) or cwd), places.STORE)


def run(host: str, given: dict[str, str]) -> None:
    local, name = "", ""
    try:
        event = sys.stdin.buffer.read()
        fields = json.loads(event.decode("utf-8-sig", "replace"))
        name = fields["hook_event_name"]
        cwd = fields.get("cwd") or next(iter(fields.get("workspace_roots") or ()), None) or os.getcwd()
        variables = {each: os.environ[each] for each in VARIABLES if os.environ.get(each)} | given
        if not (store := store_folder(cwd, variables.get("HARDWON_STORE", ""))):
            return
        local = places.make_local(store)
        headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        request = {"do": "hook", "host": host, "cwd": cwd, "variables": variables, "headless": headless}
        sys.stdout.buffer.write(ask(local, request, event) or b"")
    except Exception as error:  # noqa: BLE001  # nothing may stop the host
        _give_up(local, host, name, error)


def _give_up(local: str, host: str, name: str, error: Exception) -> None:
    late = isinstance(error, TimeoutError)
    why = "the warm process did not answer in time" if late else f"{type(error).__name__}: {error}"
    if not local:
        print(f"hardwon: the {host} hook did nothing. {why}", file=sys.stderr)
    else:
        note_problem(local, f"{host} {name}: {why}")
    if late and path.exists(path.join(local, READY)):
        from contextlib import suppress

        with suppress(OSError):  # a link takes no room on a full disk, and it may be there already
            os.link(path.join(local, READY), path.join(local, SLOW))
    if name in _ENDS_OF_A_TURN:
        print(json.dumps({"systemMessage": f"Hardwon may not have stored this turn: {why}. Run `hardwon doctor`."}))
