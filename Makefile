# Each target makes the virtual environment that it needs. It takes only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test test-slow lint peers

demo: $(VENV)/.base
	$(BIN)/pentathlon demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-slow: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m slow

# mypy cannot follow the mapping of folders to packages, so it reads a tree of links in the installed shape.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed/pentathlon
	cd build/typed/pentathlon && ln -s ../../../core/*.py ../../../envs ../../../trainers ../../../scripts .
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p pentathlon

# The libraries that the benchmarks compare with. The second would bring pygame, which overwrites pygame-ce.
peers: $(VENV)/.dev
	$(INSTALL) mabwiser vowpalwabbit
	$(INSTALL) --no-deps flappy-bird-gymnasium

$(VENV)/.base: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) --editable '.[deep,tune,dev]'
	touch $@
