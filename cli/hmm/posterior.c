#include "hmm/priors.h"

typedef struct request {
    latens_hmm_posterior_options options;
    bool all_draws;
} request;

static latens_status write_draws(cli_run *run, const latens_hmm_draws *draws, latens_error *error)
{
    const size_t n = draws->chains * draws->draws;
    latens_column *columns = LT_NEW(&run->arena, latens_column, 1 + draws->n_numbers);
    double *chains = LT_NEW(&run->arena, double, n);
    if (run->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0, chain = 0; i < n; chain += ++i % draws->draws == 0)
        chains[i] = (double)chain;
    columns[0] = (latens_column){.name = "chain", .values = chains};
    cli_matrix_columns(run, draws->values, draws->n_numbers, "", draws->labels, columns + 1);
    return cli_write_rows(run, &(cli_rows){n, columns, 1 + draws->n_numbers, .n_keys = 1}, error);
}

static latens_status write_summary(cli_run *run, const latens_hmm_draws *draws, bool all_draws,
                                   latens_error *error)
{
    const latens_diagnostics *figures = &draws->diagnostics;
    const latens_column columns[] = {
        cli_text_column(&run->arena, "parameter", draws->labels, draws->n_numbers),
        {.name = "mean", .values = figures->mean},
        {.name = "sd", .values = figures->sd},
        {.name = "lower", .values = figures->lower},
        {.name = "upper", .values = figures->upper},
        {.name = "rhat", .values = figures->rhat},
        {.name = "ess", .values = figures->ess},
        {.name = "ess_tail", .values = figures->ess_tail},
    };
    if (!run->json)
        return cli_write_rows(
            run, &(cli_rows){draws->n_numbers, columns, LT_COUNT(columns), .n_keys = 1}, error);
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    for (size_t k = 1; k < LT_COUNT(columns) && !status; k++) {
        const double *values = columns[k].values;
        lt_json_begin_object(json, columns[k].name);
        for (const latens_parameter *parameter = draws->parameters;
             parameter < draws->parameters + draws->n_parameters; parameter++) {
            lt_json_numbers(json, parameter->name, values, parameter->n_dims, parameter->shape);
            values += parameter->shape[0] * (parameter->n_dims > 1 ? parameter->shape[1] : 1) *
                      (parameter->n_dims > 2 ? parameter->shape[2] : 1);
        }
        lt_json_end_object(json);
    }
    if (!status)
        lt_json_string(json, "warning", draws->warning);
    if (!status && all_draws) {
        lt_json_strings(json, "labels", draws->labels, draws->n_numbers);
        lt_json_numbers(json, "values", draws->values, 3,
                        (size_t[]){draws->chains, draws->draws, draws->n_numbers});
    }
    return status;
}

static latens_status answer(hmm_job *job, void *context, latens_error *error)
{
    request *asked = context;
    latens_hmm_draws *draws = NULL;
    asked->options.seed = cli_seed(job->run);
    latens_status status =
        latens_hmm_posterior(job->model, &job->block->table, &asked->options, &draws, error);
    if (status)
        return cli_locate(job->block, status, error);
    if (draws->warning)
        cli_note(job->run, "latens: %s", draws->warning);
    status = asked->all_draws && !job->run->json
                 ? write_draws(job->run, draws, error)
                 : write_summary(job->run, draws, asked->all_draws, error);
    if (!status && job->run->plot.path)
        status = latens_plot_draws(draws->values, draws->chains, draws->draws, draws->labels,
                                   draws->n_numbers, &job->run->plot.figure, error);
    latens_hmm_posterior_destroy(draws);
    return status;
}

static latens_status run_posterior(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    request asked = {.options = latens_hmm_posterior_defaults()};
    latens_hmm_posterior_options *options = &asked.options;
    hmm_priors priors = {.prior = options->prior};
    cli_parse(run, (const cli_option[]){
                       hmm_column_option(&job),
                       HMM_PRIOR_OPTIONS(&priors),
                       {"keep-zeros", CLI_FLAG, &priors.prior.keep_zeros, NULL,
                        "rule out the starts and transitions that are zero in MODEL"},
                       {"chains", CLI_COUNT, &options->chains, "N", "independent chains"},
                       {"draws", CLI_COUNT, &options->draws, "N", "kept from each chain"},
                       {"warmup", CLI_COUNT, &options->warmup, "N", "sweeps to discard first"},
                       {"all-draws", CLI_FLAG, &asked.all_draws, NULL, "write every draw"},
                       {0}});
    latens_status status = hmm_open(&job, error);
    if (!status)
        status = hmm_priors_read(run, &priors, error);
    options->prior = priors.prior;
    if (!status)
        status = hmm_each_block(&job, (cli_extent){0}, answer, &asked, error);
    hmm_priors_free(&priors);
    return hmm_close(&job, status);
}

const cli_command hmm_posterior = {
    .name = "posterior",
    .arguments = "MODEL DATA",
    .summary = "Draw the parameters by Gibbs sampling, and summarise them",
    .details = "MODEL gives the shape, the start and the order of the states.",
    .example = "latens hmm posterior quakes.json quakes.csv --seed 1",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_SEED | CLI_TAKES_CHECKPOINT | CLI_TAKES_PLOT,
    .run = run_posterior};
