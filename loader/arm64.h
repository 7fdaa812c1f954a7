/* Where control goes after an arm64 instruction. */
#pragma once

#include "base/cursor.h"
#include "x86/flow.h"

struct flow arm64_flow(struct cursor code, uint64_t elf_address);
