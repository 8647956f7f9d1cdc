"""The warm process. It keeps the model and the store open, and answers hooks on a socket, its standard input."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hardwon import HardwonError, Memory, credentials
from hardwon.verbs import Verbs

from hardwon_api.hosts import hook
from hardwon_api.hosts.adapters import HOSTS
from hardwon_api.hosts.journal import Conversation
from hardwon_api.hosts.loop import Loop
from hardwon_api.project import Address, Project, Settings
from hardwon_api.project_memory import ProjectMemory, open_personal

UPKEEP_SECONDS = 10
LARGEST_EVENT = 64_000_000
_SERVER_TIMEOUT = 20
_FEW = 5
_QUIET_SECONDS = 0.5


class Memories:
    """The stores that this process has opened."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._shared: dict[Address, Verbs] = {}
        self._projects: dict[str, Project] = {}
        self._personal: Memory | None = None

    def of(self, conversation: Conversation) -> ProjectMemory:
        settings = Settings.read(self._folder)
        token = {"HARDWON_TOKEN": conversation.token} if conversation.token else {}
        address = Address.of(str(self._folder), settings, conversation.variables | token)
        with self._lock:
            if conversation.cwd not in self._projects:
                self._projects[conversation.cwd] = Project.around(conversation.cwd)
            if address not in self._shared:
                self._shared[address] = address.open(role="agent", timeout=_SERVER_TIMEOUT)
            with suppress(HardwonError):  # `hardwon doctor` says what is wrong with it
                self._personal = self._personal or open_personal(beside=address.store)
        project, shared = self._projects[conversation.cwd], self._shared[address]
        if isinstance(shared, Memory):
            person = conversation.variables.get("HARDWON_ACTOR") or settings.actor or project.person
            shared = shared.acting_as(f"{person}/{conversation.host}")
        return ProjectMemory(shared, self._personal, project)

    def look_again_at(self, cwd: str) -> None:
        """Its remote, or its person, may have changed since the last conversation."""
        with self._lock:
            self._projects[cwd] = Project.around(cwd)

    def consolidate(self, is_quiet: Callable[[], bool]) -> None:
        """A few records at a time, so that hooks do not wait behind it. A server does that by itself."""
        for memory in [each for each in list(self._shared.values()) if isinstance(each, Memory)]:
            while is_quiet() and memory.consolidate(limit=_FEW).seen >= _FEW:
                pass


