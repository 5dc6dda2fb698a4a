#include "ssm/request.h"

#include "tables/output.h"

#include <string.h>

/* Options that are still text. */
struct words {
    cli_pairs params;
    const char *inputs, *quantiles;
};

static void parse(ssm_request *request, const ssm_verb *verb, struct words *words)
{
    latens_ssm_options *options = &request->options;
    size_t particles = verb->estimates ? 0 : request->particles;
    const cli_option filtering[] = {
        {"particles", CLI_COUNT, &particles, "N", "of each replicate"},
        {"replicates", CLI_COUNT, &options->replicates, "N",
         "independent filters; two or more give a standard error"},
        {"method", CLI_TEXT, &options->method, "NAME",
         "auto, particle, kalman, chain or exact; one that cannot run says why"},
        {"resampling", CLI_TEXT, &options->resampling, "NAME",
         "systematic, stratified, multinomial or residual"},
        {"ess-threshold", CLI_NUMBER, &options->ess_threshold, "SHARE",
         "resample when the effective sample size is below this share of the particles"},
        {0}};
    const cli_option summarising[] = {
        {"quantiles", CLI_TEXT, &words->quantiles, "P,P,...", "add these, such as 0.05,0.5,0.95"},
        {0}};
    const cli_option common[] = {
        {"param", CLI_PAIRS, &words->params, "NAME=VALUE",
         "replace a parameter's value, with commas between a vector's, or each series'; may be "
         "repeated"},
        {"inputs", CLI_TEXT, &words->inputs, "FILE", "a table of the model's inputs and its time"},
        {0}};
    const cli_option *all = cli_join(request->run, verb->options, verb->filters ? filtering : NULL);
    all = cli_join(request->run, all, verb->summarises ? summarising : NULL);
    cli_parse(request->run, cli_join(request->run, all, common));
    if (cli_given(request->run, "particles"))
        options->particles = particles;
}

static latens_status read_numbers(ssm_request *request, const struct words *words,
                                  latens_error *error)
{
    cli_run *run = request->run;
    size_t n_params = words->params.keys.count;
    latens_ssm_param *params = LT_NEW(&run->arena, latens_ssm_param, n_params);
    for (size_t i = 0; params && i < n_params; i++) {
        params[i].name = words->params.keys.items[i];
        params[i].values =
            cli_numbers(run, "param", words->params.values.items[i], &params[i].n_values);
    }
    request->options.params = params;
    request->options.n_params = n_params;
    if (words->quantiles)
        request->probs = cli_numbers(run, "quantiles", words->quantiles, &request->n_probs);
    if (run->arena.failed)
        return lt_fail_memory(error);
    return latens_ssm_particles(&request->options, &request->particles, error);
}

/* The time, then the data columns if they are `observed`, then the inputs. */
static cli_list names_to_read(const ssm_request *request, bool observed)
{
    const latens_ssm_description *about = request->about;
    cli_list names = {
        LT_NEW(&request->run->arena, const char *, 1 + about->n_columns + about->n_inputs), 0};
    if (names.items && about->time_column)
        names.items[names.count++] = about->time_column;
    for (size_t c = 0; names.items && observed && c < about->n_columns; c++)
        names.items[names.count++] = about->columns[c];
    for (size_t j = 0; names.items && j < about->n_inputs; j++)
        names.items[names.count++] = about->inputs[j];
    return names;
}

/* Without a header, the library checks the number of columns. */
static latens_status select_columns(ssm_request *request, cli_input *input, cli_list names,
                                    size_t n_needed, latens_error *error)
{
    const cli_header *header = cli_input_header(input);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < (header->names ? names.count : header->n_columns) && !status; i++) {
        size_t column = i;
        if (header->names && (status = cli_input_find(input, names.items[i], &column, error))) {
            if (i < n_needed && i + request->about->n_inputs >= names.count) {
                latens_error lacking = *error;
                lt_error_set(error, status, LATENS_NO_ROW,
                             "%s; it is an input, which may also come from --inputs FILE",
                             lacking.message);
            }
            status = i < n_needed ? status : LATENS_OK;
            continue;
        }
        bool is_time = i == 0 && request->about->time_column;
        request->options.dated |= is_time && header->is_date[column];
        request->numbered |= is_time && !header->is_date[column];
        status = cli_input_select(input, column, is_time ? CLI_AS_TIMES : CLI_AS_NUMBERS,
                                  (cli_list){0}, error);
    }
    return status;
}

