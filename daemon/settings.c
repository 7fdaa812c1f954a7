#include "daemon/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "counts/counts.h"
#include "daemon/service.h"
#include "fleet/labels.h"
#include "fleet/place.h"

#define MIB (UINT64_C(1) << 20)

static struct error *out_of_range(const char *text, const char *range)
{
    return error_cure(error_new("'%s' is out of range", text), "Give %s.", range);
}

static struct error *parse_size(const char *text, uint64_t *bytes)
{
    static const char *const units[][3] = {
        {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}, {"T", "TB", "TiB"}};
    char *unit = NULL;
    double number = strtod(text, &unit);
    bool plain = unit > text && (size_t)(unit - text) == strspn(text, "0123456789.");
    unit += strspn(unit, " ");
    for (size_t i = 0; plain && i < ARRAY_SIZE(units); i++) {
        number *= 1024;
        for (size_t form = 0; form < ARRAY_SIZE(units[i]); form++) {
            if (!strcasecmp(unit, units[i][form]) && number < 1e18) {
                *bytes = (uint64_t)number;
                return NULL;
            }
        }
    }
    return error_cure(error_new("'%s' is not a size", text),
                      "Give a number and a unit, such as 64M or 2G.");
}

static struct error *parse_cpu(const char *text, void *field)
{
    TRY(parse_percent(text, field));
    return *(double *)field > 25 ? out_of_range(text, "at most 25%") : NULL;
}

static struct error *parse_memory(const char *text, void *field)
{
    TRY(parse_size(text, field));
    return *(uint64_t *)field < 48 * MIB ? out_of_range(text, "at least 48M") : NULL;
}

static struct error *parse_disk(const char *text, void *field)
{
    TRY(parse_size(text, field));
    return *(uint64_t *)field < MIB ? out_of_range(text, "at least 1M") : NULL;
}

/* "14" meant as days and read as seconds would empty the store. */
static struct error *parse_retention(const char *text, void *field)
{
    if (!text[strspn(text, "0123456789.")])
        return error_cure(error_new("'%s' has no unit", text), "Give one, as in 36h or 14d.");
    return parse_duration(text, field);
}

static struct error *parse_flush(const char *text, void *field)
{
    TRY(parse_duration(text, field));
    uint64_t interval = *(uint64_t *)field;
    return interval < 10 * MILLISECOND || interval > 60 * SECOND ? out_of_range(text, "10ms to 1m")
                                                                 : NULL;
}

static struct error *parse_on_demand(const char *text, void *field)
{
    TRY(parse_duration(text, field));
    return *(uint64_t *)field > 3600 * SECOND ? out_of_range(text, "at most 1h") : NULL;
}

static struct error *parse_users(const char *text, void *field)
{
    TRY(parse_whole_number(text, field));
    return *(uint64_t *)field > 32 ? out_of_range(text, "0 to 32") : NULL;
}

struct error *parse_source(const char *text, void *field)
{
    for (int source = 0; source <= SOURCE_COUNT; source++) {
        if (!strcasecmp(text, source < SOURCE_COUNT ? source_names[source] : "auto")) {
            *(int *)field = source;
            return NULL;
        }
    }
    return error_cure(error_new("'%s' is not a source", text),
                      "Give auto, hardware, runahead or ip.");
}

static struct error *parse_switch(const char *text, void *field)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (!strcasecmp(text, words[i])) {
            *(bool *)field = i % 2;
            return NULL;
        }
    }
    return error_cure(error_new("'%s' is neither yes nor no", text), "Give one of the two.");
}

static struct error *parse_group(const char *text, void *field)
{
    if (strlen(text) >= GROUP_NAME_SIZE || strpbrk(text, " \t,\"'"))
        return error_cure(error_new("'%s' is not the name of a group", text),
                          "Give one name, without quotes.");
    strncpy(field, text, GROUP_NAME_SIZE);
    return NULL;
}

static struct error *append_words(const char *text, struct word_list *list, size_t *count)
{
    if (strpbrk(text, "\"'") || strstr(text, "\xe2\x80") || strstr(text, "\xc2\xa0"))
        return error_cure(error_new("'%s' holds a quote or a typographic character", text),
                          "Write plain names, with ? for a space or an unusual character.");
    size_t used = 0;
    for_each_word (word, list)
        used += strlen(word) + 1;
    auto_free char *copy = string_copy(text);
    char *rest = NULL;
    for (char *word = copy; (word = strtok_r(word, " \t,;", &rest)); word = NULL, ++*count) {
        size_t length = *word == '/' ? strlen(word) : service_name_length(word);
        if (used + length + 2 > sizeof list->words)
            return error_cure(error_new("the list is longer than %d bytes", WORD_LIST_SIZE),
                              "Use patterns, such as web-*.");
        memcpy(list->words + used, word, length);
        used += length + 1;
    }
    return NULL;
}

