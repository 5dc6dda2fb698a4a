/* Other jobs again, under a checkpoint. */
#include "jobs/jobs.h"

#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    size_t variant;
} resumable[N_RESUMABLE] = {
    {"hmm refit", 0},   {"hmm fit", 1},       {"hmm fit", 3},
    {"hmm compare", 0}, {"hmm posterior", 0}, {"hmm spread", 0},
};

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

const job saving_jobs[] = {{"resume", resume, N_RESUMABLE}, {0}};
