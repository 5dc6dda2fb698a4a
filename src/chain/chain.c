/* One job from start to end: cut, guess, run, settle, and gather the results. */
#include "chain/chain.h"

#include "base/error.h"
#include "base/parallel.h"
#include "chain/seams.h"

#include <math.h>
#include <string.h>

enum { COUNTS_BYTES = 128 << 20 };

struct plan {
    lt_chain_job *job;
    lt_arena arena;
    lt_pieces pieces;
    lt_runner runner;
    lt_stretch **list;
    lt_tasks tasks;
    lt_pass pass;
};

/* Each task has counts of its own, which must cost little beside its rows. */
static size_t most_tasks(const struct plan *plan)
{
    const lt_chain_job *job = plan->job;
    if (!plan->pass.counts)
        return LT_MOST_TASKS;
    const size_t matrix_size = lt_markov_counts_size(job->markov);
    const size_t size = matrix_size + lt_statistics_size(job);
    size_t cheap = lt_times(job->n_rows, matrix_size + 32) / size / 256;
    return lt_min(lt_max(lt_min(cheap, COUNTS_BYTES / sizeof(double) / size), 2), LT_MOST_TASKS);
}

static latens_status prepare(struct plan *plan, latens_error *error)
{
    const lt_chain_job *job = plan->job;
    const lt_markov *markov = job->markov;
    lt_arena *arena = &plan->arena;
    plan->pass.backward = job->verb != LT_CHAIN_FILTER;
    plan->pass.outputs = job->probs || job->predicted || job->increments || job->paths;
    plan->pass.counts = job->initial_counts || job->transition_counts || job->statistics;
    latens_status status = lt_cut_pieces(job, &plan->pieces, arena, error);
    if (status)
        return status;
    const size_t count = plan->pieces.count;
    plan->list = LT_NEW(arena, lt_stretch *, count);
    if (!plan->list)
        return lt_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        plan->list[i] = &plan->pieces.all[i];
    lt_tasks *tasks = &plan->tasks;
    lt_split_tasks(job, plan->list, count, most_tasks(plan), tasks);
    if (plan->pass.counts)
        tasks->counts = LT_NEW(arena, lt_counts, tasks->count);
    for (size_t i = 0; tasks->counts && i < tasks->count; i++) {
        tasks->counts[i] =
            (lt_counts){.initial = LT_NEW(arena, double, markov->stride),
                        .transitions = LT_NEW(arena, double, lt_markov_counts_size(markov)),
                        .statistics = LT_NEW(arena, double, lt_statistics_room(job))};
    }
    plan->runner = (lt_runner){.job = job, .arena = arena};
    return lt_runner_init(&plan->runner, count, plan->pieces.longest, lt_workers_for(tasks->count),
                          error);
}

latens_status lt_fail_impossible(size_t row, latens_error *error)
{
    return lt_fail_at_row(error, LATENS_IMPOSSIBLE, row,
                          "the data has probability zero: no state that the model can be in here "
                          "can give this row");
}

static latens_status gather_logliks(const struct plan *plan, latens_error *error)
{
    lt_chain_job *job = plan->job;
    const lt_stretch *piece = plan->pieces.all;
    const size_t n_states = job->markov->n_states;
    job->loglik = 0;
    for (size_t i = 0; i < lt_n_sequences(job); i++) {
        double loglik = 0;
        for (size_t left = lt_sequence_length(job, i); left; left -= piece++->n_rows) {
            if (piece->impossible_row != LATENS_NO_ROW && !job->impossible_is_minus_inf)
                return lt_fail_impossible(piece->impossible_row, error);
            loglik += piece->loglik;
        }
        if (job->per_sequence)
            job->per_sequence[i] = loglik;
        if (job->exits && !lt_sequence_length(job, i))
            memcpy(job->exits + i * n_states, job->entry ? job->entry : job->markov->log_initial,
                   n_states * sizeof(double));
        job->loglik += loglik;
    }
    return LATENS_OK;
}

/* A task's counts mix all its pieces, so one wrong guess means counting the task again. */
static latens_status recount(struct plan *plan, const bool *redone, latens_error *error)
{
    bool wanted[LT_MOST_TASKS] = {0};
    for (size_t task = 0; task < plan->tasks.count; task++) {
        for (size_t i = plan->tasks.starts[task]; i < plan->tasks.starts[task + 1]; i++)
            wanted[task] |= redone[i];
    }
    lt_tasks tasks = plan->tasks;
    tasks.wanted = wanted;
    const lt_pass pass = {.backward = true, .counts = true};
    return lt_run_tasks(&plan->runner, plan->list, &tasks, pass, error);
}

