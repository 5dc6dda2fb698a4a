#include "chain/markov.h"

#include "base/error.h"
#include "base/number.h"
#include "chain/emissions.h"
#include "dist/fixed.h"

#include <latens/chain.h>

#include <math.h>

enum { FEWEST_SPARSE_STATES = 12, LEAST_PRUNED_COST = 100 };

static size_t lanes_of(const lt_markov *markov)
{
    return (size_t)2 << markov->set;
}

static void choose_layout(lt_markov *markov, lt_arena *arena)
{
    const size_t n = markov->n_states;
    if (!markov->edges.all || n < FEWEST_SPARSE_STATES)
        return;
    for (int form = LT_BY_SOURCE; form <= LT_BY_TARGET; form++)
        lt_terms_init(&markov->terms[form], markov->edges, form == LT_BY_TARGET, markov->stride,
                      lanes_of(markov), arena);
    /* A dense product falls short of its peak for one stretch alone, and far short in logs. */
    const size_t cost = (markov->terms[0].cost + markov->terms[1].cost) / 2;
    if (cost < 3 * markov->cost / 2) {
        markov->layout = LT_SPARSE;
        markov->cost = cost;
    }
}

void lt_markov_init(lt_markov *markov, size_t n_states, lt_edges edges, bool varying,
                    lt_arena *arena)
{
    lt_kernel_set set = lt_active_set;
    if (set == LT_SET_AVX512 && n_states <= 4)
        set = LT_SET_AVX2;
    if (n_states <= 2 && !varying)
        set = LT_SET_BASE;
    const size_t lanes = (size_t)2 << set, stride = lt_round_up(n_states, lanes);
    *markov = (lt_markov){.n_states = n_states,
                          .layout = varying ? LT_VARYING : LT_DENSE,
                          .set = set,
                          .stride = stride,
                          .pitch = stride % 32 ? stride : stride + LT_MOST_LANES,
                          .cost = n_states * stride / lanes * (varying ? 16 : 1) / 2,
                          .edges = edges.all ? edges : (lt_edges){.n_places = n_states * n_states},
                          .n_groups = n_states};
    markov->initial = LT_ZEROED(arena, double, stride);
    markov->log_initial = LT_NEW(arena, double, stride);
    if (!varying)
        choose_layout(markov, arena);
    for (int form = 0; form < LT_N_FORMS && markov->layout == LT_DENSE; form++) {
        const size_t size = (n_states + 1) * markov->pitch;
        double *packed = markov->forms[form] = LT_ZEROED(arena, double, size);
        for (size_t i = 0; packed && form == LT_BY_SOURCE && i < n_states; i++) {
            for (size_t j = n_states; j < stride; j++)
                packed[i * markov->pitch + j] = 1;
        }
        for (size_t j = 0; packed && j < n_states; j++)
            packed[n_states * markov->pitch + j] = 1;
    }
    for (size_t form = 0; form < 2 && markov->layout == LT_DENSE; form++) {
        markov->ways[form].inputs = LT_ZEROED(arena, int32_t, LT_MOST_WAYS * stride);
        markov->ways[form].logs = LT_NEW(arena, double, LT_MOST_WAYS *stride);
    }
    if (markov->layout == LT_DENSE && markov->cost >= LEAST_PRUNED_COST) {
        markov->log_stays = LT_ZEROED(arena, double, stride);
        markov->log_best_moves = LT_ZEROED(arena, double, stride);
    }
}

lt_edges lt_edges_of(const double *transition, size_t n_states, lt_arena *arena)
{
    const size_t size = n_states * n_states;
    size_t count = 0;
    for (size_t i = 0; i < size && n_states >= FEWEST_SPARSE_STATES; i++)
        count += transition[i] != 0;
    lt_edge *all = count && count <= size / 4 ? LT_NEW(arena, lt_edge, count) : NULL;
    for (size_t i = 0, e = 0; all && i < size; i++) {
        if (transition[i] != 0)
            all[e++] = (lt_edge){(int32_t)(i / n_states), (int32_t)(i % n_states), i};
    }
    return (lt_edges){all, count, size};
}

double lt_least_positive(const double *values, size_t count, double least)
{
    for (size_t i = 0; i < count; i++)
        least = values[i] > 0 && values[i] < least ? values[i] : least;
    return least;
}

