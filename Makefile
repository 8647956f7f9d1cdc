PYTHON ?= python3
BIN := .venv/bin
SCHEMA := $(wildcard ontology/* shapes/* migrations/*/*)
VERSION := $(shell cat .python-version)
FROM ?= .
EXTRAS ?=

# uv finds or fetches the Python that .python-version names. Where it is not installed, it gets an environment here.
OWN_UV := .venv-uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(OWN_UV))
INSTALL := $(UV) pip install --quiet --compile-bytecode --constraint constraints.txt
NO_UV := Cannot install uv with $(PYTHON). Install it from https://docs.astral.sh/uv/ and run this again.
NO_PYTHON := Hardwon needs Python $(VERSION), and none was found or could be fetched. Install it, and run this again.

.PHONY: demo install test test-hosts test-models test-oldest-neo4j upgrade-check lint check-fast crash bench neo4j docs constraints python

demo: .venv/installed
	$(BIN)/hardwon demo

install: | python
	$(UV) tool install --python $(VERSION) --force --reinstall-package hardwon --compile-bytecode --quiet \
		'$(if $(EXTRAS),hardwon[$(EXTRAS)] @ )$(FROM)'
	@tool="$$($(UV) tool dir --bin)/hardwon"; echo "Installed $$tool"; [ "$$(command -v hardwon)" -ef "$$tool" ] \
		|| echo "Your PATH lacks that folder, or has another hardwon before it. To add it: $(UV) tool update-shell"

test: .venv/installed-dev
	$(BIN)/pytest -n 2

# PyTorch is a download of several GB, so it has an environment of its own.
test-models: .venv-models/installed
	.venv-models/bin/pytest -m models

# The real Claude Code, Codex and Gemini CLI, in a network namespace that has only loopback. It needs Linux and npm.
test-hosts: .venv/installed-dev
	npm install --silent --no-audit --no-fund --no-package-lock --prefix .hosts \
		@anthropic-ai/claude-code@2 @openai/codex@0 @google/gemini-cli@0
	$(BIN)/python -c 'from hardwon.search.embedding import choose; choose(None)(["Fetch the model."])'
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest -m hosts'

test-oldest-neo4j: .venv/installed-dev
	NEO4J_TEST_VERSION=5.26.30 $(BIN)/pytest -n 2 -k neo4j

# A store that 0.1.0 wrote on Neo4j 5.26, opened by this code on the newest Neo4j. It needs Java, Maven and git history.
upgrade-check: .venv/installed .venv-released/installed
	$(BIN)/python -m tools.upgrade_check .venv-released/bin/python

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-fast: lint
	$(BIN)/pytest -n 2 -m 'not models and not hosts and not slow' -k 'not neo4j'

crash: .venv/installed-dev
	CRASH_ROUNDS=200 $(BIN)/pytest tests/store/test_crashes.py tests/store/test_neo4j_failures.py
	$(BIN)/python -m tests.fuzz 1000 >/dev/null

# The default takes under half an hour. `make bench LONG=1` adds Neo4j and the large sizes, and takes hours.
BENCH := .venv-bench/bin/python -m bench
bench: .venv-bench/installed
ifdef LONG
	for name in retrieval prompts evidence semantics distilling learning masking ablation \
		peers scale growth hooks doors operations throughput; do $(BENCH).$$name || exit; done
else
	$(BENCH).retrieval --stores embedded --parts learning
	$(BENCH).prompts --stores embedded
	$(BENCH).evidence --stores embedded
	$(BENCH).learning --halves untouched
	$(BENCH).ablation
	$(BENCH).peers --stores embedded --sizes 10000
	$(BENCH).hooks --size 10000
endif

neo4j: .venv/installed-dev
	$(BIN)/python -m tools.neo4j_server

docs: .venv/installed
	$(BIN)/python -m tools.reference > docs/reference.md

# Pins the newest release of every library that the bounds in pyproject.toml allow.
constraints: | python
	$(UV) pip compile --quiet --upgrade --all-extras --universal --no-annotate --custom-compile-command 'make constraints' \
		--output-file constraints.txt pyproject.toml

$(OWN_UV):
	@$(PYTHON) -m venv .venv-uv && .venv-uv/bin/python -m pip install --quiet --retries 1 'uv>=0.14,<1' \
		|| { echo '$(NO_UV)' >&2; exit 1; }

python: $(filter $(OWN_UV),$(UV))
	@$(UV) python find --system $(VERSION) >/dev/null 2>&1 || $(UV) python install --no-bin $(VERSION) \
		|| { echo '$(NO_PYTHON)' >&2; exit 1; }

# An environment of another Python is replaced.
.venv/made .venv-models/made .venv-bench/made .venv-released/made: .python-version | python
	@$(@D)/bin/python --version 2>/dev/null | grep -qF ' $(VERSION).' || $(UV) venv --quiet --clear $(@D)
	@touch $@

# An editable install copies the schema folders, so a change to them installs again.
PROJECT := pyproject.toml constraints.txt $(SCHEMA)
EDITABLE := --reinstall-package hardwon --editable

.venv/installed: .venv/made $(PROJECT)
	$(INSTALL) --python $(@D) $(EDITABLE) . && touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --python $(@D) --editable '.[dev]' && touch $@

.venv-models/installed: .venv-models/made $(PROJECT)
	$(INSTALL) --python $(@D) $(EDITABLE) '.[models,dev]' && touch $@

.venv-bench/installed: .venv-bench/made $(PROJECT) bench/requirements.txt bench/overrides.txt
	$(INSTALL) --python $(@D) $(EDITABLE) . --requirement bench/requirements.txt \
		--overrides bench/overrides.txt && touch $@

# Release 0.1.0, with the libraries that it pinned.
.venv-released/installed: .venv-released/made
	git archive --prefix=source/ ce68fce | tar -x -C $(@D)
	$(UV) pip install --quiet --python $(@D) --constraint $(@D)/source/constraints.txt $(@D)/source && touch $@
