"""What users import stays put, and their code type-checks with mypy as it comes."""

import inspect
import subprocess
import sys

import hardwon
import hardwon_api
import pytest
from hardwon.operations.table import OPERATIONS

from tests.helpers import ROOT
from tests.test_docs import PAGES, blocks

NAMES = """AntiPattern AsyncVerbs Benchmark Claim Concept Condition Episode Expectation ForbiddenError Goal
HardwonError Hit Idea InvalidInputError Lacuna Link Llm Memory Method Metric NotFoundError Objection
Origin Packet Provenance RateLimitedError Record RefusedError Run Source Stored TooLargeError
ToolInvocation Trace UnauthenticatedError UnavailableError"""
VERBS = """accept acting_as add add_many assignment attempts backup call challenge changes check close compare conclude
confirm conflict conflicts consolidate corroborate crystallize decide demote deprecate diverse each effect
effects envelope erase export feedback frontier gate get groundedness history impact import_files ingest judge
lineage list merge novelty open originals page pin policy preview prime profile promote qualify queue recall
receipt receipts receive regions reindex release replay report reporters restore restore_backup retract revise
rules run search set_policy settle share space_name sparql status sync timeline token_create token_list
token_revoke trust undo unpin unreported validate verify"""


def test_the_public_names():
    assert hardwon.__all__ == NAMES.split() and all(hasattr(hardwon, name) for name in hardwon.__all__)
    assert [name for name in dir(hardwon.Memory) if not name.startswith("_")] == VERBS.split()
    assert all(hasattr(hardwon_api.Client, name) for name in OPERATIONS) and hardwon_api.AsyncClient


def test_help_shows_a_verbs_own_arguments(embedded):
    assert list(inspect.signature(embedded.recall).parameters)[:2] == ["task", "context"] and embedded.recall.__doc__


@pytest.mark.slow
def test_the_manuals_examples_type_check_without_a_plugin_and_a_misspelt_field_does_not(tmp_path):
    for page in PAGES:
        (tmp_path / f"page_{page.stem}.py").write_text("\n".join(code for _, code in blocks(page, "python")))
    (tmp_path / "typo.py").write_text("from hardwon import Hit\nhit: Hit\nhit.steps\nhit.stepz\n")
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}/graph,{ROOT}/api\nfollow_imports = silent")
    command = [sys.executable, "-m", "mypy", "--no-error-summary", f"--cache-dir={ROOT}/.mypy_cache/manual", "."]
    [error] = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert error.startswith("typo.py:4") and "stepz" in error
