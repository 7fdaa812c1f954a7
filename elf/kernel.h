/* The kernel's files: vmlinux and its modules. Where they run, they are known only by their name
 * and build id, and go by paths such as "[kernel]/vmlinux" and "[kernel]/ext4.ko". */
#pragma once

#include "elf/file.h"

#define KERNEL_FOLDER "[kernel]/"
#define VMLINUX_PATH KERNEL_FOLDER "vmlinux"
#define VMLINUX_NOTES "/sys/kernel/notes"

/* The service that the kernel's counts are stored and uploaded under. */
#define KERNEL_SERVICE "linux-kernel"

/* Sampling cannot know where a file of the kernel's was linked. So its counts are at these
 * addresses, as if its code started at the first. They are stored: never change that one. */
#define UNPLACED_CODE_START UINT64_C(0x1000)
#define UNPLACED_CODE_END (UINT64_C(1) << 31)

#define FIRST_KERNEL_ADDRESS (UINT64_C(1) << 63)

/* `path` may be NULL. */
bool is_kernel_path(const char *path);

bool is_kernel_file(const struct elf_file *file);

/* Whether it is vmlinux, and no module. */
bool is_kernel_image(const struct elf_file *file);

/* Whether both paths name one module. Each ends in NAME.ko, perhaps compressed, or in NAME.o, or is
 * "[NAME]". The kernel takes - and _ for the same. */
bool names_same_module(const char *path, const char *other);

/* Stands for the running file whose notes `fd` has open. It has a build id, and one segment of
 * unplaced code without any bytes. */
MUST_CHECK struct error *elf_file_from_kernel_notes(int fd, const char *path, uint16_t machine,
                                                    struct elf_file **file);

MUST_CHECK struct error *read_running_kernel_id(struct build_id *id);
