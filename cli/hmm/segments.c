#include "hmm/segments.h"

#include "base/text.h"

#include <string.h>

static latens_status find_name(const char *option, const char *name, cli_list names,
                               size_t *position, latens_error *error)
{
    for (*position = 0; *position < names.count; ++*position) {
        if (!strcmp(name, names.items[*position]))
            return LATENS_OK;
    }
    return lt_fail(error, LATENS_INPUT, "--%s names \"%s\", which is not one of %s", option, name,
                   lt_list_names(names.items, names.count).chars);
}

static int32_t add_name(cli_list *names, const char *name)
{
    size_t position;
    if (find_name("", name, *names, &position, NULL))
        names->items[names->count++] = name;
    return (int32_t)position;
}

latens_status hmm_make_groups(hmm_job *job, hmm_groups *groups, latens_error *error)
{
    cli_list states = {(const char **)job->spec->states, job->n_states};
    size_t most = states.count + groups->given.keys.count, position;
    groups->names.items = LT_NEW(&job->run->arena, const char *, most);
    groups->of_state = LT_NEW(&job->run->arena, int32_t, states.count);
    groups->is_shown = LT_NEW(&job->run->arena, bool, most);
    if (job->run->arena.failed)
        return lt_fail_memory(error);
    memset(groups->of_state, -1, states.count * sizeof *groups->of_state);
    memset(groups->is_shown, !groups->only.count, most);
    for (size_t i = 0; i < groups->given.keys.count; i++) {
        int32_t group = add_name(&groups->names, groups->given.keys.items[i]);
        cli_list members = cli_split(job->run, groups->given.values.items[i]);
        for (size_t j = 0; j < members.count; j++) {
            if (find_name("group", members.items[j], states, &position, error))
                return LATENS_INPUT;
            if (groups->of_state[position] >= 0)
                return lt_fail(error, LATENS_INPUT, "--group names \"%s\" twice", members.items[j]);
            groups->of_state[position] = group;
        }
    }
    for (size_t k = 0; k < states.count; k++) {
        if (groups->of_state[k] < 0)
            groups->of_state[k] = add_name(&groups->names, states.items[k]);
    }
    for (size_t i = 0; i < groups->only.count; i++) {
        if (find_name("only", groups->only.items[i], groups->names, &position, error))
            return LATENS_INPUT;
        groups->is_shown[position] = true;
    }
    return LATENS_OK;
}

static latens_status write_json(hmm_job *job, const hmm_groups *groups,
                                const latens_segment *segments, size_t count, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    lt_json_begin_object(json, "segments");
    lt_json_strings(json, "names", groups->names.items, groups->names.count);
    if (job->block->ids)
        lt_json_strings(json, "sequences", job->block->ids, job->block->table.n_sequences);
    const char *const keys[] = {"sequence", "start", "end", "state"};
    for (size_t key = 0; key < LT_COUNT(keys); key++) {
        lt_json_begin_array(json, keys[key]);
        for (const latens_segment *run = segments; run < segments + count; run++)
            lt_json_count(json, NULL,
                          (size_t[]){run->sequence, run->start, run->end, (size_t)run->state}[key]);
        lt_json_end_array(json);
    }
    lt_json_end_object(json);
    return LATENS_OK;
}

/* Adds two columns for each that passes through: its text at each run's first and last row. */
static void add_bounds(hmm_job *job, const latens_segment *segments, size_t count,
                       latens_column *columns)
{
    const cli_block *block = job->block;
    for (size_t c = 0; c < 2 * block->n_kept; c++) {
        const cli_kept *kept = &block->kept[c / 2];
        const char **texts = LT_NEW(&job->block_arena, const char *, count);
        for (size_t i = 0; texts && i < count; i++) {
            size_t row = c % 2 ? segments[i].end - 1 : segments[i].start;
            texts[i] = kept->chars + kept->starts[block->starts[segments[i].sequence] + row];
        }
        const char *name =
            lt_arena_printf(&job->block_arena, "%s_%s", c % 2 ? "last" : "first", kept->name);
        columns[c] = cli_text_column(&job->block_arena, name, texts, count);
    }
}

static latens_status write_rows(hmm_job *job, const hmm_groups *groups,
                                const latens_segment *segments, size_t count, latens_error *error)
{
    static const char *const unnamed[] = {"sequence"};
    const cli_block *block = job->block;
    bool has_bounds = !groups->is_bed && !cli_output_is(job->run, ".npy");
    size_t n_columns = 4 + (has_bounds ? 2 * block->n_kept : 0);
    latens_column *columns = LT_NEW(&job->block_arena, latens_column, n_columns);
    if (columns && has_bounds)
        add_bounds(job, segments, count, columns + 4);
    if (!columns || job->block_arena.failed)
        return lt_fail_memory(error);
    columns[0] = cli_id_column(block, &segments->sequence, LATENS_UINT64);
    columns[0].labels = block->ids ? block->ids : unnamed;
    columns[1] = (latens_column){"start", &segments->start, .type = LATENS_UINT64};
    columns[2] = (latens_column){"end", &segments->end, .type = LATENS_UINT64};
    columns[3] = (latens_column){"state", &segments->state,    LATENS_INT32,
                                 0,       groups->names.items, groups->names.count};
    for (size_t i = 0; i < 4; i++)
        columns[i].stride = sizeof *segments;
    size_t left_out = !block->ids && !groups->is_bed;
    cli_rows rows = {count, columns + left_out, n_columns - left_out, .n_keys = 1 - left_out,
                     .is_bed = groups->is_bed};
    return cli_write_rows(job->run, &rows, error);
}

latens_status hmm_write_segments(hmm_job *job, const hmm_groups *groups, const int32_t *states,
                                 latens_error *error)
{
    const latens_table *table = &job->block->table;
    latens_path path = {states, table->n_rows, table->lengths, table->n_sequences};
    latens_segment *segments, none = {0};
    size_t n_segments, count = 0;
    latens_status status =
        latens_path_segments(&path, groups->of_state, job->n_states, &segments, &n_segments, error);
    if (status)
        return status;
    for (size_t i = 0; i < n_segments; i++) {
        latens_segment segment = segments[i];
        segment.start -= job->block->starts[segment.sequence];
        segment.end -= job->block->starts[segment.sequence];
        if (groups->is_shown[segment.state])
            segments[count++] = segment;
    }
    for (size_t i = 0; groups->is_bed && job->block->n_kept == 2 && i < count && !status; i++)
        status = hmm_place_segment(job, &segments[i], error);
    if (!status)
        status = (job->run->json ? write_json : write_rows)(job, groups, count ? segments : &none,
                                                            count, error);
    latens_free(segments);
    return status;
}
