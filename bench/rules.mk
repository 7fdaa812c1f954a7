# make bench        runs every benchmark, one after another, so that none disturbs the next
# make bench-NAME   runs bench/NAME.py; ONLY=a,b keeps it to those programs

# A benchmark is a module that calls the harness's start().
BENCHMARKS := $(basename $(notdir $(shell grep -l '^ *start(main)' bench/*.py)))

RUN_PYTHON_MODULE = SPROFD=$(abspath $(BUILD)/sprofd) $(PYTHON) -B -m

.PHONY: bench $(BENCHMARKS:%=bench-%)
bench: all
	@for name in $(BENCHMARKS); do $(RUN_PYTHON_MODULE) bench.$$name || exit; done

bench bench-pgo: pgo

$(BENCHMARKS:%=bench-%): bench-%: all
	@$(RUN_PYTHON_MODULE) bench.$*

$(BUILD)/lint/bench/workloads/libxml2_jobs.c.tidy: LINT_FLAGS += -isystem /usr/include/libxml2
$(BUILD)/lint/bench/workloads/clucene_jobs.cc.tidy: LINT_FLAGS += -isystem /usr/lib/x86_64-linux-gnu
