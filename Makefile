PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Programs that the tests run, with the Debian package where its name differs.
TOOLS = iverilog verilator g++ ghdl yosys spin dot:graphviz chromium gtkwave xvfb-run:xvfb xauth sigrok-cli

.PHONY: demo test quick lint samples bench tools

# The sample has a bug, so the check has to exit 1.
demo: $(VENV)/installed
	$(BIN)/traceguard check sample_traces/sender_data_bug.vcd --rules valid_ready; test $$? -eq 1

test: $(VENV)/installed-dev tools
	$(BIN)/pytest -q -n auto

quick: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto -m quick

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

samples: $(VENV)/installed
	scripts/install-tools.sh iverilog
	$(BIN)/python hdl/simulate.py
	$(BIN)/python hdl/analysers.py

bench: $(VENV)/installed-dev tools
	$(BIN)/python -m compileall -q traceguard
	$(BIN)/python -m benchmarks

tools:
	scripts/install-tools.sh $(TOOLS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/installed
