#include "ssm/course.h"

#include "base/date.h"
#include "base/error.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double step_tolerance = 1.5e-8, spacing_tolerance = 1e-6, most_steps = 1e8;

/* A known value of an input. */
struct knot {
    double time, value;
};

struct lt_track {
    struct knot last; /* at or before the latest moment; its value is NaN while there is none */
    bool reads_rows;
    size_t in_rows, in_inputs; /* the next cell of each table */
    struct knot peeked;        /* from the rows, if `peeked_end` is the cell after `in_rows` */
    size_t peeked_end;
};

enum { AHEAD = 64 };

lt_course lt_course_new(const latens_ssm *model, lt_arena *arena)
{
    const lt_lang_declarations *declared = model->declared;
    lt_course course = {.model = model,
                        .cells = LT_NEW(arena, double, declared->n_data),
                        .input_values = LT_NEW(arena, double, declared->n_inputs),
                        .tracks = LT_NEW(arena, struct lt_track, declared->n_inputs),
                        .ahead = LT_NEW(arena, double, (1 + declared->n_columns) * AHEAD)};
    if (!arena->failed)
        lt_course_restart(&course);
    return course;
}

void lt_course_restart(lt_course *course)
{
    const lt_lang_declarations *declared = course->model->declared;
    course->clock = (lt_clock){.dt = declared->time.has_step ? declared->time.step : 1,
                               .dated = course->clock.dated};
    for (size_t i = 0; i < declared->n_data; i++)
        course->cells[i] = NAN;
    for (size_t j = 0; j < declared->n_inputs; j++)
        course->tracks[j] = (struct lt_track){.last = {-INFINITY, NAN}};
}

void lt_course_copy(lt_course *to, const lt_course *from)
{
    const lt_lang_declarations *declared = from->model->declared;
    to->rows = from->rows;
    to->inputs = from->inputs;
    to->clock = from->clock;
    to->ahead_first = to->ahead_end = 0;
    memcpy(to->cells, from->cells, declared->n_data * sizeof *to->cells);
    memcpy(to->tracks, from->tracks, declared->n_inputs * sizeof *to->tracks);
}

void lt_course_archive(lt_archive *archive, lt_course *course)
{
    const lt_lang_declarations *declared = course->model->declared;
    lt_clock *clock = &course->clock;
    lt_archive_size(archive, "rows", &clock->n_rows, SIZE_MAX / 2);
    lt_archive_double(archive, "from", &clock->from);
    lt_archive_double(archive, "time", &clock->time);
    lt_archive_size(archive, "steps in gap", &clock->n_steps, (size_t)most_steps);
    lt_archive_double(archive, "dt", &clock->dt);
    lt_archive_double(archive, "first time", &clock->first_time);
    lt_archive_double(archive, "first gap", &clock->first_gap);
    lt_archive_flag(archive, "uneven", &clock->uneven);
    lt_archive_flag(archive, "dated", &clock->dated);
    lt_archive_doubles(archive, "cells", course->cells, declared->n_data);
    for (struct lt_track *track = course->tracks; track < course->tracks + declared->n_inputs;
         track++) {
        track->peeked_end = 0;
        lt_archive_double(archive, "input time", &track->last.time);
        lt_archive_double(archive, "input", &track->last.value);
        lt_archive_size(archive, "next in rows", &track->in_rows,
                        archive->reading && course->rows ? course->rows->n : SIZE_MAX);
        lt_archive_size(archive, "next in inputs", &track->in_inputs,
                        course->inputs ? course->inputs->n : 0);
    }
}

static bool starts_later(const lt_rows *inputs, const lt_rows *rows)
{
    double theirs = INFINITY, ours = 0;
    /* A bad time is reported when its row is entered. */
    if (!rows->n || lt_rows_time(rows, 0, &ours, NULL))
        return true;
    return !inputs->n || lt_rows_time(inputs, 0, &theirs, NULL) || theirs > ours;
}

void lt_course_attach(lt_course *course, const lt_rows *rows, const lt_rows *inputs)
{
    for (size_t j = 0; j < course->model->declared->n_inputs; j++) {
        struct lt_track *track = &course->tracks[j];
        track->reads_rows = lt_rows_have_input(rows, j) &&
                            (!lt_rows_have_input(inputs, j) || starts_later(inputs, rows));
        track->in_rows = track->peeked_end = 0;
        if (inputs != course->inputs)
            track->in_inputs = 0;
    }
    course->rows = rows;
    course->ahead_first = course->ahead_end = 0;
    course->inputs = inputs;
    course->clock.dated |= rows->dated;
}

