#include "hmm/job.h"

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
        status = cli_write_and_free(run, status, text, error);
    } else if (!(status = latens_hmm_stationary(job.model, numbers, error)) &&
               !(status = cli_write_json(run, &json, error))) {
        lt_json_strings(json, "states", job.spec->states, job.n_states);
        lt_json_numbers(json, "stationary", numbers, 1, &job.n_states);
        if (!latens_hmm_dwell_times(job.model, numbers))
            status = lt_fail_memory(error);
        lt_json_numbers(json, "dwell_times", numbers, 1, &job.n_states);
    }
    return hmm_close(&job, status);
}

const cli_command hmm_summary = {
    .name = "summary",
    .arguments = "MODEL",
    .summary = "Describe a model, with its long-run shares and mean dwell times",
    .example = "latens hmm summary examples/casino.json",
    .run = run_summary};
