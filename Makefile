# Each target sets up what it needs. PYTHON must be 3.10 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

# Many tests wait for a process or a server, so a core takes more than one.
PYTEST := pytest --numprocesses $$(($$(nproc) * 3 / 2)) --maxprocesses 16 --dist worksteal
QUICK := $(addprefix tests/,workspace sources ir ascir_opt mc2_tiling test_docs.py goals/test_affected.py repo/test_kinds.py \
	engine/test_key.py engine/test_ownership.py engine/test_rebuilding.py cli/commands/test_test.py \
	ci_ut/op_ut/test_selection.py ci_ut/op_ut/test_units.py cmake_gen/test_import.py cmake_gen/packages/test_kinds.py \
	micro_codegen/formula/test_formula.py micro_codegen/op/test_folder.py)

.PHONY: demo test test-quick test-wheel lint pants test-remote test-buildgrid test-torch bench

demo: $(VENV)/.demo  ## All five plugins, on examples/.
	@scripts/demo.sh

test: $(VENV)/.dev  ## ALL=1 adds the slow tests. It lists what it skips for want of a server or a tool.
	$(PYTEST) -m "not index$(if $(ALL),, and not slow)"

test-quick: $(VENV)/.dev  ## The cheapest tests of the core and of each plugin.
	$(PYTEST) -m "not slow" $(QUICK)

test-wheel: $(VENV)/.dev  ## A wheel of tk: alone, and beside CANN's numpy and protobuf. It needs a package index.
	pytest -m index tests/plugins
	scripts/check-cann-pins.sh

lint: $(VENV)/.dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports

pants: $(VENV)/.dev  ## This repository, and tk's backend, under real Pants.
	scripts/pants-check.sh

test-remote: $(VENV)/.dev  ## Against buildbox-casd, which needs bubblewrap to execute.
	scripts/install-reapi-server casd
	REAPI_SERVER=casd $(PYTEST) tests/engine/remote

test-buildgrid: $(VENV)/.dev  ## The cache tests against a second server.
	PYTHON=$$(scripts/pants-python.sh 3.12) scripts/install-reapi-server buildgrid
	REAPI_SERVER=buildgrid pytest tests/engine/remote -m server

test-torch: $(VENV)/.dev  ## The adapter, its wheel, op tests and formulas, with real torch on the CPU.
	scripts/install-torch
	TORCH_VENV="$(CURDIR)/.servers/torch" pytest tests/cmake_gen/test_real_torch.py tests/micro_codegen/formula/test_real_torch.py

bench: $(VENV)/.dev  ## tk beside its peers; see docs/performance.md.
	scripts/bench.sh

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "tk needs Python 3.10 or later; set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(VENV)/bin/python
	"$(BIN)/python" -m pip install --quiet --editable '.[verify]'
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/python
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]'
	for tool in cmake ninja; do command -v $$tool > /dev/null || "$(BIN)/python" -m pip install --quiet $$tool; done
	@touch $@ $(VENV)/.demo