static latens_status read_table(ssm_request *request, cli_request wanted, size_t n_optional,
                                const cli_block **block, latens_error *error)
{
    if (!wanted.columns.items)
        return lt_fail_memory(error);
    wanted.width = wanted.columns.count;
    cli_input *input;
    latens_status status = cli_input_open(request->run, wanted, &input, error);
    if (!status)
        status = select_columns(request, input, wanted.columns, wanted.width - n_optional, error);
    return status ? status : cli_input_read(input, (cli_extent){0}, block, error);
}

/* With the column of --by, it has the data's series in their order. Without, it serves them all. */
static latens_status read_inputs(ssm_request *request, const char *path, latens_error *error)
{
    cli_run *run = request->run;
    cli_request wanted = {
        .path = path, .is_series = true, .columns = names_to_read(request, false)};
    if (run->by && strcmp(path, "-") != 0) {
        cli_input *glance;
        size_t column;
        latens_status status = cli_input_open(run, wanted, &glance, error);
        if (status)
            return status;
        wanted.by = cli_input_find(glance, run->by, &column, NULL) ? NULL : run->by;
    }
    const cli_block *inputs = NULL, *data = request->data;
    latens_status status = read_table(request, wanted, request->about->n_inputs, &inputs, error);
    if (status)
        return status;
    request->options.inputs = &inputs->table;
    for (size_t s = 0; wanted.by && s < data->table.n_sequences; s++) {
        if (s >= inputs->table.n_sequences || strcmp(inputs->ids[s], data->ids[s]) != 0)
            return lt_fail(error, LATENS_INPUT,
                           "%s: series %zu should be \"%s\"; list the data's series in their order",
                           path, s + 1, data->ids[s]);
    }
    return cli_locate(inputs, latens_ssm_check_inputs(request->model, &inputs->table, error),
                      error);
}

static latens_status read_tables(ssm_request *request, const ssm_verb *verb,
                                 const char *inputs_path, latens_error *error)
{
    const cli_run *run = request->run;
    latens_status status = LATENS_OK;
    if (run->arguments.count > 1) {
        cli_request wanted = {.path = run->arguments.items[1],
                              .by = run->by,
                              .is_series = true,
                              .checks_own_times = request->about->time_column,
                              .passes_through = run->command->takes & CLI_TAKES_KEEP,
                              .columns = names_to_read(request, verb->filters)};
        status = read_table(request, wanted, inputs_path ? request->about->n_inputs : 0,
                            &request->data, error);
    }
    if (!status && inputs_path)
        status = read_inputs(request, inputs_path, error);
    if (!status && request->numbered && request->options.dated && request->data &&
        request->data->table.n_rows)
        return lt_fail(
            error, LATENS_INPUT,
            "one of %s and %s gives its times as dates, and the other as numbers; write both alike",
            run->arguments.items[1], inputs_path);
    return status;
}

latens_status ssm_serve(cli_run *run, const ssm_verb *verb, latens_error *error)
{
    ssm_request request = {.run = run, .options = latens_ssm_defaults(), .own = verb->own};
    struct words words = {0};
    /* The help shows the library's default. */
    latens_status status = latens_ssm_particles(&request.options, &request.particles, error);
    parse(&request, verb, &words);
    if (!status)
        status = read_numbers(&request, &words, error);
    if (!status)
        status = latens_ssm_load(run->arguments.items[0], &request.model, error);
    if (status)
        return status;
    request.about = latens_ssm_describe(request.model);
    status = read_tables(&request, verb, words.inputs, error);
    if (!status)
        status = cli_output_open(run, error);
    if (!status) {
        if (!verb->has_fixed_seed || cli_given(run, "seed"))
            request.options.seed = verb->may_be_exact ? cli_choose_seed(run) : cli_seed(run);
        status = verb->answer(&request, error);
        if (verb->may_be_exact && !request.drew_nothing)
            cli_note_seed(run);
    }
    latens_ssm_destroy(request.model);
    return status;
}
