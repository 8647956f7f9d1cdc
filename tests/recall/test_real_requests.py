"""Recall on what agents really send: pasted logs, long preambles, small talk, and other languages."""

import pytest
from hardwon.search import windows
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import ROLLBACK, TASK, claim, ids, links, method, outcomes

CERT = {"kind": "method", "id": "cert", "title": "Renew an expired TLS certificate", "steps": ["Request one"]}
LOGS = {"kind": "method", "id": "logs", "title": "Trim noisy worker logs", "steps": ["Lower the log level"]}
QUESTION = "How do I renew the expired TLS certificate?"
LOG = "\n".join(
    f"2026-03-02 10:{n:02}:11 INFO worker-{n} finished job {n} queue=q{chr(97 + n % 26)}" for n in range(60)
)
TRACEBACK = "Traceback (most recent call last):\n" + "".join(
    f'  File "/srv/worker/log_{chr(97 + n)}.py", line {n}, in emit\n    self.stream.write(message)\n' for n in range(25)
)
NPM = "\n".join(f"npm warn deprecated log{chr(97 + n)}@1.{n}.0: this worker is no longer supported" for n in range(25))
PREAMBLE = " ".join(
    f"You are a careful assistant, and on {day} you keep your answers {manner} and explain what you changed."
    for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
    for manner in ("short", "polite", "exact", "plain")
)


@pytest.mark.parametrize(
    "request_",
    [
        f"{LOG}\n\n{QUESTION}",
        f"{QUESTION}\n{LOG}",
        f"{LOG}\n{QUESTION}\n{TRACEBACK}",
        f"```\n{TRACEBACK}```\nhow do i renew the expired tls certificate",
        f"{' '.join(LOG.split())} {QUESTION}",
        f"{LOG}\n\n{QUESTION}".replace("\n", "\r\n"),
        f"{PREAMBLE}\n\n{QUESTION}",
        f"{PREAMBLE} {QUESTION}",
        f"{NPM}\n{QUESTION}\n{NPM}",
        f"{NPM}\n\nrenew our expired tls certificate\n\n{NPM}",
        f"{NPM} {QUESTION}",
        f"{LOG * 20}\n\n{QUESTION}",
    ],
    ids=[
        "after",
        "before",
        "between",
        "fenced",
        "one line",
        "crlf",
        "preamble",
        "one paragraph",
        "inside",
        "alone",
        "typed on",
        "huge",
    ],
)
def test_a_question_is_found_wherever_it_stands_in_a_long_request(embedded, request_):
    embedded.add_many([LOGS, CERT, ROLLBACK])
    best = embedded.recall(request_).methods[0]
    assert (best.id, best.fit) == ("cert", "fitting")


def test_a_pasted_error_is_searched_for_too(agent):
    error = "psycopg2.OperationalError: FATAL: remaining connection slots are reserved for superusers"
    agent.add({"kind": "anti_pattern", "id": "slots", "title": "Too many connections", "failed_pattern": error})
    assert ids(agent.recall(f"fix this\n{error}\n" + f"{error} (retry)\n" * 3, unasked=True).warnings) == ["slots"]


@given(st.lists(st.sampled_from([LOG, TRACEBACK, PREAMBLE, QUESTION, "```", "\n", " ", "检索失败。" * 90]) | st.text()))
def test_any_request_takes_a_bounded_number_of_windows(parts):
    request = "x" + "\n".join(parts)
    reading = windows.read(request)
    assert 1 <= len(reading.windows) <= 12 and 0 <= reading.unread < len(request)
    assert all(0 < len(window.text) <= 900 for window in reading.windows) and windows.gist(request).strip()


@pytest.mark.parametrize(
    "start", [f"{PREAMBLE}\n\n", f"{LOG}\n\n", f"{PREAMBLE.partition(' You')[0]} "], ids=["preamble", "log", "short"]
)
def test_a_stored_task_is_found_and_shown_from_behind_what_comes_before_it(agent, start):
    tasks = ["Rotate the signing keys of the gateway", "Archive last year's invoices", "Resize the product photos"]
    runs = [agent.report(None, "success", task=start + task) for task in tasks]
    for asked in ("archive the invoices of last year", f"{start}Archive the invoices of last year"):
        packet = agent.recall(asked, unasked=True)
        assert ids(packet.episodes)[0] == runs[1].id and tasks[1] in packet.to_prompt(300)
    if LOG not in start:  # the same log is a likeness, and the same preamble is none
        assert ids(agent.recall(f"{start}Archive the invoices", unasked=True).episodes) == [runs[1].id]
        assert agent.recall(f"{start}Book a dentist", unasked=True).to_prompt() == ""
    assert tasks[1][:15] in runs[1].record.headline()


