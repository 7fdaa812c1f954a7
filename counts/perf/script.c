#include "counts/perf/script.h"

#include <ctype.h>

#include "base/number.h"
#include "base/scan.h"

enum { ADDRESS_COLUMNS = 16 };

struct reader {
    struct input *input;
    struct recording *recording;
    VECTOR(struct address_pair) records;
    /* A sample with a call chain takes several lines: a heading, the chain, the branches. */
    uint32_t pid;
    struct sampled_event event;
    bool has_address; /* of a sample that will be a timer sample unless branches follow */
    uint64_t runtime_address;
    bool has_call_chains;
};

bool perf_script_recognize(struct cursor start)
{
    static const char *const signs[] = {"PERF_RECORD_", "/0x", "/0X"};
    for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
        if (memmem(start.next, start.left, signs[i], strlen(signs[i])))
            return true;
    return false;
}

static bool is_word_end(char next)
{
    return !next || next == ' ' || next == '\t';
}

static const char *next_word(const char *text)
{
    while (!is_word_end(*text))
        text++;
    scan_spaces(&text);
    return text;
}

static struct error *malformed(const struct reader *reader, const char *what, const char *text)
{
    return error_cure(input_line_error(reader->input, "expected %s, found '%.60s'", what, text),
                      "Run 'perf script --show-mmap-events -F pid,ip,brstack' again, or convert "
                      "the perf.data itself.");
}

/* The rest of the bracket holds "<BUILD ID>", or else the device and inode. */
static struct build_id scan_build_id(const char *text)
{
    return scan_literal(&text, " <") ? build_id_scan(&text) : (struct build_id){0};
}

/* " 12/12: [0x400000(0x1000) @ 0 08:01 55 0]: r-xp /bin/a". The older kind has "x" or "r". */
static struct error *read_mapping(struct reader *reader, const char *text)
{
    const char *next = strstr(text, ": ["), *end = next ? strstr(next, "]: ") : NULL;
    uint64_t pid = RECORDING_ANY_PROCESS, start, size, file_offset;
    if (!end || !scan_literal(&next, ": [") || !scan_hex(&next, &start) ||
        !scan_literal(&next, "(") || !scan_hex(&next, &size) || !scan_literal(&next, ") @ ") ||
        !scan_hex(&next, &file_offset))
        return malformed(reader, "PID/TID: [START(SIZE) @ OFFSET]: PERMISSIONS PATH", text);
    scan_spaces(&text);
    scan_decimal(&text, &pid);
    const char *permissions = end + strlen("]: "), *path = next_word(permissions);
    if (!memchr(permissions, 'x', (size_t)(path - permissions)) || !*path)
        return NULL;
    struct recorded_mapping mapping = {
        start, saturating_add(start, size), file_offset,
        recording_file(reader->recording, path, scan_build_id(next))};
    struct error *error = recording_map(reader->recording, (uint32_t)pid, mapping);
    if (!error)
        error = recording_map(reader->recording, RECORDING_ANY_PROCESS, mapping);
    return error_prefix(error, "%s", reader->input->name);
}

/* "(CHILD:TID):(PARENT:TID)", which --show-task-events prints. */
static struct error *read_fork(struct reader *reader, const char *text)
{
    const char *next = text;
    uint64_t child, thread, parent;
    if (!scan_literal(&next, "(") || !scan_decimal(&next, &child) || !scan_literal(&next, ":") ||
        !scan_decimal(&next, &thread) || !scan_literal(&next, "):(") ||
        !scan_decimal(&next, &parent))
        return malformed(reader, "(PID:TID):(PID:TID)", text);
    return error_prefix(recording_fork(reader->recording, (uint32_t)parent, (uint32_t)child), "%s",
                        reader->input->name);
}

static struct error *read_event(struct reader *reader, const char *text)
{
    if (scan_literal(&text, "MMAP2") || scan_literal(&text, "MMAP"))
        return read_mapping(reader, text);
    return scan_literal(&text, "FORK") ? read_fork(reader, text) : NULL;
}

static bool starts_record(const char *word)
{
    uint64_t from;
    return word[0] == '0' && (word[1] | 0x20) == 'x' && scan_hex(&word, &from) &&
           (*word == '/' || *word == '(');
}

/* With the field dso, a file's name in brackets follows each address. */
static bool scan_address(const char **text, uint64_t *runtime_address)
{
    if (!scan_hex(text, runtime_address))
        return false;
    const char *end = **text == '(' ? strstr(*text, ")/") : NULL;
    if (end)
        *text = end + 1;
    return scan_literal(text, "/");
}

