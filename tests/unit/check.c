#include "tests/unit/check.h"

#include <ftw.h>
#include <string.h>

static char scratch_folder[] = "/tmp/sprofd-test-XXXXXX";
static pid_t scratch_owner;

void check_ok(struct error *error, const char *call)
{
    if (error) {
        fail_msg("%s: %s", call, error->message);
        abort();
    }
}

void check_failure(struct error *error, const char *text)
{
    if (!error || !strstr(error->message, text))
        fail_msg("expected an error with '%s', got '%s'", text, error ? error->message : "none");
    error_free(error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    if (!scratch_owner) {
        assert_non_null(mkdtemp(scratch_folder));
        scratch_owner = getpid();
        atexit(remove_scratch_folder);
    }
    return string_format("%s/%s", scratch_folder, name);
}

uint64_t next_random(uint64_t *seed)
{
    unsigned short state[4];
    memcpy(state, seed, sizeof state);
    uint64_t high = (uint32_t)jrand48(state), low = (uint32_t)jrand48(state);
    memcpy(seed, state, sizeof state);
    return high << 32 | low;
}

uint64_t test_effort(void)
{
    const char *text = getenv("SPROFD_TEST_EFFORT");
    return text ? strtoull(text, NULL, 10) : 1;
}
