/* What a run knows apart from its particles: the clock, the latest rows and the inputs. It only
 * moves forwards, and keeps nothing that grows with the rows. */
#ifndef LT_SSM_COURSE_H
#define LT_SSM_COURSE_H

#include "base/archive.h"
#include "base/number.h"
#include "ssm/rows.h"

typedef struct lt_clock {
    size_t n_rows;     /* entered so far */
    double from, time; /* the gap before the latest row, and that row's time */
    size_t n_steps;    /* that cross the gap */
    double dt;         /* of the latest step */
    double first_time, first_gap;
    bool uneven; /* some gap between rows differs from the first */
    bool dated;
} lt_clock;

typedef struct lt_course {
    const latens_ssm *model;
    const lt_rows *rows, *inputs;
    lt_clock clock;
    double *cells; /* as lt_lang_moment.data */
    double *input_values;
    struct lt_track *tracks;
    /* The times, then each column's cells, of the attached rows ahead_first .. ahead_end - 1. */
    double *ahead;
    size_t ahead_first, ahead_end;
} lt_course;

/* A failure shows in the arena. */
lt_course lt_course_new(const latens_ssm *model, lt_arena *arena);
/* Goes back to before the first row. The rows must be attached again. */
void lt_course_restart(lt_course *course);
void lt_course_copy(lt_course *to, const lt_course *from);

/* The rows are attached first. */
void lt_course_archive(lt_archive *archive, lt_course *course);

/* Takes further rows from `rows`, and inputs from there or from `inputs`, which may be NULL. Both
 * must last as long as they are read. Where both have an input, `inputs` serves alone unless it
 * starts later, and then it takes over where `rows` ends. */
void lt_course_attach(lt_course *course, const lt_rows *rows, const lt_rows *inputs);

/* Sets the clock and the cells for the next row. */
latens_status lt_course_enter(lt_course *course, latens_error *error) LATENS_MUST_CHECK;

/* Enters so many rows at once. They have no cells and no time column, and two came before them. */
void lt_course_pass(lt_course *course, size_t count);

/* The moment at time t, which is no earlier than the last one asked for. It points into the course,
 * and lacks the parameters. */
latens_status lt_course_moment(lt_course *course, double t, lt_lang_moment *moment,
                               latens_error *error) LATENS_MUST_CHECK;

/* Adds the time, and the latest row if it is one of the data, to a failure that names no row.
 * Returns the status. */
latens_status lt_course_locate(const lt_course *course, double t, latens_status status,
                               latens_error *error);

/* A time as the data spells it: a number or a date. */
lt_number_text lt_course_spell(const lt_course *course, double time);

#endif
