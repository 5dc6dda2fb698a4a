/* Blocked Gibbs sampling: a path given the parameters, then the parameters given the path. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "hmm/mark.h"
#include "hmm/posterior/conjugate.h"
#include "run/checkpoint.h"
#include "run/diagnostics.h"
#include "run/errand.h"

#include <math.h>
#include <string.h>

/* All chains but the first start from a draw that trusts only so many rows of each state. That is
 * wider than the posterior, as R-hat needs, but seldom leaves the model's mode for a poor one. */
static const double starting_rows = 20;
/* A state with fewer rows than this is drawn largely from the prior, which may put it anywhere. Its
 * distances count for less, so that it does not take the label of a state that is well known. */
static const double known_rows = 20;

/* A step takes each chain over about so many rows times states; a sweep costs some rows more. */
enum { STEP_CELLS = 1 << 18, SWEEP_OVERHEAD = 200 };
/* A worker's task is the work of many steps. */
enum { STEPS_IN_TASK = 4000 };

typedef struct sampling {
    latens_hmm_draws result;
    lt_hmm_conjugate conjugate;
    latens_hmm_posterior_options options;
    const latens_hmm *model;
    double *values, *latest; /* (chains, draws, n_numbers) and (chains, n_numbers) */
    size_t sweeps, goal;     /* of every chain, before and after the step in hand */
    size_t own_chain;        /* at a worker */
    char warning[256];
    lt_arena arena;
} sampling;

typedef struct chain {
    const sampling *job;
    lt_stream stream;
    size_t sweeps;
    bool disperses; /* its first sweep, which is not kept, is still to come */
    double *numbers, *kept, *distances, *by_state;
    int32_t *path;
    size_t *order;
} chain;

/* From a state of the draw to one of the starting model, in units of the data's spread. */
static double distance(const lt_hmm_conjugate *c, const double *numbers, size_t state, size_t own)
{
    double sum = 0;
    for (const lt_hmm_pair *pair = c->pairs; pair < c->pairs + c->n_pairs; pair++) {
        const size_t d = pair->prior->layout.n_columns;
        for (size_t u = 0; u < 2; u++) {
            const bool matrix = u && pair->prior->pair->id == LT_NORMAL_INVERSE_WISHART;
            for (size_t j = 0, at = pair->offsets[u]; j < pair->sizes[u]; j++, at++) {
                const double gap =
                    (numbers[at + state * pair->steps[u]] - c->start[at + own * pair->steps[u]]) /
                    (pair->spreads[j % d] * (matrix ? pair->spreads[j / d] : 1));
                sum += gap * gap;
            }
        }
    }
    return sum;
}

static double *count_rows(const lt_hmm_conjugate *c, const chain *ch)
{
    memset(ch->by_state, 0, c->n_states * sizeof *ch->by_state);
    for (size_t t = 0; t < c->data->n_rows; t++)
        ch->by_state[ch->path[t]]++;
    return ch->by_state;
}

/* Swaps two states for as long as that brings the draw nearer to the starting model. */
static void align(const lt_hmm_conjugate *c, chain *ch)
{
    const size_t n = c->n_states;
    const double *d = ch->distances;
    size_t *order = ch->order;
    const double *rows = count_rows(c, ch);
    for (size_t i = 0; i < n * n; i++) {
        const double weight =
            (double)c->data->n_rows < known_rows ? 1 : fmin(rows[i / n], known_rows);
        ch->distances[i] = weight > 0 ? weight * distance(c, ch->numbers, i / n, i % n) : 0;
    }
    for (bool swapped = true; swapped;) {
        swapped = false;
        for (size_t i = 0; i < n * n; i++) {
            const size_t a = i / n, b = i % n, first = order[a], second = order[b];
            if (d[second * n + a] + d[first * n + b] < d[first * n + a] + d[second * n + b])
                order[a] = second, order[b] = first, swapped = true;
        }
    }
}