static struct error *parse_patterns(const char *text, void *field)
{
    return append_words(text, field, &(size_t){0});
}

static struct error *parse_rename(const char *text, void *field)
{
    size_t count = 0;
    TRY(append_words(text, field, &count));
    return count == 2 || !count ? NULL
                                : error_cure(error_new("'%s' is not a pattern and a name", text),
                                             "Write one pair on a line, such as: web@* web");
}

static struct error *parse_text(const char *text, void *field)
{
    if (*(char *)field)
        return error_cure(error_new("it is already set"), "Keep one of the two lines.");
    if (strpbrk(text, "\"'"))
        return error_cure(error_new("the value holds a quote"), "Write it without quotes.");
    snprintf(field, SETTING_TEXT_SIZE, "%s", text);
    return NULL;
}

static struct error *parse_destination(const char *text, void *field)
{
    TRY(parse_text(text, field));
    if (!*text)
        return NULL;
    SCOPED(place_free) struct place place = {0};
    TRY(place_parse(text, &place));
    return place.bucket || *place.path == '/'
               ? NULL
               : error_cure(error_new("'%s' is neither a bucket nor a full path", text),
                            "Give s3://BUCKET/PREFIX, or a folder that starts with /.");
}

static struct error *parse_endpoint(const char *text, void *field)
{
    TRY(parse_text(text, field));
    return *text ? endpoint_check(text) : NULL;
}

static struct error *parse_region(const char *text, void *field)
{
    TRY(parse_text(text, field));
    return *text ? region_check(text) : NULL;
}

static struct error *parse_labels(const char *text, void *field)
{
    TRY(parse_patterns(text, field));
    SCOPED(vector_free) label_list labels = {0};
    for_each_word (word, (const struct word_list *)field)
        TRY(labels_add(&labels, word));
    return NULL;
}

static struct error *parse_floor(const char *text, void *field)
{
    *(uint64_t *)field = 0;
    return strcmp(text, "0") != 0 && strcmp(text, "0s") != 0 ? parse_duration(text, field) : NULL;
}

static struct error *parse_hourly(const char *text, void *field)
{
    TRY(parse_size(text, field));
    uint64_t bytes = *(uint64_t *)field;
    return bytes < 16 << 10 || bytes > 16 * MIB ? out_of_range(text, "16K to 16M") : NULL;
}

#define FIELD(name) offsetof(struct settings, name)

const struct setting setting_table[] = {
    {"budget", "cpu", "0.5%", parse_cpu, FIELD(cpu_percent),
     "The most that sampling may cost, as a share of the CPUs that it covers."},
    {"budget", "memory", "64M", parse_memory, FIELD(memory_bytes),
     "Memory for all of the daemon's processes and its BPF maps."},
    {"budget", "disk", "1G", parse_disk, FIELD(disk_bytes),
     "The size of the store, past which the oldest counts go."},
    {"store", "retention", "14d", parse_retention, FIELD(retention_ns),
     "How long counts are kept, in time that the machine is up."},
    {"store", "flush", "1m", parse_flush, FIELD(flush_ns),
     "How often counts go to disk, and so how much a crash can lose."},
    {"sampling", "source", "auto", parse_source, FIELD(source),
     "runahead, hardware or ip; auto takes the first of these that works."},
    {"sampling", "realtime", "no", parse_switch, FIELD(realtime),
     "Whether to sample real-time tasks and isolated CPUs too."},
    {"sampling", "kernel", "no", parse_switch, FIELD(kernel),
     "Whether to sample the kernel's own code too, as the service linux-kernel."},
    {"services", "include", "", parse_patterns, FIELD(include),
     "Shell patterns of the services to keep counts of; none means all."},
    {"services", "exclude", "", parse_patterns, FIELD(exclude),
     "Shell patterns of services to keep no counts of, even if they are included."},
    {"services", "rename", "", parse_rename, FIELD(rename),
     "A pattern, of a service or of a cgroup if it starts with /, then the name to use."},
    {"access", "group", "sprofd", parse_group, FIELD(group),
     "The group whose members see all counts, as root does."},
    {"access", "on-demand-duration", "1m", parse_on_demand, FIELD(on_demand_ns),
     "The longest that a user may have a process sampled with dump --duration."},
    {"access", "on-demand-users", "2", parse_users, FIELD(on_demand_users),
     "How many users may do so at once, one process each; 0 turns it off."},
    {"upload", "to", "", parse_destination, FIELD(upload.to),
     "Where 'sprofd upload' sends counts: s3://BUCKET/PREFIX, or a folder."},
    {"upload", "services", "", parse_patterns, FIELD(upload.services),
     "Shell patterns of the services whose counts are sent; none turns upload off."},
    {"upload", "floor", "10s", parse_floor, FIELD(upload.floor_ns),
     "A build is sent once the store holds this much of its CPU time in those services."},
    {"upload", "hourly", "950K", parse_hourly, FIELD(upload.hourly_bytes),
     "The most that is sent of one service in an hour. Past it, rare counts are thinned at "
     "random."},
    {"upload", "labels", "", parse_labels, FIELD(upload.labels),
     "NAME=VALUE pairs that describe this host, for dump --label."},
    {"upload", "host", "", parse_text, FIELD(upload.host),
     "This host's name in the bucket, if not its host name."},
    {"upload", "endpoint", "", parse_endpoint, FIELD(upload.endpoint),
     "The URL of an S3-compatible store, if not AWS."},
    {"upload", "region", "", parse_region, FIELD(upload.region), "The bucket's region."},
    {0},
};

