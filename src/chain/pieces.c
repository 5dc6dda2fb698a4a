#include "chain/pieces.h"

#include "base/error.h"

#include <math.h>

enum {
    MOST_PAIRS = LT_BUNDLE / 2,
    HEAVY_CYCLES = 200,
    LONGEST_PROBE = 1 << 15,
    CACHE_BYTES = 512 << 10, /* of stored rows, for a bundle to stay in the level 2 cache */
    PLENTY = 128,            /* pieces, enough to keep 16 threads busy */
    ENOUGH = 2 * LT_BUNDLE,  /* pieces, enough for two */
};

/* Sums forget geometrically, so a probe stops at this distance and scales up the rows it took. */
static const double probe_tolerance = 1e-5, probe_scale = 2.4;

static bool agree_within(double tolerance, const double *a, const double *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i] && !(fabs(a[i] - b[i]) < tolerance + 4e-15 * fabs(a[i])))
            return false;
    }
    return true;
}

bool lt_seam_agrees(const double *a, const double *b, size_t count)
{
    return agree_within(1e-12, a, b, count);
}

/* Whether a few stretches already keep the arithmetic busy, so that a full bundle costs twice what
 * half of one does. */
static bool is_heavy(const lt_chain_job *job)
{
    return job->markov->cost >= HEAVY_CYCLES;
}

/* Pairs of runs from opposite beliefs, at a few places in a sequence. */
static void start_probes(size_t n_states, size_t first, size_t length, size_t n_pairs,
                         lt_stretch *runs, lt_arena *arena)
{
    for (size_t i = 0; i < 2 * n_pairs; i++) {
        double *belief = LT_NEW(arena, double, n_states);
        for (size_t k = 0; belief && k < n_states; k++) {
            bool favoured = (k >> (i / 2 % 2 && n_states > 2) & 1) == i % 2;
            belief[k] = favoured ? -log((double)n_states) : -20;
        }
        runs[i] = (lt_stretch){
            .first = first + length / n_pairs * (i / 2), .entry = belief, .exit = belief};
    }
}

/* The rows after which all but one of the pairs agree (one may be in a gap of missing rows), or 0.
 * This only decides speed: every seam is checked anyway. */
static latens_status measure_forgetting(const lt_chain_job *job, size_t first, size_t length,
                                        size_t *n_rows, latens_error *error)
{
    const size_t n_states = job->markov->n_states, n_pairs = is_heavy(job) ? 2 : MOST_PAIRS;
    /* Apart, the runs would cost more than they could save, should the chain not forget. */
    const bool is_pruned = job->verb == LT_CHAIN_DECODE && job->markov->log_stays;
    const size_t share = job->markov->layout == LT_DENSE && !is_pruned ? 24 : 96;
    const size_t limit = lt_min(length / share, LONGEST_PROBE);
    lt_arena arena = {0};
    lt_runner runner = {.job = job, .arena = &arena};
    lt_stretch runs[2 * MOST_PAIRS], *list[2 * MOST_PAIRS];
    start_probes(n_states, first, length, n_pairs, runs, &arena);
    latens_status status = lt_runner_init(&runner, 2 * n_pairs, 1, 1, error);
    size_t done = 0, n_agreed = 0;
    while (!status && n_agreed < n_pairs - 1 && done < limit) {
        size_t step = lt_max(done / (is_heavy(job) ? 8 : 3), n_states < 16 ? 8 : 4);
        for (size_t i = 0; i < 2 * n_pairs; i++) {
            list[i] = &runs[i];
            runs[i].first += runs[i].n_rows;
            runs[i].n_rows = step;
        }
        const lt_tasks one = {.count = 1, .starts = {0, 2 * n_pairs}};
        status = lt_run_tasks(&runner, list, &one, (lt_pass){0}, error);
        done += step;
        n_agreed = 0;
        for (size_t i = 0; i < 2 * n_pairs; i += 2)
            n_agreed += agree_within(probe_tolerance, runs[i].exit, runs[i + 1].exit, n_states);
    }
    *n_rows = n_agreed < n_pairs - 1 ? 0 : done;
    lt_arena_free(&arena);
    return status;
}

