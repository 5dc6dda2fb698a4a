/* Backward simulation at linear cost (Bunch and Godsill 2013; Dau and Chopin 2023).
 *
 * Each trajectory goes back from the last row. At a row it starts from its particle's parent, which
 * is already a draw from the backward kernel, and tries a few other particles, proposed by their
 * filter weights and accepted by the ratio of the densities that they give its future. With lags,
 * that future is all the steps and observations that can still read the particle's history. */
#include "base/error.h"
#include "base/parallel.h"
#include "run/driver.h"
#include "ssm/smooth/smoother.h"

#include <math.h>
#include <string.h>

enum { TRIALS = 3, MOST_DEPTH = 8 };

/* One worker's arrays, each of `span` trajectories. */
struct room {
    void *machine;
    double **tables;
    double *history, *future; /* of the particles that are tried; and the states after the row */
    double *scores, *trials, *uniforms;
    int32_t *others;
};

struct backward {
    lt_smoother *smoother;
    const latens_ssm *model;
    const lt_itinerary *itinerary;
    size_t depth;
    bool scores_rows; /* observations read lags */
    /* For each row: its particles' history and reports; their parents; and a pool in which each
     * appears in proportion to its weight. */
    double *particles;
    int32_t *parents, *pools;

    size_t row, reach; /* in hand; and the rows after it that depend on its history */
    size_t n_lines, span, n_workers;
    int32_t *picks; /* a ring of depth + 1 rows, each with every trajectory's particle */
    void *steps[MOST_DEPTH], *sights[MOST_DEPTH];
    struct room *rooms;
    lt_stream stream;
};

static size_t depth_of(const lt_lang_declarations *declared)
{
    size_t depth = 1;
    for (size_t s = 0; s < declared->n_states; s++)
        depth = lt_max(depth, declared->states[s].depth);
    return depth;
}

static bool reads_lags(const latens_ssm *model, lt_lang_phase phase)
{
    const lt_lang_declarations *declared = model->declared;
    bool any = false;
    for (size_t s = 0; s < declared->n_states; s++) {
        for (size_t k = 1; k < declared->states[s].depth; k++)
            any |= !model->program ||
                   lt_lang_program_reads(model->program, phase, declared->states[s].offset + k);
    }
    return any;
}

latens_status lt_plan_backward(const lt_ssm_job *job, const lt_rows *rows, lt_itinerary *itinerary,
                               lt_arena *arena, latens_error *error)
{
    const latens_ssm *model = job->model;
    size_t depth = depth_of(model->declared);
    *itinerary = (lt_itinerary){0};
    const char *obstacle = model->program ? lt_lang_program_structure(model->program)->no_density
                           : model->functions->step_logpdf ? NULL
                                                           : "the model has no step_logpdf";
    if (obstacle)
        return lt_fail(error, LATENS_LIMIT, "the step has no density: %s", obstacle);
    if (depth > MOST_DEPTH)
        return lt_fail(error, LATENS_LIMIT, "the history is longer than %d steps", MOST_DEPTH);
    if (model->declared->n_reports && reads_lags(model, LANG_OBSERVE_REPORTED))
        return lt_fail(error, LATENS_LIMIT, "\"observe\" has reports, and reads earlier states");
    obstacle = model->program ? lt_lang_program_structure(model->program)->own_draw : NULL;
    if (obstacle && reads_lags(model, LANG_OBSERVE))
        return lt_fail(error, LATENS_LIMIT, "%s, and reads earlier states", obstacle);
    latens_status status = lt_itinerary_init(itinerary, job, rows, 1, arena, error);
    for (size_t row = 1; !status && depth > 1 && row < rows->n; row++) {
        if (!itinerary->stops[itinerary->stop_of[row]].steps)
            return lt_fail(error, LATENS_LIMIT, "the model has lags, and two rows share a time");
    }
    return status;
}

static size_t arrays_in_row(const latens_ssm *model)
{
    return model->declared->n_history + model->declared->n_reports;
}

size_t lt_backward_bytes(const lt_ssm_job *job, const lt_rows *rows)
{
    size_t each = arrays_in_row(job->model) * sizeof(double) + 2 * sizeof(int32_t);
    return lt_times(lt_times(rows->n, job->particles * job->replicates), each);
}

static double *array_at(const struct backward *back, size_t row, size_t place)
{
    return back->particles + (row * arrays_in_row(back->model) + place) * back->smoother->n;
}

