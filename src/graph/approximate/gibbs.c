/* Blocked Gibbs sampling by eight chains, from random states. Those can all miss a narrow mode, so
 * one chain starts at states of high weight instead, unless there are zeros. The first fifth of the
 * run is thrown away. The states on which the chains disagreed most during it are then watched, for
 * the diagnostics that need whole traces; every state gets a plain R-hat from its counts. */
#include "base/error.h"
#include "graph/approximate/chains.h"
#include "graph/approximate/estimate.h"
#include "graph/approximate/support.h"
#include "graph/exact/tensor.h"
#include "run/diagnostics.h"
#include "run/driver.h"

#include <string.h>

enum {
    N_WATCHED = 12,
    TRACE_LENGTH = 1024, /* once it is full, every second entry is dropped */
    MOST_LAYOUTS = 4,    /* ways to cut the field into blocks, which take turns */
    CACHED_VARIABLES = 1 << 13,
    LAYOUT_VARIABLES = 1 << 19,
    /* By default, the sweeps visit about this many entries of scopes. */
    DEFAULT_VISITS = 20000000,
    FEWEST_SWEEPS = 250,
    MOST_SWEEPS = 10000,
};
static const double warm_up_share = 0.2;
/* No run is long enough to cross an entry whose log is this far below its table's greatest. */
static const double barrier = 20;

typedef struct watched_state {
    double spread;
    uint32_t variable, state;
} watched_state;

typedef struct sampler {
    lt_estimate *estimate;
    lt_chains chains;
    lt_blocks layouts[MOST_LAYOUTS];
    size_t n_layouts, scratch_size;
    double *scratch;
    lt_stream stream;

    size_t done, kept, n_sweeps, n_warm_up;
    double warm_up_deadline;
    bool warm;
    bool has_unvisited; /* no chain took some state that its node allows */

    watched_state watched[N_WATCHED];
    size_t n_watched, n_traced, trace_interval;
    double *trace;        /* (chains, TRACE_LENGTH, N_WATCHED) */
    size_t draw_interval; /* sweeps between a chain's draws, where those are wanted */
} sampler;

/* A large field is out of the cache, and the kernel would wait for each thing in turn. Each loop
 * here fetches what the next one reads, with nothing to wait for. */
static void fetch_members(const sampler *job, const lt_blocks *layout, size_t first, size_t end)
{
    const lt_field *field = job->chains.field;
    for (size_t m = first; m < end; m++) {
        const size_t v = layout->members[m].variable;
        __builtin_prefetch(job->chains.states + v * LT_CHAINS);
        __builtin_prefetch(chain_counts(&job->chains, v));
        __builtin_prefetch(field_node(field, v));
        __builtin_prefetch(field->factors_of + field->link_start[v]);
        __builtin_prefetch(layout->within + field->link_start[v]);
    }
    for (int stage = 0; stage < (field->n_tables > 1 ? 3 : 1); stage++) {
        for (size_t m = first; m < end; m++) {
            const size_t v = layout->members[m].variable;
            for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
                const size_t f = field->factors_of[i];
                if (stage == 0) {
                    const uint32_t *scope = field_scope(field, f);
                    __builtin_prefetch(job->chains.states +
                                       (size_t)scope[scope[0] == v] * LT_CHAINS);
                    __builtin_prefetch(field->table_of + f);
                } else if (stage == 1) {
                    __builtin_prefetch(field_table(field, f));
                    __builtin_prefetch(job->chains.weights + field->table_of[f]);
                } else {
                    const double *weights = job->chains.weights[field->table_of[f]];
                    const double *table =
                        weights && layout->within[i] ? weights : field_table(field, f)->logs;
                    __builtin_prefetch(table);
                    __builtin_prefetch(table + field_table(field, f)->size - 1);
                }
            }
        }
    }
}

