/* Other jobs again, under a checkpoint. */
#include "jobs/jobs.h"

#include <stdio.h>
#include <unistd.h>

static const job_variant resumable[N_RESUMABLE] = {
    {"hmm refit", 0},     {"hmm fit", 1},     {"hmm fit", 3},       {"hmm compare", 0},
    {"hmm posterior", 0}, {"hmm spread", 0},  {"hmm spread", 1},    {"hmm chains", 0},
    {"ssm filter", 0},    {"ssm filter", 10}, {"ssm filter", 19},   {"ssm smooth", 9},
    {"ssm smooth", 14},   {"ssm fit", 0},     {"ssm fit", 1},       {"ssm posterior", 0},
    {"ssm posterior", 7}, {"graph solve", 8}, {"graph fit", 5},     {"graph approximate", 44},
    {"graph fit", 4},     {"graph fit", 1},   {"loglinear fit", 0}, {"crf fit", 1}};

void run_with_checkpoint(trial *t, size_t which, const char *path, double every)
{
    latens_checkpoint_options options = latens_checkpoint_defaults();
    options.path = path;
    options.every = every;
    if (!TRY(t, latens_checkpoint_begin, &options))
        return;
    t->variant = resumable[which].variant;
    find_job(resumable[which].name)->run(t);
    latens_checkpoint_end();
}

static void resume(trial *t)
{
    char path[64];
    size_t which = t->variant;
    snprintf(path, sizeof path, "%s", scratch_file(t, "checkpoint"));
    run_with_checkpoint(t, which, path, which % 2 ? 60 : 0);
    run_with_checkpoint(t, which, path, 60);
    unlink(path);
}

static void write_state(trial *t)
{
    const char *path = scratch_file(t, "state");
    if (TRY(t, latens_write_state, path, "bytes", 5))
        unlink(path);
}

const job saving_jobs[] = {{"resume", resume, N_RESUMABLE}, {"write state", write_state, 1}, {0}};
