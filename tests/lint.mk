# Formatting, static analysis, and the manuals' markup.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19
# The states that the static analyser explores in a function. Its own default, 225000, takes nearly three times as long.
ANALYSER_NODES ?= 75000
MYPY ?= mypy
RUFF ?= $(firstword $(wildcard $(TOOLS)/ruff/bin/ruff) $(shell command -v ruff))

LINTED := $(sort $(shell find generator runtime examples tests \( -name build -o -name released \) -prune -o \
	\( -name '*.[ch]' -o -name '*.cpp' -o -name '*.inc' \) -print))
# Headers are checked as part of the sources that include them.
TIDIED := $(addsuffix .tidy,$(filter %.c %.cpp,$(LINTED)))

.PHONY: lint lint-format lint-python lint-types lint-man format $(TIDIED)
lint: lint-format lint-python lint-types lint-man $(TIDIED) ## Run clang-format, clang-tidy, ruff, mypy and mandoc

lint-format:
	@$(CLANG_FORMAT) --dry-run -Werror $(LINTED)

lint-python:
	$(if $(RUFF),$(RUFF) check -q && $(RUFF) format -q --diff,@echo "skipped ruff, which is not installed")

lint-types:
	$(MYPY) --config-file .mypy.ini --cache-dir $(BUILD)/mypy --no-error-summary

lint-man:
	mandoc -Tlint -Wwarning man/*

# What each source needs beyond the project's flags. One whose NEEDS is not installed is skipped.
LINT := $(BUILD)/lint
TIDY_FLAGS = $(if $(filter %.cpp,$<),-std=c++17 -Wall -Wextra,$(ALL_CFLAGS)) $(ALL_CPPFLAGS) -I$(LINT)
tests/%.tidy: TIDY_FLAGS += $(TEST_CPPFLAGS)
tests/gpu/programs/%.tidy: TIDY_FLAGS += -Itemplates -I$(BUILD)/include -DWARP_SIZE=32 -DTARGET=_cuda \
	-D__HIPCC_RTC__
tests/runtime/stand_in/cuda.c.tidy: NEEDS = $(CUDA_HOME)/include/cuda.h
tests/bench/peers/plain.c.tidy: TIDY_FLAGS += -march=native
tests/bench/peers/halide.cpp.tidy: TIDY_FLAGS += -isystem $(HALIDE_INCLUDE)
tests/bench/peers/halide.cpp.tidy: NEEDS = $(HALIDE_INCLUDE)/Halide.h
tests/bench/peers/onednn.cpp.tidy: TIDY_FLAGS += -isystem $(PEERS)/include
tests/bench/peers/onednn.cpp.tidy: NEEDS = $(PEERS)/include/dnnl.hpp
runtime/python/%.tidy: TIDY_FLAGS += $(PYTHON_CPPFLAGS)
examples/projects/mpi/%.tidy: TIDY_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags mpich))
examples/projects/picture/%.tidy: TIDY_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags stb))

# The generated headers that examples and tests include, as their own builds make them.
$(filter examples/% tests/emit/caller.% tests/emit/programs.% tests/gpu/programs/%,$(TIDIED)): $(LINT)/narrow.h
$(LINT)/narrow.h: $(BUILD)/include/foldc/block.h $(wildcard examples/projects/*/*.fold) tests/emit/caller.fold \
		tests/emit/programs.fold
	@mkdir -p $(@D)
	@header() { name=$$1; shift; $(BUILD)/foldc "$$@" -o /dev/null --header $(@D)/$$name.h; }; \
	header peak examples/projects/cmake/peak.fold && \
	header peak3 examples/projects/cmake/peak.fold --name peak3 && \
	header moments examples/projects/make/moments.fold && \
	header moments_f64 examples/projects/make/moments.fold -DT=f64 --name moments_f64 && \
	header sharpen examples/projects/picture/sharpen.fold && \
	header kernels tests/emit/caller.fold && \
	header centre3 tests/emit/caller.fold -k centre --name centre3 && \
	header generated tests/emit/programs.fold && \
	header any examples/simulation/heat.fold --name any && \
	header narrow examples/simulation/heat.fold --name narrow && touch $@

$(TIDIED): %.tidy: % $(BUILD)/templates.inc
	@$(if $(filter-out $(wildcard $(NEEDS)),$(NEEDS)),echo "skipped $< for want of $(NEEDS)", \
		$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics \
			-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES))

format: ## Reformat the sources
	@$(CLANG_FORMAT) -i $(LINTED)
	$(if $(RUFF),$(RUFF) format -q)
