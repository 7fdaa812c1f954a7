#include "daemon/sampling/labeller.h"

#include <poll.h>

#include "collect/program_set.h"
#include "counts/scale.h"
#include "daemon/message.h"
#include "daemon/sampling/paths.h"
#include "daemon/service.h"
#include "elf/kernel.h"

enum { LOOKUP_TIMEOUT_MS = 2000 };

struct cgroup {
    uint64_t id;
    char *path; /* empty if it was gone */
    bool used;
};

struct noted_program {
    struct program_key key;
};

struct labeller labeller_new(const struct settings *settings, int lookups, bool keeps_all,
                             int excluded)
{
    return (struct labeller){settings,
                             lookups,
                             keeps_all,
                             excluded,
                             TABLE_OF(struct cgroup, id),
                             TABLE_OF(struct noted_program, key),
                             batch_empty()};
}

/* Empty if there is no answer. */
static char *ask_path(int lookups, enum message_kind kind, uint64_t ticket, uid_t *viewer)
{
    SCOPED(received_close) struct received answer = NOTHING_RECEIVED;
    bool sent = message_send(lookups, &(struct message){kind, ticket}, -1, -1);
    while (sent && poll(&(struct pollfd){lookups, POLLIN}, 1, LOOKUP_TIMEOUT_MS) > 0 &&
           message_receive(lookups, &answer)) {
        *viewer = answer.message.viewer;
        if (answer.message.ticket == ticket)
            return string_copy(answer.message.path);
    }
    return string_copy("");
}

/* Whether the counts' path is one that their user may see. If the file is the executable of a
 * process that still lives, they get that process's own path. */
static bool has_own_path(const struct labeller *labeller, const struct drained_counts *drained)
{
    const struct code_file *file = drained->file;
    const struct owner *owner = drained->owner;
    if (!file || file->path_viewer == ANY_USER || file->path_viewer == owner->uid)
        return true;
    if (!file->is_executable || !*owner->executable)
        return false;
    uid_t viewer = 0;
    uint64_t ticket = UINT64_C(1) << 63 | owner->pid; /* unlike any cgroup's id */
    auto_free char *path = ask_path(labeller->lookups, MESSAGE_EXECUTABLE, ticket, &viewer);
    if (viewer != owner->uid ||
        strncmp(basename(path), owner->executable, sizeof owner->executable - 1) != 0)
        return false;
    free(drained->counts->path);
    drained->counts->path = TAKE(path);
    return true;
}

static const char *path_of(struct labeller *labeller, uint64_t id)
{
    struct cgroup *cgroup = table_insert(&labeller->cgroups, &id, NULL);
    if (!cgroup->path)
        cgroup->path = ask_path(labeller->lookups, MESSAGE_CGROUP, id, &(uid_t){0});
    cgroup->used = true;
    return cgroup->path;
}

static bool is_kept(struct labeller *labeller, const struct owner *owner)
{
    const struct settings *settings = labeller->settings;
    const struct program_key *program = &owner->program;
    const char *cgroup = path_of(labeller, program->cgroup);
    if (labeller->keeps_all || (!*settings->exclude.words && !*settings->include.words))
        return true;
    if (program_set_has(labeller->excluded, program))
        return false;
    auto_free char *service = service_name(settings, cgroup, owner->executable);
    if (service_is_kept(settings, cgroup, service) &&
        !service_was_excluded(settings, cgroup, owner->executable, program->command))
        return true;
    if (*cgroup) /* or else the name was a guess */
        program_set_add(labeller->excluded, program);
    return false;
}

void labeller_note_owner(struct labeller *labeller, const struct owner *owner)
{
    bool is_new = false;
    table_insert(&labeller->noted, &owner->program, &is_new);
    if (is_new)
        is_kept(labeller, owner);
}

bool labeller_keeps(struct labeller *labeller, const struct drained_counts *drained)
{
    bool keeps = is_kept(labeller, drained->owner);
    labeller->excluded_traces += keeps ? 0 : counts_traces(drained->counts);
    return keeps;
}

static struct label label_of_kernel(const struct drained_counts *drained)
{
    struct label label = {.build_id = drained->counts->build_id,
                          .secret = true,
                          .executable = drained->file->is_executable,
                          .run_by = RUN_BY_SYSTEM};
    label_set_service(&label, KERNEL_SERVICE);
    return label;
}

static struct label label_of_process(struct labeller *labeller,
                                     const struct drained_counts *drained)
{
    const struct owner *owner = drained->owner;
    const char *cgroup = path_of(labeller, owner->program.cgroup);
    auto_free char *service = service_name(labeller->settings, cgroup, owner->executable);
    struct label label = {.process = {clock_ticks_of(owner->start_ns), owner->pid},
                          .parent = {owner->parent_pid ? clock_ticks_of(owner->parent_start_ns) : 0,
                                     owner->parent_pid},
                          .build_id = drained->counts->build_id,
                          .uid = owner->uid,
                          .secret = !owner->dumpable,
                          .executable = drained->file && drained->file->is_executable};
    label.run_by = (uint8_t)service_run_by(labeller->settings, cgroup, owner->uid);
    label.path_is_foreign = !has_own_path(labeller, drained);
    label_set_service(&label, service);
    if (!labeller->keeps_all && !process_may_live(&label.process))
        label.process = (struct process_id){0};
    if (!process_may_live(&label.parent))
        label.parent = (struct process_id){0};
    return label;
}

void labeller_add(struct labeller *labeller, const struct drained_counts *drained)
{
    struct label label = code_file_is_kernels(drained->file) ? label_of_kernel(drained)
                                                             : label_of_process(labeller, drained);
    if (!labeller->keeps_all && drained->counts->parts.count == 1)
        counts_round_period(drained->counts->parts.items, clock_ns(CLOCK_MONOTONIC));
    batch_add(&labeller->batch, &label, drained->counts);
}

void labeller_reset(struct labeller *labeller)
{
    batch_free(&labeller->batch);
    table_free(&labeller->noted);
    for (size_t i = labeller->cgroups.count; i--;) {
        struct cgroup *cgroup = (struct cgroup *)labeller->cgroups.entries + i;
        if (cgroup->used && *cgroup->path) {
            cgroup->used = false;
        } else {
            free(cgroup->path);
            table_remove(&labeller->cgroups, cgroup);
        }
    }
}
