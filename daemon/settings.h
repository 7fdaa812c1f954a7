/* The daemon's settings, and their INI file. The struct is plain data, so that it can be sent to
 * another process as it is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DEFAULT_SETTINGS_PATH "/etc/sprofd.conf"

enum {
    SETTINGS_MAX_BYTES = 64 << 10,
    WORD_LIST_SIZE = 2048,
    GROUP_NAME_SIZE = 64,
    SETTING_TEXT_SIZE = 200
};

/* Words, each followed by a NUL byte. An empty word ends them. */
struct word_list {
    char words[WORD_LIST_SIZE];
};

#define for_each_word(word, list)                                                                  \
    for (const char *word = (list)->words; *word; word += strlen(word) + 1)

/* Only `sprofd upload` acts on these. A text that is not set is empty. */
struct upload_settings {
    char to[SETTING_TEXT_SIZE], endpoint[SETTING_TEXT_SIZE], region[SETTING_TEXT_SIZE];
    char host[SETTING_TEXT_SIZE];
    struct word_list services; /* patterns */
    struct word_list labels;   /* NAME=VALUE */
    uint64_t floor_ns, hourly_bytes;
};

struct settings {
    double cpu_percent;
    uint64_t memory_bytes, disk_bytes;
    uint64_t retention_ns, flush_ns;
    int source; /* an enum source, or SOURCE_COUNT for the best that works */
    bool realtime, kernel;
    struct word_list include, exclude; /* patterns */
    struct word_list rename;           /* a pattern, then a name, and so on */
    char group[GROUP_NAME_SIZE];
    gid_t group_id; /* not from the file: the supervisor looks it up */
    uint64_t on_demand_ns, on_demand_users;
    struct upload_settings upload;
};

struct setting {
    const char *section, *name; /* a NULL section ends the table */
    const char *default_value;  /* empty if there is none; the lines of a list add up */
    struct error *(*parse)(const char *text, void *field);
    size_t offset;
    const char *help;
};

extern const struct setting setting_table[];

/* Reads a source's name, or "auto", into an int such as `settings.source`. */
MUST_CHECK struct error *parse_source(const char *text, void *field);

/* An error names the line, and leaves `settings` as they were. A missing file gives the defaults,
 * unless it is `required`. */
MUST_CHECK struct error *settings_read(const char *path, bool required, struct settings *settings);