static int32_t *picks_at(const struct backward *back, size_t row)
{
    return back->picks + row % (back->depth + 1) * back->n_lines;
}

/* ---- Forwards ---- */

/* Systematic resampling, of weights that add up to 1. */
static void fill_pool(const double *weights, size_t n, double uniform, int32_t *pool)
{
    memset(pool, 0, n * sizeof *pool);
    double start = uniform;
    for (size_t i = 0; i < n; i++) {
        size_t first = (size_t)(int64_t)start;
        if (first < n && weights[i] > 0)
            pool[first] = (int32_t)i;
        start += weights[i] * (double)n;
    }
    for (size_t i = 1; i < n; i++)
        pool[i] = pool[i] > pool[i - 1] ? pool[i] : pool[i - 1];
}

static latens_status keep_row(void *context, size_t row, latens_error *error)
{
    (void)error;
    const struct backward *back = context;
    const lt_smoother *smoother = back->smoother;
    const lt_ensemble *ensemble = &smoother->ensemble;
    size_t n = smoother->n, each = smoother->job->particles;
    size_t n_history = back->model->declared->n_history;
    for (size_t r = 0; r < ensemble->n_filters; r++) {
        const lt_rings *rings = &ensemble->filters[r].walk.cloud.rings;
        for (size_t a = 0; a < arrays_in_row(back->model); a++)
            memcpy(array_at(back, row, a) + r * each,
                   a < n_history ? rings->history[a] : rings->reports[a - n_history],
                   each * sizeof(double));
    }
    lt_ensemble_parents(ensemble, back->parents + row * n);
    lt_ensemble_weights(ensemble, smoother->weights);
    lt_random random = {lt_substream(back->stream, 0), row};
    fill_pool(smoother->weights, n, lt_random_uniform(&random), back->pools + row * n);
    return LATENS_OK;
}

/* ---- Backwards ---- */

static latens_status run_phase(const struct backward *back, const struct room *room,
                               const void *shared, const lt_lang_particles *particles, size_t row,
                               latens_error *error)
{
    return lt_itinerary_locate(back->itinerary, &back->itinerary->sights[row],
                               back->model->dynamics->run(room->machine, shared, particles, error),
                               error);
}

/* The log density of each trajectory's future, were these its particles in the row. */
static latens_status score(const struct backward *back, const struct room *room,
                           const int32_t *picks, size_t count, double *scores, latens_error *error)
{
    const lt_lang_declarations *declared = back->model->declared;
    double **history = room->tables, **next = history + declared->n_history;
    for (size_t h = 0; h < declared->n_history; h++) {
        history[h] = room->history + h * back->span;
        LT_KERNELS(lt_weight_kernels)
            ->gather(array_at(back, back->row, h), picks, count, history[h]);
    }
    memset(scores, 0, count * sizeof *scores);
    lt_lang_particles particles = {.history = history, .log_weights = scores, .count = count};
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < back->reach && !status; k++) {
        for (size_t s = 0; s < declared->n_states; s++)
            next[s] = room->future + (k * declared->n_states + s) * back->span;
        status = run_phase(back, room, back->steps[k], &particles, back->row + 1 + k, error);
        for (size_t s = 0; s < declared->n_states; s++) {
            double **ring = history + declared->states[s].offset;
            memmove(ring + 1, ring, (declared->states[s].depth - 1) * sizeof *ring);
            ring[0] = next[s];
        }
        if (!status && back->scores_rows && k + 1 < back->depth)
            status = run_phase(back, room, back->sights[k], &particles, back->row + 1 + k, error);
    }
    return status;
}

/* A uniform's whole part, once scaled, makes the proposal, and its fraction decides on it. */
static latens_status try_others(const struct backward *back, const struct room *room,
                                lt_source source, size_t count, latens_error *error)
{
    size_t n = back->smoother->n;
    const int32_t *pool = back->pools + back->row * n;
    int32_t *picks = picks_at(back, back->row) + source.first, *others = room->others;
    double *uniforms = room->uniforms, *scores = room->scores, *trials = room->trials;
    lt_source_uniforms(source, count, uniforms);
    for (size_t i = 0; i < count; i++) {
        double scaled = uniforms[i] * (double)n;
        int32_t place = (int32_t)scaled;
        others[i] = pool[lt_min((size_t)place, n - 1)];
        uniforms[i] = scaled - place;
    }
    latens_status status = score(back, room, others, count, trials, error);
    if (!status)
        LT_KERNELS(lt_weight_kernels)->accept(uniforms, trials, others, count, scores, picks);
    return status;
}

