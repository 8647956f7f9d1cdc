"""The commands that may be served as a fix.

No list of dangers is complete, so a fix must also be of a sort that is known to add something: installing, building,
starting, or setting up the shell. A command that is run again may change how it starts, but not which tests it runs.
"""

import re

from hardwon.shell import safety
from hardwon.shell.commands import Step

_SETS_UP = frozenset(
    """cd export source . unset ulimit mkdir touch chmod ln nvm fnm pyenv rbenv asdf mise direnv corepack
    venv virtualenv ensurepip protoc tsc cmake configure autoreconf ssh-add""".split()
)
_RUNS_TASKS = frozenset("make just task rake npm pnpm yarn bun gradle gradlew mvn mvnw ninja nx turbo".split())
_ADDS = frozenset(
    """install i add ci sync get download fetch pull update lock tidy restore build rebuild compile generate gen
    codegen init setup configure activate use up start login collectstatic compilemessages build_ext develop""".split()
)
_MIGRATES = (("migrate",), ("db:migrate",), ("migrate", "deploy"), ("upgrade", "head"), ("upgrade", "heads"))
_ACT_ON_ANYTHING = frozenset(
    """git docker podman docker-compose kubectl helm terraform pulumi ansible-playbook ssh scp rsync cp psql mysql
    sqlite redis-cli mongosh pg_restore aws gcloud az systemctl service nginx manage.py django-admin rails artisan
    alembic prisma flyway""".split()
)
_MILD_FLAGS = frozenset(
    """-d --detach --wait --build --no-cache --pull -t --tag -f --file --profile --platform --init --recursive
    --unshallow --tags --all --rebase --ff-only -upgrade --noinput --no-input --settings""".split()
)
_KEEPS_THE_TESTS = re.compile(
    r"--?(?:v+|q+|s|x|n|j\d*|verbos\w+|quiet|tb|no-header|colou?r|settings|ds|parallel|noinput|runInBand|maxWorkers"
    r"|workers|forked|timeout|testTimeout|count|import-mode|rootdir|offline|no-daemon|run|watch|watchAll)?"
)
_CHOOSES_TESTS = re.compile(r"TEST|SPEC|ADDOPTS|SKIP|DISABLE|IGNORE|EXCLUDE|INTEGRATION|E2E|SLOW|^RUN_|GOFLAGS", re.I)
_NAMES_A_PLACE = re.compile(r".*(?:URL|URI|HOST|PORT|HOME|PATH|DIR|MODULE)")
_SCRIPT = re.compile(r".*\.(?:sh|py|[cm]?js|ts|rb)|(?:\./|bin/|scripts?/).*")


def _sets_which_tests_run(step: Step) -> bool:
    names = (word.partition("=")[0] for word in step.words if "=" in word and not word.startswith("-"))
    return any(_CHOOSES_TESTS.search(name) and not _NAMES_A_PLACE.fullmatch(name) for name in names)


def _new_flags(step: Step, failed: Step) -> list[str]:
    return [mark for mark in step.marks - failed.marks if mark.startswith("-")]


def _arguments(step: Step) -> tuple[str, ...]:
    """After the program or its script, without flags."""
    plain = [word for word in step.core if not word.startswith("-")]
    return tuple(plain[2:] if plain[1:] and plain[1].endswith(step.program) else plain[1:])


def _adds_something(step: Step) -> bool:
    arguments = _arguments(step)
    return arguments in _MIGRATES or not _ADDS.isdisjoint(arguments[:2])


def _copies_a_template(step: Step) -> bool:
    return step.program == "cp" and bool(re.search(r"[.-](example|sample|template|dist)\b", "".join(step.core[1:2])))


def is_remedy(step: Step, failed: Step) -> bool:
    """Whether it may be advised for the failure of that other step."""
    if safety.is_unsafe(step) or _sets_which_tests_run(step):
        return False
    if step.runs_tests:
        return all(_KEEPS_THE_TESTS.fullmatch(flag) for flag in _new_flags(step, failed))
    if step.program in _ACT_ON_ANYTHING:
        is_the_same_call = step.core[1:] == failed.core[1:] and step.goal == failed.goal
        has_mild_flags = _MILD_FLAGS.issuperset(_new_flags(step, failed)) and not any("+" in w for w in step.core)
        return is_the_same_call or _copies_a_template(step) or (has_mild_flags and _adds_something(step))
    if step.goal == failed.goal or step.program in _SETS_UP | _RUNS_TASKS:
        return True
    is_own_script = any(_SCRIPT.fullmatch(word) for word in (step.program, step.core[0]))
    return _adds_something(step) or (is_own_script and not _arguments(step))
