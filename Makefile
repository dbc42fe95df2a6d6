# Each target makes its own virtual environment, so only Python, pip and make are needed.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/arbordx demo --out arbordx-demo --force

test: .venv-test/installed
	.venv-test/bin/pytest -q -n 2 --dist loadfile

lint: .venv-test/installed
	.venv-test/bin/pip install -q -e ".[lint]"
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e .
	touch $@

.venv-test/installed: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/pip install -q -e ".[test]"
	touch $@