static void keep(const lt_hmm_conjugate *c, chain *ch)
{
    const size_t n = c->n_states;
    for (size_t k = 0; k < n; k++)
        ch->order[k] = k;
    if (c->exchangeable)
        align(c, ch);
    for (size_t k = 0; k < n; k++) {
        const size_t from = ch->order[k];
        ch->kept[k] = ch->numbers[from];
        for (size_t j = 0; j < n; j++)
            ch->kept[(k + 1) * n + j] = ch->numbers[(from + 1) * n + ch->order[j]];
        for (size_t i = 0; i < 2 * c->n_pairs; i++) {
            const lt_hmm_pair *pair = &c->pairs[i / 2];
            const size_t offset = pair->offsets[i % 2], step = pair->steps[i % 2];
            memcpy(ch->kept + offset + k * step, ch->numbers + offset + from * step,
                   pair->sizes[i % 2] * sizeof(double));
        }
    }
    ch->kept += c->n_numbers;
}

static const double *discount_rows(const lt_hmm_conjugate *c, const chain *ch)
{
    double *worth = count_rows(c, ch);
    for (size_t k = 0; k < c->n_states; k++)
        worth[k] = starting_rows / fmax(worth[k], starting_rows);
    return worth;
}

static latens_status sweep(chain *ch, latens_error *error)
{
    const lt_hmm_conjugate *c = &ch->job->conjugate;
    const lt_stream stream = lt_substream(ch->stream, ch->disperses ? UINT32_MAX : ch->sweeps);
    const uint64_t seed = lt_random_next(&(lt_random){.stream = lt_substream(stream, 0)});
    latens_hmm *model = NULL;
    latens_status status = lt_hmm_from_numbers(c, ch->numbers, &model, error);
    if (!status)
        status = latens_hmm_sample_paths(model, c->data, 1, seed, ch->path, error);
    latens_hmm_destroy(model);
    if (!status)
        status = lt_hmm_renew(c, ch->path, ch->disperses ? discount_rows(c, ch) : NULL, stream,
                              ch->numbers, error);
    if (!status && !ch->disperses && ++ch->sweeps > ch->job->options.warmup)
        keep(c, ch);
    ch->disperses = false;
    return status;
}

static size_t kept_after(const sampling *job, size_t sweeps)
{
    return sweeps - lt_min(sweeps, job->options.warmup);
}

static double *draws_of(const sampling *job, size_t index)
{
    return job->values + index * job->options.draws * job->conjugate.n_numbers;
}

/* Takes a chain from the job's sweeps to its goal. */
static latens_status advance_chain(void *context, size_t index, size_t worker, latens_error *error)
{
    (void)worker;
    const sampling *job = context;
    const lt_hmm_conjugate *c = &job->conjugate;
    double *latest = job->latest + index * c->n_numbers;
    lt_arena arena = {0};
    chain ch = {.job = job,
                .stream = lt_substream(lt_stream_from_seed(job->options.seed), index),
                .sweeps = job->sweeps,
                .disperses = index > 0 && !job->sweeps,
                .kept = draws_of(job, index) + kept_after(job, job->sweeps) * c->n_numbers};
    ch.numbers =
        lt_arena_copy(&arena, job->sweeps ? latest : c->start, c->n_numbers, sizeof(double));
    ch.distances = LT_NEW(&arena, double, c->n_states * c->n_states);
    ch.by_state = LT_NEW(&arena, double, c->n_states);
    ch.path = LT_NEW(&arena, int32_t, c->data->n_rows);
    ch.order = LT_NEW(&arena, size_t, c->n_states);
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    while (!status && ch.sweeps < job->goal && !(status = lt_check_cancel(error)))
        status = sweep(&ch, error);
    if (!status)
        memcpy(latest, ch.numbers, c->n_numbers * sizeof *latest);
    lt_arena_free(&arena);
    return status;
}

static void carry_request(lt_archive *archive, void *context, size_t task)
{
    sampling *job = context;
    const size_t width = job->conjugate.n_numbers;
    job->own_chain = lt_archive_choice(archive, "chain", task, job->options.chains - 1);
    lt_archive_size(archive, "goal", &job->goal, job->options.warmup + job->options.draws);
    lt_archive_size(archive, "sweeps", &job->sweeps, job->goal);
    if (job->sweeps)
        lt_archive_doubles(archive, "latest", job->latest + job->own_chain * width, width);
}

