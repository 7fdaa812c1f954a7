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

/* A table key: it has no padding, and `service` is zero after its end. */
struct label {
    struct process_id process;
    struct build_id build_id;
    uint32_t uid;
    uint16_t secret;     /* 1 if its own user may not inspect the process, as with setuid */
    uint16_t executable; /* 1 for the process's main executable, 0 for a library */
    char service[SERVICE_NAME_SIZE];
};

/* Cuts a name that is too long. */
void label_set_service(struct label *label, const char *service);

/* The order of records. Labels that differ only in the process lie together, the ended last. */
int label_compare(const struct label *a, const struct label *b);
int label_compare_without_process(const struct label *a, const struct label *b);

bool process_id_equal(const struct process_id *a, const struct process_id *b);

/* False only if the process has certainly ended: a reused pid keeps it true for longer. */
bool process_may_live(const struct process_id *process);
