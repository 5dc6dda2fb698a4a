#include "graph/learn/pieces.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/tensor.h"

#include <string.h>

/* Lists each factor's entry at each joint state, as (factors, joint), and returns the latter. */
static size_t list_places(const uint32_t *words, uint32_t *places)
{
    size_t n = words[0], joint = 1;
    const uint32_t *sizes = words + 2, *factor = sizes + n;
    for (size_t i = 0; i < n; i++)
        joint *= sizes[i];
    for (size_t f = 0; f < words[1]; f++, factor += 1 + n, places += joint) {
        places[0] = factor[0];
        for (size_t i = 0, count = 1; i < n; count *= sizes[i++]) {
            for (uint32_t state = 1, stride = factor[1 + i]; state < sizes[i]; state++) {
                for (size_t at = 0; at < count; at++)
                    places[state * count + at] = places[at] + state * stride;
            }
        }
    }
    return joint;
}

static latens_status add_pieces(void *context, size_t first, size_t end, size_t worker,
                                double *sums, latens_error *error)
{
    const lt_row_pieces *pieces = context;
    const double *logs = pieces->logs;
    uint32_t *places = pieces->places + worker * pieces->most_terms;
    double *scores = pieces->scores + worker * pieces->most_terms;
    for (const lt_piece *piece = pieces->items + first; piece < pieces->items + end; piece++) {
        const uint32_t *words = pieces->words + piece->start;
        size_t joint = list_places(words, places), n_factors = words[1];
        double most = -INFINITY, total = 0;
        for (size_t x = 0; x < joint; x++) {
            double score = 0;
            for (size_t f = 0; f < n_factors; f++)
                score += logs[places[f * joint + x]];
            most = score > most ? score : most;
            scores[x] = score;
        }
        if (most == -INFINITY)
            return lt_fail_at_row(error, LATENS_IMPOSSIBLE, piece->origin,
                                  "it has probability zero");
        for (size_t x = 0; x < joint; x++)
            scores[x] -= most;
        LT_KERNELS(lt_tensor_kernels)->exp(scores, joint);
        for (size_t x = 0; x < joint; x++)
            total += scores[x];
        for (size_t x = 0; x < joint; x++) {
            double share = scores[x] * (piece->weight / total);
            for (size_t f = 0; f < n_factors; f++)
                sums[places[f * joint + x]] += share;
        }
        sums[pieces->shape->n_values] += piece->weight * (most + log(total));
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

latens_status lt_row_pieces_add_up(lt_row_pieces *pieces, const double *values, double sign,
                                   double *totals, latens_error *error)
{
    if (!pieces->count)
        return LATENS_OK;
    size_t n = pieces->shape->n_values;
    if (pieces->shape->logs)
        memcpy(pieces->logs, values, n * sizeof *values);
    else
        LT_KERNELS(lt_tensor_kernels)->log(values, n, pieces->logs);
    latens_status status = lt_sums_add_up(&pieces->sums, add_pieces, pieces, error);
    if (status)
        return status;
    double log_weight = sign * pieces->sums.totals[n];
    for (size_t i = 0; i < n; i++) {
        if (pieces->fixed[i] > 0 && pieces->logs[i] == -INFINITY)
            return lt_fail_at_row(error, LATENS_IMPOSSIBLE, pieces->fixed_origins[i],
                                  "it has probability zero");
        log_weight += pieces->fixed[i] > 0 ? pieces->fixed[i] * pieces->logs[i] : 0;
        totals[i] += pieces->fixed[i] + sign * pieces->sums.totals[i];
    }
    totals[n] += log_weight;
    return LATENS_OK;
}
