# make bench        runs every benchmark, one after another, so that none disturbs the next
# make bench-NAME   runs bench/NAME.py; ONLY=a,b keeps it to those programs

BENCHMARKS := speedup cost reach accuracy convert daemon

RUN_PYTHON_MODULE = SPROFD=$(abspath $(BUILD)/sprofd) $(PYTHON) -B -m

.PHONY: bench $(BENCHMARKS:%=bench-%)
bench: all
	@for name in $(BENCHMARKS); do $(RUN_PYTHON_MODULE) bench.$$name || exit; done

$(BENCHMARKS:%=bench-%): bench-%: all
	@$(RUN_PYTHON_MODULE) bench.$*
