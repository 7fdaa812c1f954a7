/* The room that the kernel programs leave, as Linux 6.1's verifier counts it: along any chain of
 * calls, 8 frames and 512 bytes, with each frame rounded up to 32. Newer kernels count less, so
 * loading the programs here would not tell. This reads their instructions instead.
 * SPROFD_BPF_OBJECT may name the programs of another build. */
#include "tests/unit/check.h"

#include <gelf.h>
#include <linux/bpf.h>

#include "base/number.h"
#include "collect/programs.h"

enum { MOST_FRAMES = 8, MOST_BYTES = 512, FRAME_STEP = 32, SPARE_FRAMES = 2, SPARE_BYTES = 128 };

struct image {
    Elf *elf;
    const Elf64_Sym *symbols;
    size_t symbol_count, names;
};

struct depth {
    unsigned frames, bytes;
};

/* The instruction at a byte offset of a section. */
static const struct bpf_insn *instruction_at(const struct image *image, size_t section, uint64_t at)
{
    return (const void *)((const char *)elf_getdata(elf_getscn(image->elf, section), NULL)->d_buf +
                          at);
}

static const Elf64_Sym *function_at(const struct image *image, size_t section, uint64_t at)
{
    for (const Elf64_Sym *each = image->symbols; each < image->symbols + image->symbol_count;
         each++)
        if (ELF64_ST_TYPE(each->st_info) == STT_FUNC && each->st_shndx == section &&
            each->st_value == at)
            return each;
    return NULL;
}

static const Elf64_Sym *relocation_at(const struct image *image, size_t section, uint64_t at)
{
    for (Elf_Scn *each = NULL; (each = elf_nextscn(image->elf, each));) {
        if (elf64_getshdr(each)->sh_type != SHT_REL || elf64_getshdr(each)->sh_info != section)
            continue;
        const Elf_Data *data = elf_getdata(each, NULL);
        const Elf64_Rel *relocations = data->d_buf;
        for (size_t i = 0; i < data->d_size / sizeof *relocations; i++)
            if (relocations[i].r_offset == at)
                return &image->symbols[ELF64_R_SYM(relocations[i].r_info)];
    }
    return NULL;
}

/* The function that an instruction calls, or hands to a helper; NULL for any other instruction. */
static const Elf64_Sym *callee_of(const struct image *image, size_t section, uint64_t at)
{
    const struct bpf_insn *in = instruction_at(image, section, at);
    bool calls = in->code == (BPF_JMP | BPF_CALL) && in->src_reg == BPF_PSEUDO_CALL;
    if (!calls && in->code != (BPF_LD | BPF_IMM | BPF_DW))
        return NULL;
    const Elf64_Sym *base = relocation_at(image, section, at);
    if (!calls)
        return base ? function_at(image, base->st_shndx, base->st_value + (uint64_t)in->imm) : NULL;
    uint64_t distance = (uint64_t)(in->imm + 1) * sizeof *in;
    const Elf64_Sym *callee = base ? function_at(image, base->st_shndx, base->st_value + distance)
                                   : function_at(image, section, at + distance);
    assert_non_null(callee);
    return callee;
}

/* How far below the frame pointer an instruction reaches, or points. */
static int reach_of(const struct bpf_insn *in)
{
    if (in->code == (BPF_ALU64 | BPF_MOV | BPF_X) && in->src_reg == BPF_REG_10) {
        assert_true(in[1].code == (BPF_ALU64 | BPF_ADD | BPF_K) && in[1].dst_reg == in->dst_reg);
        return -in[1].imm;
    }
    return in->src_reg == BPF_REG_10 || in->dst_reg == BPF_REG_10 ? -in->off : 0;
}

static struct depth depth_of(const struct image *image, const Elf64_Sym *function)
{
    struct depth below = {0};
    int reach = 1;
    for (uint64_t at = function->st_value; at < function->st_value + function->st_size;
         at += sizeof(struct bpf_insn)) {
        reach = MAX(reach, reach_of(instruction_at(image, function->st_shndx, at)));
        const Elf64_Sym *callee = callee_of(image, function->st_shndx, at);
        struct depth depth = callee ? depth_of(image, callee) : below;
        below = (struct depth){MAX(below.frames, depth.frames), MAX(below.bytes, depth.bytes)};
    }
    return (struct depth){below.frames + 1, below.bytes + roundup((unsigned)reach, FRAME_STEP)};
}

static struct image open_image(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    struct image image = {elf_memory(bytes, size)};
    for (Elf_Scn *each = NULL; (each = elf_nextscn(image.elf, each));) {
        if (elf64_getshdr(each)->sh_type != SHT_SYMTAB)
            continue;
        image.symbols = elf_getdata(each, NULL)->d_buf;
        image.symbol_count = elf64_getshdr(each)->sh_size / sizeof *image.symbols;
        image.names = elf64_getshdr(each)->sh_link;
    }
    return image;
}

static void *copy_programs(enum program_build build, size_t *size)
{
    const char *path = getenv("SPROFD_BPF_OBJECT");
    if (!path || build != PROGRAMS_CURRENT) {
        const void *built_in = programs_image(build, size);
        return memcpy(memory_new(*size, 1), built_in, *size);
    }
    enum { ENOUGH_BYTES = 16 << 20 };
    auto_fclose FILE *file = fopen(path, "re");
    assert_non_null(file);
    void *bytes = memory_new(ENOUGH_BYTES, 1);
    *size = fread(bytes, 1, ENOUGH_BYTES, file);
    return bytes;
}

static struct depth deepest(enum program_build build)
{
    size_t size = 0;
    auto_free void *bytes = copy_programs(build, &size);
    struct image image = open_image(bytes, size);
    struct depth most = {0};
    for (size_t i = 0; i < image.symbol_count; i++) {
        if (ELF64_ST_TYPE(image.symbols[i].st_info) != STT_FUNC)
            continue;
        struct depth depth = depth_of(&image, &image.symbols[i]);
        most = (struct depth){MAX(most.frames, depth.frames), MAX(most.bytes, depth.bytes)};
        if (depth.frames > 2)
            print_message("%s takes %u frames and %u bytes\n",
                          elf_strptr(image.elf, image.names, image.symbols[i].st_name),
                          depth.frames, depth.bytes);
    }
    elf_end(image.elf);
    return most;
}

TEST(the_other_programs_fit_the_stack)
{
    for (enum program_build build = PROGRAMS_PORTABLE; build <= PROGRAMS_WITH_KERNEL; build++) {
        struct depth most = deepest(build);
        assert_in_range(most.frames, 3, MOST_FRAMES);
        assert_in_range(most.bytes, 4 * FRAME_STEP, MOST_BYTES);
    }
}

TEST(the_kernel_programs_leave_two_frames_and_128_bytes_of_stack)
{
    struct depth most = deepest(PROGRAMS_CURRENT);
    assert_in_range(most.frames, 3, MOST_FRAMES - SPARE_FRAMES);
    assert_in_range(most.bytes, 4 * FRAME_STEP, MOST_BYTES - SPARE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_programs_leave_two_frames_and_128_bytes_of_stack),
        cmocka_unit_test(the_other_programs_fit_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
