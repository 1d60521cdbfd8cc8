# libFuzzer on all that reads a file, under ASan and UBSan. `make fuzz-spec` runs one target. What
# a run learns stays in $(BUILD)/fuzz/NAME.corpus, and an input that fails is left beside that.
FUZZ_SECONDS ?= 900
FUZZ_CC ?= clang-19
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ := $(BUILD)/fuzz

.PHONY: fuzz fuzzers $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%) ## Fuzz the readers of specs, .npy and the cache, FUZZ_SECONDS each

$(FUZZ_NAMES:%=$(BUILD)/%_fuzz): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/generator.a $(RUNTIME_OBJECTS)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $^ -lm -o $@

fuzzers:
	$(MAKE) BUILD=$(FUZZ) CC=$(FUZZ_CC) CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_NAMES:%=$(FUZZ)/%_fuzz)

$(FUZZ)/spec.corpus:
	mkdir -p $@
	cp examples/*/*.fold tests/specs/*.fold $@

$(FUZZ)/npy.corpus: | $(BUILD)/foldc
	mkdir -p $@
	echo 'reduce k { out a: f16[m=2, n=3]; out b: i64[m, n]; a = index(n); b = index(m); }' | \
		$(BUILD)/foldc run --device ref - a=$@/a.npy b=$@/b.npy

# Less the first record, which is the source.
$(FUZZ)/cache.corpus: | $(BUILD)/foldc
	mkdir -p $@
	for name in softmax avgpool gaussian; do \
		$(BUILD)/foldc module --device cpu - <$$(echo examples/*/$$name.fold) | sed -z 1d >$@/$$name; \
	done
	$(BUILD)/foldc module --device cuda --arch sm_90 -k leapfrog - <tests/runtime/programs.fold | \
		sed -z 1d >$@/leapfrog

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers $(FUZZ)/%.corpus
	FOLDC_CACHE_DIR=$(FUZZ)/cache $(FUZZ)/$*_fuzz $(FUZZ)/$*.corpus -dict=tests/fuzz/words.dict \
		-max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 -artifact_prefix=$(FUZZ)/$*-
