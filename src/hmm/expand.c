#include "hmm/expand.h"

#include "base/error.h"

#include <string.h>

/* Two states pass LATENS_MAX_STATES beyond this order. */
enum { MOST_ORDER = 13 };
enum { USUAL_LONGEST_DWELL = 50, MOST_STATIONARY = 2048, MOST_VARYING = 256 };

static size_t power(size_t base, size_t exponent)
{
    size_t result = 1;
    for (size_t i = 0; i < exponent; i++)
        result = lt_times(result, base);
    return result;
}

static latens_status check_combination(const latens_hmm *model, const latens_hmm_spec *shape,
                                       latens_error *error)
{
    const char *other = model->memory         ? "a history of states"
                        : shape->n_covariates ? "covariates on the transitions"
                                              : NULL;
    if (shape->dwell && (other || shape->targets))
        return lt_fail(error, LATENS_INPUT, "dwell times cannot go with %s",
                       other ? other : "sparse transitions");
    if (shape->targets && other)
        return lt_fail(error, LATENS_INPUT, "sparse transitions cannot go with %s", other);
    if (shape->longest_dwell && !shape->dwell)
        return lt_fail(error, LATENS_INPUT, "longest_dwell needs a family of dwell times");
    if (shape->dwell && shape->n_states < 2)
        return lt_fail(error, LATENS_INPUT, "dwell times need at least two states");
    return LATENS_OK;
}

static size_t most_chain_states(const latens_hmm_spec *shape)
{
    return shape->n_covariates ? MOST_VARYING
           : shape->stationary ? MOST_STATIONARY
                               : LATENS_MAX_STATES;
}

size_t lt_hmm_longer_dwell(const latens_hmm *model)
{
    const size_t now = model->spec.longest_dwell;
    const size_t next = lt_min(2 * now, most_chain_states(&model->spec) / model->n_states);
    return next > now ? next : 0;
}

latens_status lt_hmm_size_chain(latens_hmm *model, const latens_hmm_spec *shape,
                                size_t *n_chain_states, latens_error *error)
{
    latens_hmm_spec *spec = &model->spec;
    spec->order = lt_max(shape->order, 1);
    if (spec->order > MOST_ORDER)
        return lt_fail(error, LATENS_LIMIT, "an order of %zu is more than the limit of %d",
                       spec->order, MOST_ORDER);
    model->memory = spec->order - 1;
    for (size_t i = 0; i < shape->n_emissions; i++) {
        if (shape->emissions[i].centred)
            model->memory =
                lt_max(model->memory, lt_min(shape->emissions[i].lags, LT_HMM_MOST_LAGS));
    }
    spec->longest_dwell = !shape->dwell          ? 0
                          : shape->longest_dwell ? shape->longest_dwell
                                                 : USUAL_LONGEST_DWELL;
    const size_t n = *n_chain_states =
        lt_times(power(shape->n_states, model->memory + 1), lt_max(spec->longest_dwell, 1));
    model->n_rows = power(shape->n_states, spec->order);
    const size_t limit = most_chain_states(shape);
    if (n > limit)
        return lt_fail(
            error, LATENS_LIMIT, "the chain would have %.4g states%s, more than the limit of %zu%s",
            (double)n, n > shape->n_states ? " (one for each history or dwell time)" : "", limit,
            shape->n_covariates ? " with covariates on the transitions"
            : shape->stationary ? " with a stationary start"
                                : "");
    return check_combination(model, shape, error);
}

static size_t group_size(const latens_hmm *model)
{
    return model->markov.n_states / model->n_states;
}

size_t lt_hmm_entry_state(const latens_hmm *model, size_t state)
{
    size_t chain_state = state;
    for (size_t i = 0; i < model->memory; i++)
        chain_state = chain_state * model->n_states + state;
    return model->dwell ? state * group_size(model) : chain_state;
}

size_t lt_hmm_earlier_state(const latens_hmm *model, size_t chain_state, size_t back)
{
    return chain_state / power(model->n_states, model->memory - back) % model->n_states;
}