static void draw_blocks(void *context, size_t first, size_t end, size_t task, size_t worker)
{
    (void)task;
    const sampler *job = context;
    const lt_blocks *layout = &job->layouts[job->done % job->n_layouts];
    double *uniforms = job->scratch + worker * job->scratch_size;
    lt_source source = {.stream = lt_substream(job->stream, job->done)};
    for (size_t last; first < end; first = last) {
        last = lt_min(first + LT_LARGEST_BLOCK, end);
        while (last < end && layout->members[last].factor != LT_NO_FACTOR)
            last++;
        if (job->chains.field->n_variables > CACHED_VARIABLES)
            fetch_members(job, layout, first, last);
        source.first = first * LT_CHAINS;
        lt_source_uniforms(source, (last - first) * LT_CHAINS, uniforms);
        LT_KERNELS(lt_chain_kernels)
            ->draw(&job->chains, layout->within, layout->members + first, last - first, uniforms,
                   uniforms + (last - first) * LT_CHAINS);
    }
}

typedef struct frequency {
    double mean, between, within; /* the last two are variances, of and in the chains */
} frequency;

/* Call it for each state in turn; `rest` starts as the sweeps that were counted. */
static frequency frequency_of(const sampler *job, size_t v, size_t k, uint32_t *rest)
{
    bool last = k + 1 == job->chains.field->n_states[v];
    const uint32_t *counts = last ? rest : chain_counts(&job->chains, v) + k * LT_CHAINS;
    double sum = 0, squares = 0, sweeps = (double)job->kept;
    for (size_t chain = 0; chain < LT_CHAINS; chain++) {
        sum += counts[chain];
        squares += (double)counts[chain] * counts[chain];
        rest[chain] -= counts[chain];
    }
    double mean = sum / (LT_CHAINS * sweeps), square = squares / (LT_CHAINS * sweeps * sweeps);
    double between = (square - mean * mean) * LT_CHAINS / (LT_CHAINS - 1);
    return (frequency){mean, between > 1e-15 ? between : 0, mean - square};
}

static void watch(sampler *job, watched_state state)
{
    if (job->n_watched == N_WATCHED && state.spread <= job->watched[N_WATCHED - 1].spread)
        return;
    size_t place = job->n_watched < N_WATCHED ? job->n_watched++ : N_WATCHED - 1;
    for (; place && job->watched[place - 1].spread < state.spread; place--)
        job->watched[place] = job->watched[place - 1];
    job->watched[place] = state;
}

/* Before the warm-up ends, chooses what to watch; after it, gives the probabilities. */
static void read_counts(sampler *job)
{
    const lt_field *field = job->chains.field;
    double *probs = job->warm ? job->estimate->probs : NULL, spread = 0, ratio = 0;
    for (uint32_t v = 0; v < field->n_variables; v++) {
        uint32_t rest[LT_CHAINS];
        for (size_t chain = 0; chain < LT_CHAINS; chain++)
            rest[chain] = (uint32_t)job->kept;
        watched_state widest = {0, v, 0};
        for (uint32_t k = 0; k < field->n_states[v]; k++) {
            frequency found = frequency_of(job, v, k, rest);
            if (probs)
                probs[field->state_start[v] + k] = found.mean;
            job->has_unvisited |=
                job->warm && found.mean == 0 && field_node(field, v)[k] > -INFINITY;
            if (found.between > widest.spread)
                widest = (watched_state){found.between, v, k};
            if (found.between > ratio * found.within)
                ratio = found.within > 1e-15 ? found.between / found.within : INFINITY;
        }
        spread = widest.spread > spread ? widest.spread : spread;
        if (!job->warm && widest.spread > 0)
            watch(job, widest);
    }
    job->estimate->outcome->rhat = sqrt(1 + ratio);
    job->estimate->outcome->standard_error = sqrt(spread / LT_CHAINS);
}

static double *trace_at(const sampler *job, size_t chain, size_t entry)
{
    return job->trace + (chain * TRACE_LENGTH + entry) * job->n_watched;
}

