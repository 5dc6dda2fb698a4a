/* The exact changepoint posterior (Fearnhead, "Exact and efficient Bayesian inference for multiple
 * changepoint problems", 2006).
 *
 * Segments are exchangeable, so the backward recursion is the forward one on reversed rows, and
 *     P(change at t) = p(rows before t) odds p(rows from t) / p(rows).
 * Only a change at t makes the unknowns of rows t - 1 and t differ, and given one they are the ends
 * of the two sweeps; so posterior means are a running sum of P(change) times that difference.
 * With exactly k changes, sweep j has j changes behind it, and starts its runs from sweep j - 1. */
#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"
#include "base/parallel.h"
#include "bayes/changes.h"
#include "bayes/misfit.h"
#include "run/driver.h"

#include <math.h>
#include <string.h>

/* A sweep's record: entry t is for its first t rows, so entry 0 is -inf. */
typedef struct record {
    double *log_totals, *log_bests, *means;
    int32_t *best_starts;
} record;

typedef struct series {
    const lt_bayes_rows *rows;
    size_t first, n, n_means;
    size_t n_layers; /* sweeps each way */
    bool fixed, maximize;
    double log_odds;
    record *forward, *backward;
    lt_change_counter *counter; /* or NULL */
    lt_arena arena;
} series;

typedef struct pass {
    const series *series;
    const record *record;
    lt_change_counter *counter;
    lt_sweep sweep;
} pass;

static latens_status take_tile(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    pass *p = state;
    const series *s = p->series;
    lt_sweep *sweep = &p->sweep;
    const size_t done = sweep->n_rows, count = lt_min(LT_TILE_ROWS, s->n - done);
    const size_t first = s->first + (sweep->setup.backward ? s->n - done - count : done);
    latens_status status = lt_sweep_advance(sweep, first, count, error);
    for (size_t i = 0, t = done + 1; i < count && !status; i++, t++) {
        p->record->log_totals[t] = sweep->results[i].log_total;
        if (sweep->setup.maximize) {
            p->record->log_bests[t] = sweep->results[i].log_best;
            p->record->best_starts[t] = (int32_t)fmin(sweep->results[i].best_start, (double)t);
        }
        if (p->counter &&
            !lt_counter_add(p->counter, sweep->setup.kept + i * s->n, sweep->n_dormant,
                            lt_min(t, sweep->n_runs), sweep->kept_totals[i]))
            status = lt_fail_memory(error);
    }
    if (s->n_means && !status)
        memcpy(p->record->means + (done + 1) * s->n_means, sweep->means,
               count * s->n_means * sizeof(double));
    progress->done = sweep->n_rows, progress->total = s->n;
    *finished = sweep->n_rows == s->n;
    return status;
}

static latens_status sweep_layer(series *s, bool backward, size_t layer, latens_error *error)
{
    record *r = (backward ? s->backward : s->forward) + layer;
    lt_sweep_setup setup = {.rows = s->rows,
                            .most_runs = s->fixed && !layer ? 1 : s->n,
                            .backward = backward,
                            .maximize = s->maximize && !backward,
                            .tracks = s->n_means,
                            .log_odds = s->fixed ? -INFINITY : s->log_odds,
                            .entries = layer ? r[-1].log_totals : NULL,
                            .best_entries = layer ? r[-1].log_bests : NULL,
                            .kept_stride = s->n};
    pass p = {.series = s, .record = r, .counter = backward ? NULL : s->counter};
    *r = (record){LT_NEW(&s->arena, double, s->n + 1),
                  LT_NEW(&s->arena, double, setup.maximize ? s->n + 1 : 1),
                  LT_NEW(&s->arena, double, lt_times(s->n + 1, s->n_means)),
                  LT_NEW(&s->arena, int32_t, setup.maximize ? s->n + 1 : 1)};
    if (p.counter)
        setup.kept = LT_NEW(&s->arena, double, lt_min(s->n, LT_TILE_ROWS) * s->n);
    if (s->arena.failed)
        return lt_fail_memory(error);
    r->log_totals[0] = r->log_bests[0] = -INFINITY;
    latens_status status = lt_sweep_open(&p.sweep, &setup, error);
    if (!status)
        status = lt_run(&(lt_job){.name = "changepoints", .state = &p, .step = take_tile}, error);
    lt_sweep_close(&p.sweep);
    return status;
}

/* The log weight of a change at row t that has `layer` changes before it (any number, unless the
 * changes are fixed). */
