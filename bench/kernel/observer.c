/* A plugin for QEMU 7.2 that tells what the kernel of a guest with one CPU has run. It writes:
 *
 *   ticks   For each record that was sent to a BPF ring, a line with the address at which the
 *           interrupted code went on, and then its branches until the next interrupt. It starts
 *           with ! if the scheduler has meanwhile asked that code to yield, and has nothing
 *           else if another thread went on.
 *   counts  For each instruction that ran between two marks of bench/kernel/load.c, how often it
 *           ran with interrupts on, how often with them off, and whether it is a string
 *           instruction, of which each turn counts.
 *
 * Addresses count from the start of the kernel's code. Its arguments are such addresses too. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/kernel/mark.h"

/* Debian does not ship the header. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*call)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb, void (*call)(unsigned, void *),
                                          int flags, void *context);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*call)(uint64_t, void *), void *context);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t position);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
int qemu_plugin_install(uint64_t id, const void *about, int count, char **arguments);
int qemu_plugin_version = 1;

enum { FOLLOWED_INSTRUCTIONS = 1200, MAX_DEPTH = 16, MAX_ARGUMENTS = 256 };
enum { CLI = 0xfa, STI = 0xfb, STUBS_BYTES = 224 * 8, PAGE_BYTES = 4096 };

enum role { PLAIN, FIRST, STUBS, ENTRY, OUTPUT, YIELD, SWITCH, ROLE_COUNT, USER, MARK };
enum ending { MAY_GO_ON, BRANCHES, REPEATS, LEAVES_INTERRUPT };

static const char *const role_names[ROLE_COUNT] = {"",       "first", "stubs", "entry",
                                                   "output", "yield", "switch"};

struct block {
    struct block *next;
    enum role role;
    enum ending ending;
    uint64_t end, runs[2]; /* by whether interrupts were on as it began */
    uint8_t last_switch;   /* CLI, STI or 0 */
    size_t count;
    struct {
        uint64_t address;
        uint8_t first_byte;
    } instructions[];
};

static struct {
    enum role role;
    uint64_t address;
} places[MAX_ARGUMENTS];

static struct {
    bool were_on, has_sent;
} interrupts[MAX_DEPTH];

static uint64_t text, addresses[ROLE_COUNT]; /* the last one of each role */
static size_t depth, left_to_follow;
static struct block *blocks;
static struct block *previous;
static bool are_on, is_counting;
static FILE *ticks;

static void follow(const struct block *block)
{
    uint64_t start = block->instructions[0].address;
    uint64_t from = previous->instructions[previous->count - 1].address;
    if (block->role == ENTRY || block->role >= USER) {
        left_to_follow = 0;
        return;
    }
    if (previous->ending == BRANCHES || (previous->ending == MAY_GO_ON && start != previous->end))
        fprintf(ticks, " %" PRIx64 ">%" PRIx64, from, start);
    if (previous->ending != REPEATS || start != from)
        left_to_follow -= left_to_follow < block->count ? left_to_follow : block->count;
}

/* Returns whether a record was sent, and yet another interrupt comes before the code goes on. */
static bool leave_interrupt(const struct block *block)
{
    are_on = true;
    if (depth)
        are_on = interrupts[--depth].were_on;
    bool has_sent = interrupts[depth].has_sent;
    if (has_sent && block->role != ENTRY) {
        fprintf(ticks, "%" PRIx64, block->instructions[0].address);
        left_to_follow = FOLLOWED_INSTRUCTIONS;
    }
    interrupts[depth].has_sent = false;
    return has_sent && block->role == ENTRY;
}

/* QEMU lists an instruction that crosses into the next page, and then leaves it to the next block.
 */
static void correct_previous(uint64_t start)
{
    if (previous->count > 1 && previous->ending != REPEATS &&
        start % PAGE_BYTES > PAGE_BYTES - 15 &&
        start == previous->instructions[previous->count - 1].address) {
        previous->count--;
        previous->end = start;
        previous->ending = MAY_GO_ON;
    }
}

