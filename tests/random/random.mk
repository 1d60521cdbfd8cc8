$(filter $(BUILD)/tests/random/%,$(TESTS)): $(call objects,tests/random/draft.c tests/random/expression.c \
	tests/random/plain.c tests/random/shaped.c tests/random/staged.c tests/random/ordered.c \
	tests/random/callee.c tests/random/program.c)

RIG ?= native-threads
DRAFT ?= wild
.PHONY: random
random: $(BUILD)/tests/random/random_slow_test ## Compare SPECS random specs from SEED on a RIG of tests/support/rig.c; other kinds with DRAFT=ranged, scanned, plain, shaped, staged, ordered or program
	@FOLDC_RIG='$(RIG)' FOLDC_SEED='$(SEED)' FOLDC_SPECS='$(SPECS)' FOLDC_DRAFT='$(DRAFT)' $<