def test_a_method_learns_from_the_task_and_not_from_its_log(agent):
    agent.add_many([LOGS, method("m", "Procedure seven", steps=[], preconditions=[])])
    agent.report("m", "success", task=f"{LOG}\n\n{QUESTION}")
    assert ids(agent.recall("renew a TLS certificate", unasked=True).methods) == ["m"]


@pytest.mark.parametrize("turn", ["thanks, now commit it", "yes", "looks good, go ahead", "Как приготовить борщ?"])
def test_a_turn_that_nothing_answers_gets_nothing_unasked_and_is_not_told_to_act(embedded, turn):
    russian = method(
        "ru", "Как откатить неудачную миграцию базы данных", steps=["Остановить запись", "Сравнить строки"]
    )
    embedded.add_many([ROLLBACK, CERT, russian])
    outcomes(embedded, "rollback", "SSS")
    asked = embedded.recall(turn)
    assert (asked.assessment.unknown, asked.assessment.confidence < 0.3) == ("out_of_scope", True)
    assert "Stop the writers" not in asked.to_prompt() and not embedded.unreported()
    assert embedded.recall(turn, unasked=True).to_prompt() == ""
    assert ids(embedded.recall("откатить миграцию базы", unasked=True).methods) == ["ru"]


def test_small_talk_that_nobody_asked_about_makes_no_lacuna(embedded):
    embedded.add(ROLLBACK)
    for _ in range(4):
        embedded.recall("thanks, now commit it", unasked=True)
    embedded.consolidate()
    assert not embedded.list(kind="lacuna")


def test_a_weak_hit_takes_one_line_and_none_when_unasked(agent):
    agent.add_many([ROLLBACK, method("plan", "Plan the tables of a new database", steps=["Draw them"])])
    packet = agent.recall(TASK)
    assert [(hit.id, hit.fit) for hit in packet.methods] == [("rollback", "fitting"), ("plan", "weak")]
    assert "\nWEAK [plan] Plan the tables" in packet.to_prompt() and "Draw them" not in packet.to_prompt()
    unasked = agent.recall(TASK, unasked=True)
    assert "[plan]" not in unasked.to_prompt() and agent.receipt(unasked.receipt).served == ["rollback"]


def test_the_assessment_agrees_with_the_packet(agent):
    agent.add_many([ROLLBACK, claim("c", "A failed database migration is announced in the channel")])
    untried = agent.recall(ROLLBACK["title"]).assessment
    assert (untried.unknown, untried.confidence < 0.75) == ("no_evidence", True)
    outcomes(agent, "rollback", "SSS")
    agent.report(None, "success", task=TASK)
    sound, held = (agent.recall(TASK, context={"database": name}).assessment for name in ("postgres", "mysql"))
    assert (sound.unknown, sound.confidence > 0.75) == (None, True)
    assert (held.unknown, held.confidence < 0.3, "act" in held.next_action.lower()) == ("not_retrieved", True, False)


def test_a_failed_latest_run_is_a_doubt_and_a_revision_is_no_evidence(agent):
    agent.add(ROLLBACK)
    later = agent.revise("rollback", {"tags": ["sql"]}).id
    assert agent.recall(TASK).methods[0].support == "speculative"
    for outcome in ("success", "success", "failure"):
        agent.report(later, outcome, task=TASK)
    assert "latest run of this failed" in agent.recall(TASK).assessment.next_action
    agent.report(later, "success", task=TASK)
    assert agent.recall(TASK).assessment.unknown is None


def test_failed_runs_alone_are_no_advice_to_act(agent):
    agent.report(None, "failure", task=TASK)
    assert "how this fails" in agent.recall(TASK).assessment.next_action


def test_a_warning_stays_when_its_method_is_held_back_unless_it_does_not_apply_there_either(agent):
    warning = {"kind": "anti_pattern", "title": "Lost rows", "links": links(warns_against="rollback")}
    only_postgres = {"triggering_conditions": [{"key": "database", "value": "postgres"}]}
    agent.add_many([ROLLBACK, warning | {"id": "anywhere"}, warning | {"id": "postgres"} | only_postgres])
    packet = agent.recall(TASK, context={"database": "mysql"}, unasked=True)
    assert (ids(packet.methods), ids(packet.warnings)) == ([], ["anywhere"])
