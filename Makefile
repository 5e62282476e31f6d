# Needs only make and Python 3.11 or later. Choose another with `make test PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
	--no-loadscope-reorder

# Otherwise each process that a test starts compiles every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs test test-more lint

demo: $(VENV)/core.installed
	$(BIN)/python -m experiments demo

docs: $(VENV)/test.installed
	$(BIN)/python docs/build.py

test: $(VENV)/test.installed
	$(PYTEST) -m 'not (real or experiments or slow)' --ignore tests/models/test_parity.py

test-more: $(VENV)/test.installed
	$(PYTEST) -m 'real or experiments or slow'

lint: $(VENV)/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("adareg needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv $(VENV)

# Most of the installed modules are never imported, so pip need not compile them.
$(VENV)/core.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	touch $@
