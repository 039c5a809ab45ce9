PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode \
	--python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint bench faults quality generated constraints

demo: .venv/train  ## Install, and run the whole pipeline on a synthetic sample
	$(BIN)/veriroute demo

test: lint  ## Install, and run lint, types and tests. Skips are listed at the end
	node --test tests/pages/*.test.js
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadscope

lint: .venv/dev node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@mkdir -p .cache
	$(BIN)/python -m veriroute.gateway > .cache/openapi.json
	npx openapi-typescript .cache/openapi.json --output .cache/api.d.ts
	npx tsc
	npx biome ci --error-on-warnings

bench: .venv/dev  ## Speed, memory and state size, as ratios
	$(BIN)/python -m benchmarks.assigner
	$(BIN)/python -m benchmarks.scorer
	$(BIN)/python -m benchmarks.pipeline
	$(BIN)/python -m benchmarks.notebook
	$(BIN)/python -m benchmarks.export
	$(BIN)/python -m benchmarks.state
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.rescoring
	$(BIN)/python -m benchmarks.kafka_throughput

faults: .venv/dev  ## Kill, pause and duplicate things, then check the history
	$(BIN)/python -m benchmarks.faults

quality: .venv/dev  ## F1, calibration and the live estimate, on real data
	$(INSTALL) --editable ".[bench]"
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.typed
	$(BIN)/python -m benchmarks.fields
	$(BIN)/python -m benchmarks.sources
	$(BIN)/python -m benchmarks.priors
	$(BIN)/python -m benchmarks.clerk
	$(BIN)/python -m benchmarks.originals
	$(BIN)/python -m benchmarks.reviewer
	$(BIN)/python -m benchmarks.rules
	$(BIN)/python -m benchmarks.documents ../shared/data
	$(BIN)/python -m benchmarks.guarantee
	$(BIN)/python -m benchmarks.harm
	$(BIN)/python -m benchmarks.agents people
	$(BIN)/python -m benchmarks.api
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.repeats
	$(BIN)/python -m benchmarks.intervals
	$(BIN)/python -m benchmarks.prices

generated: .venv/dev  ## Rewrite the files that are generated from the types
	$(BIN)/python -m veriroute.cli.schemas schemas
	$(BIN)/python -m veriroute.settings.reference > docs/settings.md

constraints: $(BIN)/uv  ## Pin the versions that a change to pyproject.toml needs
	$(BIN)/uv pip compile --quiet --system-certs --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

node_modules: package-lock.json
	npm ci --silent
	@touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/train: $(BIN)/uv pyproject.toml constraints.txt
	@echo "Installing. PyTorch is a download of several GB, the first time only." >&2
	$(INSTALL) --editable ".[train]"
	@touch $@

.venv/dev: .venv/train
	$(INSTALL) --editable ".[train,ocr,s3,dev]"
	@touch $@
