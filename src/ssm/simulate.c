#include "ssm/simulate.h"

#include "base/error.h"
#include "lang/path.h"
#include "run/driver.h"
#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"
#include "ssm/summary.h"

#include <string.h>

/* A few paths go on in tiles after so many rows, fewer than which do not repay setting up. */
enum { ROWS_BEFORE_TILES = 16, MOST_TILED = 16 };

struct tiles {
    lt_lang_path *path;
    lt_lang_machine *machine;
    lt_lang_particles rows;
    bool pays, needs_moments;
    double *drawn;          /* (rows, values, paths) */
    double *starts, *times; /* of each row's step, and of the row */
};

struct simulation {
    lt_arena arena;
    const lt_ssm_job *job;
    const latens_ssm_simulated *result;
    lt_walk walk;
    lt_rows rows;
    lt_summariser summariser;
    lt_sample sample;
    const double **values;
    struct tiles tiles;
};

static latens_status start(struct simulation *simulation, size_t n, latens_error *error)
{
    const lt_ssm_job *job = simulation->job;
    const latens_ssm_description *about = &job->model->description;
    lt_arena *arena = &simulation->arena;
    if (!n || n > INT32_MAX)
        return lt_fail(error, n ? LATENS_LIMIT : LATENS_INPUT,
                       "draws is %zu, but it must be from 1 to %d", n, INT32_MAX);
    lt_walk_setup setup = {.model = job->model,
                           .params = job->params,
                           .dated = job->dated,
                           .stream = lt_ssm_job_stream(job, LT_FOR_SIMULATION, 0),
                           .n = n,
                           .reports = true};
    size_t n_values = about->n_values + about->n_columns;
    latens_status status =
        lt_check_particle_memory(lt_cloud_bytes(job->model->declared, n, true), "the draws", error);
    if (!status)
        status = lt_walk_init(&simulation->walk, &setup, arena, error);
    if (!status)
        status = lt_summariser_init(&simulation->summariser, &simulation->result->summary, n_values,
                                    n, arena, error);
    if (status)
        return status;
    double *weights = LT_NEW(arena, double, n);
    simulation->values = LT_NEW(arena, const double *, n_values);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n; i++)
        weights[i] = 1;
    simulation->sample = (lt_sample){n, n_values, simulation->values, weights};
    return LATENS_OK;
}

/* Times that go on at the data's spacing. */
static latens_status continue_times(struct simulation *simulation, const latens_column **times,
                                    latens_error *error)
{
    const lt_clock *clock = &simulation->walk.course.clock;
    const char *name = simulation->job->model->description.time_column;
    if (clock->n_rows < 2 || clock->uneven || clock->first_gap == 0)
        return lt_fail(error, LATENS_INPUT, "%s, so give the times of the rows to be simulated",
                       clock->n_rows ? "the data's rows are not evenly spaced"
                                     : "the model has a time column");
    size_t steps = simulation->result->steps;
    double *values = LT_NEW(&simulation->arena, double, steps);
    latens_column *column = LT_NEW(&simulation->arena, latens_column, 1);
    if (simulation->arena.failed)
        return lt_fail_memory(error);
    double spacing = (clock->time - clock->first_time) / (double)(clock->n_rows - 1);
    for (size_t i = 0; i < steps; i++)
        values[i] = clock->time + (double)(i + 1) * spacing;
    *column = (latens_column){.name = name, .values = values};
    *times = column;
    return LATENS_OK;
}

static latens_status attach_rows(struct simulation *simulation, const lt_rows *inputs,
                                 latens_error *error)
{
    const latens_column *times = simulation->result->times;
    bool timed = simulation->job->model->description.time_column;
    if (times && !timed)
        return lt_fail(error, LATENS_INPUT,
                       "times are given, but the model has no `time` line; give a number of steps");
    latens_status status = timed && !times ? continue_times(simulation, &times, error) : LATENS_OK;
    if (!status)
        status = lt_rows_of_times(times, simulation->result->steps, &simulation->arena,
                                  &simulation->rows, error);
    simulation->rows.first = simulation->walk.course.clock.n_rows;
    if (!status)
        lt_course_attach(&simulation->walk.course, &simulation->rows, inputs);
    return status;
}

static void find_values(const struct simulation *simulation, const lt_rings *rings)
{
    const latens_ssm *model = simulation->job->model;
    size_t n_values = model->description.n_values;
    lt_cloud_values(&simulation->walk.cloud, rings, n_values, simulation->values);
    for (size_t v = n_values; v < simulation->sample.n_values; v++)
        simulation->values[v] = rings->data[model->declared->columns[v - n_values].offset];
}