class Warm:
    def __init__(self, local: Path, listener: socket.socket) -> None:
        self._local, self._listener = local, listener
        self._release, self._socket = hook.release(), (local / hook.SOCKET).stat().st_ino
        self._memories = Memories(local.parent)
        self._loop = Loop(local, self._memories.of, self._note)
        self._last_request = time.monotonic()
        self._last_problem = "", 0.0
        self._ending, self._has_news = threading.Event(), threading.Event()

    def _note(self, problem: str) -> None:
        """A problem that lasts is noted every ten minutes."""
        last, at = self._last_problem
        if problem != last or time.monotonic() - at > 600:
            self._last_problem = problem, time.monotonic()
            hook.note_problem(str(self._local), credentials.mask_text(problem[:2000]))

    def _hook(self, request: dict[str, Any], body: bytes) -> Any:
        fields = json.loads(body.decode("utf-8-sig", "replace"))
        if not (host := HOSTS.get(request["host"])):
            raise HardwonError(f"There is no host {request['host']!r}. Give one of {', '.join(HOSTS)}.")
        if "cursor_version" in fields and host.name != "cursor":  # Cursor runs Claude Code's hooks beside its own
            return None
        if not (event := host.event(fields)):
            return None
        conversation = self._loop.journal.get(host.name, event.conversation, request["cwd"])
        variables = dict(request["variables"])
        paused = variables.pop("HARDWON_PAUSED", "0").lower() not in ("0", "false", "no")
        conversation.token, conversation.variables = variables.pop("HARDWON_TOKEN", None), variables
        conversation.cwd = request["cwd"]
        if event.moment == "start":
            self._memories.look_again_at(conversation.cwd)
        answer = self._loop.handle(conversation, event, request, paused or Settings.read(self._local.parent).paused)
        if event.moment in ("start", "stop"):
            self._has_news.set()
            with suppress(OSError):
                (self._local / f"seen-{host.name}").touch()
        return host.answer(fields["hook_event_name"], answer)

    def _answer(self, request: dict[str, Any], body: bytes) -> Any:
        match request["do"]:
            case "hook":
                return self._hook(request, body)
            case "pages":
                return self._loop.pages_fetched(request["host"])
            case "report":
                return self._loop.join(request["host"], request["report"])
            case _:
                return {"process": os.getpid()}

    def _end(self) -> None:
        """From now on, hooks start another process."""
        if not self._ending.is_set() and self._is_reachable():
            for name in (hook.READY, hook.SOCKET):
                (self._local / name).unlink(missing_ok=True)
        self._ending.set()

    def _is_reachable(self) -> bool:
        try:
            return (self._local / hook.SOCKET).stat().st_ino == self._socket
        except OSError:
            return False

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(OSError, ValueError):  # the hook has given up
            connection.settimeout(10)
            request, body = json.loads(stream.readline()), stream.read(LARGEST_EVENT)
            self._last_request = time.monotonic()
            if request["do"] == "stop" or request["release"] != self._release:
                self._end()
                connection.sendall(hook.ANSWER if request["do"] == "stop" else hook.OUTDATED)
                return
            try:
                answer = self._answer(request, body)
            except Exception as error:  # noqa: BLE001  # one bad event must not end the process
                self._note(f"{request.get('host', '')}: {type(error).__name__}: {error}")
                answer = None
            (self._local / hook.SLOW).unlink(missing_ok=True)
            connection.sendall(hook.ANSWER + (json.dumps(answer).encode() + b"\n" if answer else b""))

    def _upkeep(self) -> None:
        while True:
            try:
                is_safe = self._loop.sweep()
                idle = time.monotonic() - self._last_request > 60 * Settings.read(self._local.parent).idle_minutes
                self._memories.consolidate(lambda: time.monotonic() - self._last_request > _QUIET_SECONDS)
                if idle and is_safe:
                    self._end()
            except Exception as error:  # noqa: BLE001  # it is tried again
                self._note(f"upkeep: {type(error).__name__}: {error}")
            self._has_news.wait(UPKEEP_SECONDS)
            self._has_news.clear()
            time.sleep(1)  # the hooks of a start or a stop go first

    def run(self) -> None:
        threading.Thread(target=self._upkeep, daemon=True).start()
        self._listener.settimeout(0.5)
        workers: list[threading.Thread] = []
        while self._is_reachable() and not self._ending.is_set():
            with suppress(TimeoutError):
                workers.append(threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True))
                workers[-1].start()
            workers = [each for each in workers if each.is_alive()]
        self._listener.close()
        for each in workers:
            each.join(_SERVER_TIMEOUT)


def _warm_up(local: Path) -> None:
    """Until this is done, hooks wait longer."""
    with suppress(HardwonError):
        settings = Settings.read(local.parent)
        if not settings.store or not settings.store.startswith("http"):
            from hardwon.search import embedding
            from hardwon.semantic import validation  # noqa: F401  # it takes half a second, and the first episode needs it

            model = settings.model or os.environ.get("HARDWON_MODEL")
            embedding.choose(model, os.environ.get("HARDWON_MODEL_DIR"))(["Load the model."])
    with suppress(OSError):
        (local / hook.READY).touch()


if __name__ == "__main__":
    os.umask(0o077)
    os.chdir("/")
    for variable in hook.VARIABLES:  # each hook brings its own
        os.environ.pop(variable, None)
    threading.Thread(target=_warm_up, args=[Path(sys.argv[1])], daemon=True).start()
    Warm(Path(sys.argv[1]), socket.socket(fileno=0)).run()
    os._exit(0)  # without waiting for a pass of consolidation, which may be cut off anywhere
