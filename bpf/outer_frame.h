/* Notes the outermost stack frame that a trace runs in, so that user space can find its caller. */
#pragma once

#include "bpf/code.h"

INLINE void enter_outer_frame(struct machine *m, uint64_t runtime_address)
{
    m->outer_stack = m->value[REG_STACK];
    m->outer_address = runtime_address;
}

/* Call it once the trace has ended. */
FUNCTION int describe_outer_frame(struct machine *m)
{
    if (!m)
        return 0;
    uint8_t end = m->trace.end;
    uint32_t waited_ns = m->trace.waited_ns;
    const struct region *code = &ELEMENT(m->regions, find_region(m, m->outer_address));
    m->trace.frame.place = location_of(code->file, (uint32_t)(m->outer_address - code->bias));
    KEEP_LOOP
    for (uint64_t i = 0; i < FRAME_WORDS; i++) {
        uint64_t unknown = load(m, m->outer_stack + 8 * i, 0);
        bool is_code = !unknown && m->loaded - code->start < code->end - code->start;
        m->trace.frame.words[i] = is_code ? (uint32_t)(m->loaded - code->bias) : 0;
    }
    m->trace.end = end;
    m->trace.waited_ns = waited_ns;
    return 0;
}
