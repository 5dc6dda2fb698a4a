/* A result's arrays, and writing them as a table or as JSON. A lack of memory shows in the run's
 * arena. */
#ifndef CLI_SSM_REPORT_H
#define CLI_SSM_REPORT_H

#include "ssm/request.h"
#include "tables/output.h"

typedef struct ssm_report {
    const ssm_request *request;
    size_t n_rows;
    size_t width; /* the model's values, and in a simulation its data columns too */
    const latens_ssm_summary *summary;
    const cli_block *about; /* the rows that it answers, or NULL */
    bool dated;
} ssm_report;

/* Some draws or particles for each row. */
typedef struct ssm_draws {
    const char *noun; /* heads the column of their numbers; NULL for no such column */
    size_t count;
    const double *values;  /* (n_rows, width, count) */
    const double *weights; /* (n_rows, count) or NULL, as is `parents` */
    const int32_t *parents;
} ssm_draws;

/* Up to three axes of an array, which come before those of a variable. */
typedef struct ssm_axes {
    size_t count, lengths[5], steps[5];
    size_t value_step;
    const size_t *order; /* NULL, or as in cli_block, for `row_axis` */
    size_t row_axis;
} ssm_axes;

/* One of the report's `width`. */
const char *ssm_name_of(const ssm_report *report, size_t value);

/* Whether --by divides the rows, and then which series has a row. */
bool ssm_has_series(const ssm_report *report);
size_t ssm_series_of(const ssm_report *report, size_t row);

double *ssm_new_numbers(const ssm_request *request, size_t n_rows, size_t width);
latens_ssm_estimate ssm_new_estimate(const ssm_request *request);
latens_ssm_summary ssm_new_summary(const ssm_report *report);

/* The log-likelihood and how far to trust it, for a person. */
void ssm_note_estimate(const ssm_request *request, const latens_ssm_estimate *estimate);

/* A row for each row: means, standard deviations, quantiles, and then `more`. */
latens_status ssm_write_summary(const ssm_report *report, const latens_column *more, size_t n_more,
                                latens_error *error) LATENS_MUST_CHECK;
/* A row for each draw and row. Particles go row by row, and anything else draw by draw. */
latens_status ssm_write_draws(const ssm_report *report, const ssm_draws *draws,
                              latens_error *error) LATENS_MUST_CHECK;

void ssm_json_estimate(lt_json_writer *json, const ssm_request *request,
                       const latens_ssm_estimate *estimate);
void ssm_json_variable(lt_json_writer *json, const latens_ssm_variable *variable,
                       const double *values, const ssm_axes *axes);
void ssm_json_summary(lt_json_writer *json, const ssm_report *report);
/* An array for each name from value `first` up to `end`, shaped as in Python. */
void ssm_json_draws(lt_json_writer *json, const char *key, const ssm_report *report,
                    const ssm_draws *draws, size_t first, size_t end);

#endif
