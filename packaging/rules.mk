# make dist   builds the downloads for each of MACHINES in build/dist, with their checksums
# make deb    builds only this machine's Debian package, and copies it to build
# All hold the same portable build, whose libraries are static but for glibc and its own libcurl.

MACHINES ?= x86_64 aarch64
DIST := build/dist
PORTABLE := $(abspath build/portable)

debian_name = $(if $(filter aarch64,$1),arm64,amd64)
deb_name = sprofd_$(VERSION)_$(call debian_name,$1).deb
each_machine = $(addprefix $1-,x86_64 aarch64)

# In the rules for one machine, which is $*.
PORTABLE_CC = $(CLANG) --target=$*-linux-gnu --sysroot=$(PORTABLE)/$*/sysroot
PORTABLE_LDFLAGS := -fuse-ld=lld -static-libgcc -s -Wl,--gc-sections,--build-id,-z,now
PORTABLE_MAKE = $(MAKE) BUILD=build/portable/$* HOST_ARCHITECTURE=$* SYSROOT=$(PORTABLE)/$*/sysroot \
    CC='$(PORTABLE_CC)' LDFLAGS='$(PORTABLE_LDFLAGS)' CFLAGS='-O2 -fstack-protector-strong' \
    CPPFLAGS=-DBUNDLED_CURL PKG_CONFIG='$(PKG_CONFIG) --static' SANITIZE= \
    EMULATOR='$(if $(filter-out $(HOST_ARCHITECTURE),$*),qemu-$* -L $(PORTABLE)/$*/sysroot)'

# A sysroot takes a minute to make, so it is kept for as long as these files say the same.
SYSROOT_STAMP := made-$(firstword $(shell cat $(addprefix packaging/,apt.sh sysroot.sh newer_glibc.c) | cksum))
.PRECIOUS: $(PORTABLE)/%/$(SYSROOT_STAMP)
$(PORTABLE)/%/$(SYSROOT_STAMP):
	rm -rf $(@D)
	packaging/apt.sh $(@D)/apt $(call debian_name,$*)
	CC='$(PORTABLE_CC)' LDFLAGS='$(PORTABLE_LDFLAGS)' \
	    packaging/sysroot.sh $(@D)/apt/apt.conf $(@D)/sysroot $*
	touch $@

.PHONY: dist deb $(call each_machine,deb) $(call each_machine,dist)
$(call each_machine,deb): deb-%: $(PORTABLE)/%/$(SYSROOT_STAMP)
	+$(PORTABLE_MAKE) pack-deb

$(call each_machine,dist): dist-%: deb-%
	+$(PORTABLE_MAKE) pack-archive pack-rpm pack-image

dist: $(MACHINES:%=dist-%)
	cd $(DIST) && sha256sum sprofd?$(VERSION)[-_]* >SHA256SUMS

deb: deb-$(HOST_ARCHITECTURE)
	rm -f build/sprofd_*.deb
	cp $(DIST)/$(call deb_name,$(HOST_ARCHITECTURE)) build

# What follows runs within PORTABLE_MAKE. Each download is made of a tree of its own, TREE.

DOWNLOAD = sprofd-$(VERSION)-$(HOST_ARCHITECTURE)
TREE = $(abspath $(BUILD)/$@)

# Installs in $(TREE) with the prefix $1, and the further settings $2.
define install_tree
	rm -rf $(TREE) && mkdir -p $(DIST)
	+$(MAKE) -s install DESTDIR=$(TREE) PREFIX=$1 $2
	install -D -m 644 -t $(TREE)$1/lib/sprofd $(SYSROOT)/libcurl.so
	cp -r $(SYSROOT)/licenses LICENSE $(TREE)$1/share/doc/sprofd
	chmod -R a+rX,go-w $(TREE)
endef

.PHONY: pack-archive pack-deb pack-rpm pack-image
pack-archive: all
	$(call install_tree,/usr/local)
	mv $(TREE)/usr/local $(TREE)/$(DOWNLOAD)
	tar -czf $(DIST)/$(DOWNLOAD).tar.gz --sort=name --owner=0 --group=0 -C $(TREE) $(DOWNLOAD)

pack-deb: all
	$(call install_tree,/usr,UNIT_FOLDER=/lib/systemd/system)
	packaging/deb.sh $(TREE) $(VERSION) $(call debian_name,$(HOST_ARCHITECTURE)) $(DIST)

pack-rpm: all
	$(call install_tree,/usr)
	rpmbuild --quiet -bb --target $(HOST_ARCHITECTURE) --define 'version $(VERSION)' \
	    --define 'tree $(TREE)' --define '_sourcedir $(abspath packaging)' \
	    --define '_topdir $(abspath $(BUILD)/rpm)' --define '_rpmdir $(abspath $(DIST))' packaging/sprofd.spec

pack-image: all
	$(call install_tree,/usr)
	packaging/image.sh $(abspath $(BUILD)/apt/apt.conf) $(TREE) $(VERSION) \
	    $(call debian_name,$(HOST_ARCHITECTURE)) $(abspath $(DIST)/$(DOWNLOAD).oci.tar)

include tests/system/rules.mk
