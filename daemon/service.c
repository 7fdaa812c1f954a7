#include "daemon/service.h"

#include <fnmatch.h>
#include <string.h>

#include "base/prefix.h"
#include "base/text.h"

enum { COMMAND_LENGTH = 15 }; /* the most that the kernel keeps */

/* What container runtimes put in the names of cgroups that they make below their own service. */
static const char *const container_marks[] = {
    "kubepods", "libpod", "docker", "cri-containerd", "crio-", "lxc.payload",
};

/* Services that run whatever users ask of them, in their own cgroup. */
static const char *const launchers[] = {
    "cron",        "crond",  "cronie",     "fcron",       "atd",     "ssh",
    "sshd",        "ssh@*",  "sshd@*",     "dropbear*",   "*getty*", "slurmd",
    "slurmstepd*", "condor", "nix-daemon", "guix-daemon",
};

static size_t length_without(const char *text, const char *ending)
{
    size_t length = strlen(text), ending_length = strlen(ending);
    return length > ending_length && !strcmp(text + length - ending_length, ending)
               ? length - ending_length
               : length;
}

size_t service_name_length(const char *name)
{
    return length_without(name, ".service");
}

char *service_as_stored(const char *name)
{
    auto_free char *bare =
        name ? string_format("%.*s", (int)service_name_length(name), name) : NULL;
    return bare ? plain_text(bare) : NULL;
}

static bool is_container(const char *cgroup)
{
    for (size_t i = 0; i < ARRAY_SIZE(container_marks); i++)
        if (strstr(cgroup, container_marks[i]))
            return true;
    return false;
}

/* The first cgroup below the slices, if it is a service. What lies deeper is named by whoever the
 * service delegates to, and must not pass for a service of the system. */
static char *unit_of(const char *cgroup)
{
    auto_free char *copy = string_copy(cgroup);
    char *rest = NULL;
    char *unit = strtok_r(copy, "/", &rest);
    while (unit && unit[length_without(unit, ".slice")])
        unit = strtok_r(NULL, "/", &rest);
    if (!unit || !unit[service_name_length(unit)] || is_container(rest) ||
        starts_with(unit, "user@"))
        return NULL;
    return string_format("%.*s", (int)service_name_length(unit), unit);
}

static bool matches(const char *pattern, const char *text)
{
    return !fnmatch(pattern, text, FNM_NOESCAPE); /* unit names hold backslashes */
}

char *service_name(const struct settings *settings, const char *cgroup, const char *executable)
{
    auto_free char *raw = unit_of(cgroup);
    if (!raw)
        raw = string_copy(*executable ? executable : "unknown");
    for_each_word (word, &settings->rename) {
        const char *pattern = word;
        word += strlen(word) + 1;
        if (matches(pattern, *pattern == '/' ? cgroup : raw))
            return plain_text(word);
    }
    return plain_text(raw);
}

static bool is_launcher(const char *unit)
{
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
        if (matches(launchers[i], unit))
            return true;
    return false;
}

static bool is_renamed_by_cgroup(const struct settings *settings, const char *cgroup)
{
    for_each_word (word, &settings->rename) {
        if (*word == '/' && matches(word, cgroup))
            return true;
        word += strlen(word) + 1;
    }
    return false;
}

enum run_by service_run_by(const struct settings *settings, const char *cgroup, uid_t uid)
{
    auto_free char *unit = unit_of(cgroup);
    bool is_users = strstr(cgroup, "/user.slice/") || strstr(cgroup, "/user@");
    if (!is_users && (unit ? !uid || !is_launcher(unit) : is_renamed_by_cgroup(settings, cgroup)))
        return RUN_BY_SYSTEM;
    return !uid || (!is_users && !unit && is_container(cgroup)) ? RUN_BY_OTHER : RUN_BY_USER;
}

bool service_is_listed(const struct word_list *patterns, const char *name)
{
    for_each_word (pattern, patterns)
        if (matches(pattern, name))
            return true;
    return false;
}

bool service_is_kept(const struct settings *settings, const char *cgroup, const char *name)
{
    if (!*cgroup && *settings->exclude.words)
        return false;
    return (!*settings->include.words || service_is_listed(&settings->include, name)) &&
           !service_is_listed(&settings->exclude, name);
}

/* Whether a name of which only the start is known could match the pattern, by more than a `*`. */
static bool may_match(const char *pattern, const char *start)
{
    for (size_t length = 1; length <= strcspn(pattern, "*"); length++) {
        auto_free char *head = string_format("%.*s", (int)length, pattern);
        if (matches(head, start))
            return true;
    }
    return false;
}

static bool is_excluded_as(const struct settings *settings, const char *cgroup, const char *file)
{
    auto_free char *name = service_name(settings, cgroup, file);
    return service_is_listed(&settings->exclude, name);
}

/* A long name that has gained an ending, such as ".old" or "~". */
static bool had_excluded_stem(const struct settings *settings, const char *cgroup, const char *file)
{
    for (const char *end = file + COMMAND_LENGTH; (end = strpbrk(end, ".~")); end++) {
        auto_free char *stem = string_format("%.*s", (int)(end - file), file);
        if (is_excluded_as(settings, cgroup, stem))
            return true;
    }
    return false;
}

bool service_was_excluded(const struct settings *settings, const char *cgroup,
                          const char *executable, const char *command)
{
    auto_free char *unit = unit_of(cgroup);
    if (unit || !*command || !*settings->exclude.words)
        return false;
    if (strlen(command) < COMMAND_LENGTH)
        return is_excluded_as(settings, cgroup, command);
    if (!strncmp(executable, command, COMMAND_LENGTH))
        return had_excluded_stem(settings, cgroup, executable);
    for_each_word (pattern, &settings->exclude)
        if (may_match(pattern, command))
            return true;
    return is_excluded_as(settings, cgroup, command);
}

bool service_rules_equal(const struct settings *a, const struct settings *b)
{
    return !memcmp(&a->include, &b->include, sizeof a->include) &&
           !memcmp(&a->exclude, &b->exclude, sizeof a->exclude) &&
           !memcmp(&a->rename, &b->rename, sizeof a->rename);
}
