PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint notebooks browser

demo: .venv/ready
	mkdir -p output
	$(BIN)/papermill notebooks/00_start_here.ipynb output/00_start_here.ipynb \
		-p output "$(CURDIR)/output" --stdout-file /dev/stdout

test: lint
	$(BIN)/pytest -q tests
	$(BIN)/pytest -q --nbval --nbval-current-env --nbval-sanitize-with notebooks/sanitize.cfg notebooks

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

browser: .venv/ready
	$(BIN)/pip install --quiet playwright
	command -v chromium || $(BIN)/playwright install chromium
	$(BIN)/pytest -q tests/report/browse_explorer.py

# Store fresh outputs in the notebooks, for nbval to compare with.
notebooks: .venv/ready
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False notebooks/*.ipynb

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.16.0 --editable ".[test]"
	touch $@