static latens_status move_lines(void *context, size_t task, size_t worker, latens_error *error)
{
    const struct backward *back = context;
    const struct room *room = &back->rooms[worker];
    const lt_lang_declarations *declared = back->model->declared;
    size_t first = task * back->span, count = lt_min(back->span, back->n_lines - first);
    size_t row = back->row;
    int32_t *picks = picks_at(back, row) + first;
    const int32_t *parents = back->parents + (row + 1) * back->smoother->n;
    const int32_t *children = picks_at(back, row + 1) + first;
    for (size_t i = 0; i < count; i++)
        picks[i] = parents[children[i]];
    if (!back->reach)
        return LATENS_OK;
    for (size_t k = 0; k < back->reach; k++) {
        for (size_t s = 0; s < declared->n_states; s++)
            LT_KERNELS(lt_weight_kernels)
                ->gather(array_at(back, row + 1 + k, declared->states[s].offset),
                         picks_at(back, row + 1 + k) + first, count,
                         room->future + (k * declared->n_states + s) * back->span);
    }
    latens_status status = score(back, room, picks, count, room->scores, error);
    for (size_t i = 0; i < count && !status; i++) {
        if (room->scores[i] == -INFINITY)
            return lt_fail_at_row(error, LATENS_INPUT, row + 1,
                                  "the step's density is 0 at a state that the step has made");
    }
    for (uint32_t trial = 0; trial < TRIALS && !status; trial++)
        status =
            try_others(back, room, (lt_source){back->stream, (uint32_t)row, trial, .first = first},
                       count, error);
    return status;
}

static latens_status prepare_future(struct backward *back, latens_error *error)
{
    const lt_itinerary *itinerary = back->itinerary;
    const double *params = back->smoother->job->params;
    bool steps = itinerary->stops[itinerary->stop_of[back->row + 1]].steps;
    back->reach = steps ? lt_min(back->depth, back->smoother->rows->n - 1 - back->row) : 0;
    latens_status status = LATENS_OK;
    for (size_t k = 0, row = back->row + 1; k < back->reach && !status; k++, row++) {
        status = lt_itinerary_prepare(itinerary, LANG_STEP_SCORED,
                                      itinerary->stops[itinerary->stop_of[row]].moment, params,
                                      back->steps[k], error);
        if (!status && back->scores_rows)
            status = lt_itinerary_prepare(itinerary, LANG_OBSERVE, itinerary->sights[row], params,
                                          back->sights[k], error);
    }
    return status;
}

static latens_status record(const struct backward *back, latens_error *error)
{
    lt_smoother *smoother = back->smoother;
    const int32_t *picks = picks_at(back, back->row);
    if (back->row + 1 == smoother->rows->n) {
        lt_ensemble_weights(&smoother->ensemble, smoother->weights);
    } else {
        memset(smoother->weights, 0, smoother->n * sizeof(double));
        /* Further lines serve only as paths, so the summary does not depend on their number. */
        for (size_t i = 0; i < smoother->n; i++)
            smoother->weights[picks[i]]++;
    }
    for (size_t v = 0; v < smoother->n_values; v++)
        smoother->values[v] = array_at(back, back->row, lt_value_place(back->model, v));
    lt_smoother_write_paths(smoother, back->row, picks);
    return lt_smoother_summarise(smoother, back->row, smoother->n, error);
}

static latens_status take_row(void *state, latens_progress *progress, bool *finished,
                              latens_error *error)
{
    struct backward *back = state;
    lt_smoother *smoother = back->smoother;
    latens_status status = LATENS_OK;
    if ((*finished = !back->row))
        return LATENS_OK;
    if (back->row-- == smoother->rows->n)
        lt_pick(smoother->weights, smoother->n, lt_substream(back->stream, 1), back->n_lines,
                picks_at(back, back->row));
    else if (!(status = prepare_future(back, error)))
        status = lt_parallel_for(lt_ceil_div(back->n_lines, back->span), back->n_workers,
                                 move_lines, back, error);
    progress->total = smoother->rows->n;
    progress->done = smoother->rows->n - back->row;
    *finished = !back->row;
    return status ? status : record(back, error);
}

/* The forward pass is run again rather than saved: it is the cheaper of the two, and is all that
 * the memory holds. If it comes out otherwise, as on other kernels, the picks mean nothing. */
