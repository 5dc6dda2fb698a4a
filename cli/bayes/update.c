#include "base/number.h"
#include "bayes/job.h"

#include <string.h>

enum { N_FIGURES = 5 };
static const char *const figure_names[] = {"mean", "sd", "mode", "lower", "upper"};

/* One posterior, or one for each group. */
typedef struct report {
    const latens_prior *prior;
    const latens_groups *groups; /* or NULL */
    size_t n_posteriors, width;
    double level, log_evidence;
    double *figures; /* (N_FIGURES, n_posteriors, width) */
} report;

static latens_status summarize(cli_run *run, report *found, latens_error *error)
{
    found->n_posteriors = found->groups ? found->groups->n_groups : 1;
    found->width = latens_prior_layout_of(found->prior)->n_components;
    const size_t n = found->n_posteriors * found->width;
    double *at = found->figures = LT_NEW(&run->arena, double, N_FIGURES *n);
    if (!at)
        return lt_fail_memory(error);
    const latens_bayes_summary summary = {found->level, at,         at + n,
                                          at + 2 * n,   at + 3 * n, at + 4 * n};
    return found->groups ? latens_groups_summarize(found->groups, &summary, error)
                         : latens_prior_summarize(found->prior, &summary, error);
}

static latens_status write_table(const bayes_job *job, const report *found, latens_error *error)
{
    const size_t n = found->n_posteriors * found->width;
    int32_t(*keys)[2] = lt_arena_alloc(&job->run->arena, n, sizeof *keys);
    double *counts = LT_NEW(&job->run->arena, double, n);
    if (job->run->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n; i++) {
        keys[i][0] = (int32_t)(i / found->width), keys[i][1] = (int32_t)(i % found->width);
        counts[i] = found->groups ? found->groups->counts[i / found->width] : 0;
    }
    latens_column columns[N_FIGURES + 3];
    size_t count = 0;
    if (found->groups)
        columns[count++] =
            (latens_column){job->block->id_name, *keys,           LATENS_INT32,
                            sizeof *keys,        job->block->ids, found->n_posteriors};
    columns[count++] = (latens_column){"component",
                                       *keys + 1,
                                       LATENS_INT32,
                                       sizeof *keys,
                                       latens_prior_layout_of(found->prior)->components,
                                       found->width};
    const size_t n_keys = count;
    if (found->groups)
        columns[count++] = (latens_column){.name = "count", .values = counts};
    for (size_t k = 0; k < N_FIGURES; k++)
        columns[count++] =
            (latens_column){.name = figure_names[k], .values = found->figures + k * n};
    return cli_write_rows(job->run, &(cli_rows){n, columns, count, .n_keys = n_keys}, error);
}

static void add_report(lt_json_writer *json, const bayes_job *job, const report *found,
                       const char *file)
{
    const latens_prior_spec *spec = latens_prior_describe(found->prior);
    const size_t shape[] = {found->n_posteriors, found->width};
    lt_json_string(json, "family", spec->family);
    for (const latens_bayes_value *v = spec->parameters;
         !found->groups && v < spec->parameters + spec->n_parameters; v++)
        lt_json_numbers(json, v->name, v->values, v->n_dims, v->shape);
    lt_json_number(json, "log_evidence", found->log_evidence);
    if (found->groups) {
        lt_json_strings(json, "groups", job->block->ids, found->n_posteriors);
        lt_json_numbers(json, "counts", found->groups->counts, 1, shape);
        lt_json_numbers(json, "log_evidences", found->groups->log_evidences, 1, shape);
        lt_json_number(json, "log_bayes_factor", found->groups->log_bayes_factor);
        lt_json_bool(json, "converged", found->groups->converged);
        lt_json_string(json, "warning", found->groups->warning);
        lt_json_verbatim(json, "prior", file, strlen(file) - 1);
    }
    lt_json_begin_object(json, "summary");
    lt_json_strings(json, "components", latens_prior_layout_of(found->prior)->components,
                    found->width);
    for (size_t k = 0; k < N_FIGURES; k++)
        lt_json_numbers(json, figure_names[k], found->figures + k * shape[0] * shape[1],
                        found->groups ? 2 : 1, shape + !found->groups);
    lt_json_number(json, "level", found->level);
    lt_json_end_object(json);
}

static latens_status write_report(const bayes_job *job, report *found, latens_error *error)
{
    cli_run *run = job->run;
    const bool saves = !found->groups && cli_output_is(run, ".json");
    char *text = NULL, *file = NULL;
    latens_status status = summarize(run, found, error);
    if (!status && !(status = latens_prior_format(found->prior, &text, error)))
        status = latens_prior_to_json(found->prior, &file, error);
    if (!status) {
        cli_note(run, "%s: %.1000s\nlog evidence: %s", found->groups ? "shared prior" : "posterior",
                 text, lt_format_number(found->log_evidence).chars);
        lt_json_writer *json = NULL;
        if (saves)
            status = cli_write_model(run, file, &json, error);
        else
            status = run->json ? cli_write_json(run, &json, error) : write_table(job, found, error);
        if (!status && json)
            add_report(json, job, found, file);
    }
    latens_free(text);
    latens_free(file);
    return status;
}

static latens_status plot_update(const bayes_job *job, const latens_groups *groups,
                                 latens_error *error)
{
    latens_figure **figure = &job->run->plot.figure;
    if (groups)
        return latens_plot_groups(groups, job->block->ids, figure, error);
    return latens_plot_posteriors(job->before, (const latens_prior *[]){job->prior}, NULL, 1,
                                  figure, error);
}

static latens_status run_update(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run};
    report found = {.level = LATENS_BAYES_LEVEL};
    bool empirical = false;
    bayes_parse(
        &job,
        (const cli_option[]){{"level", CLI_NUMBER, &found.level, "P", "of credible intervals"},
                             bayes_empirical_option(&empirical),
                             {0}},
        true);
    if (empirical && !run->by)
        cli_wrong_usage(run, "--empirical needs --by");
    latens_groups *groups = NULL;
    latens_status status = bayes_start(&job, error);
    if (!status)
        status = run->by ? bayes_read_groups(&job, empirical, &groups, error)
                         : bayes_learn(&job, &found.log_evidence, error);
    found.groups = groups;
    found.prior = groups ? groups->prior : job.prior;
    found.log_evidence = groups ? groups->log_evidence : found.log_evidence;
    if (!status && run->plot.path)
        status = plot_update(&job, groups, error);
    if (!status)
        status = write_report(&job, &found, error);
    latens_groups_destroy(groups);
    return bayes_close(&job, status);
}

const cli_command bayes_update = {
    .name = "update",
    .arguments = "PRIOR [DATA]",
    .summary = "Summarise the posterior, of all the rows or of each group",
    .details = "-o FILE.json saves the posterior, to serve as a later PRIOR.\n\n" BAYES_PRIOR_HELP,
    .example = "latens bayes update 'gamma_poisson(2, 1)' quakes.csv --column count\n"
               "latens bayes update 'beta_binomial(1, 1)' --total successes=7 --total trials=10",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_update};
