# make pgo          builds build/pgo/sprofd with a profile of sprofd's own conversions
# make test-pgo     runs the tests on that build
# make install-pgo  installs it

PGO := $(BUILD)/pgo
PGO_PROFILE := $(PGO)/sprofd.prof

# The start of a make that builds in folder $1, with what `sprofd flags $2` prints.
make_with_flags = flags=$$($(BUILD)/sprofd flags $2) && $(MAKE) BUILD=$1 CFLAGS="$(CFLAGS) $$flags"

$(PGO_PROFILE): $(BUILD)/sprofd pgo/train.py
	rm -rf $(PGO)
	+$(call make_with_flags,$(PGO)/profilable) all
	$(RUN_PYTHON_MODULE) pgo.train $(PGO)/profilable/sprofd $@

.PHONY: pgo test-pgo install-pgo
pgo: $(PGO_PROFILE)
	+$(call make_with_flags,$(PGO),$(PGO_PROFILE)) all

test-pgo install-pgo: %-pgo: pgo
	+$(call make_with_flags,$(PGO),$(PGO_PROFILE)) $*
