#include "hmm/job.h"

#include <math.h>

typedef struct sums {
    bool per_sequence;
    double total;
    double *logliks; /* of the block's sequences */
    bool impossible; /* the sequence that job->online follows */
} sums;

static latens_status score_part(hmm_job *job, const hmm_part *part, void *context,
                                latens_error *error)
{
    sums *sums = context;
    double *logliks = sums->logliks + part->first_sequence, loglik = 0;
    if (!part->is_online) {
        latens_status status = latens_hmm_loglik(job->model, &part->table, &loglik, logliks, error);
        sums->total += loglik;
        return status;
    }
    latens_filtered result = {0};
    latens_status status = sums->impossible ? LATENS_IMPOSSIBLE
                                            : latens_hmm_online_update(job->online, &part->table,
                                                                       &result, NULL, error);
    sums->impossible = status == LATENS_IMPOSSIBLE;
    /* Rows after an impossible one must still be valid. */
    if (sums->impossible)
        status = latens_hmm_loglik(job->model, &part->table, &loglik, NULL, error);
    if (part->ends) {
        sums->total += *logliks = sums->impossible ? -INFINITY : result.loglik;
        sums->impossible = false;
    }
    return status;
}

static latens_status write_sequences(hmm_job *job, const sums *sums, latens_error *error)
{
    const cli_block *block = job->block;
    size_t count = block->table.n_sequences - block->unfinished;
    if (job->run->json) {
        lt_json_writer *json;
        latens_status status = cli_write_json(job->run, &json, error);
        if (!status && block->ids)
            lt_json_strings(json, "sequences", block->ids, count);
        if (!status)
            lt_json_numbers(json, "per_sequence", sums->logliks, 1, &count);
        return status;
    }
    latens_column columns[] = {
        cli_text_column(&job->block_arena, block->id_name, block->ids, count),
        {.name = "loglik", .values = sums->logliks}};
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    size_t n_keys = block->ids != NULL;
    cli_rows rows = {count, columns + 1 - n_keys, 1 + n_keys, .n_keys = n_keys};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status score_block(hmm_job *job, void *context, latens_error *error)
{
    sums *sums = context;
    sums->logliks = LT_NEW(&job->block_arena, double, job->block->table.n_sequences);
    latens_status status = hmm_each_part(job, 0, score_part, sums, error);
    return status || !sums->per_sequence ? status : write_sequences(job, sums, error);
}

static latens_status run_loglik(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    sums sums = {0};
    cli_parse(run, (const cli_option[]){hmm_column_option(&job),
                                        {"per-sequence", CLI_FLAG, &sums.per_sequence, NULL,
                                         "give a row for each sequence, not the total"},
                                        {0}});
    latens_status status = hmm_open(&job, error);
    if (status)
        return hmm_close(&job, status);
    cli_extent extent = {.rows = run->json && sums.per_sequence ? 0 : hmm_block_rows(&job, 1)};
    status = hmm_each_block(&job, extent, score_block, &sums, error);
    if (!status && (run->json || !sums.per_sequence))
        status = cli_write_number(run, "loglik", sums.total, error);
    return hmm_close(&job, status);
}

const cli_command hmm_loglik = {.name = "loglik",
                                .arguments = "MODEL DATA",
                                .summary = "The natural log of the probability of the data",
                                .example = "latens hmm loglik examples/casino.json rolls.csv",
                                .takes = CLI_TAKES_DATA | CLI_TAKES_BY,
                                .run = run_loglik};
