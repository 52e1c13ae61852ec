PYTHON ?= python3
BIN := .venv/bin
# More than a small machine has cores, since many tests wait for a server or a timer.
WORKERS ?= --numprocesses 4 --dist worksteal

.PHONY: demo test test-lowest lint bench

.venv/ready: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,xquery,browser,parquet,redis]"
	touch $@

.venv-lowest/ready: setup.cfg
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '[a-z0-9-]+>=[0-9.]+' setup.cfg | sed 's/>=/==/' > .venv-lowest/bounds.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/bounds.txt --editable ".[dev,xquery,browser,parquet,redis]"
	touch $@

demo: .venv/ready
	$(BIN)/python sample_project/demo.py

test: .venv/ready
	$(BIN)/pytest $(WORKERS)

test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest $(WORKERS) tests/page tests/flow tests/crawling tests/docs

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready
	$(BIN)/python -m benchmarks $(if $(CORPUS),--corpus "$(CORPUS)") $(ARGS)
