/* What fit, profile and posterior share: which parameters are unknown, and showing their values. */
#ifndef CLI_SSM_UNKNOWNS_H
#define CLI_SSM_UNKNOWNS_H

#include "ssm/report.h"

#include <latens/ssm_fit.h>

typedef struct ssm_unknowns {
    cli_list fixed, per_series_names; /* as given */
    const ssm_request *request;
    size_t n_sets, width; /* G, and G * P */
    bool *per_series;     /* (P) */
    /* The distinct numbers among (G, P), with names such as "v.(0)" and "rate[north]". */
    size_t n_numbers, *places;
    const char **names;
} ssm_unknowns;

#define SSM_UNKNOWNS_OPTIONS(unknowns)                                                             \
    {"fixed", CLI_LIST, &(unknowns).fixed, "NAME",                                                 \
     "a parameter that keeps its value; may be repeated"},                                         \
    {                                                                                              \
        "per-series", CLI_LIST, &(unknowns).per_series_names, "NAME",                              \
            "a parameter of which each series of --by has its own; may be repeated"                \
    }

/* Fills in the rest of `unknowns`, and the library's account of them. */
latens_status ssm_find_unknowns(ssm_request *request, ssm_unknowns *unknowns,
                                latens_ssm_unknowns *found, latens_error *error) LATENS_MUST_CHECK;

/* A column for each number, over rows of (G, P) values. */
void ssm_param_columns(const ssm_unknowns *unknowns, const double *values, latens_column *columns);

/* An object with a member for each parameter. `values` has up to two axes before (G, P). With none,
 * a parameter that is per series is an object by series; otherwise that is the next axis. */
void ssm_json_params(lt_json_writer *json, const char *key, const ssm_unknowns *unknowns,
                     const double *values, size_t n_axes, const size_t *lengths);

/* Reads the table that `posterior` writes. */
latens_status ssm_read_param_draws(const ssm_request *request, const char *path,
                                   latens_ssm_param_draws *draws,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif
