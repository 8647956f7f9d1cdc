import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hardwon import Memory
from hardwon.search.embedding import model_file
from hardwon_api.hosts import hook

SCRIPT = str(Path(sys.executable).with_name("hardwon"))


class Repository:
    """A checkout, and a person with a home folder of their own."""

    def __init__(self, folder, person="ann"):
        self.top, self.home = folder / "shop", folder / "home"
        self.top.mkdir(parents=True), self.home.mkdir()
        self.store = self.top / ".hardwon"
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.defpath,
            "HARDWON_MODEL_DIR": str(Path(model_file("tokenizer.json", os.environ.get("HARDWON_MODEL_DIR"))).parent),
        }
        (self.home / ".gitconfig").write_text(f"[user]\nname = {person}\nemail = {person}@shop.example\n")
        self.run("git", "init", "--quiet", "--initial-branch", "main")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", "Start")

    def run(self, *command, cwd=None, check=True, input="", **variables):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.top,
            env=self.environment | variables,
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def hardwon(self, *arguments, **options):
        return self.run(SCRIPT, *arguments, **options)

    def hook(self, host, event, **variables):
        said = self.hardwon("hook", "--host", host, input=json.dumps({"cwd": str(self.top)} | event), **variables)
        return json.loads(said.stdout or "{}")

    def write(self, name, text):
        (self.top / name).parent.mkdir(parents=True, exist_ok=True)
        (self.top / name).write_text(text)

    def memory(self):
        return Memory.open(self.store, actor="curator")

    def episodes(self):
        with self.memory() as memory:
            return memory.list(kind="episode").items

    def warm_process(self):
        answer = hook.ask(str(self.store / "local"), {"do": "ping"}, start=False)
        return answer and json.loads(answer)["process"]

    def stop(self):
        hook.ask(str(self.store / "local"), {"do": "stop"}, start=False)


@pytest.fixture
def repository(tmp_path):
    yield (made := Repository(tmp_path))
    made.stop()