static double change_weight(const series *s, size_t layer, size_t t)
{
    return s->forward[layer].log_totals[t] + s->log_odds +
           s->backward[s->n_layers - 1 - layer].log_totals[s->n - t];
}

static double log_total_of(const series *s)
{
    if (!s->fixed)
        return s->forward->log_totals[s->n];
    double top = -INFINITY, sum = 0;
    for (size_t t = 1; t < s->n; t++)
        top = fmax(top, change_weight(s, 0, t));
    for (size_t t = 1; t < s->n; t++)
        sum += exp(change_weight(s, 0, t) - top);
    return top + log(sum);
}

/* Runs on the difference from the first row's means, so that their size costs no digits. */
static void write_probs_and_means(const series *s, double log_total, double *probs, double *means)
{
    const size_t n = s->n, width = means ? s->n_means : 0;
    if (means)
        memset(means, 0, width * sizeof *means);
    if (probs)
        probs[0] = 0;
    for (size_t t = 1; t < n; t++) {
        double sum = 0;
        for (size_t k = 0; k < width; k++)
            means[t * width + k] = means[(t - 1) * width + k];
        for (size_t layer = 0; layer < s->n_layers; layer++) {
            const double p = exp(change_weight(s, layer, t) - log_total);
            const double *before = s->forward[layer].means + t * width;
            const double *after = s->backward[s->n_layers - 1 - layer].means + (n - t) * width;
            for (size_t k = 0; k < width && p > 0; k++)
                means[t * width + k] += p * (after[k] - before[k]);
            sum += p;
        }
        if (probs)
            probs[t] = fmin(sum, 1);
    }
    for (size_t k = 0; k < width; k++) {
        const double whole = (s->fixed ? s->forward : s->backward)->means[n * width + k];
        double excess = 0;
        for (size_t t = 1; t < n && s->fixed; t++)
            excess += exp(change_weight(s, 0, t) - log_total) *
                      (s->forward->means[t * width + k] - whole);
        for (size_t t = 0; t < n; t++)
            means[t * width + k] += whole + excess;
    }
}

static void write_segments(const series *s, int32_t *segments)
{
    size_t layer = s->n_layers - 1, end = s->n;
    memset(segments, 0, s->n * sizeof *segments);
    if (s->fixed) {
        double best = -INFINITY;
        for (size_t t = 1; t < s->n; t++) {
            const double score = s->forward[layer].log_bests[t] + s->backward->log_totals[s->n - t];
            if (score > best)
                best = score, end = t;
        }
        segments[end] = 1;
    }
    for (; (end = (size_t)s->forward[layer].best_starts[end]); layer -= s->fixed)
        segments[end] = 1;
    for (size_t t = 1; t < s->n; t++)
        segments[t] += segments[t - 1];
}

typedef struct job {
    lt_bayes_rows rows;
    latens_changepoint_options options;
    const latens_changepoints *result;
    double *log_evidences;
} job;

static latens_status solve(const job *j, series *s, double *log_evidence, latens_error *error)
{
    const latens_changepoints *out = j->result;
    const size_t n = s->n, changes = j->options.changes;
    const bool both_ways = s->fixed || out->probs || out->means;
    s->forward = LT_NEW(&s->arena, record, 2 * s->n_layers);
    if (!s->forward || (s->counter && !lt_counter_open(s->counter, n)))
        return lt_fail_memory(error);
    s->backward = s->forward + s->n_layers;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < (both_ways ? 2 : 1) * s->n_layers && !status; i++)
        status = sweep_layer(s, i >= s->n_layers, i % s->n_layers, error);
    if (status)
        return status;
    *log_evidence = log_total_of(s);
    if (out->probs || out->means)
        write_probs_and_means(s, *log_evidence, out->probs ? out->probs + s->first : NULL,
                              out->means ? out->means + s->first * s->n_means : NULL);
    if (out->segments)
        write_segments(s, out->segments + s->first);
    if (s->counter)
        lt_counter_finish(s->counter, out->count_probs + s->first);
    for (size_t k = 0; k < n && out->count_probs && !s->counter; k++)
        out->count_probs[s->first + k] = k == changes;
    /* The prior's constant: 1 / (n - 1 choose changes), or (1 - hazard)^(n - 1). */
    *log_evidence -= s->fixed ? lt_log_rising((double)(n - changes), (double)changes) -
                                    lt_log_rising(1, (double)changes)
                              : (double)(n - 1) * log1p(exp(s->log_odds));
    return LATENS_OK;
}

