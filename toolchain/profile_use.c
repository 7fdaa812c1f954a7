#include "toolchain/profile_use.h"

#include "base/number.h"

static bool names_profile(struct cursor text)
{
    static const char *const flags[] = {PROFILE_USE_NOTE, "-fprofile-sample-use",
                                        "-fprofile-use",  "-fprofile-instr-use",
                                        "-fauto-profile", "build\t-pgo="};
    for (size_t i = 0; text.left && i < ARRAY_SIZE(flags); i++)
        if (memmem(text.next, text.left, flags[i], strlen(flags[i])))
            return true;
    return false;
}

bool shows_profile_use(struct symbolizer *symbolizer)
{
    static const char *const sections[] = {".GCC.command.line", ".go.buildinfo"};
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
        const struct elf_section *section = elf_image_section(symbolizer->image, sections[i]);
        if (section && names_profile(section->stored))
            return true;
    }
    /* The program's own units come first. A static library after them may have been built
     * otherwise. */
    for (size_t i = 0; symbolizer->info && i < symbolizer->info->units.count; i++) {
        const struct unit *unit = &symbolizer->info->units.items[i];
        const char *producer = die_string(unit_contents(unit), DW_AT_producer);
        if (producer && unit->producer != PRODUCER_ASSEMBLER)
            return names_profile(cursor_over(producer, strlen(producer)));
    }
    return false;
}