static struct error *read_records(struct reader *reader, const char *text)
{
    reader->records.count = 0;
    while (*text) {
        const char *next = text;
        struct address_pair record;
        if (scan_address(&next, &record.from) && scan_address(&next, &record.to))
            vector_push(&reader->records, record);
        else if (text[0] == '0' && (text[1] | 0x20) == 'x')
            return malformed(reader, "a branch record such as 0x401a/0x40ff/P/-/-/0", text);
        else
            break; /* further fields */
        text = next_word(next);
    }
    reader->has_address = false;
    if (recording_wants(reader->recording, reader->event, true))
        recording_add_branches(reader->recording, reader->pid, reader->records.items,
                               reader->records.count);
    return NULL;
}

static void end_sample(struct reader *reader)
{
    if (reader->has_address && recording_wants(reader->recording, reader->event, false))
        recording_add_timer_sample(reader->recording, reader->pid, reader->runtime_address);
    reader->has_address = false;
    reader->pid = RECORDING_ANY_PROCESS;
    *reader->event.name = '\0';
}

static bool is_known_pid(const struct reader *reader, const char *word, uint64_t *pid)
{
    return scan_decimal(&word, pid) && (is_word_end(*word) || *word == '/') &&
           *pid < RECORDING_ANY_PROCESS && recording_has_process(reader->recording, (uint32_t)*pid);
}

static bool is_address(const char *word, uint64_t *address)
{
    return scan_hex(&word, address) && is_word_end(*word);
}

/* A command's name may have a word that ends in a colon too. But an event is the last field before
 * the addresses, unless it is a tracepoint, which has a colon within. */
static bool is_event(const char *word, const char *end)
{
    uint64_t address;
    const char *next = next_word(word);
    return end[-1] == ':' && end - word > 1 && !isdigit((unsigned char)*word) &&
           (!*next || starts_record(next) ||
            (next + strcspn(next, " \t") - end >= ADDRESS_COLUMNS && is_address(next, &address)) ||
            memchr(word, ':', (size_t)(end - word - 1)));
}

/* Reads "[COMMAND] [PID] [CPU] [TIME:] [PERIOD] [EVENT:] [IP] [SYMBOL]", and returns where the
 * branch records start. Fields have no labels, but perf pads the address to 16 columns. */
static const char *read_heading(struct reader *reader, const char *line)
{
    const char *word = line, *previous_end = line;
    for (scan_spaces(&word); *word && !starts_record(word); word = next_word(word)) {
        const char *end = word + strcspn(word, " \t");
        uint64_t number;
        if (end - previous_end >= ADDRESS_COLUMNS && !reader->has_address &&
            is_address(word, &reader->runtime_address))
            reader->has_address = true;
        else if (reader->pid == RECORDING_ANY_PROCESS && is_known_pid(reader, word, &number))
            reader->pid = (uint32_t)number;
        else if (!*reader->event.name && !reader->has_address && is_event(word, end))
            reader->event = event_of_text(word, (size_t)(end - word - 1));
        previous_end = end;
    }
    return word;
}

/* The first entry of a call chain is the sampled address, but perf prints it as an offset in its
 * file, so that it cannot serve as a timer sample. */
static struct error *read_line(struct reader *reader, const char *line)
{
    const char *first_word = line;
    scan_spaces(&first_word);
    if (!*first_word || strchr("#;/", *first_word))
        return NULL;
    if (starts_record(first_word)) {
        TRY(read_records(reader, first_word));
        end_sample(reader);
        return NULL;
    }
    if (*line == '\t') {
        reader->has_call_chains = true;
        return NULL;
    }
    end_sample(reader);
    const char *records = read_heading(reader, line);
    const char *event = *records ? NULL : strstr(line, "PERF_RECORD_");
    if (event) {
        reader->has_address = false;
        return read_event(reader, event + strlen("PERF_RECORD_"));
    }
    if (*records) {
        TRY(read_records(reader, records));
        end_sample(reader);
    }
    return NULL;
}

struct error *perf_script_read(struct input *input, struct recording *recording)
{
    struct reader reader = {input, recording, .pid = RECORDING_ANY_PROCESS};
    struct error *error = NULL;
    for (const char *line; !error && (line = input_line(input));)
        error = read_line(&reader, line);
    end_sample(&reader);
    vector_free(&reader.records);
    TRY(error ? error : input_failure(input));
    if (reader.has_call_chains && !recording->totals.samples)
        return error_cure(
            error_new("%s: its samples have call chains, but no branches or addresses",
                      input->name),
            "Run 'perf script' again with -G, or convert the perf.data itself.");
    return NULL;
}
