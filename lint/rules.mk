# make lint     checks the direction of all includes, and the layout, clang-tidy's findings and the
#               types of every file that changed
# make format   lays out all C and C++
# Tests are formatted and tidied, but only the rest is held to -Werror and to mypy.

CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

sources_named = $(sort $(shell find * -path build -prune -o -type f -name '$1' -print))
LINT_UNITS := $(call sources_named,*.c) $(call sources_named,*.cc)
TIDY_UNITS := $(filter-out bench/kernel/driver/%,$(LINT_UNITS)) # a module needs a kernel's build
LINT_HEADERS := $(call sources_named,*.h)
LINT_PYTHON := $(filter-out tests/%,$(call sources_named,*.py))
LINT_SHELL := setup .ci/run $(call sources_named,*.sh)
LINT := $(BUILD)/lint

LINT_FLAGS = $(LANGUAGE) $(CPPFLAGS) $(INCLUDES) -isystem lint/include
LINT_WARNINGS = $(WARNINGS) -Werror
$(LINT)/%.bpf.c.tidy: LINT_FLAGS = -target bpf $(BPF_FLAGS)
$(LINT)/%.bpf.c.tidy: LINT_WARNINGS = -Wall -Werror
$(LINT)/%.cc.tidy: LINT_FLAGS = -std=c++17 -iquote .
$(LINT)/tests/%.tidy: LINT_WARNINGS = -w

.PHONY: lint lint-layers lint-python lint-shell format
lint: $(TIDY_UNITS:%=$(LINT)/%.tidy) $(patsubst %,$(LINT)/%.format,$(LINT_UNITS) $(LINT_HEADERS)) \
      lint-layers lint-python lint-shell
	@echo "lint: clean"

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D)
	@$(CLANG_FORMAT) --dry-run --Werror $<
	@touch $@

$(LINT)/%.tidy: % .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG) $(LINT_FLAGS) $(LINT_WARNINGS) -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@$(CLANG_TIDY) --quiet $< -- $(LINT_FLAGS) -w -fno-caret-diagnostics
	@touch $@

lint-layers:
	@$(PYTHON) -B lint/layers.py

lint-python:
	$(if $(LINT_PYTHON),@$(PYTHON) -m mypy --strict --no-error-summary --cache-dir $(LINT)/mypy \
	    --explicit-package-bases $(LINT_PYTHON))

lint-shell:
	@shellcheck $(LINT_SHELL)

format:
	@$(CLANG_FORMAT) -i $(LINT_UNITS) $(LINT_HEADERS)

-include $(TIDY_UNITS:%=$(LINT)/%.tidy.d)
