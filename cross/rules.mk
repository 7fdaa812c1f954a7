# make arm64        cross-builds build/arm64/sprofd, against Debian's libraries in build/arm64/tree
# make test-arm64   tests run-ahead's arm64 code against qemu-user

ARM64 := build/arm64
ARM64_TREE := $(abspath $(ARM64)/tree)
# The libraries that a build needs, and a real program for the tests.
ARM64_PACKAGES := libgcc-12-dev perl-base \
                  $(filter lib% zlib%,$(shell sed -n 's/^build //p' packages.txt))
ARM64_TARGET := --target=aarch64-linux-gnu --sysroot=$(ARM64_TREE)
ARM64_MAKE = $(MAKE) BUILD=$(ARM64) HOST_ARCHITECTURE=aarch64 SYSROOT=$(ARM64_TREE) SANITIZE= \
             CC='$(CC) $(ARM64_TARGET)' LDFLAGS=-fuse-ld=lld-19 \
             EMULATOR='qemu-aarch64 -cpu neoverse-n1 -L $(ARM64_TREE)'

.PHONY: arm64-tree arm64 test-arm64
arm64-tree:
	@cross/tree.sh $(ARM64_TREE) $(ARM64_PACKAGES)

arm64: arm64-tree
	+$(ARM64_MAKE) all

ARM64_TESTS := $(BUILD)/tests/arm64
$(ARM64_TESTS)/instruction_test: $(ARM64_TESTS)/random_code.o
$(ARM64_TESTS)/follow: $(ARM64_TESTS)/emulator.o
$(ARM64_TESTS)/instruction_test $(ARM64_TESTS)/follow: %: %.o $(BUILD)/tests/libhelpers.a \
                                                       $(BUILD)/libsprofd.a
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) $(LDLIBS) -lcmocka -o $@

$(ARM64)/oracle: tests/arm64/oracle.c tests/arm64/oracle.h | arm64-tree
	$(CLANG) $(ARM64_TARGET) $(LANGUAGE) -O2 -static -fuse-ld=lld-19 $< -o $@

ARM64_ENVIRONMENT = $(TEST_ENVIRONMENT) PYTHONPATH=tests/e2e:tests/arm64 \
    SPROFD_BPF_OBJECT=$(ARM64)/bpf/sampler.bpf.o SPROFD_FOLLOW=$(abspath $(ARM64_TESTS)/follow) \
    SPROFD_ORACLE='qemu-aarch64 -cpu max,pauth-impdef=on,sve-default-vector-length=16 \
                   $(abspath $(ARM64)/oracle)'

ARM64_UNIT_TESTS := $(ARM64_TESTS)/instruction_test $(BUILD)/tests/unit/stack_test
test-arm64: arm64 $(BUILD)/sprofd $(ARM64)/oracle $(ARM64_TESTS)/follow $(ARM64_UNIT_TESTS)
	@$(ARM64_ENVIRONMENT) $(PYTHON) -B tests/run.py $(ARM64_UNIT_TESTS) -- tests/arm64

bench bench-arm64: $(ARM64_TESTS)/follow $(BUILD)/tests/unit/stepping_test
