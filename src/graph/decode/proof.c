#include "graph/decode/proof.h"

#include "base/error.h"
#include "graph/decode/cut.h"
#include "graph/decode/search.h"

#include <math.h>
#include <stdlib.h>

/* In nanoseconds. */
static const double longest_trial = 2e8;

typedef struct trials {
    const lt_exact_query *query;
    const lt_trws *trws;
    const lt_search *shape;
    bool *ruled_out;
    double *shortfalls;
    uint32_t *sizes;
    double overhead; /* of any trial, in nanoseconds */
} trials;

static double pass_work(const lt_field *field)
{
    double work = 0;
    for (size_t f = 0; f < field->n_factors; f++) {
        const lt_log_table *table = field_any_table(field, f);
        size_t size = table->form ? 8 * (size_t)field->most_states : table->size;
        work +=
            proof_table_work(field->width ? 2 : field_arity(field, f), lt_min(size, table->size));
    }
    return work + 1;
}

/* The shortfall past which a state cannot be in a best assignment. */
static double widest_useful(const trials *t)
{
    const lt_score score = t->trws->best->score;
    return t->trws->bound - score.log_weight + 10 * score.rounding + 1e-10;
}

/* Keeps the incumbent's states if it is possible, and those that fall short by at most `reach`.
 * Returns the least shortfall of the rest. */
static double keep_within(const trials *t, double reach)
{
    const lt_incumbent *best = t->trws->best;
    const lt_field *field = &best->problem->field;
    double least = INFINITY;
    for (size_t v = 0; v < field->n_variables; v++) {
        const size_t start = field->state_start[v];
        const double *shortfalls = t->shortfalls + start;
        uint32_t spared = best->states[v], size = 0;
        for (uint32_t x = 0; best->score.log_weight == -INFINITY && x < field->n_states[v]; x++)
            spared = shortfalls[x] < shortfalls[spared] ? x : spared;
        for (uint32_t x = 0; x < field->n_states[v]; x++) {
            bool out = x != spared && (shortfalls[x] > reach || shortfalls[x] == INFINITY);
            t->ruled_out[start + x] = out;
            least = out ? fmin(least, shortfalls[x]) : least;
            size += !out;
        }
        t->sizes[v] = size;
    }
    return least;
}

/* What eliminating would take if there were no more trials. */
static latens_status price_rest(const trials *t, double *time, latens_error *error)
{
    *time = INFINITY;
    if (!t->shape)
        return LATENS_OK;
    keep_within(t, widest_useful(t));
    lt_search search = *t->shape;
    search.sizes = t->sizes;
    return lt_guess_time(&search, time, error);
}

