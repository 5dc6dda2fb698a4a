#include "ssm/itinerary.h"

#include "base/error.h"
#include "base/monitor.h"

enum { ROWS_BETWEEN_CHECKS = 64 };

struct writer {
    lt_itinerary *itinerary;
    lt_arena *arena;
    const double *cells; /* a copy of the latest row's */
};

static latens_status keep_moment(const struct writer *writer, double t, lt_lang_moment *moment,
                                 latens_error *error)
{
    lt_course *course = &writer->itinerary->course;
    size_t n_inputs = course->model->declared->n_inputs;
    latens_status status = lt_course_moment(course, t, moment, error);
    moment->data = writer->cells;
    if (n_inputs)
        moment->inputs = lt_arena_copy(writer->arena, moment->inputs, n_inputs, sizeof(double));
    return writer->arena->failed ? lt_fail_memory(error)
                                 : lt_course_locate(course, t, status, error);
}

static latens_status add_stop(const struct writer *writer, double t, lt_stop stop,
                              latens_error *error)
{
    lt_itinerary *itinerary = writer->itinerary;
    if (!lt_reserve(&itinerary->stops, &itinerary->capacity, itinerary->n_stops + 1, sizeof stop))
        return lt_fail_memory(error);
    stop.row = SIZE_MAX;
    latens_status status = keep_moment(writer, t, &stop.moment, error);
    itinerary->stops[itinerary->n_stops++] = stop;
    return status;
}

static latens_status add_row(struct writer *writer, size_t row, size_t most_steps,
                             latens_error *error)
{
    lt_itinerary *itinerary = writer->itinerary;
    lt_course *course = &itinerary->course;
    const lt_clock *clock = &course->clock;
    latens_status status = lt_course_enter(course, error);
    if (status)
        return status;
    if (row && clock->n_steps > most_steps)
        return lt_fail(error, LATENS_LIMIT, "rows are several steps apart");
    if (itinerary->n_stops + clock->n_steps >= LT_MOST_STOPS)
        return lt_fail(error, LATENS_LIMIT, "the data takes more than %d steps", LT_MOST_STOPS);
    writer->cells = lt_arena_copy(writer->arena, course->cells, course->model->declared->n_data,
                                  sizeof(double));
    if (!row || !clock->n_steps)
        status = add_stop(writer, clock->from, (lt_stop){.leaves_row = row > 0}, error);
    for (size_t k = 0; k < clock->n_steps && !status; k++)
        status = add_stop(writer, clock->from + (double)k * clock->dt,
                          (lt_stop){.steps = true, .leaves_row = row && !k}, error);
    if (status)
        return status;
    itinerary->stop_of[row] = itinerary->n_stops - 1;
    itinerary->stops[itinerary->n_stops - 1].row = row;
    status = keep_moment(writer, clock->time, &itinerary->sights[row], error);
    return status || (row % ROWS_BETWEEN_CHECKS && clock->n_steps <= 1) ? status
                                                                        : lt_check_cancel(error);
}

latens_status lt_itinerary_init(lt_itinerary *itinerary, const lt_ssm_job *job, const lt_rows *rows,
                                size_t most_steps, lt_arena *arena, latens_error *error)
{
    *itinerary = (lt_itinerary){0};
    if (rows->n >= LT_MOST_STOPS)
        return lt_fail(error, LATENS_LIMIT, "the data has more than %d rows", LT_MOST_STOPS);
    *itinerary = (lt_itinerary){.course = lt_course_new(job->model, arena),
                                .sights = LT_NEW(arena, lt_lang_moment, rows->n),
                                .stop_of = LT_NEW(arena, size_t, rows->n)};
    if (arena->failed)
        return lt_fail_memory(error);
    itinerary->course.clock.dated = job->dated;
    lt_course_attach(&itinerary->course, rows, job->inputs);
    struct writer writer = {itinerary, arena, NULL};
    latens_status status = LATENS_OK;
    for (size_t row = 0; row < rows->n && !status; row++)
        status = add_row(&writer, row, most_steps, error);
    return status;
}

void lt_itinerary_free(lt_itinerary *itinerary)
{
    lt_free(itinerary->stops);
    itinerary->stops = NULL;
}

latens_status lt_itinerary_locate(const lt_itinerary *itinerary, const lt_lang_moment *moment,
                                  latens_status status, latens_error *error)
{
    if (!status)
        return LATENS_OK;
    lt_course course = itinerary->course;
    course.clock.n_rows = moment->row + 1;
    return lt_course_locate(&course, moment->t, status, error);
}

latens_status lt_itinerary_prepare(const lt_itinerary *itinerary, lt_lang_phase phase,
                                   lt_lang_moment moment, const double *params, void *shared,
                                   latens_error *error)
{
    const latens_ssm *model = itinerary->course.model;
    moment.params = params;
    return lt_itinerary_locate(
        itinerary, &moment, model->dynamics->prepare(model, phase, &moment, shared, error), error);
}
