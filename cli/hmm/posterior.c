#include "bayes/job.h"
#include "hmm/job.h"

#include <latens/hmm_posterior.h>

#include <string.h>

typedef struct request {
    latens_hmm_posterior_options options;
    bool mode, all_draws;
} request;

static latens_status write_draws(cli_run *run, const latens_hmm_draws *d, latens_error *error)
{
    const size_t n = d->chains * d->draws;
    latens_column *columns = LT_NEW(&run->arena, latens_column, 1 + d->n_numbers);
    double *chains = LT_NEW(&run->arena, double, n);
    if (run->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0, chain = 0; i < n; chain += ++i % d->draws == 0)
        chains[i] = (double)chain;
    columns[0] = (latens_column){.name = "chain", .values = chains};
    cli_matrix_columns(run, d->values, d->n_numbers, "", d->labels, columns + 1);
    return cli_write_rows(run, &(cli_rows){n, columns, 1 + d->n_numbers, .n_keys = 1}, error);
}

static latens_status write_summary(cli_run *run, const latens_hmm_draws *d, bool all_draws,
                                   latens_error *error)
{
    const latens_diagnostics *f = &d->diagnostics;
    double *positions = LT_NEW(&run->arena, double, d->n_numbers);
    if (!positions)
        return lt_fail_memory(error);
    for (size_t i = 0; i < d->n_numbers; i++)
        positions[i] = (double)i;
    const latens_column columns[] = {
        {"parameter", positions, .labels = d->labels, .n_labels = d->n_numbers},
        {.name = "mean", .values = f->mean},
        {.name = "sd", .values = f->sd},
        {.name = "lower", .values = f->lower},
        {.name = "upper", .values = f->upper},
        {.name = "rhat", .values = f->rhat},
        {.name = "ess", .values = f->ess},
        {.name = "ess_tail", .values = f->ess_tail},
    };
    if (!run->json)
        return cli_write_rows(
            run, &(cli_rows){d->n_numbers, columns, LT_COUNT(columns), .n_keys = 1}, error);
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    for (size_t k = 1; k < LT_COUNT(columns) && !status; k++) {
        const double *values = columns[k].values;
        lt_json_begin_object(json, columns[k].name);
        for (const latens_parameter *p = d->parameters; p < d->parameters + d->n_parameters; p++) {
            lt_json_numbers(json, p->name, values, p->n_dims, p->shape);
            values +=
                p->shape[0] * (p->n_dims > 1 ? p->shape[1] : 1) * (p->n_dims > 2 ? p->shape[2] : 1);
        }
        lt_json_end_object(json);
    }
    if (!status)
        lt_json_string(json, "warning", d->warning);
    if (!status && all_draws) {
        lt_json_strings(json, "labels", d->labels, d->n_numbers);
        lt_json_numbers(json, "values", d->values, 3,
                        (size_t[]){d->chains, d->draws, d->n_numbers});
    }
    return status;
}

static latens_status write_mode(const hmm_job *job, const latens_hmm_prior *prior,
                                latens_error *error)
{
    latens_hmm *mode = NULL;
    char *text = NULL;
    latens_status status = cli_locate(
        job->block, latens_hmm_posterior_mode(job->model, &job->block->table, prior, &mode, error),
        error);
    if (!status && !(status = latens_hmm_to_json(mode, &text, error)))
        status = cli_write_text(job->run, text, strlen(text), error);
    latens_free(text);
    latens_hmm_destroy(mode);
    return status;
}

static latens_status answer(hmm_job *job, void *context, latens_error *error)
{
    request *r = context;
    if (r->mode)
        return write_mode(job, &r->options.prior, error);
    latens_hmm_draws *draws = NULL;
    r->options.seed = cli_seed(job->run);
    latens_status status =
        latens_hmm_posterior(job->model, &job->block->table, &r->options, &draws, error);
    if (status)
        return cli_locate(job->block, status, error);
    if (draws->warning)
        cli_note(job->run, "latens: %s", draws->warning);
    status = r->all_draws && !job->run->json ? write_draws(job->run, draws, error)
                                             : write_summary(job->run, draws, r->all_draws, error);
    latens_hmm_posterior_destroy(draws);
    return status;
}

static latens_status run_posterior(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    request r = {.options = latens_hmm_posterior_defaults()};
    latens_hmm_posterior_options *o = &r.options;
    cli_list texts = {0};
    cli_parse(run,
              (const cli_option[]){
                  hmm_column_option(&job),
                  {"prior", CLI_LIST, &texts, "PRIOR",
                   "an emission's, as in `latens bayes`, or \"default\"; repeat it for each"},
                  {"concentration", CLI_NUMBER, &o->prior.concentration, "X",
                   "each entry of the transitions' Dirichlet priors"},
                  {"stickiness", CLI_NUMBER, &o->prior.stickiness, "X", "added for staying"},
                  {"keep-zeros", CLI_FLAG, &o->prior.keep_zeros, NULL,
                   "rule out the starts and transitions that are zero in MODEL"},
                  {"chains", CLI_COUNT, &o->chains, "N", "independent chains"},
                  {"draws", CLI_COUNT, &o->draws, "N", "kept from each chain"},
                  {"warmup", CLI_COUNT, &o->warmup, "N", "sweeps to discard first"},
                  {"all-draws", CLI_FLAG, &r.all_draws, NULL, "write every draw"},
                  {"mode", CLI_FLAG, &r.mode, NULL, "instead, write the MAP estimate as a model"},
                  {0}});
    latens_prior **priors = LT_ZEROED(&run->arena, latens_prior *, texts.count);
    latens_status status = priors ? hmm_open(&job, error) : lt_fail_memory(error);
    for (size_t i = 0; i < texts.count && !status; i++) {
        if (strcmp(texts.items[i], "default") != 0)
            status = bayes_read_prior(texts.items[i], &priors[i], error);
    }
    o->prior.emissions = (const latens_prior *const *)priors, o->prior.n_emissions = texts.count;
    if (!status)
        status = hmm_each_block(&job, (cli_extent){0}, answer, &r, error);
    for (size_t i = 0; priors && i < texts.count; i++)
        latens_prior_destroy(priors[i]);
    return hmm_close(&job, status);
}

const cli_command hmm_posterior = {
    .name = "posterior",
    .arguments = "MODEL DATA",
    .summary = "Draw the parameters by Gibbs sampling, and summarise them",
    .details = "MODEL gives the shape, the start and the order of the states.",
    .example = "latens hmm posterior quakes.json quakes.csv --seed 1",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_SEED,
    .run = run_posterior};
