/* Results as the columns of a table, and as members of a JSON object. */
#include "tables/output.h"

latens_column cli_strided(const char *name, const double *values, size_t step)
{
    return (latens_column){
        .name = name, .values = values, .stride = (ptrdiff_t)(step * sizeof *values)};
}

latens_column cli_text_column(lt_arena *arena, const char *name, const char *const *texts,
                              size_t count)
{
    uint64_t *positions = LT_NEW(arena, uint64_t, count);
    for (size_t i = 0; positions && i < count; i++)
        positions[i] = i;
    return (latens_column){name, positions, LATENS_UINT64, 0, texts, count};
}

latens_column cli_id_column(const cli_block *block, const void *values, latens_type type)
{
    return (latens_column){block->id_name, values, type, 0, block->ids, block->table.n_sequences};
}

void cli_matrix_columns(cli_run *run, const double *values, size_t width, const char *prefix,
                        const char *const *names, latens_column *columns)
{
    for (size_t i = 0; i < width; i++)
        columns[i] = cli_strided(lt_arena_printf(&run->arena, "%s%s", prefix, names[i]),
                                 values ? values + i : NULL, width);
}

void cli_json_rows(lt_json_writer *json, const char *key, const cli_block *about,
                   const double *values, size_t width)
{
    lt_json_begin_array(json, key);
    for (size_t i = 0; i < about->table.n_rows; i++)
        lt_json_numbers(json, NULL, values + cli_row_at(about, i) * lt_max(width, 1), width != 0,
                        &width);
    lt_json_end_array(json);
}

void cli_json_index(lt_json_writer *json, const cli_block *about)
{
    bool has_ids = about->ids && !about->has_positions;
    if (about->has_positions) {
        lt_json_strings(json, "sequences", about->ids, about->table.n_sequences);
        lt_json_begin_array(json, "lengths");
        for (size_t i = 0; i < about->table.n_sequences; i++)
            lt_json_count(json, NULL, about->table.lengths[i]);
        lt_json_end_array(json);
    }
    if (!has_ids && !about->n_kept)
        return;
    lt_json_begin_object(json, "index");
    if (has_ids) {
        lt_json_begin_array(json, about->id_name);
        for (size_t i = 0; i < about->table.n_rows; i++)
            lt_json_string(json, NULL, about->ids[cli_sequence_of(about, cli_row_at(about, i))]);
        lt_json_end_array(json);
    }
    for (const cli_kept *kept = about->kept; kept != about->kept + about->n_kept; kept++) {
        lt_json_begin_array(json, kept->name);
        for (size_t i = 0; i < about->table.n_rows; i++)
            lt_json_string(json, NULL, kept->chars + kept->starts[cli_row_at(about, i)]);
        lt_json_end_array(json);
    }
    lt_json_end_object(json);
}
