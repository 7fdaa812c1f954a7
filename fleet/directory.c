#include "fleet/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/output.h"

/* No key has as many parts, so deeper folders are listed as foreign objects and no link loops. */
enum { MAX_DEPTH = 4 };

static char *path_of(const struct bucket *bucket, const char *key)
{
    return string_format("%s/%s", bucket->url, key);
}

static struct error *walk(struct bucket *bucket, const struct list_query *query, const char *prefix,
                          int depth, key_list *found)
{
    auto_free char *path = path_of(bucket, prefix);
    SCOPED(closedir_guard) DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? NULL : error_system(errno, "cannot read %s", path);
    for (const struct dirent *entry; errno = 0, entry = readdir(folder);) {
        struct stat status;
        if (*entry->d_name == '.')
            continue;
        auto_free char *file = string_format("%s%s", path, entry->d_name);
        if (stat(file, &status)) {
            if (errno == ENOENT || errno == ELOOP)
                continue;
            return error_system(errno, "cannot read %s", file);
        }
        bool is_folder = S_ISDIR(status.st_mode) && depth < MAX_DEPTH;
        auto_free char *key = string_format("%s%s%s", prefix, entry->d_name, is_folder ? "/" : "");
        if (query->after && strncmp(key, query->after, strlen(key)) < 0)
            continue;
        if (is_folder == query->folders)
            vector_push(found, {TAKE(key), S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0});
        else if (is_folder)
            TRY(walk(bucket, query, key, depth + 1, found));
    }
    return errno ? error_system(errno, "cannot read %s", path) : NULL;
}

/* A folder has no order, so one walk can miss both a removed file and the one that replaced it. */
static struct error *list(struct bucket *bucket, const struct list_query *query, key_list *found)
{
    TRY(walk(bucket, query, query->prefix, 0, found));
    return walk(bucket, query, query->prefix, 0, found);
}

static struct error *get(struct bucket *bucket, const struct listed *object, uint64_t size,
                         struct buffer *bytes)
{
    auto_free char *path = path_of(bucket, object->key);
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && read_start(fd, size, bytes))
        return NULL;
    return error_system(errno == ESTALE ? ENOENT : errno, "cannot read %s", path);
}

static struct error *sync_parent(const char *path)
{
    auto_free char *parent = string_format("%.*s", (int)(basename(path) - path), path);
    auto_close int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && fsync(fd) && errno != EINVAL ? error_system(errno, "cannot sync %s", parent)
                                                   : NULL;
}

static struct error *put(struct bucket *bucket, const char *key, struct cursor bytes,
                         bool must_be_new)
{
    auto_free char *path = path_of(bucket, key);
    auto_free char *hidden = string_format("%.*s.sprofd-%08x%08x.new", (int)(basename(path) - path),
                                           path, arc4random(), arc4random());
    if (!make_parents(path, 0777))
        return error_system(errno, "cannot write %s", path);
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, hidden));
    if (bytes.left)
        fwrite(bytes.next, 1, bytes.left, output.stream);
    TRY(output_commit(&output));
    int code = (must_be_new ? link : rename)(hidden, path) ? errno : 0;
    unlink(hidden);
    return code ? error_system(code, "cannot write %s", path) : sync_parent(path);
}

static struct error *remove_object(struct bucket *bucket, const char *key)
{
    auto_free char *path = path_of(bucket, key);
    return unlink(path) && errno != ENOENT ? error_system(errno, "cannot remove %s", path) : NULL;
}

static void release(struct bucket *bucket)
{
    free(bucket);
}

struct error *directory_open(const char *path, bool create, struct bucket **bucket)
{
    auto_free char *itself = string_format("%s/.", path);
    if ((create && mkdir(path, 0777) && errno != EEXIST) || access(itself, F_OK))
        return error_cure(error_system(errno, "cannot open the folder %s", path),
                          "Name a folder that is there, or a bucket as s3://BUCKET/PREFIX.");
    *bucket = NEW(struct bucket);
    **bucket = (struct bucket){
        list, get, put, remove_object, release, string_copy(path), string_copy(path)};
    return NULL;
}
