# make test-system   tests the downloads, in virtual machines with systemd and in bare trees
# test-system-x86 and test-system-arm64 do one kind of machine each, and test-upgrade starts from the
# last release.

SYSTEM_TESTS = $(TEST_ENVIRONMENT) PYTHONPATH=tests/e2e:tests/arm64 SPROFD_VERSION=$(VERSION) \
    SPROFD_PACKAGE=$(abspath $(DIST)/$(call deb_name,x86_64)) \
    SPROFD_ARM64_PACKAGE=$(abspath $(DIST)/$(call deb_name,aarch64))
RUN_SYSTEM_TESTS = $(SYSTEM_TESTS) $(PYTHON) -B tests/run.py -- --numprocesses=0 $(PYTEST_FLAGS)

.PHONY: test-system test-system-x86 test-system-arm64 test-upgrade
test-system:
	@$(MAKE) test-system-x86
	@$(MAKE) test-system-arm64
	@$(MAKE) test-upgrade

test-system-x86: all
	@$(MAKE) dist MACHINES=x86_64
	$(RUN_SYSTEM_TESTS) tests/system -k 'not (arm64 or aarch64 or upgrade or containerfile)'

test-system-arm64: all
	@$(MAKE) dist MACHINES=aarch64
	$(RUN_SYSTEM_TESTS) tests/system -k 'arm64 or aarch64'

LAST_RELEASE := e24e5cd

build/release-%:
	rm -rf $@.tmp && mkdir -p $@.tmp
	git archive $* | tar -x -C $@.tmp
	MAKEFLAGS= $(MAKE) -C $@.tmp deb CC='$(CC)'
	mv $@.tmp $@

test-upgrade: all deb | build/release-$(LAST_RELEASE)
	SPROFD_RELEASE=$(abspath $|) $(RUN_SYSTEM_TESTS) tests/system -k 'upgrade or containerfile'
