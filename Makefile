PYTHON ?= python3.11
BIN := .venv/bin
REDIS_ENV := $(CURDIR)/.venv/redis
POSTGRES_ENV := $(CURDIR)/.venv/postgres
TOOLS := $(CURDIR)/.venv/tools

.PHONY: install demo test test-all lint chaos bench constraints redis postgres tools chromium

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv. It takes a few minutes, and pip prints nothing meanwhile."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/kinflow demo $(ARGS)

test: SELECTED = -m 'not slow'
test test-all: install redis postgres tools chromium
	PATH="$$PATH:$(REDIS_ENV)/bin:$(POSTGRES_ENV)/bin:$(TOOLS)/bin" $(BIN)/pytest --numprocesses 2 --dist loadfile $(SELECTED) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

FAULTS ?= 100
SEED ?= 0
chaos: install redis
	PATH="$$PATH:$(REDIS_ENV)/bin" KINFLOW_TEST_FAULTS=$(FAULTS) KINFLOW_TEST_SEED=$(SEED) $(BIN)/pytest -s tests/chaos

BENCH ?= standard_load propagation writes lookups
bench: install redis .venv/quix
	set -e; for name in $(BENCH); do \
		PATH="$$PATH:$(REDIS_ENV)/bin" PYTHONPATH=tests $(BIN)/python benchmarks/$$name.py $(ARGS); done

# A peer whose dependencies clash with ours.
.venv/quix:
	$(PYTHON) -m venv $@ && $@/bin/pip install --quiet quixstreams==3.28.1 || { rm -r $@; false; }

# Without Redis its tests skip, except where CI is set.
redis: install
	@command -v redis-server >/dev/null || command -v valkey-server >/dev/null || test -x "$(REDIS_ENV)/bin/redis-server" \
	|| { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -y -qq redis-server; } \
	|| micromamba create -y -q -p "$(REDIS_ENV)" -c conda-forge redis-server \
	|| echo "Redis could not be installed."

# Without PostgreSQL its tests skip, except where CI is set.
postgres: install
	@command -v postgres >/dev/null || test -x "$(POSTGRES_ENV)/bin/postgres" \
	|| micromamba create -y -q -p "$(POSTGRES_ENV)" -c conda-forge postgresql || echo "PostgreSQL could not be installed."

# They check the manifests and the alert rules. Only promtool is taken from its package, so no server is installed.
tools: install
	@test -x "$(TOOLS)/bin/kustomize" || micromamba create -y -q -p "$(TOOLS)" -c conda-forge kustomize docker-compose \
	|| echo "Kustomize and Compose could not be installed."
	@command -v promtool >/dev/null || test -x "$(TOOLS)/bin/promtool" \
	|| { mkdir -p "$(TOOLS)" && cd "$(TOOLS)" && { test "$$(id -u)" != 0 || apt-get update -qq; } && apt-get download -qq prometheus \
	&& dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=2 ./usr/bin/promtool && rm prometheus_*.deb; } \
	|| echo "promtool could not be installed."

# So do the console's tests without Chromium.
chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core; } \
	|| echo "Chromium could not be installed."

# Pins what is installed. Local version labels such as +cpu would not resolve elsewhere.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' >constraints.txt
