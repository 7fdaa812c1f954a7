/* CPU time that a process spends outside its files. It is counted, stored and uploaded as a build
 * of its own for each such place, with samples and CPU time but no addresses. */
#pragma once

#include "counts/counts.h"

enum outside { OUTSIDE_KERNEL, OUTSIDE_VDSO, OUTSIDE_GENERATED, OUTSIDE_COUNT };

/* Empty counts with the place's build id and path, such as "[kernel]". */
struct counts outside_counts(enum outside place);

/* OUTSIDE_COUNT if the build is a file's. */
enum outside outside_place(const struct build_id *id);

/* What to call the build in a message, such as "the kernel"; NULL if it is a file's. */
const char *outside_name(const struct build_id *id);
