#include "tests/unit/check.h"

#include "symbolmap/names.h"
#include "symbolmap/symbol_map.h"

TEST(suffixes_are_told_from_dots_that_belong_to_the_name)
{
    static const struct {
        const char *name, *source, *stripped;
    } cases[] = {
        {"foo", "foo", "foo"},
        {"foo.llvm.123", "foo", "foo"},
        {"foo.part.0.cold", "foo", "foo"},
        {"foo.avx2.cold", "foo.avx2", "foo"},
        {"foo.partial", "foo.partial", "foo"},
        {"_ZL1si.__uniq.42.llvm.7", "_ZL1si.__uniq.42", "_ZL1si.__uniq.42"},
        {"_ZN4a..b3runE.llvm.1", "_ZN4a..b3runE", "_ZN4a..b3runE"},
        {"_ZN99short.cold", "_ZN99short", "_ZN99short"},
        {".omp_outlined.", ".omp_outlined.", ".omp_outlined."},
        {"_GLOBAL__sub_I_a.cc", "_GLOBAL__sub_I_a.cc", "_GLOBAL__sub_I_a.cc"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(name_source_length(cases[i].name), strlen(cases[i].source));
        assert_int_equal(name_stripped_length(cases[i].name), strlen(cases[i].stripped));
    }
}

TEST(only_complete_and_base_constructors_and_destructors_are_variants)
{
    assert_true(names_are_variants("_ZN1AC1Ei", "_ZN1AC2Ei"));
    assert_true(names_are_variants("_ZN1AD2Ev.cold", "_ZN1AD1Ev"));
    assert_false(names_are_variants("_ZN1AD0Ev", "_ZN1AD1Ev"));
    assert_false(names_are_variants("_ZN1AC1Ei", "_ZN1BC2Ei"));
    assert_false(names_are_variants("_ZN1A2f1Ev", "_ZN1A2f2Ev"));
}

/* Symbols with one `source` are parts or clones of one function. */
static const struct {
    const char *name;
    uint32_t object;
    int source;
} arrivals[] = {
    {"foo", 0, 0},   {"foo.cold", 2, 0},   {"foo.part.0", 2, 0},    {"foo.a", 0, 1},
    {"foo.b", 0, 2}, {"foo.llvm.1", 0, 3}, {"foo.llvm.2", 0, 4},    {"foo", 3, 5},
    {"foo", 4, 6},   {"food", 0, -1},      {"foo.__uniq.1", 5, -1},
};

/* Some of the arrivals in a random order, and how many different functions strip to `foo`. */
static int choose_symbols(struct elf_symbols *symbols, uint64_t *seed)
{
    unsigned sources = 0;
    for (size_t i = 0; i < ARRAY_SIZE(arrivals); i++) {
        bool is_part = i && !arrivals[i].source;
        if (next_random(seed) % (is_part ? 2 : 4) || (is_part && !(sources & 1)))
            continue;
        uint64_t address = (next_random(seed) % 1000 * ARRAY_SIZE(arrivals) + i + 1) * 16;
        vector_push(&symbols->functions, {address, 16, arrivals[i].name, arrivals[i].object});
        sources |= arrivals[i].source < 0 ? 0 : 1U << arrivals[i].source;
    }
    elf_symbols_sort(symbols);
    return __builtin_popcount(sources);
}

TEST(stripped_name_is_null_exactly_when_functions_differ_in_any_order)
{
    for (uint64_t seed = 1, round = 0; round < 3000; round++) {
        struct elf_symbols symbols = {0};
        int different = choose_symbols(&symbols, &seed);
        struct functions functions = functions_of(NULL, &symbols);
        struct symbol_map map = symbol_map_of(&functions);
        assert_int_equal(symbol_map_find(&map, "foo")->ambiguity != NOT_AMBIGUOUS, different > 1);

        struct function stranger = {NO_UNIT, .origin = {"stranger"}};
        vector_for_each (symbol, &symbols.functions) {
            struct function *target = function_at(&functions, symbol->elf_address, NULL);
            const char *name = symbol_map_target_name(&map, &stranger, target);
            bool strips_to_foo = name_stripped_length(symbol->name) == strlen("foo");
            assert_int_equal(name && !strcmp(name, "foo"), strips_to_foo && different == 1);
        }
        symbol_map_free(&map);
        functions_free(&functions);
        elf_symbols_free(&symbols);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suffixes_are_told_from_dots_that_belong_to_the_name),
        cmocka_unit_test(only_complete_and_base_constructors_and_destructors_are_variants),
        cmocka_unit_test(stripped_name_is_null_exactly_when_functions_differ_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