/* Writes down simulation->values. */
static latens_status record(const struct simulation *simulation, size_t row, bool with_paths,
                            latens_error *error)
{
    const latens_ssm_simulated *result = simulation->result;
    const size_t width = simulation->sample.n_values;
    for (size_t v = 0; with_paths && result->paths && v < width; v++)
        memcpy(result->paths + (row * width + v) * result->draws, simulation->values[v],
               result->draws * sizeof(double));
    return lt_summarise(&simulation->summariser, &simulation->sample, row, error);
}

/* Takes every path to the row that has been entered. */
static latens_status take_row(struct simulation *simulation, latens_error *error)
{
    const lt_clock *clock = &simulation->walk.course.clock;
    const size_t row = clock->n_rows - 1 - simulation->rows.first;
    latens_status status = lt_walk_cross(&simulation->walk, error);
    if (status)
        return status;
    find_values(simulation, &simulation->walk.cloud.rings);
    if (simulation->result->summary.times)
        simulation->result->summary.times[row] = clock->time;
    return record(simulation, row, true, error);
}

static latens_status open_tiles(struct simulation *simulation, latens_error *error)
{
    const latens_ssm *model = simulation->job->model;
    struct tiles *tiles = &simulation->tiles;
    tiles->path = lt_lang_path_new(model->program, simulation->job->params, &simulation->arena);
    if (!tiles->path)
        return lt_fail_memory(error);
    tiles->rows = lt_lang_path_tile(tiles->path);
    tiles->needs_moments = model->declared->n_inputs ||
                           lt_lang_program_reads_clock(model->program, LANG_STEP_SAMPLED) ||
                           lt_lang_program_reads_clock(model->program, LANG_OBSERVE_SAMPLED);
    tiles->pays = simulation->sample.n <= lt_lang_path_most_particles(tiles->path);
    tiles->drawn = LT_NEW(&simulation->arena, double,
                          tiles->rows.count * simulation->sample.n_values * simulation->sample.n);
    tiles->starts = LT_NEW(&simulation->arena, double, tiles->rows.count);
    tiles->times = LT_NEW(&simulation->arena, double, tiles->rows.count);
    return simulation->arena.failed ? lt_fail_memory(error)
                                    : lt_lang_machine_new(model->program, &tiles->machine, error);
}

static latens_status set_moment(struct simulation *simulation, lt_lang_phase phase, size_t i,
                                double t, latens_error *error)
{
    lt_course *course = &simulation->walk.course;
    lt_lang_moment moment;
    latens_status status = lt_course_moment(course, t, &moment, error);
    if (status)
        return lt_course_locate(course, t, status, error);
    lt_lang_path_set_moment(simulation->tiles.path, phase, i, &moment);
    return LATENS_OK;
}

/* Takes one path through the tile's rows, and leaves its values in simulation->values. */
static latens_status run_path(struct simulation *simulation, size_t path, size_t row, size_t count,
                              latens_error *error)
{
    const lt_walk *walk = &simulation->walk;
    const struct tiles *tiles = &simulation->tiles;
    /* The walk has no use for its substream 0. */
    const lt_lang_particles particle = {.history = walk->cloud.rings.history,
                                        .data = walk->cloud.rings.data,
                                        .start = path,
                                        .count = count,
                                        .stream =
                                            lt_substream(lt_substream(walk->setup.stream, 0), path),
                                        .first = row};
    lt_lang_mishap at;
    latens_status status = lt_lang_path_run(tiles->path, tiles->machine, &particle, &at, error);
    if (status)
        return lt_course_locate(
            &walk->course, (at.phase == LANG_STEP_SAMPLED ? tiles->starts : tiles->times)[at.i],
            status, error);
    find_values(simulation, &(lt_rings){.history = (double **)tiles->rows.history,
                                        .reports = (double **)tiles->rows.reports,
                                        .data = (double **)tiles->rows.data});
    return LATENS_OK;
}

