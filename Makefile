PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: run test lint setup

run: $(READY)  ## The main job on the demo corpus. ARGS="model=feature_crf" adds overrides.
	$(BIN)/python -m alner.train $(ARGS)

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev,server]"
	rm -rf $(VENV)/first-run  # a tiny run compiles the kernels
	$(BIN)/python -m alner.train model=feature_crf loop.budget=400 output_dir=$(VENV)/first-run > /dev/null
	touch $@
