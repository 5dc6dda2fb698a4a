#include "ssm/unknowns.h"

/* Element i of a parameter, for a series unless that is NULL. */
static const char *number_name(lt_arena *arena, const latens_ssm_variable *param, size_t i,
                               const char *series)
{
    const char *name = param->rank == 0 ? param->name
                       : param->rank == 1
                           ? lt_arena_printf(arena, "%s.(%zu)", param->name, i)
                           : lt_arena_printf(arena, "%s.(%zu, %zu)", param->name,
                                             i / param->shape[1], i % param->shape[1]);
    return name && series ? lt_arena_printf(arena, "%s[%s]", name, series) : name;
}

static void name_numbers(ssm_unknowns *unknowns)
{
    const ssm_request *request = unknowns->request;
    const latens_ssm_description *about = request->about;
    for (const latens_ssm_variable *param = about->params; param < about->params + about->n_params;
         param++) {
        bool own = unknowns->per_series[param->first];
        size_t n_sets = own ? unknowns->n_sets : 1;
        for (size_t k = 0; k < param->size * n_sets; k++) {
            size_t i = k / n_sets, set = k % n_sets;
            unknowns->places[unknowns->n_numbers] = set * about->n_param_values + param->first + i;
            unknowns->names[unknowns->n_numbers++] =
                number_name(&request->run->arena, param, i, own ? request->data->ids[set] : NULL);
        }
    }
}

latens_status ssm_find_unknowns(ssm_request *request, ssm_unknowns *unknowns,
                                latens_ssm_unknowns *found, latens_error *error)
{
    lt_arena *arena = &request->run->arena;
    if (unknowns->per_series_names.count && !request->run->by)
        cli_wrong_usage(request->run, "--per-series needs --by");
    *found =
        (latens_ssm_unknowns){unknowns->fixed.items, unknowns->fixed.count,
                              unknowns->per_series_names.items, unknowns->per_series_names.count};
    unknowns->request = request;
    unknowns->per_series = LT_NEW(arena, bool, request->about->n_param_values);
    latens_status status =
        latens_ssm_per_series(request->model, &request->data->table, &request->options, found,
                              &unknowns->n_sets, unknowns->per_series, error);
    unknowns->width = unknowns->n_sets * request->about->n_param_values;
    unknowns->places = LT_NEW(arena, size_t, unknowns->width);
    unknowns->names = LT_NEW(arena, const char *, unknowns->width);
    if (!status && !arena->failed)
        name_numbers(unknowns);
    return status || !arena->failed ? status : lt_fail_memory(error);
}

void ssm_param_columns(const ssm_unknowns *unknowns, const double *values, latens_column *columns)
{
    for (size_t k = 0; k < unknowns->n_numbers; k++)
        columns[k] = cli_strided(unknowns->names[k], values + unknowns->places[k], unknowns->width);
}

void ssm_json_params(lt_json_writer *json, const char *key, const ssm_unknowns *unknowns,
                     const double *values, size_t n_axes, const size_t *lengths)
{
    const latens_ssm_description *about = unknowns->request->about;
    ssm_axes axes = {.count = n_axes, .value_step = 1};
    for (size_t a = n_axes, step = unknowns->width; a-- > 0; step *= lengths[a]) {
        axes.lengths[a] = lengths[a];
        axes.steps[a] = step;
    }
    axes.lengths[n_axes] = unknowns->n_sets;
    axes.steps[n_axes] = about->n_param_values;
    lt_json_begin_object(json, key);
    for (size_t v = 0; v < about->n_params; v++) {
        latens_ssm_variable param = about->params[v];
        bool own = unknowns->per_series[param.first];
        axes.count = n_axes + (own && n_axes);
        if (!own || n_axes) {
            ssm_json_variable(json, &param, values, &axes);
            continue;
        }
        lt_json_begin_object(json, param.name);
        for (size_t s = 0; s < unknowns->n_sets; s++) {
            param.name = unknowns->request->data->ids[s];
            ssm_json_variable(json, &param, values + s * about->n_param_values, &axes);
        }
        lt_json_end_object(json);
    }
    lt_json_end_object(json);
}

/* Selects a parameter's columns, series by series if it has no shared ones, and counts them. */
static latens_status select_param(const ssm_request *request, cli_input *input,
                                  const latens_ssm_variable *param, size_t *count,
                                  latens_error *error)
{
    lt_arena *arena = &request->run->arena;
    const cli_block *data = request->data;
    size_t column;
    const char *first = number_name(arena, param, 0, NULL);
    bool own = first && data && data->ids && cli_input_find(input, first, &column, NULL);
    *count = param->size * (own ? data->table.n_sequences : 1);
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < *count && !status; k++) {
        const char *name =
            number_name(arena, param, k % param->size, own ? data->ids[k / param->size] : NULL);
        status = name ? cli_input_select_named(input, name, CLI_AS_NUMBERS, error)
                      : lt_fail_memory(error);
    }
    return status;
}

latens_status ssm_read_param_draws(const ssm_request *request, const char *path,
                                   latens_ssm_param_draws *draws, latens_error *error)
{
    const latens_ssm_description *about = request->about;
    latens_ssm_param *params = LT_NEW(&request->run->arena, latens_ssm_param, about->n_params);
    cli_input *input = NULL;
    const cli_block *block = NULL;
    latens_status status =
        params ? cli_input_open(request->run, (cli_request){.path = path}, &input, error)
               : lt_fail_memory(error);
    for (size_t v = 0; v < about->n_params && !status; v++)
        status = select_param(request, input, &about->params[v], &params[v].n_values, error);
    if (!status)
        status = cli_input_read(input, (cli_extent){0}, &block, error);
    if (status || (status = cli_refuse_gaps(block, 0, block->table.n_columns, error)))
        return status;
    *draws = (latens_ssm_param_draws){params, about->n_params, block->table.n_rows};
    const latens_column *column = block->table.columns;
    for (size_t v = 0; v < about->n_params && !status; v++) {
        size_t size = params[v].n_values;
        double *values = ssm_new_numbers(request, draws->n_draws, size);
        if (!values)
            return lt_fail_memory(error);
        for (size_t k = 0; k < size; k++, column++) {
            for (size_t d = 0; d < draws->n_draws; d++)
                values[d * size + k] = ((const double *)column->values)[d];
        }
        params[v] = (latens_ssm_param){about->params[v].name, values, draws->n_draws * size};
    }
    return status;
}
