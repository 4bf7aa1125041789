PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: all test test-oldest test-newest lint bench docs schema

all: .venv/run.stamp
	$(BIN)/conjura run $(ARGS)

# The tests already fill every core, so threads inside numpy would only wait for each other.
test: .venv/test.stamp
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist loadgroup $(ARGS)

test-oldest test-newest: test-%: .venv/test.stamp
	.ci/versions $*

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.stamp
	$(BIN)/python -m tests.benchmarks $(ARGS)

docs: .venv/test.stamp
	$(BIN)/python -m tests.manual

schema: .venv/run.stamp
	$(BIN)/python -m conjura.pipeline.config.schema > .venv/schema.json && mv .venv/schema.json config/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/test.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[test,lint]'
	touch $@ .venv/run.stamp

# Only the peers' own dependencies are left unpinned.
.venv/bench.stamp: .venv/test.stamp
	$(INSTALL) '.[bench]' || echo "Some peers did not install; they will be shown as not run."
	touch $@
