PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test test-twin lint lock install

run: $(INSTALLED)
	$(BIN)/linuxops-env serve

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

# Fails, where `make test` would skip, on a machine that cannot run the twin.
test-twin: $(INSTALLED)
	$(BIN)/linuxops-env doctor
	$(BIN)/pytest -q -n 4 tests/twin

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the present pins where they still fit. `make lock UV_FLAGS=--upgrade` moves them all.
# A lock that some machine could not install from wheels is refused.
lock: $(INSTALLED)
	grep -v '^-e' requirements.txt > .venv/pins.txt
	$(BIN)/uv pip compile --quiet pyproject.toml --extra openenv --extra dev --universal \
		--python-version 3.11 --no-header --no-annotate --output-file .venv/pins.txt $(UV_FLAGS)
	.ci/wheels .venv/pins.txt
	{ echo '# Written by `make lock`.'; echo '-e .'; grep -v '^#' .venv/pins.txt; } > requirements.txt

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or newer is needed; name one with make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@
