#include "bayes/sweep.h"

#include "base/error.h"
#include "base/parallel.h"
#include "numeric/select.h"

#include <math.h>
#include <string.h>

/* Terms for longer runs are computed as they are needed, so that memory stays bounded. */
enum { MOST_TERMS = 1 << 18, LEAST_SHARED_STEPS = 8192 };
/* Scouts and leaps pay from so many runs and rows on. Runs fall dormant by the batch, and a leap
 * costs about as much as some steps. */
enum { LEAST_SCOUTED = 192, LEAST_LEAP = 16, BATCH = 32, STEPS_IN_LEAP = 8, PIECE_RUNS = 512 };

static size_t pieces_for(size_t n_runs)
{
    return n_runs <= PIECE_RUNS / 4 ? n_runs > 0 : lt_round_up(lt_ceil_div(n_runs, PIECE_RUNS), 2);
}

static size_t work_size(const lt_sweep *sweep)
{
    return 2 * sweep->prior->n_features * LT_MOST_LANES;
}

/* A piece's sums for each row of a tile, and then its work space. */
static size_t piece_size(const lt_sweep *sweep)
{
    return LT_TILE_ROWS * sweep->sum_size + work_size(sweep);
}

static bool make_room(lt_sweep *sweep, size_t n_runs)
{
    if (n_runs + LT_MOST_LANES <= sweep->stride)
        return true;
    /* An odd number of cache lines keeps a run's fields out of each other's cache sets. */
    const size_t wanted = lt_max(n_runs, lt_max(2 * sweep->n_runs, sweep->setup.most_runs));
    const size_t stride = lt_round_up(wanted, 16 * LT_MOST_LANES) + 9 * LT_MOST_LANES;
    lt_arena storage = {0};
    double *fields = LT_NEW(&storage, double, lt_times(sweep->n_fields, stride));
    double *sums = LT_NEW(&storage, double, lt_times(pieces_for(stride) + 1, piece_size(sweep)));
    double *leap_work = LT_NEW(&storage, double, lt_times(pieces_for(stride), work_size(sweep)));
    if (storage.failed) {
        lt_arena_free(&storage);
        return false;
    }
    for (size_t k = 0; k < sweep->n_fields && sweep->n_runs; k++)
        memcpy(fields + k * stride, sweep->fields + k * sweep->stride,
               lt_round_up(sweep->n_runs, LT_MOST_LANES) * sizeof *fields);
    lt_arena_free(&sweep->storage);
    sweep->storage = storage;
    sweep->fields = fields, sweep->sums = sums, sweep->stride = stride;
    sweep->leap_work = leap_work;
    return true;
}

static bool extend_terms(lt_sweep *sweep, size_t n_rows)
{
    const size_t wanted = lt_min(lt_round_up(n_rows, LT_MOST_LANES), MOST_TERMS);
    if (!sweep->kernels->tabulate || wanted <= sweep->n_terms)
        return true;
    if (!lt_reserve(&sweep->terms, &sweep->terms_capacity, wanted, sizeof(double)))
        return false;
    sweep->kernels->tabulate(sweep->prior, sweep->n_terms, wanted - sweep->n_terms, sweep->terms);
    sweep->n_terms = wanted;
    return true;
}

latens_status lt_sweep_open(lt_sweep *sweep, const lt_sweep_setup *setup, latens_error *error)
{
    const latens_prior *prior = setup->rows->prior;
    *sweep = (lt_sweep){.setup = *setup,
                        .prior = prior,
                        .kernels = lt_kernels_of(prior),
                        .n_fields = LT_RUN_CORE + prior->n_run_fields,
                        .sum_size = LT_SUM_MEANS + prior->layout.n_tracked};
    sweep->block = lt_block_new(prior, LT_TILE_ROWS, &sweep->arena);
    sweep->means = LT_NEW(&sweep->arena, double, LT_TILE_ROWS * prior->layout.n_tracked);
    sweep->scouts = LT_NEW(&sweep->arena, double, sweep->n_fields *LT_MOST_LANES);
    sweep->summarizer = lt_summarizer_new(prior, LT_TILE_ROWS, &sweep->arena);
    sweep->statistics = LT_NEW(&sweep->arena, double, lt_statistics_size(prior));
    sweep->fresh = LT_ZEROED(&sweep->arena, double, prior->n_run_fields);
    if (sweep->arena.failed)
        return lt_fail_memory(error);
    memcpy(sweep->fresh, prior->state, prior->n_state * sizeof(double));
    if (sweep->kernels->start)
        sweep->kernels->start(prior, sweep->fresh);
    return LATENS_OK;
}

