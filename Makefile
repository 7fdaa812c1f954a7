# make          builds build/sprofd
# make test     runs the tests; SANITIZE=1 runs them under ASan and UBSan
# make install  installs under PREFIX, within DESTDIR
# Each folder with more to build has a rules.mk.

VERSION := 0.2.0
# The kernel programs need clang, whatever CC is. Debian's names end in the version.
on_path = $(notdir $(wildcard $(addsuffix /$1,$(subst :, ,$(PATH)))))
CLANG ?= $(lastword clang $(sort $(call on_path,clang-[1-9][0-9])) $(call on_path,clang-19))
PKG_CONFIG ?= pkg-config
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
ifeq ($(origin CC),default)
CC := $(CLANG)
endif
MAKEFLAGS += --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

HOST_ARCHITECTURE := $(shell uname -m)
BUILD ?= build$(if $(SANITIZE),/sanitize)
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
            -Wimplicit-fallthrough -Wno-missing-field-initializers
# gcc would warn, in every file, of how the interpreter's headers are written for clang.
WARNINGS += $(if $(findstring clang,$(CC)),,-Wno-unknown-pragmas -Wno-unused-function)
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -DSPROFD_VERSION='"$(VERSION)"' -iquote . -isystem $(BUILD)/generated
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(CPPFLAGS) $(INCLUDES) $(CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# Libraries, by pkg-config's names for them. sprofd loads libcurl and libdebuginfod when it needs them.
LINKED := libbpf libelf libzstd libdeflate libsystemd libmd jansson inih libcap libseccomp expat
HEADERS_ONLY := libcurl libdebuginfod libxxhash
pkg_config = $(shell $(if $(SYSROOT),PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
    PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(HOST_ARCHITECTURE)-linux-gnu/pkgconfig) $(PKG_CONFIG) $1)
# It knows only the newer releases of these two.
LINKED += $(foreach name,libdwarf zydis,$(call pkg_config,--exists $(name) && echo $(name)))
INCLUDES := $(patsubst -I%,-isystem %,$(call pkg_config,--silence-errors --cflags $(LINKED) $(HEADERS_ONLY)))
# The older libdwarf is linked statically, so that symbolmap/dwarf/file.c can correct a fault in it.
OLDER_LIBDWARF := $(if $(filter libdwarf,$(LINKED)),,-Wl,--wrap=_dwarf_get_size_of_val -l:libdwarf.a -lelf -lz)
LIBRARIES := $(call pkg_config,--silence-errors --libs $(LINKED)) \
             $(OLDER_LIBDWARF) -lZydis -liberty -lresolv -ldl -lm -pthread

FOLDERS := base elf machine arch counts collect store fleet symbolmap profile loader promote toolchain \
           pipeline optimize report daemon confine cli
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all libraries install clean
.DELETE_ON_ERROR:
all: $(BUILD)/sprofd

libraries:
	$(if $(call pkg_config,--print-errors --exists $(LINKED) $(HEADERS_ONLY) && echo found),, \
	     $(error libraries are missing: run './setup build', or see docs/install.md))

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/libsprofd.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/sprofd: $(BUILD)/cli/main.o $(BUILD)/libsprofd.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@

install: $(BUILD)/sprofd
	install -D -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/sprofd
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/sprofd README.md CHANGELOG.md
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/sprofd/docs docs/*.md docs/*.png
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/sprofd/docs/reference docs/reference/*.md

clean:
	rm -rf build

include $(sort $(wildcard */rules.mk))
-include $(shell find $(addprefix $(BUILD)/,$(FOLDERS) bpf tests) -name '*.d' 2>/dev/null)
