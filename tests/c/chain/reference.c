#include "chain/reference.h"

#include "numeric/random.h"

#include <math.h>

typedef long double wide;

static const double *matrix_at(const latens_chain *chain, size_t t)
{
    return chain->transition + (chain->time_varying ? t * chain->n_states * chain->n_states : 0);
}

static wide largest(const wide *terms, size_t n)
{
    wide top = -INFINITY;
    for (size_t i = 0; i < n; i++)
        top = terms[i] > top ? terms[i] : top;
    return top;
}

static wide log_sum(const wide *terms, size_t n)
{
    wide top = largest(terms, n), sum = 0;
    for (size_t i = 0; i < n && top > -INFINITY; i++)
        sum += exp((double)(terms[i] - top));
    return top + log((double)sum);
}

struct work {
    const latens_chain *chain;
    reference *result;
    wide *filtered, *terms, *now, *next, *best, *next_best; /* logs; filtered is (T, K) */
    double *log_matrix;
};

static void take_log_matrix(struct work *w, size_t t, bool first)
{
    const size_t n = w->chain->n_states;
    for (size_t i = 0; (first || w->chain->time_varying) && i < n * n; i++)
        w->log_matrix[i] = log(matrix_at(w->chain, t)[i]);
}

static void forward(struct work *w, size_t first, size_t end)
{
    const size_t n = w->chain->n_states;
    for (size_t j = 0; j < n; j++)
        w->now[j] = w->next_best[j] = log(w->chain->initial[j]);
    for (size_t t = first; t < end; t++) {
        wide *row = w->filtered + t * n;
        for (size_t j = 0; j < n; j++) {
            w->result->predicted[t * n + j] = exp((double)w->now[j]);
            row[j] = w->now[j] + w->chain->log_likelihoods[t * n + j];
            w->best[j] = w->next_best[j] + w->chain->log_likelihoods[t * n + j];
        }
        wide increment = log_sum(row, n);
        w->result->loglik += w->result->increments[t] = (double)increment;
        for (size_t j = 0; j < n; j++)
            w->result->filtered[t * n + j] = exp((double)(row[j] -= increment));
        if (t + 1 == end) {
            w->result->best_logprob += (double)largest(w->best, n);
            return;
        }
        take_log_matrix(w, t, t == first);
        for (size_t j = 0; j < n; j++) {
            for (size_t i = 0; i < n; i++)
                w->terms[i] = row[i] + w->log_matrix[i * n + j];
            w->now[j] = log_sum(w->terms, n);
            for (size_t i = 0; i < n; i++)
                w->terms[i] = w->best[i] + w->log_matrix[i * n + j];
            w->next_best[j] = largest(w->terms, n);
        }
    }
}

static void backward(struct work *w, size_t first, size_t end)
{
    const size_t n = w->chain->n_states;
    for (size_t t = end; t-- > first;) {
        const wide *row = w->filtered + t * n;
        if (t + 1 < end)
            take_log_matrix(w, t, t + 2 == end);
        for (size_t i = 0; i < n; i++) {
            for (size_t j = 0; j < n && t + 1 < end; j++) {
                w->terms[j] = w->log_matrix[i * n + j] + w->next[j];
                w->result->transition_counts[i * n + j] += exp((double)(row[i] + w->terms[j]));
            }
            w->now[i] = t + 1 < end ? log_sum(w->terms, n) : 0;
        }
        for (size_t i = 0; i < n; i++)
            w->terms[i] = row[i] + w->now[i];
        wide total = log_sum(w->terms, n);
        for (size_t i = 0; i < n; i++) {
            w->result->smoothed[t * n + i] = exp((double)(w->terms[i] - total));
            w->next[i] =
                w->now[i] - total + w->chain->log_likelihoods[t * n + i] - w->result->increments[t];
        }
    }
}

reference reference_run(const latens_chain *chain, lt_arena *arena)
{
    const size_t n = chain->n_states, size = n * chain->n_rows;
    reference result = {.filtered = LT_NEW(arena, double, size),
                        .predicted = LT_NEW(arena, double, size),
                        .increments = LT_NEW(arena, double, chain->n_rows),
                        .smoothed = LT_NEW(arena, double, size),
                        .transition_counts = LT_ZEROED(arena, double, n *n)};
    wide *rows = LT_NEW(arena, wide, 5 * n);
    struct work work = {chain,        &result,      LT_NEW(arena, wide, size),
                        rows,         rows + n,     rows + 2 * n,
                        rows + 3 * n, rows + 4 * n, LT_NEW(arena, double, n *n)};
    for (size_t i = 0, first = 0; i < chain->n_sequences; first += chain->lengths[i++]) {
        forward(&work, first, first + chain->lengths[i]);
        backward(&work, first, first + chain->lengths[i]);
    }
    return result;
}

