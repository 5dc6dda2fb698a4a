#include "ssm/panel.h"

#include "base/error.h"
#include "data/table.h"

#include <string.h>

latens_status lt_find_param(const latens_ssm *model, const char *name, bool elements, size_t *first,
                            size_t *size, latens_error *error)
{
    const latens_ssm_description *about = &model->description;
    for (*size = 1, *first = 0; elements && *first < about->n_param_values; ++*first) {
        if (name && !strcmp(name, model->declared->params[*first].name))
            return LATENS_OK;
    }
    size_t choice = 0;
    latens_status status = lt_ssm_choose_param(model, name, &choice, error);
    if (!status) {
        *first = about->params[choice].first;
        *size = about->params[choice].size;
    }
    return status;
}

/* Views of each sequence. NULL when memory runs out. */
static latens_table *split(const latens_table *table, lt_arena *arena)
{
    static const uint8_t bytes_of[] = {8, 4, 8, 4, 2, 1, 8, 4, 2, 1};
    size_t n = table->n_sequences, width = table->n_columns;
    latens_table *parts = LT_NEW(arena, latens_table, n);
    latens_column *columns = LT_NEW(arena, latens_column, lt_times(n, width));
    for (size_t s = 0, first = 0; !arena->failed && s < n; first += table->lengths[s++]) {
        parts[s] =
            (latens_table){table->lengths[s], columns + s * width, width, .codes = table->codes};
        for (size_t c = 0; c < width; c++) {
            latens_column column = table->columns[c];
            ptrdiff_t stride = column.stride ? column.stride : bytes_of[column.type];
            if (first)
                column.values = (const char *)column.values + (ptrdiff_t)first * stride;
            columns[s * width + c] = column;
        }
    }
    return arena->failed ? NULL : parts;
}

/* Each series would otherwise read the labels of them all. Tables with a fault stay as they are,
 * for the series that has it to report. */
static latens_status decode(lt_panel *panel, const latens_table **data, const latens_table **inputs,
                            lt_arena *arena, latens_error *error)
{
    latens_table *decoded = LT_NEW(arena, latens_table, 2);
    bool dated = false, inputs_dated = false;
    latens_status status =
        decoded ? lt_rows_decode(panel->model, *data, true, arena, decoded, &dated) : LATENS_MEMORY;
    if (!status && *inputs)
        status = lt_rows_decode(panel->model, *inputs, false, arena, decoded + 1, &inputs_dated);
    if (!status && (!*inputs || inputs_dated == dated)) {
        *data = decoded;
        *inputs = *inputs ? decoded + 1 : NULL;
        panel->options.dated |= dated;
    }
    return status == LATENS_MEMORY ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status divide(lt_panel *panel, const latens_table *data, lt_arena *arena,
                            latens_error *error)
{
    const latens_table *inputs = panel->options.inputs;
    bool own_inputs = inputs && lt_has_series(inputs);
    latens_status status = lt_table_check(data, error);
    if (!status && inputs)
        status = lt_table_check(inputs, error);
    if (!status && panel->n_series > 1)
        status = decode(panel, &data, &inputs, arena, error);
    if (status)
        return status;
    if (own_inputs && inputs->n_sequences != panel->n_series)
        return lt_fail(error, LATENS_INPUT, "the inputs hold %zu series, but the data holds %zu",
                       inputs->n_sequences, panel->n_series);
    const latens_table *parts = panel->n_series > 1 ? split(data, arena) : data;
    inputs = own_inputs ? split(inputs, arena) : inputs;
    panel->series = LT_NEW(arena, lt_series, panel->n_series);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t s = 0, first = 0; s < panel->n_series; first += parts[s++].n_rows)
        panel->series[s] = (lt_series){parts[s], first, own_inputs ? inputs + s : inputs};
    return LATENS_OK;
}

static void make_per_series(lt_panel *panel, size_t first, size_t size)
{
    panel->n_sets = panel->n_series;
    for (size_t i = first; i < first + size; i++)
        panel->per_series[i] = panel->n_series > 1;
}

/* Cuts each parameter that is given for every series down to the first. Sets steps[i] to the
 * distance from one series' values to the next. */
static latens_status cut_params(lt_panel *panel, latens_ssm_param *params, size_t *steps,
                                latens_error *error)
{
    for (size_t i = 0; i < panel->options.n_params; i++) {
        size_t first, size, n = params[i].n_values;
        latens_status status =
            lt_find_param(panel->model, params[i].name, false, &first, &size, error);
        if (status)
            return status;
        if (panel->n_series == 1 || n == 1 || n == size)
            continue;
        if (n != lt_times(size, panel->n_series))
            return lt_fail(error, LATENS_INPUT,
                           "parameter \"%s\" takes %zu value%s, or that many for each of the %zu "
                           "series, but %zu are given",
                           params[i].name, size, size == 1 ? "" : "s", panel->n_series, n);
        params[i].n_values = steps[i] = size;
        make_per_series(panel, first, size);
    }
    return LATENS_OK;
}