static double divisor_of_sum(double sum)
{
    return fabs(sum - 1) <= 1e-12 ? 1 : sum;
}

static void set_from_matrix(lt_markov *markov, const double *transition)
{
    const size_t n = markov->n_states, pitch = markov->pitch;
    for (size_t i = 0; i < n; i++) {
        const double *row = transition + i * n, scale = 1 / lt_probability_divisor(row, n);
        for (size_t j = 0; j < n; j++)
            markov->forms[LT_BY_SOURCE][i * pitch + j] =
                markov->forms[LT_BY_TARGET][j * pitch + i] = row[j] * scale;
    }
}

static void set_from_edges(lt_markov *markov, const double *transition)
{
    const lt_edge *edges = markov->edges.all;
    for (size_t first = 0, end = 0; first < markov->edges.count; first = end) {
        double sum = 0;
        for (; end < markov->edges.count && edges[end].from == edges[first].from; end++)
            sum += transition[edges[end].place];
        const double scale = 1 / divisor_of_sum(sum);
        for (size_t e = first; e < end; e++) {
            const size_t from = (size_t)edges[e].from, to = (size_t)edges[e].to;
            const double value = transition[edges[e].place] * scale;
            if (markov->layout == LT_DENSE)
                markov->forms[LT_BY_SOURCE][from * markov->pitch + to] =
                    markov->forms[LT_BY_TARGET][to * markov->pitch + from] = value;
            for (size_t form = 0; form < 2 && markov->layout == LT_SPARSE; form++)
                markov->terms[form].weights[markov->terms[form].positions[e]] = value;
        }
    }
}

static void set_ways(lt_markov *markov, int form)
{
    lt_ways *ways = &markov->ways[form];
    const double *logs = markov->forms[form | LT_IN_LOGS];
    const size_t n = markov->n_states, stride = markov->stride;
    ways->count = 0;
    for (size_t j = 0; j < stride; j++) {
        size_t count = 0;
        for (size_t i = 0; i < n && j < n; i++) {
            if (logs[i * markov->pitch + j] == -INFINITY)
                continue;
            if (count == LT_MOST_WAYS) {
                ways->count = 0;
                return;
            }
            ways->inputs[count * stride + j] = (int32_t)i;
            ways->logs[count++ * stride + j] = logs[i * markov->pitch + j];
        }
        ways->count = lt_max(ways->count, count);
        for (; count < LT_MOST_WAYS; count++)
            ways->logs[count * stride + j] = -INFINITY;
    }
}

static void set_best_moves(lt_markov *markov)
{
    double *best = markov->log_best_moves;
    for (size_t i = 0; i < markov->n_states; i++)
        best[i] = -INFINITY;
    for (size_t j = 0; j < markov->n_states; j++) {
        const double *into = markov->forms[LT_BY_TARGET | LT_IN_LOGS] + j * markov->pitch;
        const double own = best[j];
#pragma omp simd
        for (size_t i = 0; i < markov->n_states; i++)
            best[i] = into[i] > best[i] ? into[i] : best[i];
        best[j] = own;
        markov->log_stays[j] = into[j];
    }
}

void lt_markov_set(lt_markov *markov, const double *initial, const double *transition)
{
    const struct lt_emission_kernels *kernels = LT_KERNELS(lt_emission_kernels);
    const size_t n = markov->n_states;
    const double divisor = lt_probability_divisor(initial, n);
    for (size_t i = 0; i < n; i++)
        markov->initial[i] = initial[i] / divisor;
    kernels->take_logs(markov->initial, markov->stride, markov->log_initial);
    if (markov->layout == LT_VARYING)
        return;
    if (markov->edges.all)
        set_from_edges(markov, transition);
    else
        set_from_matrix(markov, transition);
    for (int form = LT_BY_SOURCE; form <= LT_BY_TARGET; form++) {
        const lt_terms *terms = &markov->terms[form];
        if (markov->layout == LT_SPARSE)
            kernels->take_logs(terms->weights, terms->count * lanes_of(markov), terms->logs);
        else
            kernels->take_logs(markov->forms[form], (n + 1) * markov->pitch,
                               markov->forms[form | LT_IN_LOGS]);
        if (markov->layout == LT_DENSE)
            set_ways(markov, form);
    }
    if (markov->log_stays)
        set_best_moves(markov);
    markov->smallest = lt_least_positive(transition, markov->edges.n_places, 1);
}

