/* Changes its own code before it runs it, so that the file's code would call `in_file_only`.
 * usage: patched mprotect | debugger | writable | breakpoint | jit */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC, INT3 = 0xcc, NOP = 0x90 };

volatile long sink;
int in_file(void);
extern unsigned char site[];
__asm__(".text\n"
        ".p2align 6\n"
        "in_file: xor %eax, %eax\n"
        "site:    stc\n"
        "         adc $0, %eax\n"
        "         ret\n"
        ".p2align 6\n");

__attribute__((noinline)) void in_file_only(void)
{
    sink -= 1;
}

__attribute__((noinline)) void untouched(long turn)
{
    for (int i = 0; i < 50; i++)
        sink += turn;
}

static void on_breakpoint(int signal)
{
    (void)signal;
}

int main(int count, char **arguments)
{
    const char *how = count > 1 ? arguments[1] : "";
    int (*ask)(void) = in_file;
    unsigned char patch = strcmp(how, "breakpoint") ? NOP : INT3;
    void *page = site - (uintptr_t)site % PAGE;
    signal(SIGTRAP, on_breakpoint);
    if (!strcmp(how, "jit")) {
        unsigned char *code = mmap(NULL, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(code, (void *)in_file, 16);
        code[site - (unsigned char *)in_file] = patch;
        ask = (int (*)(void))code;
    } else if (!strcmp(how, "mprotect") || !strcmp(how, "writable")) {
        mprotect(page, PAGE, ALL_ACCESS);
        *site = patch;
        mprotect(page, PAGE, strcmp(how, "writable") ? PROT_READ | PROT_EXEC : ALL_ACCESS);
    } else {
        int memory = open("/proc/self/mem", O_WRONLY);
        if (memory < 0 || pwrite(memory, &patch, 1, (off_t)site) != 1)
            return 1;
    }
    for (long turn = 0; turn < (patch == INT3 ? 150000 : 4000000); turn++) {
        untouched(turn);
        if (ask())
            in_file_only();
    }
    printf("%ld\n", sink);
    return 0;
}
