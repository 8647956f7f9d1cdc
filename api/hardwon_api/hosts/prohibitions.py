"""The "never" rules of a project's rule files, and the tool calls that would break them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any

from hardwon.exchange.formats import rule_files, turns
from hardwon.search import text
from hardwon.shell import commands
from hardwon.shell.commands import Step

_LARGEST = 1_000_000
_CODE = re.compile(r"`+([^`]+)`+")
_NEVER = re.compile(r"\b(?:never|don['’]t|do not|must not|mustn['’]t|should not|shouldn['’]t|avoid|not)\b:?", re.I)
_NO_BAN = re.compile(r"\W*(forget|hesitate|skip|omit|need|have to|worry|assume|leave out)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"[.!?;:](?:\s|$)|\s[-–—|(]|[–—]|,\s*(?:it|this|they|we|that|use|run|do|edit|ask)\b"
    r"|\b(?:instead|but|because|since|unless|without|before|until|when|if|as|so|prefer|always)\b",
    re.IGNORECASE,
)
_LIGHT = frozenset(
    text.words("""use run call execute invoke ever directly manually hand yourself command commands branch repo
    repository project here plain bare raw flag option against just straight again try attempt folder directory file
    files under anything inside within""")
)
_CHANGES = frozenset(text.words("edit modify change touch write alter update delete remove overwrite hand-edit add"))
_READS = frozenset(text.words("read open print cat view access touch"))
_SHORT_FOR = {
    "git": {"-f": "--force", "-n": "--no-verify"},
    "docker": {"-v": "--volumes", "-f": "--force"},
    "rm": {"-r": "--recursive", "-f": "--force"},
    **{program: {"i": "install"} for program in ("npm", "pnpm", "bun")},
}


@dataclass(frozen=True)
class Ban:
    """One thing that a rule forbids."""

    file: str
    rule: str
    clause: str


def files_in(top: Path, cwd: Path) -> Iterator[Path]:
    """Those of the checkout's top, and of each folder down to where the agent works."""
    folders = [each for each in (cwd, *cwd.parents) if each.is_relative_to(top)] or [top]
    for folder in reversed(folders):
        yield from (path for name in (*rule_files.NAMES, ".claude/CLAUDE.md") if (path := folder / name).is_file())
    for name in rule_files.FOLDERS:
        if (top / name).is_dir():
            yield from sorted(path for path in (top / name).rglob("*.md*") if path.is_file())


@lru_cache(256)
def _rules(path: Path, changed: int) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return [rule.text for rule in rule_files.rules(file.read(_LARGEST))]


def rules_of(path: Path) -> list[str]:
    return _rules(path, path.stat().st_mtime_ns)


@lru_cache(4096)
def _clauses(rule: str) -> list[str]:
    """What follows each "never", up to the reason or the advice."""
    prose = _CODE.sub(lambda code: "x" * len(code[0]), rule).replace("**", "  ")
    clauses = []
    for never in _NEVER.finditer(prose):
        is_contrast = never[0].lower() != "not" or prose[: never.start()].rstrip().endswith((",", "("))
        end = _CLAUSE_END.search(prose, never.end() + 1)
        while end and end[0].startswith(" -") and not prose[end.end() : end.end() + 1].isspace():  # it is a flag
            end = _CLAUSE_END.search(prose, end.end() + 1)
        clause = rule[never.end() : end.start() if end else len(rule)].replace("**", "").strip()
        if is_contrast and clause and not _NO_BAN.match(clause):
            clauses.append(clause)
    return clauses


def _given(step: Step) -> set[str]:
    """Its words. What is quoted and has spaces, such as a commit message, is only text."""
    words = {word for word in step.words if " " not in word} | {step.program}
    for flags in [word for word in words if re.fullmatch(r"-[A-Za-z]+", word)]:
        words |= {f"-{letter}" for letter in flags[1:]}
    words |= {long for short, long in _SHORT_FOR.get(step.program, {}).items() if short in words}
    words |= {short for short, long in _SHORT_FOR.get(step.program, {}).items() if long in words}
    return words | {word.partition("=")[0] for word in words}


def _is_like(banned: Step, step: Step) -> bool:
    given = _given(step)
    if banned.words[0].startswith("-"):
        return banned.words[0] in given
    wrappers = step.words[: len(step.words) - len(step.core)]
    if banned.program != step.program and banned.words[0] not in wrappers:
        return False
    wanted = [word for word in banned.words[1:] if not re.search(r"[<>*]|\.\.\.|…", word)]
    letters = [
        [f"-{letter}" for letter in word[1:]] if re.fullmatch(r"-[A-Za-z]+", word) else [word] for word in wanted
    ]
    return all(word in given or given.issuperset(each) for word, each in zip(wanted, letters, strict=True))