lt_number_text lt_course_spell(const lt_course *course, double time)
{
    return course->clock.dated ? lt_format_date(time) : lt_format_number(time);
}

latens_status lt_course_locate(const lt_course *course, double t, latens_status status,
                               latens_error *error)
{
    if (!status || !error || status == LATENS_CANCELLED || error->row != LATENS_NO_ROW)
        return status;
    error->status = status;
    error->row = course->rows->cells ? course->clock.n_rows - 1 : LATENS_NO_ROW;
    lt_error_within(error, "at time %s", lt_course_spell(course, t).chars);
    return status;
}

/* How far the difference of two such times may be from what was meant. */
static double rounding_of(double a, double b)
{
    return 2 * DBL_EPSILON * (fabs(a) > fabs(b) ? fabs(a) : fabs(b));
}

static latens_status divide_gap(lt_course *course, size_t row, latens_error *error)
{
    const lt_lang_time *declared = &course->model->declared->time;
    lt_clock *clock = &course->clock;
    double gap = clock->time - clock->from, n_steps = gap > 0;
    if (!row && clock->dated && declared->starts_on_number)
        return lt_fail_at_row(error, LATENS_INPUT, row,
                              "the times are dates, but the model starts from the number %s; write "
                              "a date there, as in \"from %s\"",
                              lt_format_number(declared->start).chars,
                              lt_format_date(floor(clock->time)).chars);
    if (gap < 0)
        return lt_fail_at_row(error, LATENS_INPUT, row,
                              row ? "time runs backwards, from %s to %s; sort the rows by time"
                                  : "the model starts at time %s, after the first row's %s",
                              lt_course_spell(course, clock->from).chars,
                              lt_course_spell(course, clock->time).chars);
    if (gap > 0 && declared->has_step) {
        double least = gap - rounding_of(clock->from, clock->time);
        if (least > declared->step)
            n_steps = ceil(least / declared->step / (1 + step_tolerance));
    }
    if (!(n_steps <= most_steps) || isinf(gap))
        return lt_fail_at_row(error, LATENS_LIMIT, row,
                              "going from time %s to %s takes %.3g steps, and the limit is %.0e; "
                              "check the model's `from` and `by` against the data's unit of time",
                              lt_course_spell(course, clock->from).chars,
                              lt_course_spell(course, clock->time).chars, n_steps, most_steps);
    clock->n_steps = (size_t)n_steps;
    if (clock->n_steps)
        clock->dt = gap / n_steps;
    return LATENS_OK;
}

static void note_spacing(lt_clock *clock, size_t row)
{
    double gap = clock->time - clock->from;
    if (row == 0)
        clock->first_time = clock->time;
    else if (row == 1)
        clock->first_gap = gap;
    else if (fabs(gap - clock->first_gap) >
             spacing_tolerance * gap + 2 * rounding_of(clock->first_time, clock->time))
        clock->uneven = true;
}

static latens_status read_rows(lt_course *course, size_t first, size_t count, latens_error *error)
{
    const lt_rows *rows = course->rows;
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < count && !status; k++) {
        course->ahead[k] = (double)(int64_t)(rows->first + first + k);
        if (rows->time.column)
            status = lt_rows_time(rows, first + k, course->ahead + k, error);
    }
    for (size_t c = 0; rows->cells && c < course->model->declared->n_columns && !status; c++) {
        double *cells = course->ahead + (1 + c) * AHEAD;
        status = count == 1 ? lt_rows_read(rows, &rows->cells[c], first, cells, error)
                            : lt_read_numbers(&rows->cells[c], first, count, cells, error);
    }
    course->ahead_first = first;
    course->ahead_end = status ? first : first + count;
    return status;
}

