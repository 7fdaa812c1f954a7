#include "arch/x86/branch_event.h"

#include <stdbool.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Intel calls these BR_INST_RETIRED.NEAR_TAKEN. AMD's BRS accepts no other event than its own. */
enum { LARGE_CORE = 0x20c4, SMALL_CORE = 0xc0c4, SINCE_PANTHER_LAKE = 0xfbc4, ZEN = 0xc4 };

enum { INTEL_FAMILY = 6, FIRST_ZEN_FAMILY = 0x17 };

/* Models, from Intel's lists of events. */
static const uint8_t large[] = {0x2a, 0x2d, 0x3a, 0x3c, 0x3d, 0x3e, 0x3f, 0x45, 0x46, 0x47,
                                0x4e, 0x4f, 0x55, 0x56, 0x5e, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c,
                                0x8d, 0x8e, 0x8f, 0x9e, 0xa5, 0xa6, 0xa7, 0xad, 0xae, 0xcf};
static const uint8_t hybrid[] = {0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6};
static const uint8_t small[] = {0xaf, 0xb6, 0xbe};
static const uint8_t newest[] = {0xcc, 0xd5, 0xdd, 0xe5};

#define IS_AMONG(models, model) memchr(models, (int)(model), sizeof(models))

uint64_t x86_taken_branch_event(struct x86_processor processor, const char *unit)
{
    if (processor.maker == X86_AMD)
        return processor.family >= FIRST_ZEN_FAMILY ? ZEN : 0;
    if (processor.maker != X86_INTEL || processor.family != INTEL_FAMILY)
        return 0;
    if (IS_AMONG(hybrid, processor.model)) { /* some of which are sold with large cores only */
        bool is_large = !strcmp(unit, "cpu_core") || !strcmp(unit, "cpu");
        return is_large ? LARGE_CORE : SMALL_CORE;
    }
    return IS_AMONG(large, processor.model)    ? LARGE_CORE
           : IS_AMONG(small, processor.model)  ? SMALL_CORE
           : IS_AMONG(newest, processor.model) ? SINCE_PANTHER_LAKE
                                               : 0;
}

uint64_t x86_native_taken_branch_event(const char *unit)
{
    struct x86_processor processor = {X86_OTHER_MAKER};
#ifdef __x86_64__
    unsigned signature = 0, unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    processor.maker = __builtin_cpu_is("intel") ? X86_INTEL
                      : __builtin_cpu_is("amd") ? X86_AMD
                                                : X86_OTHER_MAKER;
    processor.family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    processor.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
#endif
    return x86_taken_branch_event(processor, unit);
}
