# Stand-ins for the GPU drivers, each built if its vendor's header is installed. They have the
# sonames that the runtime asks for first, so a test that has opened one by its path gets it.
ROCM_PATH ?= /opt/rocm
STAND_IN_FLAGS = $(ALL_CPPFLAGS) $(ALL_CFLAGS) -fPIC -shared -Wl,-Bsymbolic,-soname,$(@F)
STAND_INS := $(if $(wildcard $(CUDA_HOME)/include/cuda.h),$(BUILD)/tests/libcuda.so.1) \
	$(if $(wildcard $(ROCM_PATH)/include/hip /usr/include/hip),$(BUILD)/tests/libamdhip64.so.7)
STAND_IN_COMMON := tests/runtime/stand_in/common.c tests/runtime/stand_in/stand_in.h

$(BUILD)/tests/libcuda.so.1: tests/runtime/stand_in/cuda.c $(STAND_IN_COMMON)
	@mkdir -p $(@D)
	$(CC) $(STAND_IN_FLAGS) -isystem $(CUDA_HOME)/include $(filter %.c,$^) -o $@

$(BUILD)/tests/libamdhip64.so.7: tests/runtime/stand_in/hip.c $(STAND_IN_COMMON)
	@mkdir -p $(@D)
	$(CC) $(STAND_IN_FLAGS) -isystem $(ROCM_PATH)/include $(filter %.c,$^) -o $@

$(BUILD)/tests/runtime/driver_test $(BUILD)/tests/runtime/program_test: | $(STAND_INS)

$(BUILD)/tests/bench/runtime: $(BUILD)/tests/bench/runtime.o $(BUILD)/libfoldc.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ -o $@

.PHONY: bench-runtime
bench-runtime: $(BUILD)/tests/bench/runtime all $(STAND_INS) ## Time libfoldc's loads and launches
	$<
