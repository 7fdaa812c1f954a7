# make test-libdwarf   builds against the current libdwarf, and runs the tests that read DWARF
# It is installed from conda-forge with micromamba, unless LIBDWARF_PREFIX names one that you have.

LIBDWARF_PREFIX ?= build/libdwarf/prefix
LIBDWARF_ONLY := $(abspath build/libdwarf/only)

build/libdwarf/prefix:
	micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge 'libdwarf-dev>=2'

# The prefix has other libraries too, which must not replace the system's.
.PHONY: test-libdwarf
test-libdwarf: | $(LIBDWARF_PREFIX)
	rm -rf $(LIBDWARF_ONLY) && mkdir -p $(LIBDWARF_ONLY)
	find $(abspath $(LIBDWARF_PREFIX)) \( -name '*dwarf.h' -o -name 'libdwarf.so*' \) \
	    -exec cp -p -t $(LIBDWARF_ONLY) {} +
	$(MAKE) BUILD=build/libdwarf CPPFLAGS='-isystem $(LIBDWARF_ONLY)' OLDER_LIBDWARF=-ldwarf \
	    LDFLAGS='-L$(LIBDWARF_ONLY) -Wl,-rpath,$(LIBDWARF_ONLY)' build/libdwarf/sprofd
	SPROFD=$(abspath build/libdwarf/sprofd) $(PYTHON) -B tests/run.py -- \
	    tests/e2e/test_binaries.py tests/e2e/test_counting.py tests/e2e/test_names.py