static lt_edge history_edge(const latens_hmm *model, size_t size, size_t from, size_t next)
{
    size_t row = 0;
    for (size_t back = model->spec.order; back--;)
        row = row * model->n_states + lt_hmm_earlier_state(model, from, back);
    return (lt_edge){(int32_t)from, (int32_t)(next * size + from / model->n_states),
                     row * model->n_states + next};
}

/* The step to the state itself is that which goes on with the visit. */
static lt_edge dwell_edge(const latens_hmm *model, size_t size, size_t from, size_t next)
{
    const size_t lasted = next == from / size ? lt_min(from % size + 1, size - 1) : 0;
    return (lt_edge){(int32_t)from, (int32_t)(next * size + lasted), from * model->n_states + next};
}

static lt_edges list_edges(latens_hmm *model, size_t n_chain_states, const double *transition)
{
    const latens_hmm_spec *spec = &model->spec;
    const size_t n = model->n_states, size = n_chain_states / n;
    if (!spec->targets && !model->dwell && size == 1)
        return transition && !spec->n_covariates ? lt_edges_of(transition, n, &model->arena)
                                                 : (lt_edges){0};
    const size_t count = spec->targets ? spec->n_entries : n_chain_states * n;
    lt_edge *all = LT_NEW(&model->arena, lt_edge, count);
    for (size_t e = 0; all && e < count; e++) {
        all[e] = spec->targets
                     ? (lt_edge){spec->sources[e], spec->targets[e], e}
                     : (model->dwell ? dwell_edge : history_edge)(model, size, e / n, e % n);
    }
    return (lt_edges){all, count, model->dwell ? count : model->n_transitions};
}

void lt_hmm_make_chain(latens_hmm *model, size_t n_chain_states, const double *transition)
{
    lt_arena *arena = &model->arena;
    lt_markov *markov = &model->markov;
    const size_t n = model->n_states, size = n_chain_states / n;
    const lt_edges edges = list_edges(model, n_chain_states, transition);
    if (arena->failed)
        return;
    lt_markov_init(markov, n_chain_states, edges, model->spec.n_covariates, arena);
    model->chain_initial = LT_ZEROED(arena, double, n_chain_states);
    model->log_leaving = model->dwell ? LT_NEW(arena, double, n_chain_states) : NULL;
    model->steps = model->dwell ? LT_NEW(arena, double, edges.n_places) : model->transition;
    if (size == 1)
        return;
    size_t *starts = LT_NEW(arena, size_t, n + 1);
    int32_t *group_of = LT_NEW(arena, int32_t, n_chain_states);
    for (size_t k = 0; starts && k <= n; k++)
        starts[k] = k * size;
    for (size_t i = 0; group_of && i < n_chain_states; i++)
        group_of[i] = (int32_t)(i / size);
    markov->n_groups = n;
    markov->group_starts = starts;
    markov->group_of = group_of;
}

void lt_hmm_advance(const latens_hmm *model, const double *steps, const double *from, double *to)
{
    const lt_edges edges = model->markov.edges;
    const size_t n = model->markov.n_states;
    memset(to, 0, n * sizeof *to);
    for (size_t e = 0; e < edges.count; e++)
        to[edges.all[e].to] += from[edges.all[e].from] * steps[edges.all[e].place];
    for (size_t i = 0; i < n && !edges.all; i++) {
#pragma omp simd
        for (size_t j = 0; j < n; j++)
            to[j] += from[i] * steps[i * n + j];
    }
}

void lt_hmm_fold_steps(const latens_hmm *model, const double *by_place, double *counts)
{
    const size_t n = model->n_states;
    memset(counts, 0, n * n * sizeof *counts);
    for (size_t from = 0; from < model->markov.n_states; from++) {
        for (size_t j = 0; j < n; j++)
            counts[lt_hmm_owner(model, from) * n + j] += by_place[from * n + j];
    }
}
