/* usage: hanging_fs FILE OPERATION MOUNTPOINT
 * A FUSE file system that shows FILE as /program, and never answers when one of sprofd's processes
 * asks for OPERATION: open, read or flush. It prints a line when that happens. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int file;
static const char *hanging_operation;

static bool caller_is_sprofd(void)
{
    char path[64], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", fuse_get_context()->pid);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return false;
    bool is_sprofd = read(fd, name, sizeof name - 1) > 0 && !strncmp(name, "sprofd-", 7);
    close(fd);
    return is_sprofd;
}

static void hang_in(const char *operation)
{
    if (strcmp(operation, hanging_operation) != 0 || !caller_is_sprofd())
        return;
    dprintf(STDOUT_FILENO, "hanging\n");
    for (;;)
        pause();
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *info)
{
    (void)info;
    if (!strcmp(path, "/program"))
        return fstat(file, status);
    *status = (struct stat){.st_mode = S_IFDIR | 0755};
    return strcmp(path, "/") ? -ENOENT : 0;
}

static int on_open(const char *path, struct fuse_file_info *info)
{
    (void)path;
    hang_in("open");
    info->keep_cache = 1;
    info->direct_io = caller_is_sprofd(); /* so that its reads come here */
    return 0;
}

static int on_read(const char *path, char *bytes, size_t size, off_t offset,
                   struct fuse_file_info *info)
{
    (void)path, (void)info;
    hang_in("read");
    return (int)pread(file, bytes, size, offset);
}

static int on_flush(const char *path, struct fuse_file_info *info)
{
    (void)path, (void)info;
    hang_in("flush");
    return 0;
}

int main(int count, char **arguments)
{
    if (count != 4 || (file = open(arguments[1], O_RDONLY)) < 0)
        return 2;
    hanging_operation = arguments[2];
    static const struct fuse_operations operations = {
        .getattr = on_getattr, .open = on_open, .read = on_read, .flush = on_flush};
    char *options[] = {arguments[0], "-f", "-o", "allow_other", arguments[3], NULL};
    return fuse_main(5, options, &operations, NULL);
}
