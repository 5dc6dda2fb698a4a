/* Several independent series, each with its rows, inputs, parameter values and random numbers. */
#ifndef LT_SSM_PANEL_H
#define LT_SSM_PANEL_H

#include "ssm/job.h"

#include <latens/ssm_fit.h>

typedef struct lt_series {
    latens_table data;
    size_t first;               /* of its rows in the whole table */
    const latens_table *inputs; /* or NULL */
} lt_series;

typedef struct lt_panel {
    const latens_ssm *model;
    latens_ssm_options options; /* its parameters and inputs are not read */
    size_t n_series, n_rows;
    lt_series *series;
    bool *per_series; /* (P) */
    size_t n_sets;    /* n_series if any parameter is per series, else 1 */
    double *values;   /* (n_sets, P) */
} lt_panel;

static inline bool lt_has_series(const latens_table *data)
{
    return data->lengths && data->n_sequences > 1;
}

/* `unknowns` may be NULL. The panel points into the tables. */
latens_status lt_panel_init(lt_panel *panel, const latens_ssm *model, const latens_table *data,
                            const latens_ssm_options *options, const latens_ssm_unknowns *unknowns,
                            lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;

static inline double *lt_panel_values(const lt_panel *panel, size_t series)
{
    return panel->values + (panel->n_sets > 1 ? series : 0) * panel->model->declared->n_params;
}

/* The options of a call on one series. They point to `params`, which has room for the model's. */
latens_ssm_options lt_panel_options(const lt_panel *panel, size_t series, latens_ssm_param *params);

/* Returns `status`, having made the row of its error count in the whole table. */
latens_status lt_panel_locate(const lt_panel *panel, size_t series, latens_status status,
                              latens_error *error) LATENS_MUST_CHECK;

/* The scalars that a name stands for: a parameter's, or with `elements`, one of them. */
latens_status lt_find_param(const latens_ssm *model, const char *name, bool elements, size_t *first,
                            size_t *size, latens_error *error) LATENS_MUST_CHECK;

/* A seed for part `number` of a job. */
static inline uint64_t lt_subseed(uint64_t seed, uint64_t number)
{
    lt_random random = {.stream = lt_substream(lt_stream_from_seed(seed), LT_FOR_SEEDS),
                        .count = number};
    return lt_random_next(&random);
}

/* ---- The verbs of latens/ssm.h on several series ---- */

latens_status lt_panel_loglik(const lt_panel *panel, latens_ssm_estimate *estimate,
                              latens_error *error) LATENS_MUST_CHECK;

typedef enum lt_verb { LT_LOGLIK, LT_FILTER, LT_SMOOTH, LT_FORECAST } lt_verb;

/* `result` is of the verb's type. */
latens_status lt_on_each_series(lt_verb verb, const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, void *result,
                                latens_error *error) LATENS_MUST_CHECK;

#endif
