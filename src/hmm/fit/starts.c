#include "hmm/fit/starts.h"

#include "base/error.h"
#include "hmm/fit/clusters.h"

#include <math.h>
#include <string.h>

/* Each state is fitted to its own rows and, with this much weight in all, to the others. */
static const double borrowed_share = 0.02;
/* The share of each distribution over states or symbols that is spread at random. */
static const double noise_share = 0.3;

struct starter {
    latens_hmm *model;
    const lt_hmm_survey *survey;
    lt_random random;
    lt_arena arena;
    size_t *labels;
    double *weights;
};

/* Turns counts into probabilities, blended with noise that leans towards `typical`, if given. */
static void blend(double *counts, const double *typical, size_t n, lt_random *random)
{
    double total = 0, sum = 0;
    for (size_t i = 0; i < n; i++)
        total += counts[i];
    for (size_t i = 0; i < n; i++) {
        const double level = typical ? 0.99 * typical[i] + 0.01 / (double)n : 1 / (double)n;
        counts[i] = (total > 0 ? counts[i] / total : 0) * (1 - noise_share) +
                    level * (0.5 + lt_random_uniform(random)) * noise_share;
        sum += counts[i];
    }
    for (size_t i = 0; i < n; i++)
        counts[i] /= sum;
}

static void start_chain(struct starter *s)
{
    latens_hmm *model = s->model;
    const size_t n = model->n_states;
    memset(model->transition, 0, n * n * sizeof(double));
    for (size_t t = 1; t < s->survey->n_rows; t++)
        model->transition[s->labels[t - 1] * n + s->labels[t]]++;
    for (size_t k = 0; k < n; k++) {
        model->initial[k] = 1 / (double)n;
        blend(model->transition + k * n, NULL, n, &s->random);
    }
}

/* A state of SIZE_MAX weighs all rows alike. */
static void weigh_rows(const struct starter *s, size_t state)
{
    const size_t n = s->survey->n_rows;
    double n_own = 0;
    for (size_t t = 0; t < n; t++)
        n_own += s->labels[t] == state;
    const double borrowed = (borrowed_share * n_own + 1) / (double)n;
    for (size_t t = 0; t < n; t++)
        s->weights[t] = (s->labels[t] == state) + borrowed;
}

struct part_work {
    const lt_hmm_part *part;
    lt_dist_rows rows;
    lt_dist_fixed overall;
    double *storage, *statistics, *parameters;
};

static void fit_weighted(const struct starter *s, const struct part_work *w, size_t state)
{
    weigh_rows(s, state);
    memset(w->statistics, 0, w->part->n_statistics * sizeof(double));
    lt_dist_accumulate(&w->overall, &w->rows, s->weights, NULL, w->statistics);
    lt_dist_fit(&w->overall, w->statistics, NULL, s->survey->sd_floor + w->part->first_column,
                w->rows.work, w->parameters);
}

static latens_status prepare_overall(const struct starter *s, struct part_work *w,
                                     latens_error *error)
{
    lt_dist_fault fault;
    if (lt_dist_prepare(w->part->dist, w->part->dim, w->parameters, w->storage, &w->overall,
                        &fault))
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT, "column %s has no starting values as %s; rescale it",
                   lt_hmm_column_label(s->model, w->part->first_column).chars, w->part->dist->name);
}

static latens_status start_part(struct starter *s, const lt_hmm_part *part, latens_error *error)
{
    const lt_hmm_survey *survey = s->survey;
    const size_t first = part->first_column;
    struct part_work w = {
        .part = part,
        .rows = {survey->n_rows, (const double *const *)survey->columns + first, NULL,
                 LT_NEW(&s->arena, double, lt_dist_work_size(part->dist, part->dim))},
        .storage = LT_NEW(&s->arena, double, lt_dist_fixed_size(part->dist, part->dim)),
        .statistics = LT_NEW(&s->arena, double, part->n_statistics),
        .parameters = LT_NEW(&s->arena, double, lt_dist_argument_count(part->dist, part->dim))};
    if (s->arena.failed)
        return lt_fail_memory(error);
    part->family->from_moments(part->dim, survey->mean + first, survey->sd + first, w.parameters);
    latens_status status = prepare_overall(s, &w, error);
    if (status)
        return status;
    fit_weighted(s, &w, SIZE_MAX);
    status = prepare_overall(s, &w, error);
    for (size_t k = 0; k < s->model->n_states && !status; k++) {
        fit_weighted(s, &w, k);
        if (part->family->symbols)
            blend(w.parameters, w.overall.parameters, part->dim, &s->random);
        lt_hmm_part_store(part, k, w.parameters);
    }
    return status;
}

latens_status lt_hmm_choose_start(latens_hmm *model, const lt_hmm_survey *survey, size_t start,
                                  lt_stream stream, latens_error *error)
{
    struct starter s = {model, survey, .random = {.stream = lt_substream(stream, start)}};
    s.labels = LT_ZEROED(&s.arena, size_t, survey->n_rows);
    s.weights = LT_NEW(&s.arena, double, survey->n_rows);
    latens_status status = s.arena.failed ? lt_fail_memory(error)
                                          : lt_hmm_cluster_rows(model, survey, start, &s.random,
                                                                s.labels, &s.arena, error);
    if (!status)
        start_chain(&s);
    for (size_t i = 0; i < model->n_parts && !status; i++)
        status = start_part(&s, &model->parts[i], error);
    lt_arena_free(&s.arena);
    return status ? status : lt_hmm_refresh(model, error);
}
