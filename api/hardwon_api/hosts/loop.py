"""The one logic behind every host's hooks."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from hardwon import HardwonError, ToolInvocation, credentials
from hardwon.exchange.formats import turns
from hardwon.exchange.formats.runs import LONGEST_TASK
from hardwon.search import text
from hardwon.shell import recoveries

from hardwon_api import outline, write_ups
from hardwon_api.hosts import capture
from hardwon_api.hosts.adapters import HOSTS
from hardwon_api.hosts.advice import Adviser
from hardwon_api.hosts.events import Answer, Event
from hardwon_api.hosts.journal import Conversation, Journal, Turn
from hardwon_api.project_memory import ProjectMemory

ABANDONED_AFTER = 3600
"""Seconds without an event, after which a turn that never ended is stored as it stands."""
FORGOTTEN_AFTER = 24 * 3600
_OUR_TOOL = re.compile(r"hardwon[_:]|^MCP:(recall|report|remember)$")
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSW|API_?KEY|PRIVATE_?KEY|ACCESS_KEY")
_URGENT = ("degraded", "undermined", "objection", "conflict", "proposal", "ready", "failing", "quarantined")


def _without_own_secrets(value: Any) -> Any:
    """This process has the host's environment, so it knows those credentials even where nothing marks them."""
    secrets = [each for name, each in os.environ.items() if _SECRET_VARIABLE.search(name) and len(each) >= 12]

    def cleaned(each: Any) -> Any:
        if isinstance(each, str):
            for secret in secrets:
                each = each.replace(secret, credentials.MASK)
        elif isinstance(each, dict):
            each = {key: cleaned(item) for key, item in each.items()}
        elif isinstance(each, list):
            each = [cleaned(item) for item in each]
        return each

    return cleaned(value)


