# Run `make help` for the targets. Everything is built under $(BUILD).
VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
TOOLS := $(CURDIR)/.tools
CUDA_HOME ?= $(firstword $(wildcard /usr/local/cuda $(TOOLS)/cuda) /usr/local/cuda)
LLVM_HOME ?= $(lastword $(wildcard /usr/lib/llvm-1[7-9] /usr/lib/llvm-[2-9]?))

ALL_CPPFLAGS = -D_GNU_SOURCE -DFOLDC_VERSION_STRING='"$(VERSION)"' -Igenerator -Iruntime -I$(BUILD) \
	$(if $(LLVM_HOME),-isystem $(LLVM_HOME)/include) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -Wall -Wextra -ffp-contract=off $(CFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
GENERATOR_SOURCES := $(sort $(shell find generator -name '*.c'))
GENERATOR_OBJECTS := $(call objects,$(filter-out generator/cli/main.c,$(GENERATOR_SOURCES)))
RUNTIME_SOURCES := $(wildcard runtime/*.c)
RUNTIME_OBJECTS := $(call objects,$(RUNTIME_SOURCES))
TEMPLATES := $(sort $(shell find templates -name '*.in'))

.PHONY: all setup demo clean help
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

AFTER_SETUP := $(if $(filter setup,$(MAKECMDGOALS)),$(filter-out setup,$(MAKECMDGOALS)))
setup: ## Install what the goals beside it need, on Debian: `make setup demo`, `make setup test`
	.ci/setup $(TOOLS) $(CUDA_HOME) $(AFTER_SETUP) $(FOR)

# A new make takes those goals, as this one has already looked for what setup installs.
ifneq ($(AFTER_SETUP),)
.PHONY: $(AFTER_SETUP) after-setup
$(AFTER_SETUP): after-setup ; @:
after-setup: setup
	@$(MAKE) --no-print-directory $(AFTER_SETUP)
else

# Cleaning must end before the next goal starts; the long goals use every core unless told not to.
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
else ifneq ($(filter demo test test-all lint,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(JOBS) --output-sync=target
endif

all: $(BUILD)/foldc ## Build the generator and the runtime

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/templates.inc: $(TEMPLATES)
	@mkdir -p $(@D)
	@for file in $^; do \
		echo "{\"$${file#templates/}\", (const unsigned char[]){"; \
		od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g'; \
		echo "0}, (const int[]){$$(grep -b '^@@ ' $$file | sed 's/:.*/,/') -1}},"; \
	done >$@

$(BUILD)/generator/emit/print/template.o: $(BUILD)/templates.inc

$(BUILD)/generator.a: $(GENERATOR_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/foldc: $(BUILD)/generator/cli/main.o $(BUILD)/generator.a $(RUNTIME_OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ -lm -o $@

all: $(BUILD)/include/foldc/block.h
$(BUILD)/include/foldc/block.h: $(BUILD)/foldc
	@mkdir -p $(@D)
	$< block-header >$@

demo: $(BUILD)/foldc ## Take a softmax from its spec to a checked and timed kernel
	@mkdir -p $(BUILD)/demo
	cat examples/learning/softmax.fold
	$< plan examples/learning/softmax.fold
	$< examples/learning/softmax.fold -o $(BUILD)/demo/softmax.c
	$< examples/learning/softmax.fold -o $(BUILD)/demo/softmax.cu --arch sm_90
	$< check examples/learning/softmax.fold rows=61 cols=1000 && echo "It agrees with the reference."
	$< bench examples/learning/softmax.fold rows=1024 cols=1000

include runtime/install/install.mk runtime/python/python.mk
include tests/tests.mk tests/lint.mk tests/fuzz/fuzz.mk tests/bench/bench.mk tests/runtime/runtime.mk tests/random/random.mk tests/emit/emit.mk
include tests/gpu/report/report.mk tests/python/python.mk

clean: ## Remove everything that was built
	$(RM) -r $(BUILD)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
endif
