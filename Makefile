# Each target sets up what it needs. PYTHON must be 3.10 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: $(VENV)/.demo  ## All five plugins, on examples/.
	@scripts/demo.sh

test: $(VENV)/.dev  ## All tests that need no server and no Pants.
	pytest --numprocesses auto

lint: $(VENV)/.dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: $(VENV)/.dev  ## tk beside its peers; see docs/performance.md.
	scripts/bench.sh

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "tk needs Python 3.10 or later; set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(VENV)/bin/python
	"$(BIN)/python" -m pip install --quiet --editable '.[pytest,verify]'
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/python
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.demo
