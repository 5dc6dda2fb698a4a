#include "bayes/changes.h"

#include <math.h>
#include <string.h>

#define NEGLIGIBLE 1e-17

/* The probabilities of low to low + width - 1 earlier segments, between LT_MIX_WIDTH zeros. */
typedef struct lt_count_window {
    const double *probs;
    int32_t low, width;
} window;

static bool add_window(lt_change_counter *counter, size_t row, const double *probs, int32_t low,
                       int32_t width)
{
    double *padded = LT_ZEROED(&counter->arena, double, (size_t)width + 2 * LT_MIX_WIDTH);
    if (padded)
        counter->windows[row] = (window){
            memcpy(padded + LT_MIX_WIDTH, probs, (size_t)width * sizeof *probs), low, width};
    return padded;
}

bool lt_counter_open(lt_change_counter *counter, size_t n_rows)
{
    *counter = (lt_change_counter){0};
    lt_arena *arena = &counter->arena;
    counter->windows = LT_NEW(arena, window, n_rows + 1);
    counter->weights = LT_NEW(arena, double, n_rows + LT_MOST_LANES);
    counter->positions = LT_NEW(arena, double, n_rows + LT_MOST_LANES);
    counter->mixed = LT_NEW(arena, double, n_rows + LT_MIX_WIDTH);
    counter->sources = LT_NEW(arena, const double *, n_rows);
    return !arena->failed && add_window(counter, 0, &(double){1}, 0, 1);
}

bool lt_counter_add(lt_change_counter *counter, const double *log_weights, size_t first,
                    size_t n_runs, double log_total)
{
    const struct lt_sweep_kernels *kernels = LT_KERNELS(lt_sweep_kernels);
    const size_t n = kernels->select(n_runs - first, log_weights + first, log_total,
                                     log(NEGLIGIBLE), counter->weights, counter->positions);
    const window *windows = counter->windows + first;
    int32_t low = INT32_MAX, end = 0;
    for (size_t i = 0; i < n; i++) {
        const window *w = &windows[(int32_t)counter->positions[i]];
        low = w->low < low ? w->low : low;
        end = w->low + w->width > end ? w->low + w->width : end;
    }
    for (int32_t k = low; k < end; k += LT_MIX_WIDTH) {
        for (size_t i = 0; i < n; i++) {
            const window *w = &windows[(int32_t)counter->positions[i]];
            const int32_t offset = k - w->low;
            counter->sources[i] =
                w->probs + (offset > -LT_MIX_WIDTH && offset < w->width ? offset : -LT_MIX_WIDTH);
        }
        kernels->mix(n, counter->weights, counter->sources, counter->mixed + (k - low));
    }
    const double *probs = counter->mixed;
    for (; *probs < NEGLIGIBLE; probs++)
        low++;
    while (probs[end - low - 1] < NEGLIGIBLE)
        end--;
    return add_window(counter, ++counter->n_rows, probs, low + 1, end - low);
}

void lt_counter_finish(const lt_change_counter *counter, double *probs)
{
    const window *last = &counter->windows[counter->n_rows];
    double total = 0;
    for (int32_t k = 0; k < last->width; k++)
        total += last->probs[k];
    memset(probs, 0, counter->n_rows * sizeof *probs);
    for (int32_t k = 0; k < last->width; k++)
        probs[last->low - 1 + k] = last->probs[k] / total;
}
