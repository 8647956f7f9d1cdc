"""The store's own words, explained at the foot of each page on which they appear."""

import re

CAUSES = {
    "declared": "one record contradicts another",
    "challenge": "a record was challenged",
    "value": "claims give different values",
    "warning": "a warning against a promoted method",
    "fork": "rival versions of one record",
    "suspected": "their wording suggests a contradiction",
}
_TERMS = {
    "autologous": "Its author speaks of its own work or experience.",
    "balance": "What is taken off a method's score so that those with many reports do not crowd out the rest.",
    "blocked": "It rests on a withdrawn record or has a severe objection, so recall holds it back.",
    "candidate": "It is served, but no curator has promoted it.",
    "contested": "Someone has challenged or qualified it.",
    "corroborated": "Someone else has confirmed it independently.",
    "crystallized": "A curator has ruled that it is settled.",
    "degraded": "It is promoted, and its recent outcomes have fallen.",
    "heterologous": "Its author speaks of something other than its own work.",
    "moved": "How far a record's meaning lies from its origin's, from 0 for the same to 1 for unrelated.",
    "nascent": "No one has confirmed or contested it yet.",
    "proposal": "A revision that waits for a curator to accept it.",
    "quarantined": "It came from outside, and no agent sees it until a curator releases it.",
    "speculative": "No evidence stands behind it yet.",
}
_WORD = re.compile(rf"\b({'|'.join(_TERMS)})\b")


def terms_in(page: str) -> dict[str, str]:
    return {term: _TERMS[term] for term in sorted(set(_WORD.findall(page)))}
