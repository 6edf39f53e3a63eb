PYTHON ?= python3
BIN := .venv/bin
GRAPH := community:vertices=3000,features=256,classes=16
WAFER := mesh:4x4
INPUTS = --graph '$(GRAPH)' --wafer '$(WAFER)'

.PHONY: demo test lint

# `make demo GRAPH=edges.csv WAFER=torus:4x4` does the same for your own graph or wafer.
demo: .venv/has-nocsim
	@printf '\n== 1. Which mapper gives the shortest training step?\n'
	$(BIN)/nocsim compare $(INPUTS) --out nocsim-demo/mappers
	@printf '\n== 2. What is the best that this wafer can do?\n'
	$(BIN)/nocsim plan $(INPUTS) --out nocsim-demo/plan
	@printf '\n== 3. Which change to the hardware would help that plan most?\n'
	$(BIN)/nocsim explain $(INPUTS) --workload nocsim-demo/plan/plan.toml --out nocsim-demo/what-if
	@printf '\nEach folder in nocsim-demo has a report.html to open in a browser.\n'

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