static latens_status advance_own(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task;
    return advance_chain(context, ((const sampling *)context)->own_chain, worker, error);
}

static void carry_reply(lt_archive *archive, void *context, size_t task)
{
    const sampling *job = context;
    const size_t index = archive->reading ? task : job->own_chain, width = job->conjugate.n_numbers;
    const size_t first = kept_after(job, job->sweeps), end = kept_after(job, job->goal);
    lt_archive_doubles(archive, "latest", job->latest + index * width, width);
    lt_archive_doubles(archive, "draws", draws_of(job, index) + first * width,
                       (end - first) * width);
}

static const lt_errand errand = {"hmm chain", carry_request, advance_own, carry_reply, false};

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    sampling *job = state;
    const size_t total = job->options.warmup + job->options.draws, chains = job->options.chains;
    const size_t cells = (job->conjugate.data->n_rows + SWEEP_OVERHEAD) * job->conjugate.n_states;
    const latens_workers *workers = job->options.workers;
    const size_t stride = lt_ceil_div((size_t)STEP_CELLS * (workers ? STEPS_IN_TASK : 1), cells);
    job->goal = job->sweeps + lt_min(total - job->sweeps, stride);
    latens_status status =
        workers ? lt_send(workers, &errand, job, chains, error)
                : lt_parallel_for(chains, lt_workers_for(chains), advance_chain, job, error);
    progress->done = job->sweeps = job->goal;
    progress->total = total;
    *finished = job->sweeps == total;
    return status;
}

static void archive_chains(lt_archive *archive, void *state)
{
    sampling *job = state;
    const size_t width = job->conjugate.n_numbers, total = job->options.warmup + job->options.draws;
    lt_archive_size(archive, "sweeps", &job->sweeps, total);
    for (size_t i = 0; i < job->options.chains; i++) {
        lt_archive_doubles(archive, "latest", job->latest + i * width, width);
        lt_archive_doubles(archive, "draws", draws_of(job, i),
                           kept_after(job, job->sweeps) * width);
    }
}

static void identify(lt_fingerprint *print, const void *subject)
{
    const sampling *job = subject;
    lt_hmm_mark_model(print, "model", job->model);
    lt_mark_table(print, "data", job->conjugate.data);
    lt_hmm_mark_prior(print, &job->options.prior);
    lt_mark_count(print, "chains", job->options.chains);
    lt_mark_count(print, "draws", job->options.draws);
    lt_mark_count(print, "warmup", job->options.warmup);
    lt_mark_count(print, "seed", job->options.seed);
}

static const char **label_numbers(const latens_parameter *p, const char **labels, lt_arena *arena)
{
    const size_t size = lt_hmm_parameter_size(p), row = size / p->shape[0];
    for (size_t i = 0; i < size; i++)
        *labels++ = p->n_dims == 1 ? lt_arena_printf(arena, "%s[%zu]", p->name, i)
                    : p->n_dims == 2
                        ? lt_arena_printf(arena, "%s[%zu,%zu]", p->name, i / row, i % row)
                        : lt_arena_printf(arena, "%s[%zu,%zu,%zu]", p->name, i / row,
                                          i % row / p->shape[2], i % p->shape[2]);
    return labels;
}

