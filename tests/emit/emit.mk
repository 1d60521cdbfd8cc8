$(filter $(BUILD)/tests/emit/%,$(TESTS)): $(call objects,tests/emit/cases.c)