static void extend_trace(sampler *job)
{
    for (size_t chain = 0; chain < LT_CHAINS; chain++) {
        for (size_t i = 0; i < job->n_watched; i++)
            trace_at(job, chain, job->n_traced)[i] =
                job->chains.states[(size_t)job->watched[i].variable * LT_CHAINS + chain] ==
                (int32_t)job->watched[i].state;
    }
    if (++job->n_traced < TRACE_LENGTH)
        return;
    job->n_traced /= 2;
    job->trace_interval *= 2;
    for (size_t chain = 0; chain < LT_CHAINS; chain++) {
        for (size_t i = 0; i < job->n_traced; i++)
            memcpy(trace_at(job, chain, i), trace_at(job, chain, 2 * i + 1),
                   job->n_watched * sizeof(double));
    }
}

static void take_draws(const sampler *job)
{
    const lt_graph_request *request = job->estimate->request;
    size_t n = job->chains.field->n_variables;
    size_t first = (job->kept / job->draw_interval - 1) * LT_CHAINS;
    for (size_t chain = 0; chain < LT_CHAINS && first + chain < request->n_draws; chain++) {
        for (size_t v = 0; v < n; v++)
            request->states[(first + chain) * n + v] = job->chains.states[v * LT_CHAINS + chain];
    }
}

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    sampler *job = state;
    const lt_field *field = job->chains.field;
    latens_status status =
        lt_blocks_sweep(&job->layouts[job->done % job->n_layouts], draw_blocks, job, error);
    progress->done = ++job->done;
    progress->total = job->n_sweeps < UINT32_MAX ? job->n_sweeps : 0;
    job->kept++;
    if (job->warm) {
        if (job->kept % job->trace_interval == 0)
            extend_trace(job);
        if (job->draw_interval && job->kept % job->draw_interval == 0)
            take_draws(job);
        *finished = job->done >= job->n_sweeps ||
                    (!job->draw_interval && graph_out_of_time(job->estimate->request));
    } else if (job->done >= job->n_warm_up || lt_clock() >= job->warm_up_deadline) {
        read_counts(job);
        size_t n_counts = field->state_start[field->n_variables] - field->n_variables;
        memset(job->chains.counts, 0, n_counts * LT_CHAINS * sizeof(uint32_t));
        job->kept = 0;
        job->warm = true;
    }
    return status;
}

static void archive_watched(lt_archive *archive, sampler *job)
{
    uint32_t last = (uint32_t)job->chains.field->n_variables - 1;
    lt_archive_size(archive, "watched", &job->n_watched, N_WATCHED);
    for (size_t i = 0; i < job->n_watched; i++) {
        lt_archive_indices(archive, "variable", &job->watched[i].variable, 1, last);
        lt_archive_indices(archive, "state", &job->watched[i].state, 1, INT32_MAX);
    }
    lt_archive_size(archive, "traced", &job->n_traced, TRACE_LENGTH - 1);
    lt_archive_size(archive, "trace interval", &job->trace_interval, UINT32_MAX);
    lt_archive_require(archive, job->trace_interval > 0, "trace interval");
    for (size_t chain = 0; chain < LT_CHAINS; chain++)
        lt_archive_doubles(archive, "trace", trace_at(job, chain, 0),
                           job->n_traced * job->n_watched);
}