void lt_sweep_close(lt_sweep *sweep)
{
    lt_arena_free(&sweep->arena);
    lt_arena_free(&sweep->storage);
    lt_free(sweep->terms);
}

/* Makes runs first to end - 1 fresh, and of no weight. */
static void clear_runs(lt_sweep *sweep, size_t first, size_t end)
{
    for (size_t k = 0; k < sweep->n_fields; k++) {
        const double value = k >= LT_RUN_CORE         ? sweep->fresh[k - LT_RUN_CORE]
                             : k == LT_RUN_LOG_WEIGHT ? -INFINITY
                                                      : 0;
        for (size_t i = first; i < end; i++)
            sweep->fields[k * sweep->stride + i] = value;
    }
}

bool lt_sweep_make_runs(lt_sweep *sweep, size_t n_runs)
{
    if (!make_room(sweep, n_runs))
        return false;
    clear_runs(sweep, 0, lt_round_up(n_runs, LT_MOST_LANES));
    sweep->n_runs = n_runs;
    return true;
}

static bool start_run(lt_sweep *sweep)
{
    const lt_sweep_setup *setup = &sweep->setup;
    const size_t row = sweep->n_rows, at = sweep->n_runs;
    const double log_weight = setup->entries ? setup->entries[row] - sweep->offset
                              : row          ? sweep->log_total + setup->log_odds
                                             : 0;
    if (log_weight == -INFINITY)
        return false;
    if (at % LT_MOST_LANES == 0)
        clear_runs(sweep, at, at + LT_MOST_LANES);
    double fields[LT_RUN_CORE] = {[LT_RUN_LOG_WEIGHT] = log_weight, [LT_RUN_START] = (double)row};
    if (setup->maximize)
        fields[LT_RUN_BONUS] = setup->entries ? setup->best_entries[row] - setup->entries[row]
                                              : sweep->log_best - sweep->log_total;
    LT_KERNELS(lt_sweep_kernels)->start(sweep, at, fields);
    sweep->n_runs++;
    return true;
}

typedef struct tile {
    lt_sweep *sweep;
    size_t n_old, n_pieces; /* the pieces hold the old runs that are not dormant */
    size_t n_shares;        /* of the pieces, among threads */
    double shift;           /* to take from the log weights first */
} tile;

static size_t piece_start(const tile *t, size_t piece)
{
    const size_t first = t->sweep->n_dormant;
    return first + (t->n_old - first) / LT_MOST_LANES * piece / t->n_pieces * LT_MOST_LANES;
}

static lt_run_span span_of(const lt_sweep *sweep, size_t first, size_t count)
{
    double *run = sweep->fields + first;
    return (lt_run_span){count, sweep->stride, run, run + LT_RUN_CORE * sweep->stride,
                         .terms = NULL};
}

static void shift_runs(const tile *t, size_t first, size_t end)
{
    double *log_weights = t->sweep->fields;
    const double shift = t->shift;
#pragma omp simd
    for (size_t i = first; i < end; i++)
        log_weights[i] -= shift;
}

static void leap_piece(const tile *t, size_t piece)
{
    const lt_sweep *sweep = t->sweep;
    const size_t first = piece * PIECE_RUNS, count = lt_min(PIECE_RUNS, sweep->n_dormant - first);
    const lt_run_span runs = span_of(sweep, first, count);
    shift_runs(t, first, first + count);
    if (sweep->statistics[sweep->prior->n_state + LT_TALLY_COUNT] > 0)
        sweep->kernels->leap(sweep->prior, &runs, sweep->statistics,
                             sweep->leap_work + piece * work_size(sweep));
}

static void advance_piece(const tile *t, size_t piece)
{
    const lt_sweep *sweep = t->sweep;
    const size_t first = piece_start(t, piece), end = piece_start(t, piece + 1);
    double *sums = sweep->sums + piece * piece_size(sweep);
    shift_runs(t, first, end);
    for (size_t i = 0; i < sweep->block.n; i++)
        LT_KERNELS(lt_sweep_kernels)
            ->advance(sweep, first, end - first, i, sums + i * sweep->sum_size,
                      sums + LT_TILE_ROWS * sweep->sum_size);
}

/* The first tasks each take adjacent pieces: were two threads to take neighbours, each processor
 * would fetch ahead into the other's piece at every row. The rest leap. */
