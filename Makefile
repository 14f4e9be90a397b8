VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
PINS := envs/requirements.txt envs/torch.txt envs/cluster.txt $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),envs/gpu.txt)
# Named after its pins, so that CuPy is added when a driver appears.
INSTALLED := .venv/installed-$(words $(PINS))

.PHONY: all install test test-system check envs

all: install
	$(BIN)/snakemake --cores 8 all

install: $(INSTALLED)

test: .venv/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# As root, with the programs that .ci/run installs.
test-system: .venv/installed-test
	tests/system/with-slurm.sh $(BIN)/pytest tests/system/test_cluster.py
	$(BIN)/pytest tests/system/test_machine.py
	$(BIN)/pip install --quiet --dry-run -r envs/test.txt -r envs/gpu.txt

check: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find kernels starter tests -name '*.cu' -o -name '*.cuh' -o -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror
	$(BIN)/snakemake --lint

# Snakemake moves a conda environment's file before it builds it, so the file must hold its pins.
conda = { printf '%s\n' '\# Written by `make envs` from the .txt files.' 'channels: [conda-forge]' \
	dependencies: '  - python=$(VERSION)' '  - pip' '  - pip:'; sed -n 's/^\([^\#-]\)/      - \1/p' $(1); }
envs:
	$(call conda,envs/requirements.txt) > envs/sparsemark.yaml
	$(call conda,$(addprefix envs/,requirements.txt gpu.txt torch.txt graphblas.txt)) > envs/full.yaml

$(INSTALLED): $(PINS) pyproject.toml
	@$(PYTHON) --version | grep -q ' $(VERSION)\.' || { echo 'Python $(VERSION) is needed: make PYTHON=...' >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(addprefix -r ,$(PINS)) --editable .
	touch $@

.venv/installed-test: $(INSTALLED) envs/test.txt envs/graphblas.txt
	$(BIN)/pip install --quiet -r envs/test.txt
	touch $@