static latens_status set_values(lt_panel *panel, lt_arena *arena, latens_error *error)
{
    latens_ssm_options options = panel->options;
    size_t width = panel->model->declared->n_params;
    latens_ssm_param *params =
        lt_arena_copy(arena, options.params, options.n_params, sizeof *params);
    size_t *steps = LT_ZEROED(arena, size_t, options.n_params);
    latens_status status =
        arena->failed ? lt_fail_memory(error) : cut_params(panel, params, steps, error);
    panel->values = LT_NEW(arena, double, lt_times(panel->n_sets, width));
    if (!status && arena->failed)
        return lt_fail_memory(error);
    options.params = params;
    for (size_t s = 0; s < panel->n_sets && !status; s++) {
        status = lt_ssm_param_values(panel->model, &options, panel->values + s * width, error);
        for (size_t i = 0; i < options.n_params; i++)
            params[i].values += steps[i];
    }
    return status;
}

latens_status lt_panel_init(lt_panel *panel, const latens_ssm *model, const latens_table *data,
                            const latens_ssm_options *options, const latens_ssm_unknowns *unknowns,
                            lt_arena *arena, latens_error *error)
{
    *panel = (lt_panel){.model = model,
                        .options = *options,
                        .n_series = lt_has_series(data) ? data->n_sequences : 1,
                        .n_rows = data->n_rows,
                        .per_series = LT_ZEROED(arena, bool, model->declared->n_params),
                        .n_sets = 1};
    latens_status status = divide(panel, data, arena, error);
    if (!status && unknowns && unknowns->n_per_series && !data->lengths)
        return lt_fail(error, LATENS_INPUT,
                       "per_series needs data that is divided into series, with by or lengths");
    for (size_t i = 0; unknowns && i < unknowns->n_per_series && !status; i++) {
        size_t first, size;
        status = lt_find_param(model, unknowns->per_series[i], false, &first, &size, error);
        if (!status)
            make_per_series(panel, first, size);
    }
    return status ? status : set_values(panel, arena, error);
}

latens_ssm_options lt_panel_options(const lt_panel *panel, size_t series, latens_ssm_param *params)
{
    const latens_ssm_description *about = &panel->model->description;
    const double *values = lt_panel_values(panel, series);
    for (size_t i = 0; i < about->n_params; i++) {
        const latens_ssm_variable *param = &about->params[i];
        params[i] = (latens_ssm_param){param->name, values + param->first, param->size};
    }
    latens_ssm_options options = panel->options;
    options.params = params;
    options.n_params = about->n_params;
    options.inputs = panel->series[series].inputs;
    options.seed = panel->n_series > 1 ? lt_subseed(options.seed, series) : options.seed;
    return options;
}

static latens_status move_row(size_t first, latens_status status, latens_error *error)
{
    if (!status || !error || error->row == LATENS_NO_ROW)
        return status;
    latens_error inner = *error;
    return lt_fail_at_row(error, status, inner.row + first, "%s", inner.message + inner.detail);
}

latens_status lt_panel_locate(const lt_panel *panel, size_t series, latens_status status,
                              latens_error *error)
{
    return status ? move_row(panel->series[series].first, status, error) : status;
}

static latens_status check_inputs(const latens_ssm *model, const latens_table *inputs,
                                  latens_error *error)
{
    lt_arena arena = {0};
    lt_rows rows = {0};
    latens_status status = lt_rows_read_inputs(model, inputs, &arena, &rows, error);
    lt_arena_free(&arena);
    return status;
}

latens_status latens_ssm_check_inputs(const latens_ssm *model, const latens_table *inputs,
                                      latens_error *error)
{
    latens_status status = lt_table_check(inputs, error);
    if (status || !lt_has_series(inputs))
        return status ? status : check_inputs(model, inputs, error);
    lt_arena arena = {0};
    latens_table decoded;
    status = lt_rows_decode(model, inputs, false, &arena, &decoded, &(bool){0});
    const latens_table *parts = split(inputs, &arena);
    const latens_table *quick = status ? parts : split(&decoded, &arena);
    const bool has_memory = parts && quick && status != LATENS_MEMORY;
    status = has_memory ? LATENS_OK : lt_fail_memory(error);
    for (size_t s = 0, first = 0; has_memory && !status && s < inputs->n_sequences;
         first += parts[s++].n_rows) {
        status = check_inputs(model, &quick[s], error);
        /* Again from the text, for a message that has the dates. */
        if (status == LATENS_INPUT)
            status = move_row(first, check_inputs(model, &parts[s], error), error);
    }
    lt_arena_free(&arena);
    return status;
}

latens_status latens_ssm_per_series(const latens_ssm *model, const latens_table *data,
                                    const latens_ssm_options *options,
                                    const latens_ssm_unknowns *unknowns, size_t *n_sets,
                                    bool *per_series, latens_error *error)
{
    lt_arena arena = {0};
    lt_panel panel;
    latens_status status = lt_panel_init(&panel, model, data, options, unknowns, &arena, error);
    *n_sets = panel.n_sets;
    if (!status && per_series)
        memcpy(per_series, panel.per_series, model->declared->n_params * sizeof *per_series);
    lt_arena_free(&arena);
    return status;
}
