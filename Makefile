# Each target makes the virtual environment that it needs. It takes only Python 3.11 to 3.14.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RLLIB := $(VENV)-rllib
PYTEST := pytest --numprocesses auto --maxprocesses 4
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

# Editors and mypy cannot follow the mapping of folders to packages, so they read a tree of links in the installed shape.
link = rm -rf $(1) && mkdir -p $(1)/pentathlon && ln -s $(abspath $(wildcard core/*.py) core/py.typed envs trainers scripts) $(1)/pentathlon

.PHONY: demo test test-slow test-integrations coverage lint docs stubs peers

demo: $(VENV)/.base
	$(BIN)/pentathlon demo

test: $(VENV)/.dev
	$(BIN)/$(PYTEST)

test-slow: $(VENV)/.dev
	$(BIN)/$(PYTEST) -m slow

# RLlib pins the oldest Gymnasium that we support, so its environment runs the contracts against that too.
test-integrations: $(VENV)/.integrations $(RLLIB)/.installed
	$(BIN)/pytest -m integration
	$(RLLIB)/bin/pytest -m rllib tests/integrations
	$(RLLIB)/bin/$(PYTEST) tests/envs tests/trainers

coverage: $(VENV)/.dev
	$(BIN)/coverage erase
	$(BIN)/coverage run -m $(PYTEST) -p tests.kernel_coverage
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(call link,build/typed)
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p pentathlon

docs: $(VENV)/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site
	@echo The manual is build/site/index.html

stubs: $(VENV)/.dev
	$(BIN)/python -m pentathlon.scripts.stubs | $(BIN)/ruff format --stdin-filename signatures.pyi > trainers/signatures.pyi

# The libraries that the benchmarks compare with, and the tasks that they borrow. Those without their dependencies
# would bring pygame, which overwrites pygame-ce. rejax needs an older Gymnasium, so it gets an environment of its own.
peers: $(VENV)/.dev
	$(INSTALL) ale-py mabwiser mazelib supersuit vowpalwabbit
	$(INSTALL) --no-deps flappy-bird-gymnasium minigrid popgym
	$(PYTHON) -m venv $(VENV)-rejax
	$(VENV)-rejax/bin/pip install --quiet rejax==0.1.3 gymnax==0.0.9 jax==0.10.2

$(VENV)/.base: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[deep]'
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) --editable '.[deep,tune,ray,dev]'
	$(call link,$(VENV)/links)
	echo $(abspath $(VENV))/links > $$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/pentathlon-links.pth
	touch $@

# rliable needs an older pandas, so it gets an environment of its own.
$(VENV)/.integrations: $(VENV)/.dev
	$(INSTALL) moviepy supersuit torchrl
	$(PYTHON) -m venv $(VENV)-rliable
	$(VENV)-rliable/bin/pip install --quiet rliable==1.2.0 'pandas<3'
	touch $@

$(RLLIB)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(RLLIB)
	grep -v '^gymnasium==' constraints.txt > $(RLLIB)/constraints.txt
	$(RLLIB)/bin/pip install --quiet --constraint $(RLLIB)/constraints.txt --editable '.[deep,dev]' 'ray[rllib]'
	touch $@
