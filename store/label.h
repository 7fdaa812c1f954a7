/* What counts are filed under: the build, whose they are, the service and, while it lives, the
 * process. */
#pragma once

#include "elf/build_id.h"

enum { SERVICE_NAME_SIZE = 256 };

/* One process of one boot. All zero stands for the processes that have ended. */
struct process_id {
    uint64_t start_ticks; /* since boot, as /proc/PID/stat has it */
    uint64_t pid;
};

/* Of one process, that a query can name. */
enum { MAX_DESCENDANTS = 255 };

/* Who decided that a process runs, and under which name. Stored in files: never renumber. */
enum run_by {
    RUN_BY_OTHER,  /* root, or a container of the system; also all that version 1 has stored */
    RUN_BY_SYSTEM, /* a system service: see store/reserved.h */
    RUN_BY_USER,   /* a user, who can give a program any name and any build id */
    RUN_BY_COUNT,
};

/* A table key: it has no padding, and `service` is zero after its end. */
struct label {
    struct process_id process;
    struct process_id parent; /* kept while that lives, even after the process has ended */
    struct build_id build_id;
    uint32_t uid;
    uint8_t secret;          /* 1 if its own user may not inspect the process, as with setuid */
    uint8_t executable;      /* 1 for the process's main executable, 0 for a library */
    uint8_t run_by;          /* an enum run_by */
    uint8_t path_is_foreign; /* 1 if the path is another user's, which this one may not see */
    char service[SERVICE_NAME_SIZE];
};

/* Cuts a name that is too long. */
void label_set_service(struct label *label, const char *service);

/* The order of records. Labels that differ only in process and parent lie together, the ended last.
 */
int label_compare(const struct label *a, const struct label *b);
int label_compare_without_process(const struct label *a, const struct label *b);

int process_id_compare(const struct process_id *a, const struct process_id *b);
bool process_id_equal(const struct process_id *a, const struct process_id *b);

/* False only if the process has certainly ended: a reused pid keeps it true for longer. */
bool process_may_live(const struct process_id *process);
