/* Spins on a thread-local word that is always zero. From the first SIGUSR1 on, it spins with a base
 * that the kernel has not seen, while the word at the saved base is not zero. Prints the addresses
 * that the loop branches to. Exits with 77 if user code cannot set the base.
 * usage: moved_base WAY [crowded]
 * The WAY is where the instruction that moves the base lies. */
#include <asm/ldt.h>
#include <asm/prctl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HAS_FSGSBASE = 2, UNAVAILABLE = 77, PAGE = 4096, CROWD = 1000, TURNS = 1000000 };
enum { READ_WRITE = PROT_READ | PROT_WRITE, READ_RUN = PROT_READ | PROT_EXEC };

typedef void base_setter(char *base);
base_setter set_base_in_file __attribute__((weak)); /* see base_mover.c */

void spin(long turns, long word_offset);
extern const char saw_zero[], saw_other[];
__asm__(".text\n"
        "spin:       cmpq $0, %fs:(%rsi)\n"
        "            jne saw_other\n"
        "            jmp saw_zero\n"
        "saw_other:  nop\n"
        "saw_zero:   dec %rdi\n"
        "            jnz spin\n"
        "            ret\n");

static _Thread_local volatile long word;
static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
    is_signalled = number;
}

static char *map(size_t size, int protection, int flags, int fd)
{
    char *pages = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (pages == MAP_FAILED)
        exit(UNAVAILABLE);
    return pages;
}

/* A mapping of its own, between two that allow nothing. */
static char *lone_page(void)
{
    char *page = map((size_t)3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_32BIT, -1) + PAGE;
    mprotect(page, PAGE, READ_WRITE);
    return page;
}

static void load_selector(char *base)
{
    (void)base;
    __asm__ volatile("mov %0, %%fs" ::"r"(7) : "memory"); /* the process's first own segment */
}

static base_setter *make_setter(const char *way, char *page, char *base)
{
    static unsigned char code[] = {0xf3, 0x48, 0x0f, 0xae, 0xd7, 0xc3}; /* wrfsbase %rdi; ret */
    __asm__ volatile("" ::"r"(code) : "memory"); /* or else the bytes become immediates */
    if (!strcmp(way, "executable"))
        return set_base_in_file;
    if (!strcmp(way, "library"))
        return (base_setter *)dlsym(dlopen("$ORIGIN/base_mover.so", RTLD_NOW), "set_base_in_file");
    if (!strcmp(way, "segment")) {
        struct user_desc segment = {0, (unsigned)(unsigned long)base, PAGE, .seg_32bit = 1};
        return syscall(SYS_modify_ldt, 1, &segment, sizeof segment) ? NULL : load_selector;
    }
    if (!strcmp(way, "memfd")) {
        int fd = memfd_create("code", 0);
        return write(fd, code, sizeof code) < 0
                   ? NULL
                   : (base_setter *)map(PAGE, READ_RUN, MAP_SHARED, fd);
    }
    memcpy(page, code, sizeof code);
    sbrk(PAGE); /* a change that is harmless must not hide the next */
    mprotect(page, PAGE, READ_RUN | (strcmp(way, "writable") ? 0 : PROT_WRITE));
    return (base_setter *)page;
}

int main(int count, char **arguments)
{
    if (count < 2 || !(getauxval(AT_HWCAP2) & HAS_FSGSBASE))
        return UNAVAILABLE;
    char *own_base = __builtin_thread_pointer(), *other_base = lone_page() + PAGE / 2;
    char *page = lone_page();
    long word_offset = (char *)&word - own_base;
    for (int i = 0; count > 2 && i < CROWD; i++)
        lone_page();
    signal(SIGUSR1, note_signal);
    printf("%p %p\n", (void *)saw_zero, (void *)saw_other);
    fflush(stdout);
    for (long round = 0; !is_signalled; round++) {
        if (round % (count > 2 ? 200 : 2) == 0)
            munmap(map(PAGE, READ_WRITE, MAP_PRIVATE, -1), PAGE);
        spin(TURNS, word_offset);
    }
    base_setter *set_base = make_setter(arguments[1], page, other_base);
    signal(SIGUSR1, SIG_IGN);
    if (!set_base)
        return UNAVAILABLE;
    for (word = 1;;) { /* the C library cannot be used at the other base */
        set_base(other_base);
        spin(TURNS, word_offset);
        long number = SYS_arch_prctl;
        __asm__ volatile("syscall"
                         : "+a"(number)
                         : "D"(ARCH_SET_FS), "S"(own_base)
                         : "rcx", "r11", "memory");
    }
}
