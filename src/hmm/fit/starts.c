#include "hmm/fit/starts.h"

#include "base/error.h"
#include "hmm/fit/clusters.h"
#include "hmm/fit/regroup.h"

#include <math.h>
#include <string.h>

enum { ROUGH_ROUNDS = 4 };

/* Each state is fitted to its own rows and, with this much weight in all, to the others. */
static const double borrowed_share = 0.02;
/* The share of each distribution over states or symbols that is spread at random. */
static const double noise_share = 0.3;

struct starter {
    latens_hmm *model;
    const lt_hmm_problem *problem;
    const lt_hmm_survey *survey;
    lt_random random;
    lt_arena arena;
    size_t start, *labels;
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

/* Renames the clusters after the known states that they hold most of, and sets the known rows. */
static void follow_known(struct starter *s, double *overlaps, size_t *names)
{
    const size_t n = s->model->n_states;
    const double *known = s->survey->known;
    for (size_t t = 0; t < s->survey->n_rows; t++) {
        if (!isnan(known[t]))
            overlaps[s->labels[t] * n + (size_t)known[t]]++;
    }
    for (size_t n_named = 0; n_named < n; n_named++) {
        size_t best = 0;
        for (size_t i = 0; i < n * n; i++)
            best = overlaps[i] > overlaps[best] ? i : best;
        names[best / n] = best % n;
        for (size_t k = 0; k < n; k++)
            overlaps[best / n * n + k] = overlaps[k * n + best % n] = -1;
    }
    for (size_t t = 0; t < s->survey->n_rows; t++)
        s->labels[t] = isnan(known[t]) ? names[s->labels[t]] : (size_t)known[t];
}

static void set_dwell(latens_hmm *model, size_t state, double mean, double *parameters)
{
    const lt_hmm_part *part = model->dwell;
    const double sd = mean + 1;
    part->family->start(&(lt_hmm_guess){part->dim, &mean, &sd, 0}, parameters);
    lt_hmm_part_store(part, parameters, state, model->numbers);
}

/* Clusters flicker more than states do, so visits start out longer than theirs. */
static void start_dwell(struct starter *s, size_t state, double *row, double *parameters)
{
    const double stay = row[state],
                 mean = (0.5 + stay / (1 - stay)) * (1 + 2 * lt_random_uniform(&s->random));
    set_dwell(s->model, state, mean, parameters);
    for (size_t j = 0; j < s->model->n_states; j++)
        row[j] = j == state ? 0 : row[j] / (1 - stay);
}

latens_status lt_hmm_follow_guide(latens_hmm *model, const latens_hmm *guide, latens_error *error)
{
    const size_t n = model->n_states;
    double *parameters = lt_alloc(model->dwell->n_values, sizeof *parameters);
    if (!parameters)
        return lt_fail_memory(error);
    for (size_t k = 0; k < n; k++) {
        const double *from = guide->transition + k * n, least = 1e-6;
        const double leaving = 1 - from[k] + (double)(n - 1) * least;
        set_dwell(model, k, fmin(0.1 + from[k] / leaving, (double)model->spec.longest_dwell),
                  parameters);
        for (size_t j = 0; j < n; j++)
            model->transition[k * n + j] = j == k ? 0 : (from[j] + least) / leaving;
        for (size_t i = 0; i < model->n_parts; i++) {
            const lt_hmm_argument *own = model->parts[i].arguments,
                                  *given = guide->parts[i].arguments;
            for (size_t a = 0; a < model->parts[i].n_arguments; a++)
                memcpy(model->numbers + own[a].offset + k * own[a].step,
                       guide->numbers + given[a].offset + k * given[a].step,
                       own[a].size * sizeof(double));
        }
    }
    lt_free(parameters);
    return LATENS_OK;
}

static latens_status start_chain(struct starter *s, latens_error *error)
{
    latens_hmm *model = s->model;
    const size_t n = model->n_states;
    double *parameters = LT_NEW(&s->arena, double, model->dwell ? model->dwell->n_values : 0);
    if (!parameters)
        return lt_fail_memory(error);
    memset(model->transition, 0, model->n_transitions * sizeof(double));
    for (size_t t = 0, entry = 0; t < s->survey->n_rows; t++) {
        entry = entry % model->n_rows * n + s->labels[t];
        model->transition[entry] += t >= model->spec.order;
    }
    for (size_t row = 0; row < model->n_rows; row++) {
        model->initial[row % n] = 1 / (double)n;
        blend(model->transition + row * n, NULL, n, &s->random);
        if (model->dwell)
            start_dwell(s, row, model->transition + row * n, parameters);
    }
    return LATENS_OK;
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

/* Even a little of rows that are orders of magnitude away would swamp a state's own. */
static void borrow_only_nearby(const struct starter *s, const double *values, size_t state)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t t = 0; t < s->survey->n_rows; t++) {
        low = s->labels[t] == state && values[t] < low ? values[t] : low;
        high = s->labels[t] == state && values[t] > high ? values[t] : high;
    }
    const double width = high - low;
    for (size_t t = 0; t < s->survey->n_rows && width > 0; t++) {
        if (values[t] < low - width || values[t] > high + width)
            s->weights[t] = 0;
    }
}