static latens_status run_tile(struct simulation *simulation, size_t row, size_t count,
                              latens_error *error)
{
    const latens_ssm_simulated *result = simulation->result;
    const size_t width = simulation->sample.n_values, n = simulation->sample.n;
    const bool in_place = result->paths && result->draws == n;
    double *drawn = in_place ? result->paths + row * width * n : simulation->tiles.drawn;
    latens_status status = LATENS_OK;
    for (size_t path = 0; path < n && !status; path++) {
        status = run_path(simulation, path, row, count, error);
        for (size_t v = 0; v < width && !status; v++) {
            for (size_t i = 0; i < count; i++)
                drawn[(i * width + v) * n + path] = simulation->values[v][i];
        }
    }
    if (result->summary.times)
        memcpy(result->summary.times + row, simulation->tiles.times, count * sizeof(double));
    if (n == 1 && !status)
        lt_summarise_path(&simulation->summariser,
                          &(lt_sample){count, width, simulation->values, NULL}, row);
    for (size_t i = 0; n > 1 && i < count && !status; i++) {
        for (size_t v = 0; v < width; v++)
            simulation->values[v] = drawn + (i * width + v) * n;
        status = record(simulation, row + i, !in_place, error);
    }
    return status;
}

/* A tile ends early at a row that is not one step after the last, which the walk then takes. */
static latens_status take_tile(struct simulation *simulation, size_t row, latens_error *error)
{
    const struct tiles *tiles = &simulation->tiles;
    lt_course *course = &simulation->walk.course;
    const lt_clock *clock = &course->clock;
    latens_status status = LATENS_OK;
    size_t count = 0, most = lt_min(tiles->rows.count, simulation->rows.n - row);
    if (!tiles->needs_moments && !course->model->declared->time.column) {
        const double start = clock->time;
        for (; count < most; count++)
            tiles->times[count] = (tiles->starts[count] = start + (int)count) + 1;
        lt_course_pass(course, count);
    }
    while (!status && count < most) {
        if ((status = lt_course_enter(course, error)) || clock->n_steps != 1)
            break;
        tiles->starts[count] = clock->from;
        tiles->times[count] = clock->time;
        if (tiles->needs_moments &&
            !(status = set_moment(simulation, LANG_STEP_SAMPLED, count, clock->from, error)))
            status = set_moment(simulation, LANG_OBSERVE_SAMPLED, count, clock->time, error);
        count++;
    }
    if (!status && count)
        status = run_tile(simulation, row, count, error);
    return status || count == most ? status : take_row(simulation, error);
}

static latens_status take_rows(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    struct simulation *simulation = state;
    lt_course *course = &simulation->walk.course;
    size_t row = course->clock.n_rows - simulation->rows.first;
    *finished = row == simulation->rows.n;
    if (*finished)
        return LATENS_OK;
    latens_status status = LATENS_OK;
    if (row == ROWS_BEFORE_TILES && simulation->sample.n <= MOST_TILED &&
        simulation->job->model->program && (status = open_tiles(simulation, error)))
        return status;
    if (simulation->tiles.pays)
        status = take_tile(simulation, row, error);
    else if (!(status = lt_course_enter(course, error)))
        status = take_row(simulation, error);
    progress->done = course->clock.n_rows - simulation->rows.first;
    progress->total = simulation->rows.n;
    return status;
}

static latens_status run(struct simulation *simulation, const lt_rows *inputs, latens_error *error)
{
    const lt_walk *walk = &simulation->walk;
    for (size_t d = 0; d < walk->cloud.declared->n_data; d++) {
        for (size_t i = 0; i < walk->cloud.n; i++)
            walk->cloud.rings.data[d][i] = walk->course.cells[d];
    }
    latens_status status = attach_rows(simulation, inputs, error);
    if (!status)
        status =
            lt_run(&(lt_job){.name = "simulate", .state = simulation, .step = take_rows}, error);
    /* A bad time is in no row of the data. */
    if (status && error && error->row != LATENS_NO_ROW) {
        latens_error inner = *error;
        lt_error_set(error, status, LATENS_NO_ROW, "times[%zu]: %s",
                     inner.row - simulation->rows.first, inner.message + inner.detail);
    }
    return status;
}

static void finish(struct simulation *simulation)
{
    lt_walk_free(&simulation->walk);
    lt_lang_machine_free(simulation->tiles.machine);
    lt_arena_free(&simulation->arena);
}

latens_status latens_ssm_sample(const latens_ssm *model, const latens_ssm_options *options,
                                latens_ssm_simulated *result, latens_error *error)
{
    lt_ssm_job job;
    struct simulation simulation = {.job = &job, .result = result};
    latens_status status = lt_ssm_job_init(&job, model, options, &simulation.arena, error);
    if (!status)
        status = start(&simulation, result->draws, error);
    if (!status)
        status = run(&simulation, job.inputs, error);
    finish(&simulation);
    return status;
}