/* *time is what it took, or infinite if it was left undone for taking over `most_time`. */
static latens_status try_within(const trials *t, double reach, double most_time, double *time,
                                latens_error *error)
{
    lt_incumbent *best = t->trws->best;
    const double left_out = keep_within(t, reach);
    const lt_goal goal = {.question = LT_ASK_DECODE, .ruled_out = t->ruled_out, .is_trial = true};
    lt_exact_query query = *t->query;
    query.max_operations = fmin(query.max_operations, 10 * most_time);
    lt_exact_job job;
    latens_status status = lt_exact_job_plan(&query, &goal, &job, error);
    *time = job.cost.feasible ? job.time : INFINITY;
    double log_weight = -INFINITY;
    latens_error failure;
    if (!status && job.cost.feasible) {
        lt_outputs outputs = {.log_weight = &log_weight, .states = (int32_t *)best->candidate};
        status = lt_exact_job_run(&query, &goal, &job, outputs, &failure);
        if (status && status != LATENS_IMPOSSIBLE)
            lt_error_set(error, status, LATENS_NO_ROW, "%s", failure.message);
    }
    lt_exact_job_free(&job);
    if ((status && status != LATENS_IMPOSSIBLE) || *time == INFINITY)
        return status;
    if (!status && lt_incumbent_offer(best, NULL, 0))
        incumbent_rescore(best);
    double rest = fmax(t->trws->bound - left_out, log_weight);
    best->bound = fmin(best->bound, fmax(best->score.log_weight, rest));
    return LATENS_OK;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* An even sample of the shortfalls, without each variable's least, in order. */
static size_t sample_shortfalls(const trials *t, double *sample, size_t most)
{
    const lt_field *field = &t->trws->best->problem->field;
    const size_t step = lt_ceil_div(field->state_start[field->n_variables], most);
    const double widest = widest_useful(t);
    size_t count = 0, seen = 0;
    for (size_t v = 0; v < field->n_variables; v++) {
        const double *shortfalls = t->shortfalls + field->state_start[v];
        double least = shortfalls[0];
        for (size_t x = 1; x < field->n_states[v]; x++) {
            double other = fmax(least, shortfalls[x]);
            least = fmin(least, shortfalls[x]);
            if (seen++ % step == 0 && other < widest)
                sample[count++] = other;
        }
    }
    qsort(sample, count, sizeof *sample, ascending);
    return count;
}

static latens_status run_trials(const trials *t, latens_error *error)
{
    /* Of the states in doubt. The later trials cost too much unless the whole may be out of time.
     */
    static const double shares[] = {0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9};
    enum { SAMPLE = 256, CHEAP_TRIALS = 4 };
    lt_incumbent *best = t->trws->best;
    double sample[SAMPLE], rest, reach = -1, time = 0;
    const size_t count = sample_shortfalls(t, sample, SAMPLE);
    latens_status status = price_rest(t, &rest, error);
    const size_t n_trials = t->shape ? CHEAP_TRIALS : LT_COUNT(shares);
    for (size_t i = 0; i < n_trials && count && !status; i++) {
        const double next = sample[(size_t)(shares[i] * (double)count)];
        if (incumbent_is_proved(best) || rest < 4 * (t->overhead + time))
            break;
        if (next <= reach)
            continue;
        reach = next;
        if (reach >= widest_useful(t))
            break;
        const double before = best->score.log_weight;
        status = try_within(t, reach, fmin(rest / 4, longest_trial), &time, error);
        if (time == INFINITY)
            break;
        if (!status && best->score.log_weight > before && !incumbent_is_proved(best))
            status = price_rest(t, &rest, error);
    }
    return status;
}

static void keep_only(const lt_field *field, const uint32_t *states, bool *ruled_out)
{
    for (size_t v = 0; v < field->n_variables; v++) {
        for (size_t x = 0; x < field->n_states[v]; x++)
            ruled_out[field->state_start[v] + x] = x != states[v];
    }
}

latens_status lt_rule_out_by_trials(const lt_exact_query *query, const lt_trws *trws,
                                    const lt_search *shape, bool *ruled_out, latens_error *error)
{
    const lt_field *field = &trws->best->problem->field;
    lt_arena arena = {0};
    trials t = {.query = query,
                .trws = trws,
                .shape = shape,
                .ruled_out = ruled_out,
                .shortfalls = LT_NEW(&arena, double, field->state_start[field->n_variables]),
                .sizes = LT_NEW(&arena, uint32_t, field->n_variables),
                .overhead = 2e4 + 10 * pass_work(field)};
    latens_status status =
        arena.failed ? lt_fail_memory(error) : lt_trws_shortfalls(trws, t.shortfalls, error);
    if (!status && t.overhead < longest_trial)
        status = run_trials(&t, error);
    if (!status)
        keep_within(&t, incumbent_is_proved(trws->best) ? -INFINITY : widest_useful(&t));
    lt_arena_free(&arena);
    return status;
}

static latens_status prove_by_bounds(const lt_exact_query *query, lt_decode_problem *problem,
                                     lt_proof *proof, latens_error *error)
{
    const double iterations = fmin(proof->work / (3 * pass_work(&problem->field)), 1000);
    if (iterations < 2 || lt_trws_bytes(problem) > query->max_bytes)
        return LATENS_OK;
    lt_incumbent best;
    latens_status status = lt_incumbent_start(problem, &best, error);
    if (status)
        return status;
    lt_trws trws = lt_trws_new(&best, &problem->field.arena);
    lt_effort effort = {(size_t)iterations, .deadline = INFINITY};
    status = problem->field.arena.failed
                 ? lt_fail_memory(error)
                 : lt_trws_run(&trws, (lt_trws_tolerance){1e-3, 3e-3}, &effort, error);
    if (!status && !incumbent_is_proved(&best))
        status = lt_rule_out_by_trials(query, &trws, proof->shape, proof->ruled_out, error);
    for (size_t v = 0; v < problem->field.n_variables; v++)
        proof->states[v] = best.states[v];
    proof->log_weight = incumbent_is_proved(&best) ? best.score.log_weight : NAN;
    return status;
}

latens_status lt_prove(const lt_exact_query *query, lt_proof *proof, latens_error *error)
{
    lt_decode_problem problem;
    lt_obstacle obstacle;
    proof->log_weight = NAN;
    latens_status status = lt_decode_problem_build(query->graph, query->given, &problem, error);
    if (!status)
        status = lt_cut(&problem, proof->states, &obstacle, error);
    if (!status && obstacle.kind)
        status = prove_by_bounds(query, &problem, proof, error);
    else if (!status)
        proof->log_weight = lt_decode_problem_score(&problem, proof->states).log_weight;
    if (!status && !isnan(proof->log_weight))
        keep_only(&problem.field, proof->states, proof->ruled_out);
    lt_field_free(&problem.field);
    return status;
}