struct part_work {
    const lt_hmm_part *part;
    lt_dist_rows rows;
    double *mean, *sd, *storage, *statistics, *parameters, *overall, *shared;
};

static void measure_state(const struct starter *s, const struct part_work *w)
{
    for (size_t i = 0; i < w->part->n_columns + w->part->n_given; i++) {
        const size_t slot = w->part->first_slot + i;
        const double *values = s->survey->columns[slot], centre = s->survey->mean[slot];
        double total = 0, sum = 0, squares = 0;
        for (size_t t = 0; t < w->rows.n; t++) {
            const double weight = isnan(values[t]) ? 0 : s->weights[t],
                         gap = weight > 0 ? values[t] - centre : 0;
            total += weight;
            sum += weight * gap;
            squares += weight * gap * gap;
        }
        w->mean[i] = centre + sum / total;
        w->sd[i] =
            fmax(sqrt(fmax(squares - sum * sum / total, 0) / total), s->survey->sd_floor[slot]);
    }
}

/* A centred part's `mean` is a level rather than an intercept, so it stays at the guess. */
static latens_status fit_weighted(const struct starter *s, const struct part_work *w, size_t state,
                                  latens_error *error)
{
    const lt_hmm_part *part = w->part;
    const double *centre = lt_hmm_centre(&s->problem->data, part);
    weigh_rows(s, state);
    if (lt_hmm_starts_in_logs(part, s->start))
        borrow_only_nearby(s, w->rows.columns[0], state);
    measure_state(s, w);
    part->family->start(&(lt_hmm_guess){part->dim, w->mean, w->sd,
                                        s->model->spec.emissions[part->emission].n_trials},
                        w->parameters);
    if (part->family->zero_mass)
        w->parameters[part->n_values - 1] = 0.5;
    const size_t n_rounds = part->centred                                      ? 0
                            : part->family->rough_fit || part->family->mixture ? ROUGH_ROUNDS
                                                                               : 1;
    for (size_t round = 0; round < n_rounds; round++) {
        lt_dist_fixed current;
        lt_dist_fault fault;
        if (!lt_dist_prepare(part->dist, part->dim, w->parameters, w->storage, &current, &fault))
            return lt_fail(
                error, LATENS_INPUT, "column %s has no starting values as %s; rescale it",
                lt_hmm_column_label(s->model, part->first_column).chars, part->family->name);
        memset(w->statistics, 0, part->n_statistics * sizeof(double));
        lt_dist_rows rows = w->rows;
        rows.shared = lt_dist_share_for_statistics(&current, &rows, w->shared);
        lt_dist_accumulate(&current, &rows, s->weights, centre, w->statistics);
        lt_dist_fit(&current, w->statistics, centre, s->survey->sd_floor + part->first_slot,
                    w->rows.work, w->parameters);
    }
    return LATENS_OK;
}