static void archive_sampler(lt_archive *archive, void *state)
{
    sampler *job = state;
    const lt_field *field = job->chains.field;
    const lt_graph_request *request = job->estimate->request;
    size_t n = field->n_variables;
    lt_archive_size(archive, "sweeps", &job->done, job->n_sweeps + 1);
    lt_archive_size(archive, "kept", &job->kept, job->done);
    lt_archive_flag(archive, "warm", &job->warm);
    lt_archive_ints(archive, "states", job->chains.states, n * LT_CHAINS, 0, INT32_MAX);
    for (size_t i = 0; lt_archive_restoring(archive) && i < n * LT_CHAINS; i++)
        lt_archive_require(archive, (size_t)job->chains.states[i] < field->n_states[i / LT_CHAINS],
                           "states");
    lt_archive_indices(archive, "counts", job->chains.counts,
                       (field->state_start[n] - n) * LT_CHAINS, UINT32_MAX);
    archive_watched(archive, job);
    if (job->warm && job->draw_interval) {
        size_t n_draws = lt_min(job->kept / job->draw_interval * LT_CHAINS, request->n_draws);
        lt_archive_ints(archive, "draws", request->states, n_draws * n, 0, INT32_MAX);
        for (size_t i = 0; lt_archive_restoring(archive) && i < n_draws * n; i++)
            lt_archive_require(archive, (size_t)request->states[i] < field->n_states[i % n],
                               "draws");
    }
}

static void plan_sweeps(sampler *job)
{
    const lt_graph_request *request = job->estimate->request;
    const lt_field *field = job->chains.field;
    size_t visits = field->n_variables + field->link_start[field->n_variables] + 1;
    size_t sweeps = lt_min(lt_max(DEFAULT_VISITS / visits, FEWEST_SWEEPS), MOST_SWEEPS);
    bool by_clock = request->deadline < INFINITY && !request->n_draws;
    job->n_sweeps = lt_min(graph_max_iter(request, by_clock ? UINT32_MAX : sweeps), UINT32_MAX);
    job->n_warm_up = lt_max((size_t)(warm_up_share * (double)job->n_sweeps), 1);
    job->warm_up_deadline =
        by_clock ? request->deadline - (1 - warm_up_share) * request->options.seconds : INFINITY;
    job->trace_interval = 1;
    if (request->n_draws) {
        size_t rounds = lt_ceil_div(request->n_draws, LT_CHAINS);
        job->draw_interval = lt_max((job->n_sweeps - job->n_warm_up) / rounds, 1);
        job->n_sweeps = lt_max(job->n_sweeps, job->n_warm_up + rounds * job->draw_interval);
    }
}

static const double **mild_weights(lt_field *field)
{
    const double **weights = LT_ZEROED(&field->arena, const double *, field->n_tables);
    const struct lt_tensor_kernels *kernels = LT_KERNELS(lt_tensor_kernels);
    for (size_t t = 0; t < field->n_tables && !field->arena.failed; t++) {
        const lt_log_table *table = &field->tables[t];
        if (table->has_zeros || table->most - table->least > LT_MILD_RANGE)
            continue;
        double *own = lt_arena_copy(&field->arena, table->logs, table->size, sizeof *own);
        if ((weights[t] = own)) {
            kernels->rescale(own, table->size, 1, -table->most);
            kernels->exp(own, table->size);
        }
    }
    return weights;
}

static latens_status start(sampler *job, latens_error *error)
{
    lt_field *field = &job->estimate->field;
    size_t n = field->n_variables, n_workers = 1;
    lt_stream seeded = lt_stream_from_seed(job->estimate->request->seed);
    lt_random random = {lt_substream(seeded, 0), 0};
    job->stream = lt_substream(seeded, 1);
    job->n_layouts = n <= LAYOUT_VARIABLES ? MOST_LAYOUTS : 1;
    for (size_t i = 0; i < job->n_layouts; i++) {
        if (!lt_blocks_build(field, LT_LARGEST_BLOCK, &random, &job->layouts[i]))
            return lt_fail_memory(error);
        job->scratch_size = lt_max(job->scratch_size, job->layouts[i].most_states * 4 * LT_CHAINS);
        n_workers = lt_max(n_workers, job->layouts[i].n_workers);
    }
    job->scratch = LT_NEW(&field->arena, double, n_workers * job->scratch_size);
    job->trace = LT_NEW(&field->arena, double, (size_t)LT_CHAINS *TRACE_LENGTH *N_WATCHED);
    job->chains =
        (lt_chains){field, mild_weights(field), LT_NEW(&field->arena, int32_t, n * LT_CHAINS),
                    LT_ZEROED(&field->arena, uint32_t, (field->state_start[n] - n) * LT_CHAINS)};
    latens_status status = field->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t chain = 0; chain < LT_CHAINS && !status; chain++)
        status = lt_support_find(field, NULL, &random, job->estimate->request->deadline,
                                 job->chains.states + chain, LT_CHAINS, error);
    if (!status && !lt_field_has_zeros(field))
        lt_support_choose_greedily(field, job->chains.states, LT_CHAINS);
    plan_sweeps(job);
    return status;
}

