/* Spins on a word of hot data, while a page that must not be read keeps coming and going at its
 * address. The word is zero only in plain memory. Prints the addresses that the loop branches to.
 * usage: guarded perf|secret mmap|mremap|thread          Exits with 77 if there is no such page. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, READ_WRITE = PROT_READ | PROT_WRITE, UNAVAILABLE = 77 };

void spin(const char *word, long turns);
extern const char saw_zero[], saw_other[];
__asm__(".text\n"
        "spin:       cmpl $0, (%rdi)\n"
        "            jne saw_other\n"
        "            jmp saw_zero\n"
        "saw_other:  nop\n"
        "saw_zero:   dec %rsi\n"
        "            jnz spin\n"
        "            ret\n");

static char *hot;
static int guarded_fd;
static int moves;

static char *map_guarded(char *where)
{
    char *page = mmap(where, PAGE, READ_WRITE, MAP_SHARED | (where ? MAP_FIXED : 0), guarded_fd, 0);
    if (page == MAP_FAILED)
        exit(UNAVAILABLE);
    return page;
}

static void swap_in(int guarded)
{
    if (!guarded)
        *(volatile char *)mmap(hot, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                               0) = 0;
    else if (moves)
        mremap(map_guarded(NULL), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, hot);
    else
        map_guarded(hot);
}

/* Keeps the calling thread to the first or the last CPU that it may use. */
static void keep_to_cpu(int is_last)
{
    cpu_set_t allowed;
    int cpu = is_last ? CPU_SETSIZE - 1 : 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    while (!CPU_ISSET(cpu, &allowed))
        cpu += is_last ? -1 : 1;
    CPU_ZERO(&allowed);
    CPU_SET(cpu, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static void *keep_swapping(void *unused)
{
    keep_to_cpu(1); /* so that it swaps during the other thread's ticks */
    for (int guarded = 0;; guarded = !guarded) {
        swap_in(guarded);
        usleep(20);
    }
    return unused;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    struct perf_event_attr dummy = {PERF_TYPE_SOFTWARE, sizeof dummy, PERF_COUNT_SW_DUMMY};
    int is_secret = !strcmp(arguments[1], "secret");
    guarded_fd = (int)(is_secret ? syscall(SYS_memfd_secret, 0)
                                 : syscall(SYS_perf_event_open, &dummy, 0, -1, -1, 0));
    if (guarded_fd < 0 || (is_secret && ftruncate(guarded_fd, PAGE)))
        return UNAVAILABLE;
    map_guarded(NULL); /* perf is slow to let go of a ring's last mapping */
    hot = map_guarded(NULL);
    char *word = hot + offsetof(struct perf_event_mmap_page, size); /* which perf sets */
    if (is_secret)
        *word = 1;
    moves = !strcmp(arguments[2], "mremap");
    printf("%p %p\n", (void *)saw_zero, (void *)saw_other);
    fflush(stdout);
    pthread_t thread;
    int is_threaded = !strcmp(arguments[2], "thread");
    if (is_threaded)
        pthread_create(&thread, NULL, keep_swapping, NULL);
    keep_to_cpu(0);
    for (int guarded = 0;; guarded = !guarded) {
        if (!is_threaded)
            swap_in(guarded);
        spin(word, 50000);
    }
}