/* What the sample of rows never shows may yet be in the data, and a fit cannot leave a zero. */
static void leave_boundaries(const struct starter *s, const lt_hmm_part *part, double *values)
{
    const double margin = 0.1 / (double)s->survey->n_rows;
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        for (size_t i = 0; i < a->size; i++, values++) {
            if (a->range == LT_HMM_SIMPLEX)
                *values += margin * (1 / (double)a->size - *values);
            else if (a->range == LT_HMM_PROBABILITY)
                *values = *values == 0 ? margin : *values == 1 ? 1 - margin : *values;
            else if (a->range == LT_HMM_NONNEGATIVE && *values == 0)
                *values = margin;
        }
    }
}

static latens_status start_part(struct starter *s, const lt_hmm_part *part, latens_error *error)
{
    const size_t n_slots = part->n_columns + part->n_given;
    lt_arena arena = {0};
    const struct part_work w = {
        .part = part,
        .rows = {s->survey->n_rows, (const double *const *)s->survey->columns + part->first_slot,
                 NULL, LT_NEW(&arena, double, lt_dist_work_size(part->dist, part->dim))},
        .mean = LT_NEW(&arena, double, n_slots),
        .sd = LT_NEW(&arena, double, n_slots),
        .storage = LT_NEW(&arena, double, lt_dist_fixed_size(part->dist, part->dim)),
        .statistics = LT_NEW(&arena, double, part->n_statistics),
        .parameters = LT_NEW(&arena, double, part->n_values),
        .shared = LT_NEW(&arena, double, LT_DIST_MOST_SHARED * s->survey->n_rows),
        .overall = LT_NEW(&arena, double, part->n_values)};
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status && part->family->symbols && !(status = fit_weighted(s, &w, SIZE_MAX, error)))
        memcpy(w.overall, w.parameters, part->n_values * sizeof(double));
    for (size_t k = 0; k < s->model->n_states && !status; k++) {
        status = fit_weighted(s, &w, k, error);
        if (part->family->symbols)
            blend(w.parameters, w.overall, part->dim, &s->random);
        else if (!status)
            leave_boundaries(s, part, w.parameters);
        lt_hmm_part_store(part, w.parameters, k, s->model->numbers);
    }
    lt_arena_free(&arena);
    return status;
}

static latens_status label_rows(struct starter *s, latens_error *error)
{
    const latens_hmm *guide = s->problem->guide;
    if (guide && !s->model->dwell)
        return lt_hmm_regroup_rows(guide, s->survey, s->start, &s->random, s->labels, &s->arena,
                                   error);
    const lt_hmm_clustering how = {s->model->n_states, s->start, &s->random};
    return lt_hmm_cluster_rows(s->model, s->survey, how, s->labels, &s->arena, error);
}

latens_status lt_hmm_choose_start(latens_hmm *model, const lt_hmm_problem *problem, size_t start,
                                  latens_error *error)
{
    const lt_hmm_survey *survey = &problem->survey;
    const size_t n_named = survey->known ? model->n_states : 0;
    struct starter s = {
        model, problem, survey, .start = start,
        .random = {.stream = lt_substream(lt_stream_from_seed(problem->options->seed), start)}};
    s.labels = LT_ZEROED(&s.arena, size_t, survey->n_rows);
    s.weights = LT_NEW(&s.arena, double, survey->n_rows);
    double *overlaps = LT_ZEROED(&s.arena, double, n_named *n_named);
    size_t *names = LT_ZEROED(&s.arena, size_t, n_named);
    latens_status status = s.arena.failed ? lt_fail_memory(error) : label_rows(&s, error);
    if (!status && survey->known)
        follow_known(&s, overlaps, names);
    if (!status)
        status = start_chain(&s, error);
    for (size_t i = 0; i < model->n_parts && !status; i++)
        status = start_part(&s, &model->parts[i], error);
    lt_arena_free(&s.arena);
    return status;
}