static latens_status solve_sequence(void *context, size_t sequence, size_t worker,
                                    latens_error *error)
{
    (void)worker;
    const job *j = context;
    const size_t first = j->rows.starts[sequence], n = j->rows.starts[sequence + 1] - first;
    const size_t changes = j->options.changes;
    j->log_evidences[sequence] = 0;
    if (!n)
        return LATENS_OK;
    const bool any = changes == LATENS_ANY_CHANGES;
    const double given = j->options.hazard;
    const double hazard = !any ? 0 : isnan(given) ? 1 / fmax((double)n, 2) : given;
    lt_change_counter counter = {0};
    series s = {.rows = &j->rows,
                .first = first,
                .n = n,
                .n_means = j->result->means ? j->rows.prior->layout.n_tracked : 0,
                .fixed = !any && changes,
                .maximize = j->result->segments,
                .counter = any && j->result->count_probs ? &counter : NULL};
    s.n_layers = s.fixed ? changes : 1;
    s.log_odds = s.fixed ? 0 : log(hazard) - log1p(-hazard);
    latens_status status = solve(j, &s, &j->log_evidences[sequence], error);
    lt_arena_free(&counter.arena);
    lt_arena_free(&s.arena);
    return status;
}

latens_status lt_check_hazard(double hazard, latens_error *error)
{
    if (isnan(hazard) || (hazard >= 0 && hazard < 1))
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "hazard is %s, but it must be a probability below 1: one over the mean length "
                   "of a segment",
                   lt_format_number(hazard).chars);
}

static latens_status check_job(const job *j, size_t *longest, latens_error *error)
{
    const size_t changes = j->options.changes;
    const bool any = changes == LATENS_ANY_CHANGES;
    if (!any && !isnan(j->options.hazard))
        return lt_fail(error, LATENS_INPUT, "give hazard or changes, not both");
    for (size_t s = 0; s < j->rows.n_sequences; s++) {
        const size_t n = j->rows.starts[s + 1] - j->rows.starts[s];
        const double sweeps = any ? 1 : fmax((double)changes - 1, 0);
        *longest = lt_max(*longest, n);
        if (!any && changes && changes >= n)
            return lt_fail(error, LATENS_INPUT, "changes is %zu, but a series has only %zu row%s",
                           changes, n, n == 1 ? "" : "s");
        if ((double)n * sqrt(sweeps) > LATENS_MAX_CHANGEPOINT_ROWS || n > INT32_MAX)
            return lt_fail(error, LATENS_LIMIT,
                           "a series has %zu rows, but the limit for the exact posterior is %.0f; "
                           "the online filter has none",
                           n, fmin(LATENS_MAX_CHANGEPOINT_ROWS / sqrt(sweeps), INT32_MAX));
    }
    return lt_check_hazard(j->options.hazard, error);
}

latens_changepoint_options latens_changepoint_defaults(void)
{
    return (latens_changepoint_options){
        .hazard = NAN, .changes = LATENS_ANY_CHANGES, .max_runs = 2000};
}

latens_status latens_bayes_changepoints(const latens_prior *prior, const latens_bayes_data *data,
                                        const latens_changepoint_options *options,
                                        latens_changepoints *result, latens_error *error)
{
    lt_arena arena = {0};
    job j = {.options = options ? *options : latens_changepoint_defaults(), .result = result};
    size_t longest = 0;
    latens_status status = lt_bayes_rows_open(&j.rows, prior, data, "changepoints", &arena, error);
    if (!status)
        status = check_job(&j, &longest, error);
    const size_t n_series = j.rows.n_sequences;
    j.log_evidences =
        result->log_evidences ? result->log_evidences : LT_NEW(&arena, double, n_series);
    if (!status && !j.log_evidences)
        status = lt_fail_memory(error);
    /* A series that outweighs the rest gets the threads to itself. */
    const size_t n_workers = 2 * longest > data->table.n_rows ? 1 : lt_workers_for(n_series);
    if (!status)
        status = lt_parallel_parts("sequences", n_series, n_workers, solve_sequence, &j, error);
    result->warning = NULL;
    if (!status && result->segments)
        status = lt_warn_of_misfit(&j.rows, result->segments, &result->warning, &arena, error);
    result->log_evidence = 0;
    for (size_t s = 0; s < n_series && !status; s++)
        result->log_evidence += j.log_evidences[s];
    result->expected_changes = result->probs ? 0 : NAN;
    for (size_t row = 0; row < data->table.n_rows && result->probs && !status; row++)
        result->expected_changes += result->probs[row];
    lt_arena_free(&arena);
    return status;
}
