# Each tests/AREA/NAME_test.c is a Check suite, and a program of its own. To run one:
# make build/tests/AREA/NAME_test.run
TEST_SOURCES := $(sort $(wildcard tests/*/*_test.c))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

TEST_CPPFLAGS = -Itests -DBUILD_FOLDER='"$(abspath $(BUILD))"' -isystem $(CUDA_HOME)/include
$(BUILD)/tests/%.o: ALL_CPPFLAGS += $(TEST_CPPFLAGS)

$(SUPPORT_OBJECTS) $(TESTS:=.o): | check-is-installed
.PHONY: check-is-installed
check-is-installed:
	@pkg-config --exists check 2>/dev/null || \
		{ echo "The tests need Check and other tools; 'make setup test' installs them." >&2; exit 1; }

$(BUILD)/support.a: $(SUPPORT_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(TESTS): %: %.o $(BUILD)/support.a $(BUILD)/generator.a $(RUNTIME_OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(shell pkg-config --libs check) -lm -o $@

.PHONY: test test-all $(TESTS:=.run)
$(TESTS:=.run): %.run: % all
	@CUDA_HOME='$(CUDA_HOME)' $<

test: $(filter-out %_slow_test.run,$(TESTS:=.run)) ## Run the quick tests, on JOBS cores
test-all: $(TESTS:=.run) ## Run the slow tests too
