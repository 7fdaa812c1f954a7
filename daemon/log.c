#include "daemon/log.h"

#include <sys/socket.h>

void log_error(int log, int priority, const char *event, const struct error *error)
{
    if (!error)
        return;
    struct log_line line = {.priority = priority, .code = error->code};
    snprintf(line.event, sizeof line.event, "%s", event);
    snprintf(line.message, sizeof line.message, "%s", error->message);
    snprintf(line.cure, sizeof line.cure, "%s", error->cure ? error->cure : "");
    send(log, &line, sizeof line, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void log_event(int log, int priority, const char *event, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *message = string_vformat(format, arguments);
    va_end(arguments);
    log_error(log, priority, event, &(struct error){.message = message});
}

bool log_receive(int log, struct log_line *line)
{
    *line = (struct log_line){0};
    if (recv(log, line, sizeof *line, MSG_DONTWAIT) <= 0)
        return false;
    line->priority = LOG_PRI(line->priority);
    line->event[sizeof line->event - 1] = '\0';
    line->message[sizeof line->message - 1] = '\0';
    line->cure[sizeof line->cure - 1] = '\0';
    return true;
}