static latens_status lay_out(sampling *job, latens_error *error)
{
    const latens_hmm_spec *spec = job->conjugate.spec;
    const size_t n = spec->n_states, width = job->conjugate.n_numbers;
    const size_t chains = job->options.chains, draws = job->options.draws;
    lt_arena *arena = &job->arena;
    latens_parameter *parameters = LT_NEW(arena, latens_parameter, 2 + 2 * spec->n_emissions);
    const char **labels = LT_NEW(arena, const char *, width), **next = labels;
    double *at = LT_NEW(arena, double, 7 * width);
    job->values = LT_ZEROED(arena, double, lt_times(lt_times(chains, draws), width));
    job->latest = LT_NEW(arena, double, lt_times(chains, width));
    if (arena->failed)
        return lt_fail_memory(error);
    size_t count = 2;
    parameters[0] = (latens_parameter){"initial", NULL, 1, {n}};
    parameters[1] = (latens_parameter){"transition", NULL, 2, {n, n}};
    for (size_t e = 0; e < spec->n_emissions; e++) {
        const latens_emission *emission = &spec->emissions[e];
        for (size_t u = 0; u < emission->n_parameters; u++) {
            latens_parameter p = emission->parameters[u];
            p.values = NULL;
            p.name = spec->n_emissions == 1 ? lt_arena_printf(arena, "%s", p.name)
                     : emission->columns
                         ? lt_arena_printf(arena, "%s.%s", *emission->columns, p.name)
                         : lt_arena_printf(arena, "%zu.%s", e, p.name);
            parameters[count++] = p;
        }
    }
    for (size_t i = 0; i < count && !arena->failed; i++)
        next = label_numbers(&parameters[i], next, arena);
    job->result =
        (latens_hmm_draws){chains,
                           draws,
                           width,
                           job->values,
                           parameters,
                           count,
                           labels,
                           .diagnostics = {at, at + width, at + 2 * width, at + 3 * width,
                                           at + 4 * width, at + 5 * width, at + 6 * width}};
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_hmm_posterior_options latens_hmm_posterior_defaults(void)
{
    return (latens_hmm_posterior_options){
        {.concentration = 1}, .chains = 4, .draws = 1000, .warmup = 500};
}

static latens_status open_sampling(sampling *job, const latens_hmm *model, const latens_table *data,
                                   const latens_hmm_posterior_options *options, latens_error *error)
{
    if (!options->chains || !options->draws)
        return lt_fail(error, LATENS_INPUT, "chains and draws must each be at least 1");
    job->options = *options;
    job->model = model;
    latens_status status =
        lt_hmm_conjugate_open(&job->conjugate, model, data, NULL, &options->prior, error);
    return status ? status : lay_out(job, error);
}

latens_status latens_hmm_posterior_task(const latens_hmm *model, const latens_table *data,
                                        const latens_hmm_posterior_options *options,
                                        latens_message request, latens_message *reply,
                                        latens_error *error)
{
    sampling job = {0};
    latens_status status = open_sampling(&job, model, data, options, error);
    if (!status)
        status = lt_serve(&errand, 1, &job, request, reply, error);
    lt_hmm_conjugate_close(&job.conjugate);
    lt_arena_free(&job.arena);
    return status;
}

latens_status latens_hmm_posterior(const latens_hmm *model, const latens_table *data,
                                   const latens_hmm_posterior_options *options,
                                   latens_hmm_draws **draws, latens_error *error)
{
    sampling *job = lt_alloc_zeroed(1, sizeof *job);
    if (!job)
        return lt_fail_memory(error);
    latens_hmm_draws *out = &job->result;
    latens_status status = open_sampling(job, model, data, options, error);
    if (!status)
        status = lt_checkpoint_identify("hmm posterior", identify, job, error);
    if (!status)
        status = lt_run(
            &(lt_job){.name = "posterior", .state = job, .step = step, .archive = archive_chains},
            error);
    if (!status)
        status = latens_diagnose(out->values, out->chains, out->draws, out->n_numbers,
                                 &out->diagnostics, error);
    if (!status && lt_diagnostics_warning(&out->diagnostics, out->labels, out->n_numbers,
                                          job->warning, sizeof job->warning))
        out->warning = job->warning;
    lt_hmm_conjugate_close(&job->conjugate);
    if (status)
        latens_hmm_posterior_destroy(out);
    *draws = status ? NULL : out;
    return status;
}

void latens_hmm_posterior_destroy(latens_hmm_draws *draws)
{
    if (draws)
        lt_arena_free(&((sampling *)draws)->arena);
    lt_free(draws);
}
