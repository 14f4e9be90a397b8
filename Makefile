PYTHON ?= python3
BIN := .venv/bin
PINS := envs/requirements.txt envs/torch.txt $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),envs/gpu.txt)
# Named after its pins, so that CuPy is added when a driver appears.
INSTALLED := .venv/installed-$(words $(PINS))

.PHONY: all install test check

all: install
	$(BIN)/snakemake --cores 8 all

install: $(INSTALLED)

test: .venv/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4

check: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find kernels tests -name '*.cu' -o -name '*.cuh' -o -name '*.h' | xargs $(BIN)/clang-format --dry-run --Werror
	$(BIN)/snakemake --lint

$(INSTALLED): $(PINS) pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(addprefix -r ,$(PINS)) --editable .
	touch $@

.venv/installed-test: $(INSTALLED) envs/test.txt
	$(BIN)/pip install --quiet -r envs/test.txt
	touch $@
