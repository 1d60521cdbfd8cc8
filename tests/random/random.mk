$(filter $(BUILD)/tests/random/%,$(TESTS)): $(call objects,tests/random/draft.c tests/random/expression.c \
	tests/random/plain.c)

RIG ?= native-threads
.PHONY: random
random: $(BUILD)/tests/random/random_slow_test ## Compare SPECS random specs from SEED on a RIG of tests/support/rig.c; everyday ones with PLAIN=1
	@FOLDC_RIG='$(RIG)' FOLDC_SEED='$(SEED)' FOLDC_SPECS='$(SPECS)' FOLDC_PLAIN='$(PLAIN)' $<
