/* Each new segment pays for its unknowns. With y its n rows, the price is about
 *     log p(y | y) - log p(y),
 * which for d unknowns and a prior worth one typical row is (d / 2) log n. Whatever a prior asks
 * beyond that is evidence that a change must bring before it is found. */
#include "bayes/misfit.h"

#include "base/error.h"
#include "bayes/statistics.h"

#include <math.h>

/* In logs: a factor of 22,000 against each change, and a little for each unknown. */
enum { FAIR_EXCESS = 10, FAIR_EXCESS_EACH = 2 };

static void find_longest(const lt_bayes_rows *rows, const int32_t *segments, size_t ends[2])
{
    for (size_t s = 0; s < rows->n_sequences; s++) {
        const size_t last = rows->starts[s + 1];
        for (size_t first = rows->starts[s], end = first; first < last; first = end) {
            while (end < last && segments[end] == segments[first])
                end++;
            if (end - first > ends[1] - ends[0])
                ends[0] = first, ends[1] = end;
        }
    }
}

latens_status lt_warn_of_misfit(const lt_bayes_rows *rows, const int32_t *segments,
                                const char **warning, lt_arena *arena, latens_error *error)
{
    const latens_prior *prior = rows->prior;
    size_t ends[2] = {0};
    find_longest(rows, segments, ends);
    lt_summarizer summarizer = lt_summarizer_new(prior, ends[1] - ends[0], arena);
    double *statistics = LT_ZEROED(arena, double, lt_statistics_size(prior));
    double *after = LT_NEW(arena, double, lt_statistics_size(prior));
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t row = ends[0]; row < ends[1]; row += LT_BLOCK_ROWS) {
        latens_status status = lt_bayes_rows_load(rows, row, lt_min(LT_BLOCK_ROWS, ends[1] - row),
                                                  &summarizer.block, error);
        if (status)
            return status;
        lt_summarize_block(prior, &summarizer, statistics);
    }
    lt_state_after(prior, statistics, after, summarizer.work);
    const double price = lt_log_evidence(prior, after, statistics, summarizer.work) -
                         lt_log_evidence(prior, prior->state, statistics, summarizer.work);
    const double n = fmax(statistics[prior->n_state + LT_TALLY_COUNT], 1);
    const double fair =
        FAIR_EXCESS + (double)prior->layout.n_components * (FAIR_EXCESS_EACH + log(n) / 2);
    *warning = price > fair ? "the prior is far from the data, or far wider, which hides changes; "
                              "give one on the data's scale"
                            : NULL;
    return LATENS_OK;
}
