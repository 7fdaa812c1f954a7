# make fuzz   runs each tests/fuzz/NAME_fuzzer.c under libFuzzer, ASan and UBSan for FUZZ_SECONDS
# What it finds, and the inputs that it has grown, stay in build/fuzz/corpus.

FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
CORPUS := build/fuzz/corpus

$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/libsprofd.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) $(LDLIBS) -o $@

.PHONY: fuzz
fuzz: $(BUILD)/sprofd
	$(MAKE) BUILD=build/fuzz SANITIZE=1 CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' \
	    $(FUZZERS:%=build/fuzz/%_fuzzer)
	$(TEST_ENVIRONMENT) $(PYTHON) -B tests/fuzz/seeds.py $(CORPUS)
	for name in $(FUZZERS); do \
	    FUZZED_BINARY=$(CORPUS)/machine build/fuzz/$${name}_fuzzer -max_total_time=$(FUZZ_SECONDS) \
	        -timeout=10 -verbosity=0 -print_final_stats=1 -artifact_prefix=$(CORPUS)/ \
	        $(CORPUS)/$$name || exit; \
	done
