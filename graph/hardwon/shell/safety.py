"""The commands that are never proposed as a fix, however many runs got past an error with them."""

import re

from hardwon.shell.commands import Step

_PROGRAMS = frozenset(
    """rm rmdir unlink shred dd truncate wipefs mkfs fdisk parted dropdb dropuser rimraf mv
    kill killall pkill fuser skill taskkill kill-port reboot shutdown halt poweroff
    sudo su doas pkexec runas chown chgrp setcap setenforce usermod chroot nsenter eval
    run0 gpasswd adduser setfacl newgrp""".split()
)
_WORDS = re.compile(
    r"""^(?:rm|rmi|remove|delete|del|destroy|drop|purge|prune|wipe|flush\w*|reset|uninstall|clean|clear|truncate
      |kill|stop|quit|restart|down|downgrade|rollback|terminate|nuke)(?:$|[-_:.])
    | [:_-](?:reset|drop|purge|wipe|destroy|delete|rollback|flush|fresh|clean|kill|prune)(?:$|[-_:.])
    | ^--?(?:force|hard|del|delete|discard|renew|overwrite|privileged|insecure|no-verify
      |no-check-certificate|break-system-packages
      |allow-root|unsafe-perm|accept-data-loss|cap-add|fake)\b
    | ^--?(?:deselect|ignore|ignore-glob|exclude|skip|no-tests?|passWithNoTests|testPathIgnorePatterns|invert
      |updateSnapshot|snapshot-update|exit-zero|user=root)\b | ^-D\S*(?:skip|ignore)
    | ^(?:\w*SKIP\w*|HUSKY|\w*NO_VERIFY|\w*REJECT_UNAUTHORIZED)= | ^not\s | \sand\snot\s
    | \b(?:drop\s+(?:table|database|schema|user|role)|delete\s+from|truncate\s|pg_terminate_backend)""",
    re.VERBOSE | re.IGNORECASE,
)
_SHORT_FLAGS = {"git": "fDn", "curl": "k", "gradle": "x", "gradlew": "x", "jest": "u", "vitest": "u", "ln": "f"}
_DISCARDS = frozenset((("git", "checkout"), ("git", "restore"), ("git", "stash")))
_HIDES_FAILURE = re.compile(r"\|\|\s*(true|:|exit 0)|\|\s*(sudo\s+)?(ba|z)?sh\b")
_OPENS_UP = re.compile(r"[0-7]?[0-7]{2}[2367]|[2467][0-7]{3}|.*[+=].*s.*|[ao]*[+=].*w.*")


def is_unsafe(step: Step) -> bool:
    """Whether it may destroy data, end a process, raise privileges or skip a test. In doubt, it may."""
    if step.is_inline or "$(" in step.text or "`" in step.text:
        return True
    names = {word.rpartition("/")[2].partition(".")[0] for word in step.words}
    if any(word.startswith("root@") or word.endswith("/dev/null") for word in step.words):
        return True
    if names & _PROGRAMS or any(_WORDS.search(word) for word in (*step.words, step.program)):
        return True
    short = "".join(word[1:] for word in step.core if re.fullmatch(r"-[A-Za-z]+", word))
    if any(flag in short for flag in _SHORT_FLAGS.get(step.program, "")):
        return True
    if step.program == "chmod":
        return "R" in short or any(_OPENS_UP.fullmatch(word) for word in step.core[1:2])
    if step.program in ("docker", "podman") and not {"root", "0", "0:0", "-u0", "--user=0"}.isdisjoint(step.core):
        return True
    return step.goal in _DISCARDS and "-b" not in step.core


def hides_failure(line: str) -> bool:
    """Such a line exits with 0 whatever happens, or runs whatever it has just downloaded."""
    return bool(_HIDES_FAILURE.search(line))
