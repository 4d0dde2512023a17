PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# The tests start hundreds of processes, and without cached bytecode each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow bench lint openapi docs constraints gateway-venv

install: $(INSTALLED)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Dependency groups need a newer pip than most Pythons come with.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --upgrade pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[postgres,timm,transformers,onnx,lightgbm,xgboost,catboost,sklearn,delta]' --group dev
	touch $@

demo: install
	$(BIN)/evenhand demo

test: install
	$(BIN)/python -m pytest -m 'not slow'

# Real servers, browsers, reference runs and long simulations.
test-slow: install
	$(BIN)/python -m pytest -m slow

bench: install
	$(BIN)/python -m benchmarks.speed $(ROWS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: install
	$(BIN)/python -m evenhand_service.write_openapi openapi.yaml

# Writes the reference pages from the code, and builds the manual in .tools/manual. `.venv/bin/mkdocs serve` shows it.
docs: install
	$(BIN)/python -m manual.references
	$(BIN)/mkdocs build

# What the gateway's image holds, for the test that starts it with nothing else installed.
gateway-venv: install
	$(PYTHON) -m venv --clear --without-pip .tools/gateway
	$(BIN)/pip --python .tools/gateway install --quiet --no-compile --constraint constraints.txt --group gateway
	$(BIN)/pip --python .tools/gateway install --quiet --no-compile --no-deps .
	rm -rf build

# Pins what .venv holds now. torch pins its own CUDA libraries, which differ between platforms.
constraints:
	echo '# The versions that are tested together. `make constraints` writes this file from .venv.' > constraints.txt
	$(BIN)/python -m pip freeze --all --exclude-editable | grep -Eiv '^(nvidia-|cuda-|triton=|setuptools=)' >> constraints.txt
