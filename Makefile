PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-nocsim
	$(BIN)/nocsim compare

# `make test SLOW=1` adds the tests that are marked slow.
test: .venv/has-test
	$(BIN)/pytest -n 2 --dist loadfile $(if $(SLOW),,-m 'not slow') $(PYTEST_FLAGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nocsim needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-nocsim: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
