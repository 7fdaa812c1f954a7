#include "store/moment.h"

#include <string.h>
#include <systemd/sd-id128.h>

#include "base/clock.h"

struct error *boot_id_read(struct boot_id *boot)
{
    sd_id128_t id;
    int status = sd_id128_get_boot(&id);
    if (status < 0)
        return error_cure(error_system(-status, "cannot read /proc/sys/kernel/random/boot_id"),
                          "Mount /proc.");
    memcpy(boot->bytes, id.bytes, sizeof boot->bytes);
    return NULL;
}

struct moment moment_now(const struct boot_id *boot)
{
    return (struct moment){*boot, clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME)};
}

bool moment_same_boot(const struct moment *a, const struct moment *b)
{
    return !memcmp(&a->boot, &b->boot, sizeof a->boot);
}

static uint64_t elapsed(uint64_t then, uint64_t now)
{
    return now > then ? now - then : 0;
}

uint64_t moment_age(const struct moment *then, const struct moment *now)
{
    return moment_same_boot(then, now) ? elapsed(then->boot_ns, now->boot_ns)
                                       : elapsed(then->wall_ns, now->wall_ns);
}

uint64_t moment_uptime_since(const struct moment *then, const struct moment *now)
{
    return elapsed(moment_same_boot(then, now) ? then->boot_ns : 0, now->boot_ns);
}
