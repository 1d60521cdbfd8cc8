# Formatting, static analysis, and the manuals' markup.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19
RUFF ?= $(firstword $(wildcard $(TOOLS)/ruff/bin/ruff) $(shell command -v ruff))

FORMATTED = $(shell find generator runtime examples tests \( -name '*.[ch]' -o -name '*.cpp' \) \
	-not -path '*/build/*')
TIDIED := $(addsuffix .tidy,$(GENERATOR_SOURCES) $(RUNTIME_SOURCES) $(TEST_SOURCES) \
	$(wildcard tests/support/*.c tests/support/rig/*.c tests/random/draft.c tests/random/expression.c tests/emit/cases.c))

.PHONY: lint lint-format lint-python lint-man format $(TIDIED)
lint: lint-format lint-python lint-man $(TIDIED) ## Run clang-format, clang-tidy, ruff and mandoc

lint-format:
	@$(CLANG_FORMAT) --dry-run -Werror $(FORMATTED)

lint-python:
	$(if $(RUFF),$(RUFF) check -q && $(RUFF) format -q --diff,@echo "skipped ruff, which is not installed")

lint-man:
	mandoc -Tlint -Wwarning man/*

tests/%.tidy: ALL_CPPFLAGS += $(TEST_CPPFLAGS)
$(TIDIED): %.tidy: % $(BUILD)/templates.inc
	@$(CLANG_TIDY) --quiet $< -- $(ALL_CPPFLAGS) $(ALL_CFLAGS) -fno-caret-diagnostics

format: ## Reformat the sources
	@$(CLANG_FORMAT) -i $(FORMATTED)
	$(if $(RUFF),$(RUFF) format -q)
