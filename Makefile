PYTHON ?= python3
BIN := .venv/bin
SCHEMA := $(wildcard ontology/* shapes/* migrations/*/*)
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-models test-newest-neo4j lint check-fast crash bench neo4j docs

demo: .venv/installed
	$(BIN)/hardwon demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2

# PyTorch is a download of several GB, so it has an environment of its own.
test-models: .venv-models/installed
	.venv-models/bin/pytest -m models

# Needs Java 21 or later in JAVA_HOME.
test-newest-neo4j: .venv/installed-dev
	NEO4J_TEST_VERSION=2026.08.1 $(BIN)/pytest -n 2 -k neo4j

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-fast: lint
	$(BIN)/pytest -n 2 -m 'not models and not slow' -k 'not neo4j'

crash: .venv/installed-dev
	CRASH_ROUNDS=200 $(BIN)/pytest tests/test_crashes.py tests/test_neo4j_failures.py
	$(BIN)/python -m tests.fuzz 1000 >/dev/null

bench: .venv-bench/installed
	for name in retrieval evidence semantics distilling peers scale growth doors operations ablation; do \
		.venv-bench/bin/python -m bench.$$name || exit; done

neo4j: .venv/installed-dev
	$(BIN)/python -m tools.neo4j_server

docs: .venv/installed
	$(BIN)/python -m tools.reference > docs/reference.md

# An editable install copies the schema folders, so a change to them installs again.
.venv/installed: pyproject.toml constraints.txt $(SCHEMA)
	$(PYTHON) -m venv .venv && $(BIN)/python $(INSTALL) . && touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python $(INSTALL) '.[dev]' && touch $@

.venv-models/installed: pyproject.toml constraints.txt $(SCHEMA)
	$(PYTHON) -m venv $(@D) && $(@D)/bin/python $(INSTALL) '.[models,dev]' && touch $@

.venv-bench/installed: pyproject.toml constraints.txt bench/requirements.txt $(SCHEMA)
	$(PYTHON) -m venv $(@D) && $(@D)/bin/python $(INSTALL) . --requirement bench/requirements.txt && touch $@