latens_status lt_course_enter(lt_course *course, latens_error *error)
{
    const lt_lang_declarations *declared = course->model->declared;
    const lt_rows *rows = course->rows;
    lt_clock *clock = &course->clock;
    size_t row = clock->n_rows++, i = row - rows->first;
    /* A bad cell further on is reported when its row is entered. */
    if (i >= course->ahead_end && read_rows(course, i, lt_min(AHEAD, rows->n - i), NULL)) {
        latens_status status = read_rows(course, i, 1, error);
        if (status)
            return status;
    }
    const double *ahead = course->ahead + (i - course->ahead_first);
    clock->from = row ? clock->time : declared->time.has_start ? declared->time.start : *ahead;
    clock->time = *ahead;
    for (size_t c = 0; rows->cells && c < declared->n_columns; c++) {
        double *cells = course->cells + declared->columns[c].offset;
        if (declared->columns[c].depth > 1)
            memmove(cells + 1, cells, (declared->columns[c].depth - 1) * sizeof *cells);
        *cells = ahead[(1 + c) * AHEAD];
    }
    if (row > 1 && !declared->time.column)
        return LATENS_OK; /* the gap is as it was */
    note_spacing(clock, row);
    return divide_gap(course, row, error);
}

void lt_course_pass(lt_course *course, size_t count)
{
    lt_clock *clock = &course->clock;
    clock->n_rows += count;
    clock->time += (double)count;
    clock->from = clock->time - 1;
}

/* Moves `cursor` to the input's next known value in the table, and reads it; NaN at the end. */
static latens_status peek(const lt_rows *rows, size_t input, size_t *cursor, struct knot *knot,
                          latens_error *error)
{
    for (*knot = (struct knot){INFINITY, NAN}; *cursor < rows->n; ++*cursor) {
        latens_status status =
            lt_rows_read(rows, &rows->inputs[input], *cursor, &knot->value, error);
        if (status || !isnan(knot->value))
            return status ? status : lt_rows_time(rows, *cursor, &knot->time, error);
    }
    return LATENS_OK;
}

/* Passes the knots up to time `reach`, and finds the one after them. */
static latens_status follow(lt_course *course, size_t input, double reach, struct knot *next,
                            latens_error *error)
{
    struct lt_track *track = &course->tracks[input];
    for (;;) {
        latens_status status = LATENS_OK;
        size_t *cursor = &track->in_rows;
        *next = (struct knot){INFINITY, NAN};
        if (track->reads_rows && track->peeked_end != *cursor + 1) {
            status = peek(course->rows, input, cursor, &track->peeked, error);
            track->peeked_end = status ? 0 : *cursor + 1;
        }
        if (track->reads_rows)
            *next = track->peeked;
        /* A later row at the same time has not been seen yet. */
        bool unseen = !isnan(next->value) && course->rows->first + *cursor >= course->clock.n_rows;
        if (!status && isnan(next->value) && lt_rows_have_input(course->inputs, input)) {
            cursor = &track->in_inputs;
            status = peek(course->inputs, input, cursor, next, error);
        }
        if (status || unseen || next->time > reach)
            return status;
        if (next->time >= track->last.time)
            track->last = *next;
        ++*cursor;
    }
}

static latens_status read_input(lt_course *course, size_t input, double t, latens_error *error)
{
    const lt_lang_input *declared = &course->model->declared->inputs[input];
    const struct knot *last = &course->tracks[input].last;
    double slack = step_tolerance * course->clock.dt + rounding_of(t, t);
    struct knot next;
    latens_status status = follow(course, input, t + slack, &next, error);
    if (status)
        return status;
    if (isnan(last->value) && isnan(next.value))
        return lt_fail(error, LATENS_INPUT,
                       "input \"%s\" has no values; give them in the data or in a table of inputs",
                       declared->name);
    if (isnan(last->value))
        return lt_fail(error, LATENS_INPUT,
                       "input \"%s\" is not known before time %s; give it from the model's start",
                       declared->name, lt_course_spell(course, next.time).chars);
    course->input_values[input] = last->value;
    if (!declared->interpolated || t <= last->time + slack)
        return LATENS_OK;
    if (isnan(next.value))
        return lt_fail(
            error, LATENS_INPUT,
            "input \"%s\" is interpolated, and not known after time %s; give a later value",
            declared->name, lt_course_spell(course, last->time).chars);
    course->input_values[input] +=
        (next.value - last->value) * ((t - last->time) / (next.time - last->time));
    return LATENS_OK;
}

latens_status lt_course_moment(lt_course *course, double t, lt_lang_moment *moment,
                               latens_error *error)
{
    *moment = (lt_lang_moment){.inputs = course->input_values,
                               .data = course->cells,
                               .t = t,
                               .dt = course->clock.dt,
                               .row = course->clock.n_rows - 1};
    latens_status status = LATENS_OK;
    for (size_t j = 0; j < course->model->declared->n_inputs && !status; j++)
        status = read_input(course, j, t, error);
    return status;
}
