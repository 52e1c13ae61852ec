PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

.venv/ready: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,xquery,browser,redis]"
	touch $@

demo: .venv/ready
	$(BIN)/python sample_project/demo.py

test: .venv/ready
	$(BIN)/pytest --numprocesses auto

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready
	$(BIN)/python -m benchmarks $(ARGS)
