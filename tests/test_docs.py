"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import sys

import pytest
from click.testing import CliRunner
from hardwon import InvalidInputError, Memory
from hardwon_api.cli import main

from tests.helpers import ROOT, method, outcomes, run_cypher
from tools import reference

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, *languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python", "sh")], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_examples_run(page, tmp_path, monkeypatch, closed_after, load_example):
    monkeypatch.chdir(tmp_path)
    with Memory.open(".hardwon") as memory:
        if page.name != "README.md":
            load_example(memory)
        names = {}
        for language, code in blocks(page, "python", "sh", "turtle"):
            if language == "python":
                exec(code, names)
                if "memory" in names:
                    closed_after(names["memory"])
            elif language == "turtle":
                memory.set_policy({"shapes": code}, reason="the manual's house rule")
                with pytest.raises(InvalidInputError):
                    memory.add({"kind": "method", "title": "Careless"})
            else:
                for line in code.splitlines():
                    result = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
                    assert result.exit_code == 0, (line, result.output)


def test_the_cypher_recipes_find_something_on_neo4j(neo4j_uri, opened, load_example):
    load_example(memory := opened(neo4j_uri))
    memory.add(method("failing")), outcomes(memory, "failing", "FFS")
    memory.report("rollback", "success", task="Undo 42", cost={"seconds": 3})
    recipes = blocks(ROOT / "docs" / "analysts.md", "cypher")
    assert recipes and all(run_cypher(neo4j_uri, query, space=memory.space_name).records for _, query in recipes)


@pytest.mark.parametrize("example", ["plain_loop", "langgraph_agent"])
def test_the_example_programs_close_the_loop(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [example])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert "trials=1 successes=1" in capsys.readouterr().out


def test_every_operation_is_documented():
    assert (ROOT / "docs" / "reference.md").read_text() == "\n".join(reference.lines()) + "\n", "Run `make docs`."
    assert all(each.summary for each in reference.OPERATIONS.values())


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists() and (not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower()), (
                page.name,
                target,
            )
