"""AGENTS.md, CLAUDE.md and their like, rule by rule."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from hardwon.exchange.options import Row

NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules")
FOLDERS = (".claude/rules", ".cursor/rules")
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FORBIDS = re.compile(r"\W*(never|don['’]?ts?|do not|avoid|forbidden|prohibited)( do| run| use| this| these)*\W*", re.I)
_NEGATIVE = re.compile(r"\W*(never|don['’]?t|do not|avoid|no)\b", re.IGNORECASE)


class Rule(NamedTuple):
    text: str
    heading: str


def is_rule_file(path: Path) -> bool:
    return path.name in NAMES or (path.suffix in (".md", ".mdc") and path.parent.as_posix().endswith(FOLDERS))


def rules(source: str) -> list[Rule]:
    """Each list item, paragraph and table row. An item of a list of things never to do says so itself."""
    tokens = MarkdownIt().enable("table").parse(_FRONTMATTER.sub("", source))
    found: list[Rule] = []
    heading = lead = ""
    for place, token in enumerate(tokens):
        opener, said = tokens[place - 1].type, " ".join(token.content.split())
        if token.type == "fence" and found and found[-1].text.endswith(":"):
            found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{token.content.strip()}")
        elif token.type != "inline" or not said or opener == "th_open":
            continue
        elif opener == "heading_open":
            heading = lead = said
        elif opener == "td_open" and tokens[place - 2].type == "td_close" and found:
            found[-1] = found[-1]._replace(text=f"{found[-1].text} | {said}")
        elif _FORBIDS.fullmatch(said):
            lead = said
        elif token.level > 1 and _FORBIDS.fullmatch(lead) and not _NEGATIVE.match(said):
            found.append(Rule(f"Never: {said}", heading))
        else:
            lead = said if token.level == 1 else lead
            found.append(Rule(said, heading))
    return [rule for rule in found if not rule.text.endswith(":") and not rule.text.startswith(("@", "<!--"))]


def read(path: Path, source: str) -> Iterator[Row]:
    provenance = {"sources": [{"uri": path.resolve().as_uri()}]}
    for number, rule in enumerate(rules(source), 1):
        tags = [rule.heading[:100]] if rule.heading else []
        yield Row(f"{path} rule {number}", {"kind": "claim", "text": rule.text, "tags": tags, "provenance": provenance})
