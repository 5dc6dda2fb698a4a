/* Running a list of stretches: on threads, in bundles, in memory that is allocated once. */
#ifndef LT_CHAIN_RUNNER_H
#define LT_CHAIN_RUNNER_H

#include "chain/bundle.h"

enum { LT_MOST_TASKS = 128 };

/* Task i has stretches starts[i] to starts[i + 1] - 1. */
typedef struct lt_tasks {
    size_t count;
    size_t starts[LT_MOST_TASKS + 1];
    lt_counts *counts;  /* one for each task, in a pass that counts */
    const bool *wanted; /* which tasks to run; NULL for all */
} lt_tasks;

typedef struct lt_runner {
    const lt_chain_job *job;
    lt_arena *arena;
    size_t n_slots, n_workers;
    lt_bundle *bundles;    /* one for each worker */
    lt_stretch **unsorted; /* scratch, as long as any list */
} lt_runner;

/* The most rows that one worker keeps for a backward pass, over all its slots. */
size_t lt_storable_rows(const lt_chain_job *job);

/* Prepares for lists of up to n_stretches, with backward passes over at most `longest` rows. */
latens_status lt_runner_init(lt_runner *runner, size_t n_stretches, size_t longest,
                             size_t n_workers, latens_error *error) LATENS_MUST_CHECK;

/* Shares out stretches by their rows, in a way that depends only on the job. There is always a
 * task, if only to zero the counts. */
void lt_split_tasks(const lt_chain_job *job, lt_stretch *const *stretches, size_t count,
                    size_t most_tasks, lt_tasks *tasks);

/* Each task reorders its part of `stretches`. */
latens_status lt_run_tasks(const lt_runner *runner, lt_stretch **stretches, const lt_tasks *tasks,
                           lt_pass pass, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_run_stretches(const lt_runner *runner, lt_stretch **stretches, size_t count,
                               lt_pass pass, latens_error *error) LATENS_MUST_CHECK;

/* Doubles in lt_counts.statistics: those that a task leaves, and those that it needs. */
size_t lt_statistics_size(const lt_chain_job *job);
size_t lt_statistics_room(const lt_chain_job *job);

#endif