/* Pieces should dwarf the warm-up, be many enough, and if they are stored, fit in the cache. */
static latens_status choose_piece_length(const lt_chain_job *job, lt_pieces *pieces, size_t *length,
                                         latens_error *error)
{
    size_t longest = 0, start = 0;
    for (size_t i = 0, first = 0; i < lt_n_sequences(job); first += lt_sequence_length(job, i++)) {
        if (lt_sequence_length(job, i) > longest) {
            longest = lt_sequence_length(job, i);
            start = first;
        }
    }
    *length = lt_storable_rows(job);
    const size_t total = job->n_rows, stride = job->markov->stride;
    if (longest < (stride < 16 ? 1024 : 256))
        return LATENS_OK;
    const size_t in_cache =
        job->verb == LT_CHAIN_FILTER ? total : CACHE_BYTES / (LT_BUNDLE * stride * sizeof(double));
    if (longest <= total / ENOUGH / 2 && longest <= lt_min(16 * in_cache, *length / LT_BUNDLE))
        return LATENS_OK;

    size_t forgetting;
    latens_status status = measure_forgetting(job, start, longest, &forgetting, error);
    if (status || !forgetting)
        return status;
    /* When best paths join is a matter of luck; sums converge more steadily. */
    const double margin =
        job->verb == LT_CHAIN_DECODE ? 3.5 : probe_scale * (is_heavy(job) ? 1.25 : 1.6);
    const size_t warm_up = (size_t)(margin * (double)forgetting);
    const size_t enough = is_heavy(job) ? LT_BUNDLE : ENOUGH;
    const bool is_heavy_sum = is_heavy(job) && job->verb != LT_CHAIN_DECODE;
    const size_t multiple = is_heavy_sum ? 24 : job->verb == LT_CHAIN_SMOOTH ? 12 : 16;
    size_t wanted =
        lt_max(lt_min(multiple * warm_up, total / enough), lt_min(in_cache, total / PLENTY));
    *length = lt_min(lt_max(lt_min(wanted, *length / LT_BUNDLE), warm_up), *length);
    pieces->warm_up = lt_max(warm_up, lt_min(*length / 32, 4 * warm_up));
    /* So few probes can be well short, and a wrong guess costs a whole piece. */
    if (is_heavy_sum)
        pieces->warm_up = lt_max(pieces->warm_up, lt_max(lt_min(*length / 3, warm_up * 7 / 5),
                                                         lt_min(*length / 12, 2 * warm_up)));
    return LATENS_OK;
}

/* A sequence that is most of the data is cut into whole bundles, and an even number of them. */
static size_t count_pieces(const lt_chain_job *job, const lt_pieces *pieces, size_t n_rows,
                           size_t length)
{
    if (n_rows <= length)
        return n_rows > 0;
    size_t count = lt_ceil_div(n_rows, length);
    if (!pieces->warm_up || n_rows <= job->n_rows / 2)
        return count;
    if (count <= LT_BUNDLE + LT_BUNDLE / 2 && length < lt_storable_rows(job) / 2)
        return LT_BUNDLE;
    return lt_round_up(count - (count > ENOUGH), ENOUGH);
}

static void open_seam(lt_stretch *before, const lt_chain_job *job, double **memory)
{
    const size_t n_states = job->markov->n_states, message_size = lt_message_size(job);
    before[0].exit = *memory;
    before[1].entry = *memory + n_states;
    before[0].from_next = *memory + 2 * n_states;
    before[1].to_previous = *memory + 2 * n_states + message_size;
    *memory += 2 * (n_states + message_size);
}

latens_status lt_cut_pieces(const lt_chain_job *job, lt_pieces *pieces, lt_arena *arena,
                            latens_error *error)
{
    *pieces = (lt_pieces){0};
    size_t length;
    latens_status status = choose_piece_length(job, pieces, &length, error);
    if (status)
        return status;
    for (size_t i = 0; i < lt_n_sequences(job); i++) {
        size_t count = count_pieces(job, pieces, lt_sequence_length(job, i), length);
        pieces->count += count;
        pieces->n_cuts += count - (count > 0);
    }
    const size_t seam_size = 2 * (job->markov->n_states + lt_message_size(job));
    double *seams = LT_ZEROED(arena, double, lt_times(pieces->n_cuts, seam_size));
    lt_stretch *piece = pieces->all = LT_NEW(arena, lt_stretch, pieces->count);
    if (arena->failed)
        return lt_fail_memory(error);

    for (size_t i = 0, first = 0; i < lt_n_sequences(job); i++) {
        const size_t n_rows = lt_sequence_length(job, i);
        const size_t count = count_pieces(job, pieces, n_rows, length);
        for (size_t k = 0; k < count; k++, piece++) {
            size_t size = count == 1 ? n_rows : n_rows / count + (k < n_rows % count);
            *piece = (lt_stretch){.first = first, .n_rows = size};
            if (k)
                open_seam(piece - 1, job, &seams);
            piece->exit_is_final = k + 1 == count && job->exits;
            if (piece->exit_is_final)
                piece->exit = job->exits + i * job->markov->n_states;
            pieces->longest = lt_max(pieces->longest, size);
            first += size;
        }
    }
    return LATENS_OK;
}
