/* An instruction's length and where control goes after it: all that counting by line needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum flow_kind {
    FLOW_INVALID, /* one byte that starts no instruction */
    FLOW_PLAIN,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
};

struct flow {
    enum flow_kind kind;
    uint32_t length;
    uint64_t target; /* the ELF address that a direct branch goes to; otherwise 0 */
};

struct flow x86_flow(const uint8_t *code, size_t size, uint64_t elf_address);