latens_status lt_forecast_from(const lt_launch *origin, const lt_rows *inputs,
                               latens_ssm_simulated *result, latens_error *error)
{
    const lt_ssm_job *job = origin->job;
    latens_ssm_simulated drawn = *result;
    size_t n = lt_max(result->draws, origin->summarise ? 1 : job->particles * job->replicates);
    if (origin->summarise)
        drawn.summary = (latens_ssm_summary){.times = result->summary.times};
    struct simulation simulation = {.job = job, .result = &drawn};
    lt_walk *walk = &simulation.walk;
    latens_status status = start(&simulation, n, error);
    if (!status && origin->course->clock.n_rows) {
        status = origin->draw(origin->filter, lt_ssm_job_stream(job, LT_FOR_PICKS, 0), n,
                              walk->cloud.rings.history, error);
        lt_course_copy(&walk->course, origin->course);
        /* Forecasts from different rows, and the model's own samples, each get fresh numbers. */
        walk->setup.stream =
            lt_ssm_job_stream(job, LT_FOR_SIMULATION, origin->course->clock.n_rows);
    }
    if (!status)
        status = run(&simulation, inputs, error);
    if (!status && origin->summarise)
        status =
            origin->summarise(origin->filter, &simulation.rows, inputs, &result->summary, error);
    finish(&simulation);
    return status;
}

/* Picks particles by weight. */
static latens_status draw_particles(const void *filter, lt_stream stream, size_t count,
                                    double *const *history, latens_error *error)
{
    const lt_ensemble *ensemble = filter;
    size_t each = ensemble->job->particles, n = each * ensemble->n_filters;
    lt_arena arena = {0};
    double *weights = LT_NEW(&arena, double, n);
    int32_t *picks = LT_NEW(&arena, int32_t, count);
    bool failed = arena.failed;
    if (!failed) {
        lt_ensemble_weights(ensemble, weights);
        lt_pick(weights, n, stream, count, picks);
    }
    for (size_t i = 0; i < count && !failed; i++) {
        const lt_cloud *cloud = &ensemble->filters[(size_t)picks[i] / each].walk.cloud;
        for (size_t h = 0; h < cloud->declared->n_history; h++)
            history[h][i] = cloud->rings.history[h][(size_t)picks[i] % each];
    }
    lt_arena_free(&arena);
    return failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_forecast(const lt_ensemble *ensemble, const lt_rows *inputs,
                          latens_ssm_simulated *result, latens_error *error)
{
    lt_launch origin = {ensemble->job, lt_ensemble_course(ensemble), ensemble, draw_particles,
                        NULL};
    lt_estimate(ensemble->job, ensemble->logliks, &ensemble->tally, &result->estimate);
    return lt_forecast_from(&origin, inputs, result, error);
}

static latens_status forecast_particles(const lt_ssm_job *job, const lt_rows *rows,
                                        latens_ssm_simulated *result, latens_error *error)
{
    lt_ensemble ensemble;
    latens_status status =
        lt_ensemble_init(&ensemble, job, 0, job->replicates, LT_WEIGHTS_ONLY, error);
    if (!status) {
        lt_ensemble_attach(&ensemble, rows);
        status = lt_ensemble_run(&ensemble, (lt_row_watcher){0}, error);
    }
    if (!status)
        status = lt_forecast(&ensemble, job->inputs, result, error);
    lt_ensemble_free(&ensemble);
    return status;
}

/* Without a clock, inputs that the data has too can only be meant to follow it. */
static void place_inputs(const lt_ssm_job *job, const lt_rows *data)
{
    bool follows = job->inputs && !job->model->description.time_column;
    for (size_t j = 0; follows && j < job->model->description.n_inputs; j++)
        follows = lt_rows_have_input(data, j);
    if (follows)
        job->inputs->first = data->n;
}

latens_status latens_ssm_forecast(const latens_ssm *model, const latens_table *data,
                                  const latens_ssm_options *options, latens_ssm_simulated *result,
                                  latens_error *error)
{
    if (lt_has_series(data))
        return lt_on_each_series(LT_FORECAST, model, data, options, result, error);
    lt_arena arena = {0};
    lt_ssm_job job;
    lt_rows rows;
    latens_status status = lt_ssm_job_open(&job, model, data, options, &arena, &rows, error);
    if (!status) {
        place_inputs(&job, &rows);
        status = lt_exact_choose(&job, &rows, NULL, error);
    }
    if (!status && job.method == LT_BY_PARTICLES) {
        do
            status = forecast_particles(&job, &rows, result, error);
        while (lt_ssm_grow(&job, &rows, status, &result->estimate));
    } else if (!status) {
        status = lt_exact_forecast(&job, &rows, result, error);
    }
    lt_arena_free(&arena);
    return status;
}
