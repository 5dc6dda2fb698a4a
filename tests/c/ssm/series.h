/* Small models and data for the tests of state-space models. */
#ifndef TESTS_SSM_SERIES_H
#define TESTS_SSM_SERIES_H

#include "support/testing.h"

#include <latens/ssm.h>

enum { FIBONACCI_ROWS = 7 };
extern const char fibonacci_text[];
extern const latens_table fibonacci_data;
/* Both by exact summation. */
extern const double fibonacci_loglik, fibonacci_smoothed[FIBONACCI_ROWS];

extern const char *const resampling_schemes[4];

latens_ssm *parse_model(const char *text);
latens_ssm_options options_with(size_t particles, size_t replicates);

/* A table of the one column "y", which lasts as long as the enclosing block. */
#define TABLE_OF_Y(cells, count)                                                                   \
    (&(latens_table){.n_rows = (count),                                                            \
                     .columns = &(latens_column){.name = "y", .values = (cells)},                  \
                     .n_columns = 1})

/* The estimate is within four of its standard errors, which are themselves below `precision`. */
void assert_estimates(const latens_ssm *model, const latens_table *data,
                      const latens_ssm_options *options, double loglik, double precision);

#endif
