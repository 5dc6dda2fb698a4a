#include "chain/markov.h"

#include "base/error.h"
#include "base/number.h"
#include "chain/emissions.h"

#include <latens/chain.h>

#include <math.h>

void lt_markov_init(lt_markov *markov, size_t n_states, const double *varying, lt_arena *arena)
{
    lt_kernel_set set = lt_active_set;
    if (set == LT_SET_AVX512 && n_states <= 4)
        set = LT_SET_AVX2;
    size_t stride = lt_round_up(n_states, (size_t)2 << set);
    *markov = (lt_markov){.n_states = n_states,
                          .set = set,
                          .stride = stride,
                          .pitch = stride % 32 ? stride : stride + LT_MOST_LANES,
                          .varying = varying};
    markov->initial = LT_ZEROED(arena, double, stride);
    markov->log_initial = LT_NEW(arena, double, stride);
    for (int form = 0; form < LT_N_FORMS && !varying; form++)
        markov->forms[form] = LT_NEW(arena, double, (n_states + 1) * markov->pitch);
}

void lt_markov_pack(const lt_markov *markov, const double *transition, int form, double *packed)
{
    const size_t n = markov->n_states, pitch = markov->pitch;
    const bool by_target = form & LT_BY_TARGET;
    for (size_t i = 0; i < n; i++) {
        const double *row = transition + i * n;
        double scale = 1 / lt_probability_divisor(row, n);
        for (size_t j = 0; j < n; j++)
            packed[by_target ? j * pitch + i : i * pitch + j] = row[j] * scale;
        packed[n * pitch + i] = 1;
    }
    for (size_t i = 0; i <= n; i++) {
        for (size_t j = n; j < pitch; j++)
            packed[i * pitch + j] = form == LT_BY_SOURCE ? packed[i * pitch] : 0;
    }
    if (form & LT_IN_LOGS)
        LT_KERNELS(lt_emission_kernels)->take_logs(packed, (n + 1) * pitch, packed);
}

double lt_least_positive(const double *values, size_t count, double least)
{
    for (size_t i = 0; i < count; i++)
        least = values[i] > 0 && values[i] < least ? values[i] : least;
    return least;
}

void lt_markov_set(lt_markov *markov, const double *initial, const double *transition)
{
    const size_t n = markov->n_states;
    double divisor = lt_probability_divisor(initial, n);
    for (size_t i = 0; i < n; i++)
        markov->initial[i] = initial[i] / divisor;
    LT_KERNELS(lt_emission_kernels)
        ->take_logs(markov->initial, markov->stride, markov->log_initial);
    if (markov->varying)
        return;
    for (int form = 0; form < LT_N_FORMS; form++)
        lt_markov_pack(markov, transition, form, markov->forms[form]);
    markov->smallest = lt_least_positive(transition, n * n, 1);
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

static double sum_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

latens_status lt_check_probabilities(const double *probs, size_t count, latens_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!(probs[i] >= 0))
            return lt_fail(error, LATENS_INPUT, "entry %zu is %s, which is not a probability", i,
                           lt_format_number(probs[i]).chars);
    }
    /* The slack lets in thirds written as 0.3333, whose sum rounds to just outside 1e-4. */
    double sum = sum_of(probs, count);
    if (fabs(sum - 1) > 1e-4 + 1e-12)
        return lt_fail(error, LATENS_INPUT, "the probabilities add up to %s, but must add up to 1",
                       lt_format_number(round(sum * 1e9) / 1e9).chars);
    return LATENS_OK;
}

double lt_probability_divisor(const double *probs, size_t count)
{
    double sum = sum_of(probs, count);
    return fabs(sum - 1) <= 1e-12 ? 1 : sum;
}

void lt_code_table_init(lt_code_table *table, const lt_markov *markov, size_t n_symbols,
                        lt_arena *arena)
{
    size_t n_codes = n_symbols + 1;
    *table = (lt_code_table){.n_codes = n_codes};
    table->scaled = LT_ZEROED(arena, double, lt_times(n_codes, markov->stride));
    table->logs = LT_NEW(arena, double, lt_times(n_codes, markov->stride));
    table->shifts = LT_NEW(arena, double, n_codes);
}

void lt_code_table_set(lt_code_table *table, const lt_markov *markov, const double *probs)
{
    /* A tile of symbols that are all more likely than this cannot underflow unshifted. */
    const double rare = 1e-3;
    const size_t n_symbols = table->n_codes - 1, size = table->n_codes * markov->stride;
    table->shifted = false;
    for (size_t code = 0; code <= n_symbols; code++) {
        double *row = table->scaled + code * markov->stride, top = 0;
        for (size_t k = 0; k < markov->n_states; k++) {
            row[k] = code < n_symbols ? probs[k * n_symbols + code] : 1;
            top = row[k] > top ? row[k] : top;
        }
        table->shifts[code] = 0;
        if (top > 0 && top < rare) {
            table->shifted = true;
            table->shifts[code] = log(top);
            for (size_t k = 0; k < markov->n_states; k++)
                row[k] /= top;
        }
    }
    table->smallest = lt_least_positive(table->scaled, size, 1);
    LT_KERNELS(lt_emission_kernels)->take_logs(table->scaled, size, table->logs);
}