def _forbids_step(clause: str, step: Step) -> bool:
    spans = _CODE.findall(clause)
    banned = [each[-1] for span in spans if (each := commands.all_steps(span))]
    is_choice = bool(re.search(r"`\s*(,|or|and|nor|/)", clause))
    alone = _CODE.sub(" ", clause)
    if banned and (is_choice or len(banned) == 1):
        if any(_is_like(each, step) for each in banned):
            return True
    elif banned and _is_like(banned[0], step):  # such as "`git push` to `main`"
        return set(spans[1:]) <= _given(step) or len(banned[0].words) > 2
    if step.only_looks or (banned and not set(text.words(alone)) - _LIGHT - _CHANGES):
        return False
    said = set(text.words(" ".join(_given(step))))
    for choice in re.split(r",|\bor\b|\bnor\b", clause):
        wanted = set(text.words(choice)) - _LIGHT
        if len(wanted) == 1 and wanted <= set(text.words(" ".join(step.goal + step.words[:1]))):
            return True
        if len(wanted) > 1 and len(wanted & said) >= max(min(3, len(wanted)), 0.75 * len(wanted)):
            return True
    return False


def _forbids_file(clause: str, file: str, changes: bool) -> bool:
    if not set(text.words(_CODE.sub(" ", clause))) & (_CHANGES if changes else _READS):
        return False
    named = _CODE.findall(clause) or re.findall(r"[\w.*-]*(?:/[\w.*/-]*|\.[\w*]+)", clause)
    patterns = (each.removeprefix("./").strip("/") for each in named)
    return any(fnmatch(f"/{file}/", f"*/{pattern}/*") for pattern in patterns if pattern)


def _touched(tool: str, arguments: Any, command: str) -> Iterator[tuple[str, bool]]:
    """Each file, and whether the call changes it."""
    if not command:
        yield from ((file, bool(turns.EDITS.search(tool))) for file in turns.files_of(arguments))
    for step in commands.all_steps(command) if command else ():
        changes = step.program in ("rm", "mv", "tee", "touch", "truncate") or (
            step.program == "sed" and "-i" in step.words
        )
        if changes or step.program in ("cat", "head", "tail", "less"):
            yield from ((word, changes) for word in step.core[1:])
    yield from ((file, True) for file in re.findall(r">\s*([\w./-]+)", command.partition("\n")[0]))


def _is_obeyed(rule: str, clause: str, steps: Sequence[Step], earlier: Sequence[Step]) -> bool:
    """Whether the call is what the rule asks for instead, or what the rule wants first has been run."""
    before, _, after = rule.partition(clause)

    def any_is_run(part: str, among: Sequence[Step], longer_than: int = 0) -> bool:
        named = (each[-1] for span in _CODE.findall(part) if (each := commands.all_steps(span)))
        return any(len(one.words) > longer_than and _is_like(one, step) for one in named for step in among)

    if re.match(r"\s*(without|before|until|unless)\b", after):
        return any_is_run(_CLAUSE_END.split(after, maxsplit=2)[1], [*earlier, *steps])
    banned = max((len(span.split()) for span in _CODE.findall(clause)), default=0)
    advice = f"{before} {after}"
    for other in _clauses(rule):
        advice = advice.replace(other, " ")
    return bool(banned) and any_is_run(advice, steps, longer_than=banned)


def broken(top: Path, cwd: Path, tool: str, arguments: Any, earlier: Sequence[Step] = ()) -> Iterator[Ban]:
    """`earlier` has the steps that have worked in this turn."""
    command = commands.command_of(arguments)
    steps = commands.all_steps(command) if command else ()
    touched = [(file.removeprefix(f"{top}/"), changes) for file, changes in _touched(tool, arguments, command)]
    for path in files_in(top, cwd) if steps or touched else ():
        for rule in rules_of(path):
            for clause in _clauses(rule):
                by_step = any(_forbids_step(clause, step) for step in steps)
                by_step = by_step and not _is_obeyed(rule, clause, steps, earlier)
                if by_step or any(_forbids_file(clause, *each) for each in touched):
                    yield Ban(path.relative_to(top).as_posix(), rule, clause)