static void archive_lines(lt_archive *archive, void *state)
{
    struct backward *back = state;
    const lt_smoother *smoother = back->smoother;
    const latens_ssm_smoothed *result = smoother->result;
    size_t n_rows = smoother->rows->n;
    double loglik = smoother->ensemble.tally.loglik;
    lt_archive_double(archive, "loglik", &loglik);
    lt_archive_size(archive, "row", &back->row, n_rows - 1);
    lt_smoother_archive(archive, smoother, back->row, n_rows);
    lt_archive_column(archive, "paths", result->paths,
                      (lt_result_rows){.first = back->row, .end = n_rows},
                      smoother->n_values * result->draws);
    for (size_t row = back->row; back->row && row < lt_min(back->row + back->depth, n_rows); row++)
        lt_archive_ints(archive, "picks", picks_at(back, row), back->n_lines, 0,
                        (int32_t)smoother->n - 1);
    if (back->row && loglik != smoother->ensemble.tally.loglik)
        back->row = n_rows;
}

static latens_status make_rooms(struct backward *back, latens_error *error)
{
    const latens_ssm *model = back->model;
    lt_arena *arena = &back->smoother->arena;
    size_t span = back->span, n_history = model->declared->n_history;
    size_t n_states = model->declared->n_states;
    for (size_t k = 0; k < back->depth; k++) {
        back->steps[k] = lt_arena_alloc(arena, model->shared_size, 1);
        back->sights[k] = lt_arena_alloc(arena, model->shared_size, 1);
    }
    latens_status status = LATENS_OK;
    for (size_t w = 0; w < back->n_workers && !status; w++) {
        back->rooms[w] = (struct room){
            .tables = LT_NEW(arena, double *, n_history + n_states),
            .history = LT_ZEROED(arena, double, lt_times(n_history, span)),
            .future = LT_ZEROED(arena, double, lt_times(back->depth * n_states, span)),
            .scores = LT_ZEROED(arena, double, span),
            .trials = LT_ZEROED(arena, double, span),
            .uniforms = LT_ZEROED(arena, double, span),
            .others = LT_ZEROED(arena, int32_t, span)};
        status = model->dynamics->machine_new(model, span, &back->rooms[w].machine, error);
    }
    return !status && arena->failed ? lt_fail_memory(error) : status;
}

latens_status lt_smooth_backward(lt_smoother *smoother, const lt_itinerary *itinerary,
                                 latens_error *error)
{
    const lt_ssm_job *job = smoother->job;
    const latens_ssm *model = job->model;
    lt_arena *arena = &smoother->arena;
    latens_status status = lt_check_particle_memory(lt_backward_bytes(job, smoother->rows),
                                                    "the particles of every row", error);
    if (status)
        return status;
    size_t n_kept = smoother->rows->n * smoother->n;
    size_t n_lines = lt_max(smoother->n, smoother->result->paths ? smoother->result->draws : 0);
    struct backward back = {.smoother = smoother,
                            .model = model,
                            .itinerary = itinerary,
                            .depth = depth_of(model->declared),
                            .scores_rows = reads_lags(model, LANG_OBSERVE),
                            .particles = LT_NEW(arena, double, n_kept *arrays_in_row(model)),
                            .parents = LT_NEW(arena, int32_t, n_kept),
                            .pools = LT_NEW(arena, int32_t, n_kept),
                            .row = smoother->rows->n,
                            .n_lines = n_lines,
                            .span = LT_BLOCK * (model->serial ? 1 + n_lines / LT_BLOCK : 1),
                            .stream = lt_ssm_job_stream(job, LT_FOR_PICKS, 0)};
    back.n_workers = lt_workers_for(lt_ceil_div(n_lines, back.span));
    back.picks = LT_NEW(arena, int32_t, lt_times(back.depth + 1, n_lines));
    back.rooms = LT_ZEROED(arena, struct room, back.n_workers);
    if (arena->failed)
        return lt_fail_memory(error);
    if (!(status = make_rooms(&back, error)))
        status = lt_smoother_filter(
            smoother, (lt_row_watcher){.after_row = keep_row, .context = &back}, error);
    if (!status && back.row)
        status = lt_run(
            &(lt_job){.name = "smooth", .state = &back, .step = take_row, .archive = archive_lines},
            error);
    for (size_t w = 0; w < back.n_workers; w++)
        model->dynamics->machine_free(back.rooms[w].machine);
    return status;
}
