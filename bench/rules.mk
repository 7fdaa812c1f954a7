# make bench        runs every benchmark, one after another, so that none disturbs the next
# make bench-NAME   runs bench/suites/NAME.py; ONLY=a,b keeps it to those programs

BENCHMARKS := $(filter-out __init__,$(basename $(notdir $(wildcard bench/suites/*.py))))

RUN_PYTHON_MODULE = SPROFD=$(abspath $(BUILD)/sprofd) $(PYTHON) -B -m

.PHONY: bench $(BENCHMARKS:%=bench-%)
bench: all
	@for name in $(BENCHMARKS); do $(RUN_PYTHON_MODULE) bench.suites.$$name || exit; done

bench bench-pgo: pgo
bench bench-gcc: build/toolchains/gcc-16/installed
bench bench-go: build/toolchains/go-1.26/installed
bench bench-store bench-fleet: $(BUILD)/simulator

$(BUILD)/simulator: $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/simulator/*.c)) $(BUILD)/libsprofd.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -lm -o $@
-include $(wildcard $(BUILD)/bench/simulator/*.d)

bench bench-kernel: $(addprefix $(BUILD)/bench/kernel/,tracer load observer.so)

$(BUILD)/bench/kernel/tracer $(BUILD)/bench/kernel/load: %: %.o $(BUILD)/libsprofd.a
	$(LINK) $^ $(LIBRARIES) $(LDLIBS) -o $@
$(BUILD)/bench/kernel/observer.so: bench/kernel/observer.c bench/kernel/mark.h
	$(CC) -iquote . -O2 -shared -fPIC $< -o $@
-include $(wildcard $(BUILD)/bench/kernel/*.d)

$(BENCHMARKS:%=bench-%): bench-%: all
	@$(RUN_PYTHON_MODULE) bench.suites.$*

$(BUILD)/lint/bench/workloads/libxml2_jobs.c.tidy: LINT_FLAGS += -isystem /usr/include/libxml2
$(BUILD)/lint/bench/workloads/clucene_jobs.cc.tidy: LINT_FLAGS += -isystem /usr/lib/x86_64-linux-gnu
