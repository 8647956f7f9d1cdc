"""The steps of a Markdown document. No steps are better than wrong ones, since its text is served as well."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

_NUMBERED = re.compile(r"(?:(step|phase)\s+)?(\d+)(?![.\d]*\d)[:.)]?\s*[-\u2013\u2014]?\s*(\S.*)", re.IGNORECASE)
_PLAIN = re.compile(r"(?:the )?(?:steps|workflow|process|procedure|instructions|checklist):?", re.IGNORECASE)
_PROCEDURE = re.compile(
    r"\b(?:steps?|workflow|process|procedure|instructions|checklist|how to|quick ?start|mitigation|remediation"
    r"|resolution|recovery|fix|solution|what to do|usage)\b",
    re.IGNORECASE,
)
_OTHER = re.compile(
    r"next step|further|see also|reference|resource|reading|related|contents|example|happened|timeline|cause|symptom"
    r"|reproduce|principle|rule|practice|tip|pitfall|mistake|avoid|never|don.t|do not|when to|feature|option|note"
    r"|prerequisite|requirement|question|lesson|impact|issue|limitation|overview"
    r"|not to|before|rollback|roll back|revert|undo",
    re.IGNORECASE,
)
_NO_ORDER = re.compile(r"[*_]*(?:\[|https?:|\d|(?:an?|the|we|i|it|they|our|this|there)\s)|.*\?[*_]*$", re.IGNORECASE)

_FORBIDS = re.compile(
    r"\b(?:never|not|don.t|avoid|mistakes?|causes?|reasons?|symptoms?|see|read)\b.*:[*_]*$", re.IGNORECASE
)
_MOST_SECTIONS = 12
"""In a longer document, a list counts only under a heading such as "Steps". Any other is just a part of it."""


@dataclass
class _Section:
    heading: str
    level: int
    lists: list[list[str]] = field(default_factory=list)


def _sections(body: str) -> list[_Section]:
    """With their numbered lists, and their bullets if the heading is plainly "Steps" or the like."""
    tokens, sections = MarkdownIt().disable("inline").parse(body), [_Section("", 0)]
    filling: list[str] | None = None
    last: list[str] = []
    for place, token in enumerate(tokens):
        section = sections[-1]
        if token.type == "heading_open":
            sections.append(_Section(tokens[place + 1].content, int(token.tag[1])))
        elif token.level == 0 and token.type.endswith("_list_open"):
            is_steps = token.type == "ordered_list_open" or (_PLAIN.fullmatch(section.heading) and not section.lists)
            if last and token.attrs.get("start") == len(last) + 1:  # it goes on after a heading or a block of code
                filling = last
            elif is_steps and not _FORBIDS.search(tokens[place - 2].content[-300:] if place > 1 else ""):
                section.lists.append(filling := (last := []))
            else:
                filling = None
        elif (
            filling is not None
            and token.level == 3
            and token.type == "inline"
            and tokens[place - 2].type == "list_item_open"
        ):
            filling.append(token.content)
    return sections


def _by_heading(sections: list[_Section]) -> list[str]:
    """One series of numbered headings. A bare number counts only under a heading that promises a procedure."""
    series: dict[int, list[tuple[int, str]]] = {}
    for place, section in enumerate(sections):
        if found := _NUMBERED.fullmatch(section.heading):
            above = next(each.heading for each in reversed(sections[:place]) if each.level < section.level)
            if found[1] or (_PROCEDURE.search(above) and not _OTHER.search(above)):
                series.setdefault(section.level, []).append((int(found[2]), found[3]))
    top = series[min(series)] if series else []
    numbers = [number for number, _ in top]
    is_one_series = len(top) > 1 and numbers[0] <= 1 and numbers == sorted(set(numbers))
    return [title for _, title in top] if is_one_series else []


def _candidates(sections: list[_Section]) -> Iterator[tuple[bool, list[str]]]:
    """Each list that gives orders, and whether its heading plainly calls it the procedure."""
    for place, section in enumerate(sections):
        is_title, is_plain = place <= 1 and section.level <= 1, bool(_PLAIN.fullmatch(section.heading))
        promises_steps = _PROCEDURE.search(section.heading) and not _OTHER.search(section.heading)
        if is_plain or ((is_title or promises_steps) and len(sections) <= _MOST_SECTIONS):
            for items in section.lists:
                if 2 * sum(bool(_NO_ORDER.match(item)) for item in items) < len(items):
                    yield is_plain, items


def outline(body: str) -> tuple[str, list[str]]:
    """The first heading, and the steps. Where several lists have an equal claim, there are none."""
    sections = _sections(body)
    candidates = list(_candidates(sections))
    best = [items for is_plain, items in candidates if is_plain] or [items for _, items in candidates]
    heading = next((each.heading for each in sections if each.heading), "")
    return heading, _by_heading(sections) or (best[0] if len(best) == 1 else [])