static struct settings settings_default(void)
{
    struct settings settings = {0};
    for (const struct setting *row = setting_table; row->section; row++)
        error_free(row->parse(row->default_value, (char *)&settings + row->offset));
    return settings;
}

struct reading {
    FILE *stream;
    int line;
    struct settings settings;
    int set_on_line[ARRAY_SIZE(setting_table)];
    struct error *error; /* the first */
};

static struct error *unknown_setting(const char *section, const char *name)
{
    for (const struct setting *row = setting_table; row->section; row++)
        if (!strcasecmp(name, row->name))
            return error_cure(error_new("'%s' does not belong in section [%s]", name, section),
                              "Put it under [%s].", row->section);
    return error_cure(error_new("there is no setting '%s'", name),
                      "See 'man sprofd.conf' for the settings.");
}

static struct error *apply(struct reading *reading, const char *section, const char *name,
                           const char *value)
{
    for (const struct setting *row = setting_table; row->section; row++) {
        if (strcasecmp(section, row->section) != 0 || strcasecmp(name, row->name) != 0)
            continue;
        int *earlier = &reading->set_on_line[row - setting_table];
        if (*earlier && *row->default_value)
            return error_cure(error_new("'%s' is already set on line %d", row->name, *earlier),
                              "Keep one of the two lines.");
        *earlier = reading->line;
        struct error *error = row->parse(value, (char *)&reading->settings + row->offset);
        return error_prefix(error, "%s", row->name);
    }
    return unknown_setting(section, name);
}

static int on_setting(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    reading->error = apply(reading, section, name, value);
    return 1;
}

/* Gives inih a line, and counts it. Indentation goes, which inih would take for the continuation
 * of a value, and so does a comment that starts with # after a value. */
static char *next_line(char *line, int room, void *context)
{
    struct reading *reading = context;
    auto_free char *raw = NULL;
    ssize_t length = reading->error ? -1 : getline(&raw, &(size_t){0}, reading->stream);
    if (length < 0)
        return NULL;
    reading->line++;
    const char *carriage_return = strchr(raw, '\r');
    if (strlen(raw) != (size_t)length)
        reading->error =
            error_cure(error_new("the line holds a NUL byte"), "Save the file as UTF-8 text.");
    else if (carriage_return && carriage_return[strspn(carriage_return, "\r\n \t")])
        reading->error = error_cure(error_new("a carriage return stands within the line"),
                                    "Save the file with LF or CRLF line ends.");
    const char *start = raw + strspn(raw, " \t");
    int kept = 0;
    while (start[kept] && (start[kept] != '#' || (kept && !strchr(" \t", start[kept - 1]))))
        kept++;
    if (!reading->error && kept >= room && *start != ';')
        reading->error = error_cure(error_new("the line is longer than %d bytes", room - 2),
                                    "Split a long list over several lines with the same name.");
    snprintf(line, (size_t)room, "%.*s", kept, start);
    return reading->error ? NULL : line;
}

static struct error *parse_file(FILE *stream, const char *path, struct settings *settings)
{
    struct reading reading = {.stream = stream, .settings = settings_default()};
    int bad_line = ini_parse_stream(next_line, &reading, on_setting, &reading);
    auto_error struct error *error = reading.error;
    if (bad_line)
        return error_cure(
            error_new("%s:%d: the line is neither [section] nor name = value", path, bad_line),
            "Correct it, or put # before it.");
    if (error)
        return error_prefix(TAKE(error), "%s:%d", path, reading.line);
    if (ferror(stream))
        return error_system(errno, "cannot read %s", path);
    *settings = reading.settings;
    return NULL;
}

struct error *settings_read(const char *path, bool required, struct settings *settings)
{
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT && !required) {
        *settings = settings_default();
        return NULL;
    }
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_system(errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size > SETTINGS_MAX_BYTES)
        return error_cure(
            error_new("%s is not a regular file of at most %d KiB", path, SETTINGS_MAX_BYTES >> 10),
            "Name a file of settings.");
    auto_fclose FILE *stream = fdopen(fd, "r");
    if (!stream)
        return error_system(errno, "cannot read %s", path);
    take_fd(&fd);
    return parse_file(stream, path, settings);
}
