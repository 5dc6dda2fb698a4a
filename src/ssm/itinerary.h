/* Every moment of a run, written down for methods that visit them out of order. */
#ifndef LT_SSM_ITINERARY_H
#define LT_SSM_ITINERARY_H

#include "ssm/course.h"
#include "ssm/job.h"

enum { LT_MOST_STOPS = 1 << 22 };

/* The first stop is the initial state. Each step makes one, and so does a row at the same time as
 * the one before. Moments lack the parameters. */
typedef struct lt_stop {
    lt_lang_moment moment; /* of `initial`, or of the step */
    bool steps, leaves_row;
    size_t row; /* that is seen here, or SIZE_MAX */
} lt_stop;

typedef struct lt_itinerary {
    lt_course course; /* at the last row */
    lt_stop *stops;
    size_t n_stops, capacity;
    lt_lang_moment *sights; /* by row */
    size_t *stop_of;        /* by row */
} lt_itinerary;

/* Fails with LATENS_LIMIT past LT_MOST_STOPS, or at a gap between rows of more than `most_steps`.
 * Free it even then. */
latens_status lt_itinerary_init(lt_itinerary *itinerary, const lt_ssm_job *job, const lt_rows *rows,
                                size_t most_steps, lt_arena *arena,
                                latens_error *error) LATENS_MUST_CHECK;
void lt_itinerary_free(lt_itinerary *itinerary);

/* As the model's `prepare`. A failure gets the row and the time. */
latens_status lt_itinerary_prepare(const lt_itinerary *itinerary, lt_lang_phase phase,
                                   lt_lang_moment moment, const double *params, void *shared,
                                   latens_error *error) LATENS_MUST_CHECK;
latens_status lt_itinerary_locate(const lt_itinerary *itinerary, const lt_lang_moment *moment,
                                  latens_status status, latens_error *error);

#endif
