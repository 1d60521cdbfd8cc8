# The Python package's suites. Debian's NumPy and pytest serve Debian's own Python, which need not be
# the first along PATH. Those in frameworks/ need PyTorch and JAX, which `make peers` installs.
TEST_PYTHON ?= /usr/bin/python3
pytest = cache=$$(mktemp -d) && trap 'rm -r "$$cache"' EXIT && \
	FOLDC_CACHE_DIR=$$cache CUDA_HOME='$(CUDA_HOME)' BUILD_FOLDER='$(abspath $(BUILD))' PYTHONDONTWRITEBYTECODE=1 \
	PYTHONPATH='$(abspath $(BUILD))/python:$(CURDIR)/tests/python' $(1) -m pytest -q -rs -p no:cacheprovider $(2) $(ARGS)

.PHONY: test-python test-frameworks bench-python
test test-all: test-python
test-python: python $(STAND_INS)
	@if $(TEST_PYTHON) -c 'import numpy, pytest' 2>/dev/null; then $(call pytest,$(TEST_PYTHON),tests/python/test_*.py); \
	else echo "tests/python: skipped for want of NumPy and pytest"; [ -z "$$CI" ]; fi

test-frameworks: python $(STAND_INS) $(PEERS)/bin/python ## Test the Python package with the peers' PyTorch, JAX and NumPy
	@$(call pytest,$(PEERS)/bin/python,tests/python)

bench-python: python $(PEERS)/bin/python ## Time what a call from Python adds to a kernel
	PYTHONPATH='$(abspath $(BUILD))/python' $(PEERS)/bin/python -B tests/bench/python_calls.py
