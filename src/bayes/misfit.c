/* Each new segment pays for its unknowns. With y its n rows, the price is about
 *     log p(y | y) - log p(y),
 * which for d unknowns and a prior worth one typical row is (d / 2) log n. Whatever a prior asks
 * beyond that is evidence that a change must bring before it is found. */
#include "bayes/misfit.h"

#include "base/error.h"

#include <math.h>

/* In logs: a factor of 22,000 against each change, and a little for each unknown. */
enum { FAIR_EXCESS = 10, FAIR_EXCESS_EACH = 2 };

bool lt_misfit_open(lt_misfit *misfit, const latens_prior *prior, size_t n_rows, lt_arena *arena)
{
    *misfit = (lt_misfit){.prior = prior,
                          .capacity = lt_min(n_rows, LT_BLOCK_ROWS),
                          .summarizer = lt_summarizer_new(prior, n_rows, arena),
                          .statistics = LT_ZEROED(arena, double, lt_statistics_size(prior)),
                          .after = LT_NEW(arena, double, lt_statistics_size(prior))};
    return !arena->failed;
}

latens_status lt_misfit_add(lt_misfit *misfit, const lt_bayes_rows *rows, size_t first, size_t end,
                            latens_error *error)
{
    lt_block *block = &misfit->summarizer.block;
    for (size_t row = first, count; row < end; row += count) {
        count = lt_min(misfit->capacity, end - row);
        latens_status status = lt_bayes_rows_load(rows, row, count, block, error);
        if (status)
            return status;
        lt_summarize_block(misfit->prior, &misfit->summarizer, misfit->statistics);
    }
    return LATENS_OK;
}

const char *lt_misfit_warning(const lt_misfit *misfit)
{
    const latens_prior *prior = misfit->prior;
    const double *statistics = misfit->statistics;
    double *work = misfit->summarizer.work;
    lt_state_after(prior, statistics, misfit->after, work);
    const double price = lt_log_evidence(prior, misfit->after, statistics, work) -
                         lt_log_evidence(prior, prior->state, statistics, work);
    const double n = fmax(statistics[prior->n_state + LT_TALLY_COUNT], 1);
    const double fair =
        FAIR_EXCESS + (double)prior->layout.n_components * (FAIR_EXCESS_EACH + log(n) / 2);
    return price > fair ? "the prior is far from the data, or far wider, which hides changes; "
                          "give one on the data's scale"
                        : NULL;
}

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
    size_t ends[2] = {0};
    find_longest(rows, segments, ends);
    lt_misfit misfit;
    if (!lt_misfit_open(&misfit, rows->prior, ends[1] - ends[0], arena))
        return lt_fail_memory(error);
    latens_status status = lt_misfit_add(&misfit, rows, ends[0], ends[1], error);
    *warning = status ? NULL : lt_misfit_warning(&misfit);
    return status;
}