static void run_block(unsigned cpu, void *context)
{
    (void)cpu;
    struct block *block = context;
    if (previous)
        correct_previous(block->instructions[0].address);
    if (previous && left_to_follow)
        follow(block);
    bool has_sent = previous && previous->ending == LEAVES_INTERRUPT && leave_interrupt(block);
    if (block->role == ENTRY && depth < MAX_DEPTH - 1) {
        interrupts[depth].were_on = are_on;
        interrupts[depth++].has_sent = has_sent;
    }
    if (block->role == OUTPUT)
        fputc('\n', ticks);
    if (block->role == OUTPUT && depth)
        interrupts[depth - 1].has_sent = true;
    if (block->role == YIELD && depth && interrupts[0].has_sent)
        fputc('!', ticks);
    if (block->role == SWITCH) /* the other thread has interrupts of its own */
        for (; depth; depth--)
            interrupts[depth - 1].has_sent = false;
    are_on &= block->role != ENTRY && block->role < USER; /* as after `syscall` */
    is_counting ^= block->role == MARK;
    block->runs[are_on] += is_counting;
    if (block->last_switch)
        are_on = block->last_switch == STI;
    previous = block;
}

static enum ending ending_of(const uint8_t *code)
{
    bool repeats = false;
    for (; *code == 0xf3 || *code == 0x2e || *code == 0x3e || *code >> 4 == 4; code++)
        repeats |= *code == 0xf3;
    unsigned field = *code == 0xff ? code[1] >> 3 & 7 : 0;
    if (*code == 0xc3 || *code == 0xe8 || *code == 0xe9 || *code == 0xeb || field == 2 ||
        field == 4)
        return BRANCHES;
    return *code == 0xcf ? LEAVES_INTERRUPT : repeats ? REPEATS : MAY_GO_ON;
}

static enum role role_of(uint64_t address)
{
    for (size_t i = 0; places[i].role; i++)
        if (places[i].address == address && places[i].role != FIRST)
            return places[i].role;
    return PLAIN;
}

static void translate_block(uint64_t id, struct qemu_plugin_tb *tb)
{
    (void)id;
    size_t count = qemu_plugin_tb_n_insns(tb);
    uint64_t start = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0));
    bool is_kernels = start >> 63;
    if (!text && is_kernels)
        text = start - addresses[FIRST];
    if (is_kernels && start - text - addresses[STUBS] < STUBS_BYTES)
        return;
    struct block *block = calloc(1, sizeof *block + count * sizeof *block->instructions);
    *block = (struct block){blocks, is_kernels ? role_of(start - text) : USER, .count = count};
    blocks = block;
    for (size_t i = 0; i < count; i++) {
        const struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(tb, i);
        const uint8_t *code = qemu_plugin_insn_data(instruction);
        size_t size = qemu_plugin_insn_size(instruction);
        block->instructions[i].address = qemu_plugin_insn_vaddr(instruction) - text;
        block->instructions[i].first_byte = *code;
        block->end = block->instructions[i].address + size;
        block->ending = ending_of(code);
        if (*code == CLI || *code == STI)
            block->last_switch = *code;
        if (size == sizeof mark_bytes && !memcmp(code, mark_bytes, size))
            block->role = MARK;
    }
    qemu_plugin_register_vcpu_tb_exec_cb(tb, run_block, 0, block);
}

static void write_block(const struct block *block, FILE *counts)
{
    uint64_t on = block->runs[true], all = on + block->runs[false];
    for (size_t i = 0; all && block->role < USER && i < block->count; i++) {
        fprintf(counts, "%" PRIx64 " %" PRIu64 " %" PRIu64 " %d\n", block->instructions[i].address,
                on, all - on, i + 1 == block->count && block->ending == REPEATS);
        uint8_t byte = block->instructions[i].first_byte;
        on = byte == STI ? all : byte == CLI ? 0 : on;
    }
}

static void finish(uint64_t id, void *context)
{
    (void)id, (void)context;
    FILE *counts = fopen("counts", "w");
    for (const struct block *block = blocks; counts && block; block = block->next)
        write_block(block, counts);
    if (!counts || fclose(counts) || fclose(ticks))
        abort();
}

/* Each argument is ROLE=ADDRESS. `first` is the first instruction to run at its final address, and
 * `stubs` lead from the interrupts of devices to their entry. */
int qemu_plugin_install(uint64_t id, const void *about, int count, char **arguments)
{
    (void)about;
    if (count >= MAX_ARGUMENTS || !(ticks = fopen("ticks", "w")))
        return 1;
    for (int i = 0; i < count; i++) {
        size_t length = strcspn(arguments[i], "=");
        for (enum role role = FIRST; role < ROLE_COUNT; role++)
            if (!strncmp(arguments[i], role_names[role], length))
                places[i].role = role;
        places[i].address = strtoull(arguments[i] + length + 1, NULL, 16);
        addresses[places[i].role] = places[i].address;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
    qemu_plugin_register_atexit_cb(id, finish, NULL);
    return 0;
}