double reference_path_logprob(const latens_chain *chain, const int32_t *states)
{
    const size_t n = chain->n_states;
    wide total = 0;
    for (size_t i = 0, first = 0; i < chain->n_sequences; first += chain->lengths[i++]) {
        for (size_t t = first; t < first + chain->lengths[i]; t++) {
            const double *from =
                t == first ? chain->initial : matrix_at(chain, t - 1) + (size_t)states[t - 1] * n;
            total += log(from[states[t]]) + chain->log_likelihoods[t * n + (size_t)states[t]];
        }
    }
    return (double)total;
}

static double random_weight(chain_kind kind, size_t from, size_t to, size_t n, lt_random *random)
{
    const double u = lt_random_uniform(random);
    switch (kind) {
    case SPARSE:
        return to == (from + 1) % n || lt_random_uniform(random) < 2.0 / (double)n ? u : 0;
    case LEFT_TO_RIGHT:
        return to == from ? 1 : to == from + 1 ? 0.02 * u : 0;
    case STICKY:
        return to == from ? 1 : 1e-7 * u;
    case TINY:
        return to == from ? 1 : pow(10, -300 * u);
    case BANDED:
        return to + 2 >= from && to <= from + 2 ? u : 0;
    case HUB:
        return to == (from + 1) % n || to % 20 == 0 ? u : 0;
    case CYCLE:
        return to == (from + 1) % n;
    default:
        return u;
    }
}

static void random_row(chain_kind kind, size_t from, size_t n, lt_random *random, double *row)
{
    double sum = 0;
    for (size_t j = 0; j < n; j++)
        sum += row[j] = random_weight(kind, from, j, n, random);
    for (size_t j = 0; j < n; j++)
        row[j] /= sum;
}

static size_t random_state(const double *probs, size_t n, lt_random *random)
{
    double left = lt_random_uniform(random);
    size_t state = 0;
    for (size_t j = 0; j < n && left >= 0; left -= probs[j++])
        state = probs[j] > 0 ? j : state;
    return state;
}

/* Rows favour a state that wanders freely, so they often contradict the model. `possible` is a
 * state that the model can be in, and is never ruled out. */
static void random_likelihoods(chain_recipe recipe, size_t favoured, size_t possible,
                               lt_random *random, double *row)
{
    const double scale = recipe.outliers && !lt_random_below(random, 150) ? 3000 : recipe.sharpness;
    for (size_t j = 0; j < recipe.n_states; j++) {
        row[j] = scale * (log(lt_random_uniform(random)) - (j != favoured));
        if (recipe.impossible_states && j != possible && lt_random_below(random, 2))
            row[j] = -INFINITY;
    }
}

latens_chain random_chain(chain_recipe recipe, lt_arena *arena)
{
    const size_t n = recipe.n_states, n_matrices = recipe.time_varying ? recipe.n_rows - 1 : 1;
    lt_random random = {.stream = lt_stream_from_seed(recipe.seed)};
    double *initial = LT_NEW(arena, double, n),
           *transition = LT_NEW(arena, double, n_matrices *n *n);
    double *likelihoods = LT_ZEROED(arena, double, recipe.n_rows *n);
    size_t *lengths = LT_NEW(arena, size_t, recipe.n_sequences);
    const latens_chain chain = {n,          recipe.n_rows,       initial,
                                transition, recipe.time_varying, likelihoods,
                                lengths,    recipe.n_sequences};
    random_row(recipe.kind == CYCLE ? DENSE : recipe.kind, 0, n, &random, initial);
    for (size_t i = 0; i < n_matrices * n; i++)
        random_row(recipe.kind, i % n, n, &random, transition + i * n);
    for (size_t i = 0, first = 0, favoured = 0, state = 0; i < recipe.n_sequences;
         first += lengths[i++]) {
        const size_t left = recipe.n_rows - first, n_left = recipe.n_sequences - i;
        lengths[i] =
            n_left == 1 ? left : lt_random_below(&random, lt_min(2 * left / n_left, left) + 1);
        for (size_t t = first; t < first + lengths[i]; t++) {
            state = random_state(t == first ? initial : matrix_at(&chain, t - 1) + state * n, n,
                                 &random);
            favoured = lt_random_below(&random, 40) ? favoured : lt_random_below(&random, n);
            if (!recipe.gaps || t * 10 / recipe.n_rows % 5 != 3)
                random_likelihoods(recipe, favoured, state, &random, likelihoods + t * n);
        }
    }
    return chain;
}
