PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo lab test system-test lint bench demo-data

demo: .venv/base.stamp
	$(BIN)/breathprint demo

lab: .venv/lab.stamp

test: .venv/dev.stamp
	$(BIN)/pytest -n auto --dist loadfile

# It builds and boots disk images, which needs root. ALL=1 adds the tests for which CI has no time.
system-test: .venv/dev.stamp
	$(if $(filter 0,$(shell id -u)),,sudo )$(BIN)/pytest tests/system -x --timeout 3600 $(if $(ALL),,-m 'not long')

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.stamp
	$(BIN)/python -m tests.benchmarks $(ROWS)

demo-data: .venv/lab.stamp
	$(BIN)/python -m training.demo_data

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