/* It is so if the zeros all lie within one layout's blocks, or single moves get round them. */
static bool is_irreducible(const sampler *job)
{
    const lt_field *field = job->chains.field;
    size_t n_constraints = 0;
    for (size_t f = 0; f < field->n_factors; f++)
        n_constraints += lt_factor_constrains(field, f);
    for (size_t i = 0; i < job->n_layouts; i++) {
        size_t within = 0;
        for (size_t m = 0; m < field->n_variables && within < n_constraints; m++) {
            uint32_t f = job->layouts[i].members[m].factor;
            within +=
                f != LT_NO_FACTOR && field_arity(field, f) == 2 && lt_factor_constrains(field, f);
        }
        if (within == n_constraints)
            return true;
    }
    return lt_support_has_refuge(field);
}

/* Whether tiny weights cut the states apart as zeros would. It makes them zeros, so call it last.
 */
static bool has_barriers(const sampler *job)
{
    lt_field *field = &job->estimate->field;
    return (lt_field_cut_tables(field, barrier) && !is_irreducible(job)) ||
           (lt_field_cut_nodes(field, barrier) && !is_irreducible(job));
}

static latens_status diagnose(sampler *job, latens_error *error)
{
    latens_graph_outcome *outcome = job->estimate->outcome;
    double rhat[N_WATCHED], ess[N_WATCHED];
    for (size_t chain = 1; chain < LT_CHAINS; chain++)
        memmove(job->trace + chain * job->n_traced * job->n_watched, trace_at(job, chain, 0),
                job->n_traced * job->n_watched * sizeof(double));
    latens_status status =
        job->n_watched ? latens_diagnose(job->trace, LT_CHAINS, job->n_traced, job->n_watched,
                                         &(latens_diagnostics){.rhat = rhat, .ess = ess}, error)
                       : LATENS_OK;
    outcome->iterations = job->done;
    outcome->ess = (double)(LT_CHAINS * job->kept);
    for (size_t i = 0; i < job->n_watched && !status; i++) {
        outcome->rhat = fmax(outcome->rhat, rhat[i]);
        outcome->ess = fmin(outcome->ess, ess[i]);
    }
    if (!is_irreducible(job))
        outcome->warning = "the model's zeros may cut its states into parts that the chains cannot "
                           "move between, so the answer may be wrong however long they run";
    else if (job->has_unvisited && has_barriers(job))
        outcome->warning = "the chains never took some states, and the model's tiny weights may "
                           "have kept them from the likeliest, so the answer may be wrong";
    else if (!(outcome->rhat < LT_GOOD_RHAT && outcome->ess >= LT_GOOD_ESS))
        outcome->warning = "the chains have not mixed; give them more sweeps or seconds";
    outcome->converged = !outcome->warning;
    return !status && job->estimate->field.arena.failed ? lt_fail_memory(error) : status;
}

latens_status lt_gibbs(lt_estimate *estimate, latens_error *error)
{
    sampler job = {.estimate = estimate};
    latens_status status = lt_field_link(&estimate->field, error);
    if (!status)
        status = start(&job, error);
    if (!status)
        status = lt_run(&(lt_job){.name = "gibbs",
                                  .state = &job,
                                  .step = step,
                                  .archive = estimate->request->saved ? archive_sampler : NULL},
                        error);
    if (status)
        return status;
    read_counts(&job);
    return diagnose(&job, error);
}
