# Each tests/unit/NAME_test.c is a cmocka program; the other files there are their shared helpers.
# tests/e2e drives the built sprofd with pytest.

# Other projects' recordings and profiles. Tests that need them are skipped without the folder.
PUBLIC_DATA ?= ../shared/public

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
TEST_ENVIRONMENT = SPROFD=$(abspath $(BUILD)/sprofd) SPROFD_PUBLIC_DATA=$(abspath $(PUBLIC_DATA))

$(BUILD)/tests/libhelpers.a: $(UNIT_HELPERS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/libhelpers.a $(BUILD)/libsprofd.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -lcmocka -o $@

.PHONY: test
test: $(BUILD)/sprofd $(UNIT_TESTS)
	@$(TEST_ENVIRONMENT) $(PYTHON) -B tests/run.py $(UNIT_TESTS) -- tests/e2e

include tests/fuzz/rules.mk

$(BUILD)/tests/unit/harness.o: $(BUILD)/generated/tests/bpf/harness.skel.h

# Programs that unit tests sample. They are built as users' programs are, with no sanitizer.
SUBJECTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/subjects/*.c))
$(SUBJECTS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -pthread $< -lm -o $@
$(BUILD)/tests/subjects/base_mover: tests/subjects/moved_base.c
$(BUILD)/tests/subjects/base_mover.so: tests/subjects/base_mover.c tests/subjects/moved_base.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -shared -fPIC $< -o $@
test-system-x86: $(BUILD)/tests/unit/live_test
$(BUILD)/tests/unit/live_test: | $(SUBJECTS) $(BUILD)/tests/subjects/base_mover.so

# The pages are tested in Debian's Chromium, and in Firefox, for which Debian has no driver.
.PHONY: firefox
firefox: build/firefox/bin/geckodriver
build/firefox/bin/geckodriver:
	micromamba create --yes --quiet --prefix $(abspath build/firefox) --channel conda-forge \
	    'firefox=157' 'geckodriver=0.37'
