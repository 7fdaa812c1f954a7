/* Which call each range of a trace ran in. The trace's own calls and returns tell that for all but
 * its outermost frame, whose return address lies on the stack. */
#pragma once

#include "collect/code_files.h"

struct callers {
    struct table frames; /* the sizes of frames, by places in their code */
};

struct callers callers_new(void);
void callers_free(struct callers *callers);

/* Sets an offset for each branch, and one for the range after the last: where the running function
 * was to return to, within its own file. It is 0 if that is unknown, or in another file. */
void callers_find(struct callers *callers, const struct code_files *files,
                  const struct trace *trace, uint32_t return_offsets[MAX_BRANCHES + 1]);
