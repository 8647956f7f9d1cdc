"""Finding a project's store from any of its folders, as git finds its own. Hooks need it, so it stays light."""

import os
from os import path

STORE = ".hardwon"
LOCAL = "local"
"""Within a store's folder: this person's settings, the warm process's socket, and the turns under way."""


def _upwards(folder: str) -> list[str]:
    folders = [path.abspath(folder)]
    while (parent := path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def checkout(folder: str) -> str | None:
    """The top of the git checkout or worktree that holds the folder."""
    return next((each for each in _upwards(folder) if path.exists(path.join(each, ".git"))), None)


def _first_line(file: str) -> str:
    with open(file, encoding="utf-8", errors="surrogateescape") as opened:
        return opened.readline().strip()


def main_checkout(top: str) -> str:
    """For a worktree, the checkout that it was made from, or the bare repository."""
    try:
        own = path.join(top, _first_line(path.join(top, ".git")).removeprefix("gitdir: "))
        common = path.realpath(path.join(own, _first_line(path.join(own, "commondir"))))
    except OSError:  # `.git` is a folder, or it is a submodule's file
        return top
    return path.dirname(common) if path.basename(common) == ".git" else common


def personal_store() -> str:
    return path.join(path.expanduser("~"), STORE)


def _is_own(file: str) -> bool:
    return not hasattr(os, "getuid") or os.stat(file).st_uid == os.getuid()


def _is_store(folder: str) -> bool:
    return path.exists(path.join(folder, "graph.db")) or path.isdir(path.join(folder, LOCAL))


def find_store(start: str) -> str | None:
    """The nearest, up to the top of the checkout. Above `start`, another user's or a personal one is not taken."""
    top, folders = checkout(start), _upwards(start)
    if top:
        folders = [*folders[: folders.index(top) + 1], main_checkout(top)]
    for folder in folders:
        store = path.join(folder, STORE)
        if _is_store(store) and (folder in (folders[0], top) or (_is_own(store) and store != personal_store())):
            return store
    return None


def is_private(folder: str) -> bool:
    """Whether only this user can enter it. One that came with a clone is not, so its settings are never obeyed."""
    return path.isdir(folder) and not path.islink(folder) and _is_own(folder) and not os.stat(folder).st_mode & 0o077


def make_local(store: str) -> str:
    local = path.join(store, LOCAL)
    if not path.isdir(local):
        os.makedirs(store, mode=0o700, exist_ok=True)
        os.makedirs(local, mode=0o700, exist_ok=True)
        with open(path.join(local, ".gitignore"), "w", encoding="utf-8") as file:
            file.write("*\n")
    if not is_private(local):
        raise PermissionError(f"Others can enter {local}. If it is yours, run chmod 700 on it. If not, delete it")
    return local
