# Each NAME.bpf.c becomes NAME.skel.h, which holds the compiled programs.

BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu17 -ffreestanding -O2 -g -iquote . \
             -D__$(HOST_ARCHITECTURE)__ $(addprefix --sysroot=,$(SYSROOT)) $(INCLUDES) \
             -idirafter $(SYSROOT)/usr/include/$(HOST_ARCHITECTURE)-linux-gnu
BPF_SOURCES := $(wildcard bpf/*.bpf.c tests/bpf/*.bpf.c)
GENERATED := $(patsubst %.bpf.c,$(BUILD)/generated/%.skel.h,$(BPF_SOURCES))

$(BUILD)/%.bpf.o: %.bpf.c | libraries
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(filter-out -Wmissing-prototypes,$(WARNINGS)) -MMD -MP -MT $@ -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf >$@

.SECONDARY: $(BPF_SOURCES:%.c=$(BUILD)/%.o)
$(BUILD)/collect/programs.o: $(filter $(BUILD)/generated/bpf/%,$(GENERATED))
