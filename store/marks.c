#include "store/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static const char magic[8] = "\x89sprofm\n";
enum { MARKS_VERSION = 1 };

struct marks_file {
    char magic[8];
    uint64_t version;
    struct marks marks;
    uint64_t checksum;
};

static uint64_t checksum_of(const struct marks_file *file)
{
    return XXH3_64bits(file, offsetof(struct marks_file, checksum));
}

bool marks_divide(const struct marks *marks, uint64_t first_flush, uint64_t last_flush)
{
    return (first_flush <= marks->sent && marks->sent < last_flush) ||
           (first_flush <= marks->claimed && marks->claimed < last_flush);
}

static int open_marks_folder(const struct folder *folder)
{
    return openat(folder->fd, MARKS_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool give_to_owner(const struct folder *folder, int fd)
{
    struct stat owner = {0};
    fstat(folder->fd, &owner);
    return geteuid() || !owner.st_uid || !fchown(fd, owner.st_uid, owner.st_gid);
}

static struct error *cannot(const char *verb, const struct folder *folder, const char *name)
{
    return error_system(errno, "cannot %s %s/" MARKS_FOLDER "%s", verb, folder->path, name);
}

struct error *marks_prepare(const struct folder *folder)
{
    if (mkdirat(folder->fd, MARKS_FOLDER, 0700))
        return errno == EEXIST ? NULL : cannot("create", folder, "");
    auto_close int fd = open_marks_folder(folder);
    return fd >= 0 && give_to_owner(folder, fd) && !fsync(folder->fd)
               ? NULL
               : cannot("create", folder, "");
}

struct error *marks_lock(const struct folder *folder, bool wait, int *fd)
{
    auto_close int lock = open_marks_folder(folder);
    if (lock < 0 || flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB))
        return cannot("lock", folder, "");
    *fd = take_fd(&lock);
    return NULL;
}

int marks_open_file(const struct folder *folder, const char *name, int flags)
{
    auto_close int parent = open_marks_folder(folder);
    if (parent < 0)
        return -1;
    auto_close int fd = openat(parent, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    return fd < 0 || (flags & O_CREAT && !give_to_owner(folder, fd)) ? -1 : take_fd(&fd);
}

struct error *marks_read(const struct folder *folder, struct marks *marks)
{
    struct marks_file file = {0};
    auto_close int fd = marks_open_file(folder, "marks", O_RDONLY);
    if (fd < 0 ? errno != ENOENT : read(fd, &file, sizeof file) < 0)
        return cannot("read", folder, "/marks");
    bool intact = !memcmp(file.magic, magic, sizeof magic) && file.checksum == checksum_of(&file) &&
                  file.marks.sent <= file.marks.claimed && file.marks.claimed < INT64_MAX;
    if (fd < 0 || (intact && file.version == MARKS_VERSION)) {
        *marks = file.marks;
        return NULL;
    }
    struct error *error = error_new("%s/" MARKS_FOLDER "/marks is %s", folder->path,
                                    intact ? "of a newer version" : "damaged");
    error->code = intact ? ENOTSUP : EBADMSG;
    return intact ? error_cure(error, "Use a newer sprofd.") : error;
}

struct error *marks_write(const struct folder *folder, const struct marks *marks)
{
    struct marks_file file = {.version = MARKS_VERSION, .marks = *marks};
    memcpy(file.magic, magic, sizeof magic);
    file.checksum = checksum_of(&file);
    auto_close int parent = open_marks_folder(folder);
    auto_close int fd = marks_open_file(folder, "marks.new", O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0 || write(fd, &file, sizeof file) != sizeof file || fsync(fd) ||
        renameat(parent, "marks.new", parent, "marks") || fsync(parent))
        return cannot("write", folder, "/marks");
    return NULL;
}