static latens_status advance_share(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const tile *t = context;
    const size_t n = t->n_shares;
    if (task >= n) {
        leap_piece(t, task - n);
        return LATENS_OK;
    }
    for (size_t piece = task * t->n_pieces / n; piece < (task + 1) * t->n_pieces / n; piece++)
        advance_piece(t, piece);
    return LATENS_OK;
}

/* The scouts are the runs around the one that led at the last row. */
static void set_floors(const tile *t)
{
    lt_sweep *sweep = t->sweep;
    for (size_t i = 0; i < sweep->block.n; i++)
        sweep->floors[i] = -INFINITY;
    if (t->n_old < LEAST_SCOUTED)
        return;
    const double *starts = sweep->fields + LT_RUN_START * sweep->stride;
    size_t first = sweep->n_runs - LT_MOST_LANES;
    while (first >= LT_MOST_LANES && starts[first] > sweep->leader)
        first -= LT_MOST_LANES;
    for (size_t k = 0; k < sweep->n_fields; k++)
        memcpy(sweep->scouts + k * LT_MOST_LANES, sweep->fields + k * sweep->stride + first,
               LT_MOST_LANES * sizeof(double));
    for (size_t i = 0; i < LT_MOST_LANES; i++)
        sweep->scouts[i] -= t->shift;
    LT_KERNELS(lt_sweep_kernels)->scout(sweep, sweep->sums + LT_TILE_ROWS * sweep->sum_size);
}

/* Whether a batch of runs stays out of every sum, and behind the best score, even if each row has
 * the highest density that they can give. */
static bool is_dormant(const tile *t, size_t first, double least_bonus)
{
    const lt_sweep *sweep = t->sweep;
    const size_t n = sweep->block.n;
    double reach = LT_KERNELS(lt_sweep_kernels)->top_weight(sweep, first, BATCH, least_bonus) -
                   t->shift + LT_LOST_IN_ROUNDING;
    const lt_run_span runs = span_of(sweep, first, BATCH);
    const double rise = sweep->kernels->ceiling(sweep->prior, &runs, (double)n);
    bool below = true;
    for (size_t i = 0; i < n; i++)
        below &= reach + rise * sweep->rows_taken[i] < sweep->floors[i];
    return below;
}

/* Counts the dormant runs, and if there are any, works out the tile's statistics. */
static void find_dormant(const tile *t)
{
    lt_sweep *sweep = t->sweep;
    const latens_prior *prior = sweep->prior;
    const lt_block *block = &sweep->block;
    sweep->n_dormant = 0;
    if (!sweep->kernels->leap || t->n_old < LEAST_SCOUTED || block->n < LEAST_LEAP)
        return;
    double least_bonus = INFINITY, taken = 0;
    for (size_t i = 0; i < LT_MOST_LANES; i++)
        least_bonus = fmin(least_bonus, sweep->scouts[LT_RUN_BONUS * LT_MOST_LANES + i]);
    for (size_t i = 0; i < block->n; i++)
        sweep->rows_taken[i] = taken +=
            block->weights[sweep->setup.backward ? block->n - 1 - i : i];
    while (sweep->n_dormant + BATCH <= t->n_old && is_dormant(t, sweep->n_dormant, least_bonus))
        sweep->n_dormant += BATCH;
    if (!sweep->n_dormant)
        return;
    sweep->summarizer.block.n = block->n;
    memcpy(sweep->summarizer.block.features, block->features,
           (prior->n_features + 1) * block->stride * sizeof(double));
    memset(sweep->statistics, 0, lt_statistics_size(prior) * sizeof(double));
    lt_summarize_block(prior, &sweep->summarizer, sweep->statistics);
}