class Loop:
    def __init__(
        self, local: Path, memory_for: Callable[[Conversation], ProjectMemory], note: Callable[[str], None]
    ) -> None:
        self.journal, self._local = Journal(local / "turns"), local
        self._memory_for, self._note = memory_for, note

    @contextmanager
    def _going_on(self, conversation: Conversation) -> Iterator[None]:
        """What cannot be recalled or written now must not keep the rest from being done."""
        try:
            yield
        except (HardwonError, OSError) as error:
            self._note(f"{conversation.host}: {error}")

    def handle(self, conversation: Conversation, event: Event, request: dict[str, Any], paused: bool) -> Answer:
        answer = Answer()
        with conversation.lock:
            conversation.active_at, conversation.model = time.time(), event.model or conversation.model
            if paused:
                conversation.turn, conversation.calls = Turn(), []
            else:
                self._capture(conversation, event, request, answer)
            with self._going_on(conversation):
                self._advise(conversation, event, answer, paused)
            with self._going_on(conversation):
                self.journal.save(conversation)
        return answer

    def _capture(self, conversation: Conversation, event: Event, request: dict[str, Any], answer: Answer) -> None:
        is_ours = bool(_OUR_TOOL.search(event.tool))
        if event.moment == "prompt" and not event.text.lstrip().startswith(capture.OURS):
            answer.message = self._finish(conversation, {})
            asked = credentials.mask_text(text.excerpt(_without_own_secrets(event.text), LONGEST_TASK))
            conversation.turn = Turn(task=turns.task_of(asked, conversation.turn.task))
        elif event.moment == "before_call" and is_ours:
            conversation.calling_us_at = time.time()
        elif event.moment == "after_call" and not is_ours:
            arguments, output = _without_own_secrets([event.arguments, event.output])
            call = turns.invocation(event.tool, arguments, output, event.failed)
            with self._going_on(conversation):
                self.journal.add_call(conversation, request["id"], call)
        elif event.moment == "reply":
            conversation.turn.reply = self._reply(event)
        elif event.moment == "stop":
            self._stop(conversation, event, request["headless"], answer)
        elif event.moment in ("abort", "end"):
            self._finish(conversation, {})

    def _reply(self, event: Event) -> str:
        return credentials.mask_text(text.excerpt(_without_own_secrets(event.text), 20_000))

    def _stop(self, conversation: Conversation, event: Event, headless: bool, answer: Answer) -> None:
        turn = conversation.turn
        reply = self._reply(event) or turn.reply
        if turn.asked and turn.stored_calls is not None:
            if turn.draft and (method := write_ups.method_in(reply, turn.draft)):
                with self._going_on(conversation):
                    sources = [{"uri": url} for url in turns.pages_fetched(conversation.calls)]
                    provenance = {"model": conversation.model, "sources": sources}
                    self._memory_for(conversation).add(method | {"provenance": provenance})
            answer.message = self._finish(conversation, capture.report_in(reply, turn))
            return
        turn.reply = reply
        may_ask = bool(conversation.calls) and not (turn.asked or event.continued)
        write_up = self._write_up(conversation) if may_ask else ""
        if not (write_up or (may_ask and capture.is_worth_asking(conversation))):
            answer.message = self._finish(conversation, {})
            return
        conversation.unsent.append(capture.episode(conversation, self._memory_for(conversation), {}))
        turn.asked, turn.stored_calls = True, len(conversation.calls)
        answer.message, answer.request = self._send(conversation), capture.request(turn, headless, write_up)

    def _write_up(self, conversation: Conversation) -> str:
        with self._going_on(conversation):
            if (assignment := self._memory_for(conversation).assignment()).draft:
                conversation.turn.draft = assignment.draft.id
                return write_ups.for_a_reply(assignment)
        return ""

    def _finish(self, conversation: Conversation, report: dict[str, Any]) -> str:
        """Store the turn if it has anything new, and begin another with the same task. Gives word for the person."""
        turn = conversation.turn
        if report or len(conversation.calls) > (turn.stored_calls or 0):
            conversation.unsent.append(capture.episode(conversation, self._memory_for(conversation), report))
        conversation.turn, conversation.calls = Turn(task=turn.task, asked=turn.asked or bool(report)), []
        return self._send(conversation)

    def _send(self, conversation: Conversation) -> str:
        if not conversation.unsent:
            return ""
        kept, said = False, ""
        with self._going_on(conversation):
            self.journal.save(conversation)
            kept = True
        while conversation.unsent:
            record = conversation.unsent[0]
            try:
                if (stored := capture.send(self._memory_for(conversation), record)).quarantined:
                    said = f"Hardwon stored this turn. {outline.how_to_release(stored)}"
            except capture.NEVER_STORABLE as error:
                said = self._set_aside(record, error)
            except HardwonError as error:
                self._note(f"{conversation.host}: a turn is waiting to be stored. {error}")
                where = "It is kept" if kept else "It is held in memory only"
                return f"Hardwon could not store this turn. {where}, and will be tried again. {error}"
            del conversation.unsent[0]
        return said

    def _set_aside(self, record: dict[str, Any], error: HardwonError) -> str:
        path = self._local / f"refused-{record['id']}.json"
        with suppress(OSError):
            path.write_bytes(orjson.dumps(record))
        self._note(problem := f"The store refused a turn, which is kept in {path}. {error}")
        return problem

    def _advise(self, conversation: Conversation, event: Event, answer: Answer, paused: bool) -> None:
        if event.moment not in ("start", "prompt", "before_call", "after_call") or _OUR_TOOL.search(event.tool):
            return
        host, memory = HOSTS[conversation.host], self._memory_for(conversation)
        adviser, told = Adviser(memory, host, conversation, event), ""
        if event.moment == "start":
            if event.forgot:
                conversation.shown = {" compacted"}
            answer.context, answer.message = adviser.rules(), self._awaiting(memory, paused)
            return
        if event.moment == "before_call":
            told = adviser.before_call()
        elif paused:  # a recall would keep the prompt in its receipt
            told = ""
        elif event.moment == "prompt" and conversation.turn.task and not conversation.turn.asked:
            told = adviser.on_prompt(conversation.turn.task)
        elif event.moment == "after_call" and conversation.calls:
            last = ToolInvocation(**conversation.calls[-1])
            shell = recoveries.calls_of([last])
            if any(call.failed and call.steps for call in shell) or (last.error and not shell):
                told = adviser.on_error(str(last.error or last.result))
        told = "\n".join(filter(None, [conversation.held, told]))
        if event.moment in host.reaches_model:
            answer.context, conversation.held = told, ""
        else:
            answer.message, conversation.held = told.removeprefix(conversation.held).strip(), told

    def _awaiting(self, memory: ProjectMemory, paused: bool) -> str:
        if paused:
            return "Hardwon is paused, and records nothing. Run `hardwon resume` to go on."
        awaiting = memory.status().awaiting
        if count := sum(awaiting.get(concern, 0) for concern in _URGENT):
            return f"Hardwon: {count} {'record awaits' if count == 1 else 'records await'} you. Run `hardwon queue`."
        return ""

    def _callers(self, host: str) -> list[Conversation]:
        """The conversations from which a call to one of our tools may come."""
        every = [each for each in self.journal.all() if each.is_open and (host not in HOSTS or each.host == host)]
        return [each for each in every if time.time() - each.calling_us_at < 120] or every

    def pages_fetched(self, host: str) -> list[str]:
        """Where several conversations may be the caller, the pages of them all."""
        return [url for each in self._callers(host) for url in turns.pages_fetched(each.calls)]

    def join(self, host: str, report: dict[str, Any]) -> str | None:
        """Make a report part of the turn that it is about, and give that episode's id. None if there is no telling."""
        receipt = report.pop("receipt", None)
        by_receipt = [each for each in self.journal.all() if receipt and each.turn.receipt == receipt]
        if len(callers := by_receipt or self._callers(host)) != 1:
            return None
        with (conversation := callers[0]).lock:
            turn = conversation.turn
            id = turn.id if turn.stored_calls is None else f"{turn.id}-2"
            self._finish(conversation, report | ({"receipt": receipt} if receipt else {}))
            conversation.calling_us_at = 0.0
            with self._going_on(conversation):
                self.journal.save(conversation)
        return id

    def sweep(self) -> bool:
        """Store what is waiting or was abandoned, and forget old conversations. False if a turn is only in memory."""
        safe = True
        for conversation in self.journal.all():
            with conversation.lock:
                idle = time.time() - conversation.active_at
                try:
                    if idle > ABANDONED_AFTER and conversation.is_open:
                        self._finish(conversation, {})
                    self._send(conversation)
                    if idle > FORGOTTEN_AFTER and not conversation.unsent:
                        self.journal.drop(conversation)
                    else:
                        self.journal.save(conversation)
                except HardwonError, OSError:
                    safe = safe and not conversation.unsent
        return safe
