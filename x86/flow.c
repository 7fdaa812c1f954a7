#include "x86/flow.h"

#include <Zydis/Zydis.h>

static enum flow_kind kind_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    default:
        return instruction->raw.imm[0].is_relative ? FLOW_CONDITIONAL : FLOW_PLAIN;
    }
}

struct flow x86_flow(const uint8_t *code, size_t size, uint64_t elf_address)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction instruction;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &instruction)))
        return (struct flow){FLOW_INVALID, 1};
    struct flow flow = {kind_of(&instruction), instruction.length};
    if (instruction.raw.imm[0].is_relative)
        flow.target = elf_address + flow.length + instruction.raw.imm[0].value.u;
    return flow;
}