void lt_markov_set_tiny(lt_markov *markov, size_t from, size_t to, double log_probability)
{
    markov->smallest = 0;
    markov->ways[LT_BY_SOURCE].count = markov->ways[LT_BY_TARGET].count = 0;
    markov->forms[LT_BY_SOURCE | LT_IN_LOGS][from * markov->pitch + to] = log_probability;
    markov->forms[LT_BY_TARGET | LT_IN_LOGS][to * markov->pitch + from] = log_probability;
    if (markov->log_stays && from == to)
        markov->log_stays[from] = log_probability;
    else if (markov->log_stays)
        markov->log_best_moves[from] = fmax(markov->log_best_moves[from], log_probability);
}

void lt_markov_set_tiny_edge(lt_markov *markov, size_t edge, double log_probability)
{
    if (markov->layout == LT_DENSE) {
        const lt_edge ends = markov->edges.all[edge];
        lt_markov_set_tiny(markov, (size_t)ends.from, (size_t)ends.to, log_probability);
        return;
    }
    markov->smallest = 0;
    for (int form = LT_BY_SOURCE; form <= LT_BY_TARGET; form++)
        markov->terms[form].logs[markov->terms[form].positions[edge]] = log_probability;
}

size_t lt_markov_counts_size(const lt_markov *markov)
{
    return markov->layout == LT_SPARSE ? markov->terms[LT_BY_SOURCE].count * lanes_of(markov)
                                       : markov->n_states * markov->stride;
}

void lt_markov_add_counts(const lt_markov *markov, const double *counts, double *total)
{
    const size_t n = markov->n_states;
    const lt_edge *edges = markov->edges.all;
    for (size_t e = 0; e < markov->edges.count; e++)
        total[edges[e].place] +=
            counts[markov->layout == LT_SPARSE
                       ? markov->terms[LT_BY_SOURCE].positions[e]
                       : (size_t)edges[e].from * markov->stride + (size_t)edges[e].to];
    for (size_t i = 0; i < n && !edges; i++) {
#pragma omp simd
        for (size_t j = 0; j < n; j++)
            total[i * n + j] += counts[i * markov->stride + j];
    }
}

latens_status lt_check_n_states(size_t n_states, latens_error *error)
{
    if (!n_states)
        return lt_fail(error, LATENS_INPUT, "a model needs at least one state");
    if (n_states > LATENS_MAX_STATES)
        return lt_fail(error, LATENS_LIMIT, "%zu states are more than the limit of %d", n_states,
                       LATENS_MAX_STATES);
    return LATENS_OK;
}

/* In several parts, so that no addition waits for the one before. */
static double sum_of(const double *values, size_t count)
{
    enum { PARTS = 16 };
    const size_t whole = count / PARTS * PARTS;
    double parts[PARTS] = {0}, sum = 0;
    for (size_t i = 0; i < whole; i += PARTS) {
#pragma GCC unroll 16
        for (size_t j = 0; j < PARTS; j++)
            parts[j] += values[i + j];
    }
    for (size_t j = 0; j < PARTS && whole; j++)
        sum += parts[j];
    for (size_t i = whole; i < count; i++)
        sum += values[i];
    return sum;
}

latens_status lt_check_probabilities(const double *probs, size_t count, latens_error *error)
{
    const double sum = sum_of(probs, count);
    const size_t suspect = isnan(sum) ? 0 : lt_dist_first_beyond(probs, count, 0, INFINITY);
    for (size_t i = suspect; i < count; i++) {
        if (!(probs[i] >= 0))
            return lt_fail(error, LATENS_INPUT, "entry %zu is %s, which is not a probability", i,
                           lt_format_number(probs[i]).chars);
    }
    /* The slack lets in thirds written as 0.3333, whose sum rounds to just outside 1e-4. */
    if (fabs(sum - 1) > 1e-4 + 1e-12)
        return lt_fail(error, LATENS_INPUT, "the probabilities add up to %s, but must add up to 1",
                       lt_format_number(round(sum * 1e9) / 1e9).chars);
    return LATENS_OK;
}

double lt_probability_divisor(const double *probs, size_t count)
{
    return divisor_of_sum(sum_of(probs, count));
}
