/* A model with options that have been checked and copied. */
#ifndef LT_SSM_JOB_H
#define LT_SSM_JOB_H

#include "run/parts.h"
#include "ssm/resample.h"
#include "ssm/rows.h"

/* What random numbers are for. A filter must not share those of the simulation that made its data.
 */
typedef enum lt_purpose {
    LT_FOR_MOVES,
    LT_FOR_RESAMPLING,
    LT_FOR_SIMULATION,
    LT_FOR_PICKS,
    LT_FOR_SEEDS,
    LT_FOR_STARTS,
    LT_FOR_PARAMS
} lt_purpose;

typedef enum lt_ssm_method { LT_BY_PARTICLES, LT_BY_KALMAN, LT_BY_CHAIN } lt_ssm_method;

const char *lt_ssm_method_name(lt_ssm_method method);

typedef enum lt_ssm_smoother {
    LT_SMOOTH_AUTO,
    LT_SMOOTH_BACKWARD,
    LT_SMOOTH_ANCESTRY,
    LT_SMOOTH_FIXED_LAG
} lt_ssm_smoother;

const char *lt_ssm_smoother_name(lt_ssm_smoother smoother);

typedef struct lt_ssm_job {
    const latens_ssm *model;
    const double *params;
    /* The likelihood may be exact where a report that is not linear takes particles. */
    lt_ssm_method method, likelihood_method;
    const char *not_kalman; /* why, if any exact method was asked for */
    bool may_grow;          /* the particles, whose number was not given */
    bool was_impossible;    /* to the fewer particles of the run before */
    bool automatic;         /* no method, number of particles or smoother was asked for */
    lt_ssm_smoother smoother;
    size_t lag;
    size_t particles, replicates;
    lt_resampling resampling;
    double ess_threshold;
    uint64_t seed;
    bool dated;
    bool saved;      /* an exact likelihood is a call of its own, for a checkpoint to save */
    lt_rows *inputs; /* or NULL */
    struct lt_finite *explored; /* NULL, or what choosing the chain found, until a run takes it */
} lt_ssm_job;

latens_status lt_ssm_job_init(lt_ssm_job *job, const latens_ssm *model,
                              const latens_ssm_options *options, lt_arena *arena,
                              latens_error *error) LATENS_MUST_CHECK;

/* Also matches the data, which holds one series, to the model. */
latens_status lt_ssm_job_open(lt_ssm_job *job, const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, lt_arena *arena, lt_rows *rows,
                              latens_error *error) LATENS_MUST_CHECK;

/* The workers for `count` of the job's filters side by side. */
size_t lt_workers_for_filters(const lt_ssm_job *job, size_t count);

/* The place of a name among the description's `params`. */
latens_status lt_ssm_choose_param(const latens_ssm *model, const char *name, size_t *choice,
                                  latens_error *error) LATENS_MUST_CHECK;

/* Writes and checks the value of every scalar parameter: the options', or else the model's. */
latens_status lt_ssm_param_values(const latens_ssm *model, const latens_ssm_options *options,
                                  double *values, latens_error *error) LATENS_MUST_CHECK;

static inline lt_stream lt_ssm_job_stream(const lt_ssm_job *job, lt_purpose purpose,
                                          size_t replicate)
{
    return lt_substream(lt_substream(lt_stream_from_seed(job->seed), purpose), replicate);
}

/* Refuses to take more than half of the machine's memory for `what`. */
latens_status lt_check_particle_memory(size_t bytes, const char *what,
                                       latens_error *error) LATENS_MUST_CHECK;

/* What goes on beside a filter. Either function may be NULL. */
typedef struct lt_row_watcher {
    /* `row` counts within the rows that the filter was given. */
    latens_status (*after_row)(void *context, size_t row, latens_error *error);
    lt_archive_done *archive; /* what after_row has made; without it the filter is not saved */
    void *context;
} lt_row_watcher;

#endif
