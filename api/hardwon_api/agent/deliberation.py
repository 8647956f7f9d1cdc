"""The steps that cost a call of their own, and are taken only where the task or its risk asks for them."""

import re
from typing import Any

from hardwon.records.base import Context
from hardwon.verbs import Verbs

from hardwon_api.agent.models import NoReplyError
from hardwon_api.agent.ticks import Ticks
from hardwon_api.agent.workspace import ESSENTIAL, HIGH, data

_LARGE_FROM = 150  # words
_ITEM = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s+(.*\w.*)$", re.MULTILINE)
_MOST_ITEMS = 8


def items(reply: str) -> list[str]:
    return _ITEM.findall(reply)


def is_large(task: str) -> bool:
    return len(task.split()) >= _LARGE_FROM or len(items(task)) >= 3


def plan(ticks: Ticks) -> None:
    reply = ticks.say("plan", request="Do not answer yet. List the few steps that this task needs.")
    ticks.fire("planning", data("your_plan", reply, HIGH))


def options(ticks: Ticks, memory: Verbs, context: Context) -> None:
    """Those that differ most from each other and from what was tried, less any that is a known failure."""
    request = (
        "Do not answer yet. List five different approaches, some by analogy, one a line, "
        "each as: - approach | benefit | cost | how to test it"
    )
    lines = items(ticks.say("options", request=request))[:_MOST_ITEMS]
    by_idea = {idea: line for line in lines if (idea := line.partition("|")[0].strip())}
    safe = [idea for idea in by_idea if not any(hit.fit == "fitting" for hit in memory.check(idea, context=context))]
    for each in memory.diverse(safe, count=3) if safe else ():
        tried = any(near.successes for near in each.nearest[:1] if near.similarity > 0.8)
        support = "like one that worked" if tried else "a like one failed" if each.failed_nearby else "speculative"
        ticks.fire("options", data("option", f"{by_idea.get(each.text, each.text)} ({support})"))


def perspectives(ticks: Ticks) -> list[dict[str, Any]]:
    """They are made up, so they are stored as synthetic and mild. They inform, and block nothing."""
    request = (
        "Do not answer yet. List who would be affected and what each would object to, one a line, as: - who: objection"
    )
    objections = []
    for line in items(ticks.say("perspectives", request=request))[:_MOST_ITEMS]:
        who, _, what = line.rpartition(": ")
        ticks.fire("perspectives", data("imagined_objection", line))
        fields = {"perspective": who, "severity": "low", "simulated": True, "provenance": {"synthetic": True}}
        objections.append({"kind": "objection", "text": what.strip() or line, **fields})
    return objections


def second_look(ticks: Ticks, draft: str) -> str:
    """Why the draft should go to a person. Empty if it need not."""
    request = (
        "Does your draft do the task, on enough evidence, with no conflict left unsaid? Reply YES, or NO: and why."
    )
    try:
        verdict = ticks.say("review", [data("your_draft", draft, ESSENTIAL)], request)
    except NoReplyError as error:
        return f"It could not be reviewed. {error}"
    ticks.fire("review")
    return f"Its own review said: {verdict[:500]}" if re.match(r"\W*no\b", verdict, re.IGNORECASE) else ""
