PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint bench

.venv/ready: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,xquery,browser,redis]"
	touch $@

.venv-lowest/ready: setup.cfg
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '[a-z0-9-]+>=[0-9.]+' setup.cfg | sed 's/>=/==/' > .venv-lowest/bounds.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/bounds.txt --editable ".[dev,xquery,browser,redis]"
	touch $@

demo: .venv/ready
	$(BIN)/python sample_project/demo.py

test: .venv/ready
	$(BIN)/pytest --numprocesses auto

test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest --numprocesses auto tests/page tests/flow tests/crawling tests/docs

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready
	$(BIN)/python -m benchmarks $(if $(CORPUS),--corpus "$(CORPUS)") $(ARGS)
