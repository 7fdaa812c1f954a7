/* Choosing the counters of branch hardware, on folders that are laid out as the kernel's are. */
#include "tests/unit/check.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "arch/x86/branch_event.h"
#include "collect/branch_counters.h"

static struct x86_processor processor;

static uint64_t event_of(const char *unit)
{
    return x86_taken_branch_event(processor, unit);
}

static void write_number(const char *folder, const char *name, long number)
{
    mkdir(folder, 0700);
    auto_free char *path = string_format("%s/%s", folder, name);
    auto_fclose FILE *file = fopen(path, "we");
    assert_true(file && fprintf(file, "%ld\n", number) > 0);
}

static void add_unit(const char *units, const char *name, long type)
{
    mkdir(units, 0700);
    auto_free char *folder = string_format("%s/%s", units, name);
    write_number(folder, "type", type);
}

TEST(each_kind_of_core_gets_its_own_counter)
{
    auto_free char *units = scratch_path("hybrid");
    add_unit(units, "cpu_core", 4);
    add_unit(units, "cpu_atom", 10);
    add_unit(units, "software", 1);
    processor = (struct x86_processor){X86_INTEL, 6, 0x97}; /* Alder Lake */
    struct triggers counters;
    assert_ok(find_branch_counters(units, event_of, &counters));
    assert_int_equal(counters.count, 2);
    assert_true(counters.items[0].type == 4 && counters.items[0].config == 0x20c4);
    assert_true(counters.items[1].type == 10 && counters.items[1].config == 0xc0c4);
}

TEST(a_server_gets_the_event_of_its_model)
{
    const struct {
        struct x86_processor processor;
        uint64_t event;
    } servers[] = {{{X86_INTEL, 6, 0x8f}, 0x20c4},
                   {{X86_INTEL, 6, 0xaf}, 0xc0c4},
                   {{X86_INTEL, 6, 0xdd}, 0xfbc4},
                   {{X86_AMD, 0x19, 0x11}, 0xc4}};
    for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
        assert_int_equal(x86_taken_branch_event(servers[i].processor, "cpu"), servers[i].event);
}

TEST(each_lack_has_its_own_message)
{
    auto_free char *units = scratch_path("plain");
    struct triggers counters;
    add_unit(units, "software", 1);
    assert_fails_with(find_branch_counters(units, event_of, &counters), "nor any of the counters");
    add_unit(units, "cpu", 4);
    processor = (struct x86_processor){X86_INTEL, 6, 0x01};
    assert_fails_with(find_branch_counters(units, event_of, &counters), "does not know how");
    assert_fails_with(branch_counter_refusal(EOPNOTSUPP), "has counters, but no branch recorder");
    assert_fails_with(branch_counter_refusal(EBUSY), "another program");
    assert_fails_with(branch_counter_refusal(EMFILE), "Too many open files");
}

TEST(interrupts_that_would_lower_the_hosts_sample_rate_are_refused)
{
    auto_free char *settings = scratch_path("kernel");
    auto_error struct error *by_default = check_interrupt_allowance(settings, 0);
    assert_true(by_default && strstr(by_default->cure, "to 5000 or less"));
    write_number(settings, "perf_event_max_sample_rate", 5000);
    assert_ok(check_interrupt_allowance(settings, 3000));
    assert_fails_with(check_interrupt_allowance(settings, 20000), "75 microseconds");
    write_number(settings, "perf_cpu_time_max_percent", 0);
    assert_ok(check_interrupt_allowance(settings, 20000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_core_gets_its_own_counter),
        cmocka_unit_test(a_server_gets_the_event_of_its_model),
        cmocka_unit_test(each_lack_has_its_own_message),
        cmocka_unit_test(interrupts_that_would_lower_the_hosts_sample_rate_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
