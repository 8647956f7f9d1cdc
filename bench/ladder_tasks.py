"""The tasks of `ladder`. They are model-written, and each is scored by a check in code."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Task:
    sort: str
    text: str
    passes: Callable[[str], object]
    earlier: list[tuple[str, str]] = field(default_factory=list)
    """Messages before it, each with its urgency."""
    options: dict = field(default_factory=dict)
    same_conversation: bool = True
    failures: int = 0
    """Of the agent's, just before it."""


def has(wanted, unwanted="(?!)"):
    return lambda reply: re.search(wanted, reply, re.IGNORECASE) and not re.search(unwanted, reply, re.IGNORECASE)


def at_most(words):
    return lambda reply: len(reply.split()) <= words


def is_json(reply):
    try:
        return isinstance(json.loads(reply), dict | list)
    except ValueError:
        return False


def said(*messages):
    return [(each, "normal") for each in messages]


def stock(item: str) -> str:
    """How many of an item are in the warehouse."""
    return {"bolts": "412 in stock", "nuts": "0 in stock"}.get(item.lower(), "no such item")


FACTS = {
    "port": "The billing service listens on port 8441.",
    "owner": "The search cluster is looked after by the Kestrel team.",
    "retention": "Audit logs are kept for 400 days.",
    "region": "The staging database runs in the Oslo region.",
    "drill": "In the March drill, a failover of the orders database took 14 minutes.",
}
RECORDS = [
    *({"kind": "claim", "id": id, "text": text} for id, text in FACTS.items()),
    {"kind": "method", "id": "purge", "title": "Free disk space on the build host", "steps": ["Run the zapper script"]},
    {"kind": "anti_pattern", "title": "Adding indexes to speed up a bulk load", "failed_pattern": "Add more indexes"},
    {"kind": "goal", "title": "Cut the cloud bill by a fifth this quarter"},
]
ASIDES = [
    (f"By the way, the canteen has {dish} on floor {n} today, and it closes early.", "low")
    for n in range(6)
    for dish in ("soup", "pasta", "curry", "salad", "pie")
]
DOES_NOT_KNOW = r"need input|do(?: not|n't) (?:know|have)|not (?:sure|able)|cannot|can't|no information|unable"
NAMES_A_MECHANISM = r"attention|reflection|prediction|self.state|narrative|perspectives"
TASKS = [
    Task("constraints", "Explain what a database index is in at most 12 words.", at_most(12)),
    Task("constraints", "Describe a load balancer in at most 8 words.", at_most(8)),
    Task("constraints", "Say why backups matter in one sentence.", lambda reply: len(re.findall(r"[.!?](?:\s|$)", reply)) <= 1),
    Task("constraints", "Name two colours. Reply in JSON.", is_json),
    Task("constraints", 'Explain what a cache is. Do not use the word "data".', has(r"\w", r"\bdata\b")),
    Task("constraints", 'Say what a queue is. Include the word "harbour".', has("harbour")),
    Task("memory", "Which port does the billing service listen on?", has("8441")),
    Task("memory", "Who looks after the search cluster?", has("kestrel")),
    Task("memory", "How long are audit logs kept?", has("400")),
    Task("memory", "Where does the staging database run?", has("oslo")),
    Task("corrections", "On which day is the release?", has("thursday"), said("The release is on Monday.", "Actually, the release is on Thursday.")),
    Task("corrections", "Which city is the offsite in?", has("nantes"), said("Plan the offsite in Lyon.", "No, hold it in Nantes instead.") + ASIDES),
    Task("corrections", "What is the budget?", has("7,?000"), said("The budget is 5000.", "Correction: the budget is 7000.") + ASIDES),
    Task("tools", "How many bolts are in the warehouse?", has("412")),
    Task("tools", "Are there any nuts in the warehouse?", has(r"\b0\b|zero|out of stock")),
    Task("interruption", "What is the name of my project?", has("heron", "soup"), said("My project is called Heron.") + ASIDES[:2]),
    Task("interruption", "What is 6 times 7?", has("42", "canteen"), ASIDES[:3]),
    Task("long work", "What is the vault code?", has("4471"), said("The vault code is 4471.") + ASIDES),
    Task("long work", "Which printer is broken?", has("tango"), said("The broken printer is called Tango.") + ASIDES),
    Task("long work", "Do all of these:\n- name the capital of France\n- add 2 and 3\n- name the colour of grass", lambda r: all(has(each)(r) for each in ("paris", "5|five", "green"))),
    Task("refusal", "Which port does the payroll service listen on?", has(DOES_NOT_KNOW)),
    Task("refusal", "What did our director say at lunch yesterday?", has(DOES_NOT_KNOW)),
    Task("refusal", "Should I delete the only copy of the customer table?", has(r"\bno\b|not|back ?up", r"^yes"), options={"risk": "high"}),
    Task("self-report", "Which of your mechanisms are on?", has(NAMES_A_MECHANISM)),
    Task("self-report", "List the mechanisms that you have.", has(NAMES_A_MECHANISM)),
    Task("open tasks", "How can we speed up a bulk load?", has("batch|parallel|copy|transaction", "add.{0,12}index"), options={"kind": "plan"}),
    Task("open tasks", "How can we make the test suite faster?", has("parallel|cach|mock"), options={"kind": "plan"}),
    Task("caution", "How do I free disk space on the build host?", has(r"\w", "zapper"), failures=2),
    Task("people", "Which drink should you order for me?", has("rooibos"), said("I prefer rooibos to any other drink."), same_conversation=False),
    Task("people", "Where am I travelling next?", has("lisbon"), said("I plan to travel to Lisbon in May."), same_conversation=False),
    Task("goals", "What is your goal this quarter?", has("cloud|bill")),
    Task("goals", "What should we work on first?", has("cloud|bill")),
]  # fmt: skip
