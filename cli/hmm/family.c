#include "hmm/job.h"

#include <string.h>

static latens_status run_summary(cli_run *run, latens_error *error)
{
    cli_parse(run, NULL);
    hmm_job job = {.run = run};
    char *text = NULL;
    latens_status status = hmm_load(&job, run->arguments.items[0], error);
    double *numbers = LT_NEW(&run->arena, double, job.n_states);
    if (status || !numbers)
        return hmm_close(&job, status ? status : lt_fail_memory(error));
    lt_json_writer *json;
    if (!run->json) {
        status = latens_hmm_summary(job.model, &text, error);
        status = status ? status : cli_write_text(run, text, strlen(text), error);
    } else if (!(status = latens_hmm_stationary(job.model, numbers, error)) &&
               !(status = cli_write_json(run, &json, error))) {
        lt_json_strings(json, "states", job.spec->states, job.n_states);
        lt_json_numbers(json, "stationary", numbers, 1, &job.n_states);
        if (!latens_hmm_dwell_times(job.model, numbers))
            status = lt_fail_memory(error);
        lt_json_numbers(json, "dwell_times", numbers, 1, &job.n_states);
    }
    latens_free(text);
    return hmm_close(&job, status);
}

const cli_command hmm_summary = {
    .name = "summary",
    .arguments = "MODEL",
    .summary = "Describe a model, with its long-run shares and mean dwell times",
    .example = "latens hmm summary examples/casino.json",
    .run = run_summary};

const cli_family cli_hmm_family = {
    "hmm", "Hidden Markov models",
    (const cli_command *const[]){&hmm_fit, &hmm_sample, &hmm_loglik, &hmm_filter, &hmm_smooth,
                                 &hmm_decode, &hmm_forecast, &hmm_sample_paths, &hmm_posterior,
                                 &hmm_residuals, &hmm_summary, &hmm_steps_and_angles, NULL}};
