#include "cli/list_services.h"

#include "base/number.h"
#include "base/text.h"
#include "cli/message.h"

enum { SERVICE_COLUMN = 20 };

static double kernel_share(const struct surveyed_service *service)
{
    return (double)service->kernel_ns / (double)MAX(service->cpu_ns, 1);
}

static void print_row(FILE *stream, const struct surveyed_service *service)
{
    static const char *const answers[] = {
        [ANSWER_UNKNOWN] = "unknown", [ANSWER_NO] = "no", [ANSWER_YES] = "yes"};
    fprintf(stream, "%10.1f s  %5.0f%%  %7.0f%%  %-10s  %-9s  %-6s  ",
            (double)service->cpu_ns / 1e9, 100 * kernel_share(service), 100 * service->own_share,
            answers[service->can_be_profiled],
            service->shows_profile                       ? "yes"
            : service->can_be_profiled == ANSWER_UNKNOWN ? "unknown"
                                                         : "no sign",
            verdict_is_enough(service->verdict) ? "yes" : "no");
    auto_free char *rest =
        string_format("%-*s  %s", SERVICE_COLUMN, service->name, service->next_step);
    print_visible(stream, rest);
    fputc('\n', stream);
}

void print_services(FILE *stream, const service_survey *survey)
{
    fprintf(stream, "%12s  KERNEL  OWN CODE  PROFILABLE  OPTIMIZED  ENOUGH  %-*s  NEXT STEP\n",
            "CPU TIME", SERVICE_COLUMN, "SERVICE");
    size_t minor = 0;
    vector_for_each (service, survey) {
        minor += service->is_minor;
        if (!service->is_minor)
            print_row(stream, service);
    }
    if (minor)
        fprintf(stream, "and %zu with under 1%% of the time; --service NAME shows one\n", minor);
}

static json_t *findings_to_json(const struct surveyed_service *service)
{
    bool is_inspected = service->can_be_profiled != ANSWER_UNKNOWN;
    return json_pack("{s:o?,s:f,s:o?,s:o?,s:b,s:i,s:o}",                                     //
                     "program", service->program ? json_plain_text(service->program) : NULL, //
                     "own_share", service->own_share,                                        //
                     "profilable",
                     is_inspected ? json_boolean(service->can_be_profiled == ANSWER_YES) : NULL,  //
                     "shows_profile", is_inspected ? json_boolean(service->shows_profile) : NULL, //
                     "enough", verdict_is_enough(service->verdict),                               //
                     "time_factor", (int)service->verdict.time_factor,                            //
                     "next_step", json_plain_text(service->next_step));
}

void print_services_json(FILE *stream, const service_survey *survey)
{
    json_auto_t *list = json_array();
    vector_for_each (service, survey) {
        json_t *row =
            json_pack("{s:o,s:f,s:f}", "service", json_plain_text(service->name), "cpu_seconds",
                      (double)service->cpu_ns / 1e9, "kernel_share", kernel_share(service));
        if (!service->is_minor)
            json_object_update_new(row, findings_to_json(service));
        json_array_append_new(list, row);
    }
    json_write(stream, list);
}
