#include "report/build_view.h"

#include "loader/selection.h"
#include "report/name_matching.h"

/* A profile has an offset even for a call without a line. */
static struct location location_in_profile(const struct listing *listing, const struct mark *mark)
{
    return mark->location.offset != NO_OFFSET
               ? mark->location
               : location_of_line(&listing->layout, listing->style,
                                  (struct source_place){mark->frame});
}

static void add_sites(struct build_view *build, const struct listing *listing,
                      const uint32_t *names)
{
    const struct graph *graph = &listing->graph;
    vector_for_each (mark, &listing->marks) {
        struct flow flow = graph->instructions.items[mark->instruction].flow;
        if (mark->counts_calls && names[mark->frame] != NO_NAME &&
            flow_is_indirect(listing->symbolizer, flow) &&
            !graph->vertices.items[graph->vertex_of.items[mark->instruction]].is_switch)
            program_add_site(&build->program,
                             profile_name_guid(&build->input->profile, names[mark->frame]),
                             location_in_profile(listing, mark), flow);
    }
}

static void observe(void *context, struct listing *listing, const uint32_t *names)
{
    struct build_view *build = context;
    add_sites(build, listing, names);
    if (build->options.with_branches)
        branch_probabilities_add(&build->probabilities, listing, names);
    if (listing->probe_index)
        probe_lines_add(&build->probe_lines, listing, names);
}

struct error *build_view_read(struct build_view *build, struct report_input *input,
                              const bool *is_wanted)
{
    build->input = input;
    build->program.uses_lto = build->options.uses_lto;
    build->program.skips_obstacles = !is_for_llvm(input);
    vector_for_each (binary, &input->binaries) {
        program_add_binary(&build->program, binary->symbolizer);
        vector_push(&build->sources, {source_paths_of(binary->symbolizer->info),
                                      {build->options.source_folder, binary->file->path}});
    }
    if (build->options.with_branches)
        build->probabilities = branch_probabilities_new(&input->profile);
    TRY(build_index_read(&build->index, input,
                         (struct build_index_options){is_wanted, observe, build}));
    branch_probabilities_finish(&build->probabilities);
    probe_lines_finish(&build->probe_lines);
    return NULL;
}

void build_view_free(struct build_view *build)
{
    vector_for_each (sources, &build->sources) {
        source_texts_free(&sources->texts);
        source_paths_free(&sources->paths);
    }
    vector_free(&build->sources);
    vector_free(&build->probe_lines);
    branch_probabilities_free(&build->probabilities);
    program_free(&build->program);
    build_index_free(&build->index);
}

const char *build_view_path(const struct build_view *build, uint32_t function)
{
    if (!build->input)
        return NULL;
    const struct built_function *built = &build->index.functions.items[function];
    return source_path(&build->sources.items[built->binary].paths, built->file);
}

const struct source_text *build_view_text(const struct build_view *build, uint32_t function)
{
    uint32_t binary = build->index.functions.items[function].binary;
    return source_text_of(&build->sources.items[binary].texts, build_view_path(build, function));
}