static latens_status run_main_pass(struct plan *plan, latens_error *error)
{
    lt_meter meter;
    lt_pass pass = plan->pass;
    lt_meter_open(&meter, pass.backward ? "forward and back" : "forward",
                  plan->job->n_rows << pass.backward);
    pass.meter = &meter;
    latens_status status = lt_run_tasks(&plan->runner, plan->list, &plan->tasks, pass, error);
    lt_meter_close(&meter);
    return status;
}

static latens_status solve(struct plan *plan, latens_error *error)
{
    const lt_pass pass = plan->pass,
                  without_counts = {.backward = pass.backward, .outputs = pass.outputs};
    const lt_pass forward = {.outputs = pass.outputs && !pass.backward};
    const bool is_cut = plan->pieces.n_cuts;
    lt_seams seams = {.runner = &plan->runner, .pieces = &plan->pieces};
    latens_status status = is_cut ? lt_seams_guess(&seams, error) : LATENS_OK;
    if (!status)
        status = run_main_pass(plan, error);
    if (!status && is_cut)
        status = lt_seams_settle(&seams, forward, error);
    if (!status)
        status = gather_logliks(plan, error);
    if (status || !is_cut || !pass.backward)
        return status;
    status = lt_seams_rerun(&seams, without_counts, error);
    if (!status)
        status = lt_seams_settle(&seams, without_counts, error);
    return !status && pass.counts ? recount(plan, seams.redone, error) : status;
}

static void add_to(double *total, const double *values, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        total[i] += values[i];
}

static void gather_counts(const struct plan *plan)
{
    const lt_chain_job *job = plan->job;
    const lt_markov *markov = job->markov;
    const lt_counts *counts = plan->tasks.counts;
    const size_t n_statistics = lt_statistics_size(job);
    if (job->transition_counts)
        memset(job->transition_counts, 0, markov->edges.n_places * sizeof(double));
    for (size_t i = 0; i < plan->tasks.count && job->transition_counts; i++)
        lt_markov_add_counts(markov, counts[i].transitions, job->transition_counts);
    for (size_t i = 1; i < plan->tasks.count; i++) {
        add_to(counts->initial, counts[i].initial, markov->n_states);
        add_to(counts->statistics, counts[i].statistics, n_statistics);
    }
    if (job->initial_counts)
        memcpy(job->initial_counts, counts->initial, markov->n_states * sizeof(double));
    if (job->statistics && job->source->table)
        lt_code_table_counts(job->source->table, markov, counts->statistics, job->statistics);
    else if (job->statistics)
        memcpy(job->statistics, counts->statistics, n_statistics * sizeof(double));
}

/* Rows are read out of order, so look for a bad one before that which was reported. */
static void report_first_bad_row(const lt_chain_job *job, lt_arena *arena, latens_error *error)
{
    const lt_row_source *source = job->source;
    lt_tile_request tile = {source->context,
                            .scratch = LT_NEW(arena, double, source->scratch_size)};
    double *by_state = LT_NEW(arena, double, job->markov->n_states *LT_TILE);
    int32_t codes[LT_TILE];
    for (size_t end = lt_min(error->row, job->n_rows - 1); !arena->failed && tile.first <= end;
         tile.first += LT_TILE) {
        tile.count = lt_min(LT_TILE, end + 1 - tile.first);
        if (source->table ? source->read_codes(&tile, codes, error)
                          : source->fill(&tile, by_state, error))
            return;
    }
}

latens_status lt_chain_run(lt_chain_job *job, latens_error *error)
{
    char small_jobs[48 << 10];
    struct plan plan;
    plan.job = job;
    plan.arena = lt_arena_over(small_jobs, sizeof small_jobs);
    latens_status status = prepare(&plan, error);
    if (!status)
        status = solve(&plan, error);
    if (!status && plan.pass.counts)
        gather_counts(&plan);
    if (status == LATENS_INPUT && error && error->row != LATENS_NO_ROW)
        report_first_bad_row(job, &plan.arena, error);
    lt_arena_free(&plan.arena);
    return status;
}
