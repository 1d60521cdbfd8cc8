# Comparisons with other libraries, which `make peers` installs into $(PEERS). ARGS goes to the
# script: make bench ARGS='softmax --free', make bench SUITES=everyday ARGS='--seed 2',
# make conform ARGS='pool --device sim:sm_90'.
PEERS ?= $(TOOLS)/peers
PEER_LIBRARIES := $(addprefix $(BUILD)/peers/,onednn.so halide.so plain.so)
PEER_PYTHON = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE FOLDC=$(abspath $(BUILD))/foldc \
	PEER_LIBRARIES=$(abspath $(BUILD))/peers $(PEERS)/bin/python -B
SUITES ?= race $(if $(ARGS),,everyday ordered steps copies cliffs)
HALIDE_INCLUDE ?= /usr/include/halide14

.PHONY: peers bench conform
peers: ## Install PyTorch, ONNX Runtime, oneDNN, SciPy, OpenCV, Bottleneck and JAX, with micromamba
	micromamba create -y -q -p $(PEERS) --override-channels -c conda-forge \
		python=3.12 pytorch-cpu onnxruntime onnx numpy scipy onednn opencv bottleneck jax 'jaxlib=*=cpu*' pytest

$(PEERS)/bin/python:
	@echo "The peers are not in $(PEERS). Install micromamba, and run: make peers" >&2; exit 1

$(HALIDE_INCLUDE)/Halide.h:
	@echo "Halide is missing. Run as root: apt-get install libhalide14-0-dev" >&2; exit 1

$(PEER_LIBRARIES): | $(BUILD)/peers
$(BUILD)/peers:
	@mkdir -p $@

$(BUILD)/peers/onednn.so: tests/bench/peers/onednn.cpp | $(PEERS)/bin/python
	$(CXX) -O2 -std=c++17 -shared -fPIC $< -I$(PEERS)/include -L$(PEERS)/lib \
		-Wl,-rpath,$(abspath $(PEERS))/lib -ldnnl -o $@

$(BUILD)/peers/halide.so: tests/bench/peers/halide.cpp | $(HALIDE_INCLUDE)/Halide.h
	$(CXX) -O1 -std=c++17 -shared -fPIC $< -I$(HALIDE_INCLUDE) -lHalide14 -o $@

$(BUILD)/peers/plain.so: tests/bench/peers/plain.c
	$(CC) -O3 -march=native -fopenmp -shared -fPIC $< -o $@

bench: $(PEERS)/bin/python $(PEER_LIBRARIES) $(BUILD)/foldc ## Time the SUITES against peers, a copy and themselves (needs AVX2), and redraw the chart
	$(foreach suite,$(SUITES),$(PEER_PYTHON) tests/bench/$(suite).py \
		$(or $(ARGS),$(if $(filter race,$(suite)),--free --chart tests/bench/race.svg)) &&) true

conform: $(PEERS)/bin/python $(BUILD)/foldc ## Compare values with NumPy, SciPy, PyTorch and OpenCV
	$(PEER_PYTHON) tests/bench/conform.py $(ARGS)
