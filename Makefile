PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
PEERS := $(VENV)/.peers
NODE_READY := node_modules/.package-lock.json

TOOLS ?= outputs/tools
TOOL_label_studio := label-studio
TOOL_doccano := doccano "marshmallow<4" "numpy<2"
TOOL_spacy := spacy
TOOL_cassis := dkpro-cassis

PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-slow bytecode test-tools lint format docs setup

run: $(READY)  ## The main job on the demo corpus. ARGS="model=feature_crf" adds overrides.
	$(BIN)/python -m alner.train $(ARGS)

test: $(PEERS) bytecode
	npm test --silent
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(PEERS) $(NODE_READY) bytecode  ## The tests that drive a browser, PostgreSQL, an earlier release, or many whole runs or processes.
	$(PYTEST) -m slow $(ARGS)

bytecode: $(READY)  # for the many processes that the tests start, even where Python may not write it
	$(BIN)/python -m compileall -q alner

test-tools: $(PEERS) $(foreach tool,label_studio doccano spacy cassis,$(TOOLS)/$(tool)/.ready)  ## With the real tools.
	$(BIN)/pip install --quiet --editable ".[mlflow,tensorboard,wandb]"
	ALNER_TOOLS=$(TOOLS) OMP_NUM_THREADS=1 $(BIN)/python -m pytest tests/tools $(ARGS)

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

format: $(READY) $(NODE_READY)
	$(BIN)/ruff format .
	npm run --silent format

docs: $(READY)  ## The manual, in site/. A broken link or anchor fails.
	$(BIN)/mkdocs build

setup: $(READY)

$(TOOLS)/%/.ready:
	$(PYTHON) -m venv $(TOOLS)/$*
	$(TOOLS)/$*/bin/pip install --quiet $(TOOL_$*)
	touch $@

$(PEERS): $(READY)
	$(BIN)/pip install --quiet --editable ".[peers]"
	touch $@

$(NODE_READY): package-lock.json
	npm ci --silent

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev,documents,patterns,server]"
	rm -rf $(VENV)/first-run  # a tiny run compiles the kernels
	$(BIN)/python -m alner.train model=feature_crf loop.budget=400 output_dir=$(VENV)/first-run > /dev/null
	touch $@
