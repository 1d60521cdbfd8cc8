# Each tests/AREA/NAME_test.c is a Check suite, and a program of its own.
TEST_SOURCES := $(sort $(wildcard tests/*/*_test.c))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests -DBUILD_FOLDER='"$(abspath $(BUILD))"'

$(BUILD)/support.a: $(SUPPORT_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(TESTS): %: %.o $(BUILD)/support.a $(BUILD)/generator.a $(RUNTIME_OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(shell pkg-config --libs check) -lm -o $@

.PHONY: test $(TESTS:=.run)
$(TESTS:=.run): %.run: % all
	$<

test: $(TESTS:=.run) ## Run the tests
