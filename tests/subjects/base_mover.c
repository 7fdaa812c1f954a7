/* moved_base.c, with the instruction in its own file. It is also built as a library. */
#include "tests/subjects/moved_base.c" /* NOLINT(bugprone-suspicious-include) */

void set_base_in_file(char *base)
{
    __asm__ volatile("wrfsbase %0" ::"r"(base) : "memory");
}
