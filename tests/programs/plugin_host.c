/* Loads, runs and unloads libraries in turn, and prints where each one's function was. With a
 * SHARED path other than -, each is first copied over that one file, in place.
 * usage: plugin_host ROUNDS SHARED LIBRARY... */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

static const char *copy_over(const char *from, const char *to)
{
    int source = open(from, O_RDONLY), target = open(to, O_WRONLY | O_CREAT, 0755);
    if (source < 0 || target < 0 || sendfile(target, source, NULL, 1 << 20) <= 0)
        exit(1);
    close(source);
    close(target);
    usleep(20000);
    return to;
}

int main(int count, char **arguments)
{
    for (long round = count > 1 ? strtol(arguments[1], NULL, 10) : 0; round > 0; round--) {
        for (int i = 3; i < count; i++) {
            int copies = strcmp(arguments[2], "-") != 0;
            void *library =
                dlopen(copies ? copy_over(arguments[i], arguments[2]) : arguments[i], RTLD_NOW);
            void (*work)(long) = library ? (void (*)(long))dlsym(library, "work") : NULL;
            if (!work)
                return 1;
            printf("%p\n", (void *)work);
            work(20000000);
            dlclose(library);
        }
    }
    return 0;
}
