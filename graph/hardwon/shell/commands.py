"""A command line as its steps. A step is one program, with its variables, flags and other words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from posixpath import basename
from typing import TYPE_CHECKING, Any

import orjson

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LONGEST = 20_000
_LOOKING = frozenset(
    """ls ll cat head tail less more grep egrep fgrep rg ag find fd tree wc sort uniq cut tr awk sed nl echo printf
    pwd cd pushd popd which type whereis file stat du df diff cmp tee true false test [ sleep date whoami id uname
    hostname ps jq xargs basename dirname realpath readlink read set exit clear man patch apply_patch ed od xxd column
    printenv""".split()
)
_LOOKING_WITH = {
    "git": frozenset("status diff log show blame grep ls-files rev-parse describe".split()),
    **dict.fromkeys(("pip", "npm", "conda"), frozenset("list show freeze ls info view".split())),
}
_WRAPPERS = frozenset("env time timeout nice nohup exec command sudo doas npx bunx uvx xvfb-run".split())
_RUNNERS = frozenset(("uv run", "poetry run", "pipenv run", "pdm run", "conda run", "bundle exec", "pnpm exec"))
_INTERPRETERS = frozenset("python node ruby bash sh zsh perl php deno".split())
_SHELLS = frozenset(("bash", "sh", "zsh"))
_VERSION = re.compile(r"(?<=[a-z])\d+(\.\d+)*$")
_PLAIN = re.compile(r"[A-Za-z][\w:-]*")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_DOCUMENT = re.compile(
    r"""(?P<start><<-?\s*['"]?(?P<end>\w+)[^\n]*)\n.*?(?:^\s*(?P=end)$|\Z)""", re.DOTALL | re.MULTILINE
)
_TEST_RUNNER = re.compile(
    r"py\.?test|unittest|nose(tests)?|tox|nox|jest|vitest|mocha|rspec|ctest|phpunit|(run_?)?tests?(\.\w+)?"
)
_TEST_GOALS = frozenset(("test", "verify"))
_TAKE_FILES = frozenset("mkdir touch rm mv cp ln chmod".split())
_ACTS = frozenset(("rm", "kill", "-delete", "chmod", "chown"))
_INSTALLS = frozenset(("install", "add", "i", "get"))


def _name(program: str) -> str:
    """`/usr/bin/python3.12` is `python`."""
    return _VERSION.sub("", basename(program))


@dataclass(frozen=True)
class Step:
    text: str
    """As it was typed, less its redirections."""
    words: tuple[str, ...]
    """Its variables, its program and its arguments, without their quotes."""

    @cached_property
    def core(self) -> tuple[str, ...]:
        """From the program that does the work. `CI=1 uv run python -m pytest -q` has `pytest -q`."""
        words, wrapped = self.words, False
        while words[1:]:
            name = _name(words[0])
            if " ".join((name, words[1])) in _RUNNERS or (name == "python" and words[1] == "-m" and words[2:]):
                words, wrapped = words[2:] or words[1:], True
            elif name in _WRAPPERS or _VARIABLE.match(words[0]):
                words, wrapped = words[1:], True
            elif wrapped and words[0] in ("-n", "--name", "--with", "-u", "-p"):
                words = words[2:] or words[1:]
            elif wrapped and (words[0].startswith("-") or words[0][:1].isdigit()):
                words = words[1:]
            else:
                break
        return words

    @cached_property
    def program(self) -> str:
        """A script is its own program, whichever interpreter is named before it."""
        name = _name(self.core[0])
        script = next((word for word in self.core[1:] if not word.startswith("-")), "")
        if name in _INTERPRETERS and script and not self.is_inline:
            return basename(script)
        return name

    @cached_property
    def is_inline(self) -> bool:
        """Its program is given in the command itself, so no two are alike."""
        arguments = self.core[1:]
        return _name(self.core[0]) in _INTERPRETERS and (not arguments or not {"-c", "-e", "-"}.isdisjoint(arguments))

    @cached_property
    def subcommand(self) -> tuple[str, ...]:
        """Such as `push` in `git push`, and `run build` in `npm run build`."""
        if "." in self.program or self.program in _TAKE_FILES or _TEST_RUNNER.fullmatch(self.program) or self.is_inline:
            return ()
        count = 2 if self.core[1:2] in (("run",), ("compose",)) else 1
        given = self.core[1 : 1 + count]
        return given if all(map(_PLAIN.fullmatch, given)) else ()

    @cached_property
    def goal(self) -> tuple[str, ...]:
        """What it sets out to do, however it is started."""
        return self.program, *self.subcommand

    @cached_property
    def runs_tests(self) -> bool:
        return bool(_TEST_RUNNER.fullmatch(self.program)) or not _TEST_GOALS.isdisjoint(self.subcommand)

    @cached_property
    def marks(self) -> frozenset[str]:
        """How it is started: its goal, wrappers, variables' names, flags and packages, but no file that it works on."""
        before = self.words[: len(self.words) - len(self.core)]
        marks = {
            *self.goal,
            self.core[0].removeprefix("./"),
            *(word.partition("=")[0] for word in before if not word[:1].isdigit()),
        }
        marks |= {word.partition("=")[0] for word in self.core if word.startswith("-")}
        if self.program in _TAKE_FILES:  # the file is the whole point
            return frozenset({self.program, *(word.rstrip("/") for word in self.core[1:] if word != "-p")})
        if self.subcommand[:1] and self.subcommand[0] in _INSTALLS:
            marks |= set(self.core[1:])
        elif self.program in ("cd", "export", "source", ".", "unset") or self.subcommand == ("activate",):
            marks |= {word.partition("=")[0] for word in self.core[1:]}
        return frozenset(marks)

    @property
    def handles_files(self) -> bool:
        return self.program in _TAKE_FILES

    @property
    def enters_a_subfolder(self) -> bool:
        return self.program == "cd" and len(self.core) == 2 and bool(re.match(r"(\./)?\w", self.core[1]))

    @cached_property
    def only_looks(self) -> bool:
        """Looking and editing change nothing about how the next command runs."""
        is_own_script = self.program == "test" and self.core[0] != "test"  # such as bin/test
        if self.program in ("xargs", "find") and not _ACTS.isdisjoint(self.core):
            return False
        if (self.program in _LOOKING and not is_own_script) or not {"--version", "--help"}.isdisjoint(self.core):
            return True
        return bool(self.subcommand) and self.subcommand[0] in _LOOKING_WITH.get(self.program, ())


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: Node) -> str:
    text = _text(node)
    return text[1:-1] if node.type in ("string", "raw_string") else text


def _commands(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in ("command", "declaration_command", "unset_command"):
            yield node
        if node.type != "heredoc_body":
            waiting += reversed(node.children)


@lru_cache(4096)
def all_steps(line: str) -> tuple[Step, ...]:
    """In order, with those inside a `bash -c`. What a here-document holds is data."""
    from tree_sitter import Parser

    found: list[Step] = []
    for node in _commands(Parser(_bash()).parse(without_documents(line)[:LONGEST].encode(errors="replace")).root_node):
        parts = [child for child in node.children if not child.type.endswith("redirect")]
        words = tuple(_word(part) for part in parts if part.text)
        if len(words) == 3 and _name(words[0]) in _SHELLS and words[1] in ("-c", "-lc"):
            found += all_steps(words[2])
        elif words:
            found.append(Step(" ".join(map(_text, parts)), words))
    return tuple(found)


def steps(line: str) -> list[Step]:
    """Those that do something, with any move into a subfolder that comes before one."""
    every = all_steps(line)
    last = max((place for place, step in enumerate(every) if not step.only_looks), default=-1)
    return [step for step in every[: last + 1] if not step.only_looks or step.enters_a_subfolder]


def without_documents(line: str) -> str:
    """Less the text of its here-documents, which is no part of what it does."""
    return _DOCUMENT.sub(r"\g<start>\n\g<end>", line) if "<<" in line else line


def command_of(arguments: Any) -> str:
    """The command line in a tool's arguments, which may be JSON in a string. Empty if it is no shell call."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        try:
            arguments = orjson.loads(arguments)
        except orjson.JSONDecodeError:
            return ""
    command = (arguments.get("command") or arguments.get("cmd")) if isinstance(arguments, dict) else None
    if isinstance(command, list) and command:  # Codex gives ["bash", "-lc", LINE]
        return str(command[-1]) if _name(str(command[0])) in _SHELLS else " ".join(map(str, command))
    return command if isinstance(command, str) and not command.startswith("*** Begin Patch") else ""
