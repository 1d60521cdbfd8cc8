# The proof on a real GPU. ARGS goes to the script: make gpu-report ARGS='--only speed'.

# Binaries that were built elsewhere are used as they are where libclang's headers are missing.
.PHONY: gpu-report
gpu-report: $(if $(and $(wildcard $(BUILD)/foldc),$(if $(LLVM_HOME),,carried)),,all python) ## Check and time the examples on a GPU
	@PATH="$$PATH:$(CUDA_HOME)/bin" $(PYTHON) -B tests/gpu/report/report.py --build $(BUILD) $(ARGS)