/* Takes the young runs through row i, and adds up. Returns false on overflow. */
static bool finish_row(const tile *t, size_t i)
{
    lt_sweep *sweep = t->sweep;
    const struct lt_sweep_kernels *kernels = LT_KERNELS(lt_sweep_kernels);
    const size_t n_means = sweep->setup.tracks ? sweep->prior->layout.n_tracked : 0;
    const bool started = start_run(sweep);
    double *young = sweep->sums + t->n_pieces * piece_size(sweep);
    double *sums = sweep->sums + i * sweep->sum_size;
    kernels->advance(sweep, t->n_old, sweep->n_runs - t->n_old, i, young + i * sweep->sum_size,
                     young + LT_TILE_ROWS * sweep->sum_size);
    if (t->n_pieces)
        kernels->merge(t->n_pieces + 1, piece_size(sweep), n_means, sums);
    const double log_total = sums[LT_SUM_TOP] + log(sums[LT_SUM_WEIGHT]);
    const double inverse = 1 / sums[LT_SUM_WEIGHT];
    sweep->results[i] = (lt_sweep_row){
        .log_total = sweep->offset + log_total,
        .log_best = sweep->offset + sums[LT_SUM_BEST],
        .growth = log_total - sweep->log_total,
        .best_start = sums[LT_SUM_BEST_START],
        .mean_start = sums[LT_SUM_START] * inverse,
        .log_newest = started ? sweep->fields[sweep->n_runs - 1] - log_total : -INFINITY,
    };
    for (size_t k = 0; k < n_means; k++)
        sweep->means[i * n_means + k] = sums[LT_SUM_MEANS + k] * inverse;
    sweep->kept_totals[i] = sweep->log_total = log_total;
    sweep->log_best = sums[LT_SUM_BEST];
    sweep->leader = sums[LT_SUM_BEST_START];
    sweep->n_rows++;
    return isfinite(log_total) || !sweep->n_runs;
}

latens_status lt_sweep_advance(lt_sweep *sweep, size_t first, size_t count, latens_error *error)
{
    latens_status status =
        lt_bayes_rows_load(sweep->setup.rows, first, count, &sweep->block, error);
    if (status)
        return status;
    if (!make_room(sweep, sweep->n_runs + count) || !extend_terms(sweep, sweep->n_rows + count))
        return lt_fail_memory(error);
    if (sweep->kernels->prepare)
        sweep->kernels->prepare(sweep->prior, &sweep->block, sweep->peaks, sweep->log_coefficients);
    tile t = {.sweep = sweep,
              .n_old = sweep->n_runs / LT_MOST_LANES * LT_MOST_LANES,
              .shift = sweep->n_runs ? sweep->log_total : 0};
    sweep->offset += t.shift;
    sweep->log_total -= t.shift;
    sweep->log_best -= t.shift;
    set_floors(&t);
    find_dormant(&t);
    shift_runs(&t, t.n_old, sweep->n_runs);
    t.n_pieces = pieces_for(t.n_old - sweep->n_dormant);
    const size_t n_leaps = lt_ceil_div(sweep->n_dormant, PIECE_RUNS);
    const size_t steps = (t.n_old - sweep->n_dormant) * count + sweep->n_dormant * STEPS_IN_LEAP;
    const size_t n_workers = steps < LEAST_SHARED_STEPS ? 1 : lt_workers_for(t.n_pieces + n_leaps);
    t.n_shares = lt_min(t.n_pieces, n_workers);
    status = lt_parallel_for(t.n_shares + n_leaps, n_workers, advance_share, &t, error);
    for (size_t i = 0; i < count && !status; i++) {
        if (!finish_row(&t, i))
            status = lt_fail_at_row(error, LATENS_INPUT,
                                    first + (sweep->setup.backward ? count - 1 - i : i),
                                    "its density overflows; rescale the data or the prior");
    }
    return status;
}

double lt_sweep_prune(lt_sweep *sweep, size_t keep, double *work)
{
    const size_t n = sweep->n_runs;
    const double *log_weights = sweep->fields;
    const double cut = lt_select(memcpy(work, log_weights, n * sizeof *work), n, n - keep);
    size_t ties = keep, n_kept = 0;
    for (size_t i = 0; i < n; i++)
        ties -= log_weights[i] > cut;
    double dropped = 0;
    for (size_t i = 0; i < n; i++) {
        if (log_weights[i] > cut || (log_weights[i] == cut && ties && ties--))
            work[n_kept++] = (double)i;
        else if (log_weights[i] > sweep->log_total - 700)
            dropped += exp(log_weights[i] - sweep->log_total);
    }
    for (size_t k = 0; k < sweep->n_fields; k++) {
        double *field = sweep->fields + k * sweep->stride;
        for (size_t i = 0; i < n_kept; i++)
            field[i] = field[(ptrdiff_t)work[i]];
    }
    sweep->n_runs = n_kept;
    clear_runs(sweep, n_kept, lt_round_up(n_kept, LT_MOST_LANES));
    shift_runs(&(tile){.sweep = sweep, .shift = log1p(-dropped)}, 0, n_kept);
    return dropped;
}
