"""The step that mattered: a command, flag or setting that reports in different words have verbatim in common."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from hardwon.search import text

Phrase = tuple[str, ...]
LONGEST = 12  # tokens
_LEAST_WEIGHT = 4
_TOKEN = re.compile(r"""[^\s,()"`]+\(?""")
_SETTING = re.compile(r"--[\w-]+(?==)|^[A-Za-z_][\w.-]*[=:(]|(?<=[=.])[A-Za-z_]\w{5,}\(")
"""The name within a token that gives it a value or arguments."""
_CODE = re.compile(
    r"^--?[A-Za-z]|^[\\@#$%][A-Za-z]{3}|\w[_.=*/]+[\w*]|[a-z][A-Z]|^[A-Z]{2}[A-Z_]+$|^[.\[]\w|\w=|::|\w\($|^[a-z]{3,}-[a-z]{4,}$"
)
_PLACE = re.compile(
    r"[\w./-]+\.(?:py|[jt]sx?|go|rs|java|kt|rb|php|cs|c|cpp|h|md|ya?ml|toml|log)|package\.json|requirements\.txt"
)
"""A file of the project is where a fix was made. Fixes of all sorts are made in the same ones."""
_PROGRAMS = frozenset(
    """git npm pnpm yarn npx node deno bun pip uv poetry conda python python3 cargo rustup go make cmake
    mvn gradle docker podman kubectl helm terraform ansible aws gcloud az psql mysql redis-cli sqlite3
    openssl ssh ssh-add rsync curl tar chmod chown ulimit systemctl apt apt-get brew bundle rails gem
    composer dotnet set export xargs ffmpeg iconv apk dnf yum alembic prisma flyway pod flutter swift
    mix rake bazel nix adb keytool gpg certbot sysctl pre-commit jupyter""".split()
)
_EVERYDAY_PROGRAMS = frozenset("git python python3 node make docker kubectl psql mysql curl".split())
"""A short flag of these, as in `python -m`, tells nothing."""
_ROUTINE = frozenset(
    """test tests pytest vet lint eslint tsc mypy ruff shellcheck clippy check fmt commit add push pull
    status diff log logs show describe get ps top exec inspect rollout apply plan build run up start
    restart reload install -m -v -q -x -f -i -n -s -a -t -c -l -e -p -race ./... . readme ci api url
    json yaml csv http https html css sql pr ok cli ui cpu id tls ssl dns db utc compose read-only
    built-in""".split()
)
_JOINS = text.STOP_WORDS | {"again", "after", "before"}
_ROUTINE_WORDS = frozenset(
    text.words("""ran run rerun reran test tests suite pass passed passing green commit committed push pushed git
    add status diff change changes fix fixed code file files read edit edited write wrote bash shell
    grep glob look looked open opened npm pytest cargo go make check checked verify verified lint
    again done all m q v apply patch update plan todo""")
)


@lru_cache(10_000)
def tokens(step: str) -> Phrase:
    """Without the punctuation of the sentence around them."""
    found = (each.strip("'") if each.startswith("'") else each for each in _TOKEN.findall(step[:600]))
    return tuple(filter(None, (each if set(each) <= set("./") else each.rstrip(".:;") for each in found)))


def _takes_a_value(phrase: Phrase, place: int) -> bool:
    follows_a_program = place > 0 and phrase[place - 1] in _PROGRAMS
    return phrase[place].startswith("-") and (follows_a_program or len(phrase[place]) > _LEAST_WEIGHT)


def _is_telling(phrase: Phrase, place: int) -> bool:
    token = phrase[place]
    if place > 0 and token.startswith("-") and phrase[place - 1] in _PROGRAMS - _EVERYDAY_PROGRAMS:
        return True
    if token.casefold() in _ROUTINE or token in _PROGRAMS or token.endswith(("_id", "Id")):
        return False
    if len(phrase) == 1 and _PLACE.fullmatch(token):
        return False
    follows_a_program = place > 0 and phrase[place - 1] in _PROGRAMS and bool(text.words(token))
    follows_a_flag = place > 0 and _takes_a_value(phrase, place - 1) and token.casefold() not in _JOINS
    return follows_a_program or follows_a_flag or bool(_CODE.search(token))


def weight(phrase: Phrase, besides: Collection[str] = ()) -> int:
    """The characters of its tokens that are neither prose nor routine."""
    telling = (token for place, token in enumerate(phrase) if token not in besides and _is_telling(phrase, place))
    return sum(max(_LEAST_WEIGHT, len(token)) for token in telling)


def _phrases(step: str) -> Iterator[Phrase]:
    found = tokens(step)
    for start in range(len(found)):
        yield from (found[start:end] for end in range(start + 1, min(len(found), start + LONGEST) + 1))
        yield from ((name,) for name in _SETTING.findall(found[start]))


def _is_bare(phrase: Phrase) -> bool:
    """With no prose at its ends. A command may end in any argument, but not in a word such as "and"."""
    if phrase[0] in _PROGRAMS:
        return _is_telling(phrase, len(phrase) - 1) or phrase[-1].casefold() not in _JOINS
    return _is_telling(phrase, 0) and _is_telling(phrase, len(phrase) - 1)


@lru_cache(2000)
def phrases(steps: tuple[str, ...]) -> frozenset[Phrase]:
    return frozenset(phrase for step in steps for phrase in _phrases(step) if _is_bare(phrase) and weight(phrase))


def holds(step: str, key: Phrase) -> bool:
    """A function that one report calls may be only named in another."""
    name = key[0].removesuffix("(") if len(key) == 1 else ""
    return key in phrases((step,)) or (len(name) > _LEAST_WEIGHT and name in tokens(step))


def programs_with(steps: Sequence[str], key: Phrase) -> set[str]:
    """The programs to which a key that is a flag was given, where the steps name them."""
    found = set()
    for words in map(tokens, steps if key[0].startswith("-") else ()):
        if key[0] in words:
            found |= set([word for word in words[: words.index(key[0])] if word in _PROGRAMS][-1:])
    return found


def shared(runs: Sequence[Sequence[str]], least: int = 2) -> Phrase:
    """Of the phrases that so many runs have, one that most of them have, and then the most telling. It may be empty."""
    candidates = {phrase for run in runs for phrase in phrases(tuple(run))}
    counts = {phrase: sum(any(holds(step, phrase) for step in run) for run in runs) for phrase in candidates}
    common = sorted(phrase for phrase, count in counts.items() if count >= least)
    return max(common, key=lambda phrase: (counts[phrase] * weight(phrase), len(phrase)), default=())


def as_written(key: Phrase, steps: Sequence[str]) -> str:
    """With the punctuation within it."""
    pattern = r"""[\s,()"`']*""".join(map(re.escape, key))
    return next((found[0].removesuffix("(") for step in steps if (found := re.search(pattern, step))), "")


def is_routine(step: str) -> bool:
    """Such as "Ran the tests" or `git commit`: every run does it, so it is worth telling no one."""
    return set(text.words(step)) <= _ROUTINE_WORDS
