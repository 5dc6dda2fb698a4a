/* One particle filter. For each row: resample if the weights have grown too uneven, move, weigh. */
#ifndef LT_SSM_FILTER_H
#define LT_SSM_FILTER_H

#include "ssm/job.h"
#include "ssm/walk.h"

/* How much a filter works out beside the likelihood. */
typedef enum lt_detail { LT_WEIGHTS_ONLY, LT_WITH_VALUES, LT_WITH_MOMENTS } lt_detail;

typedef struct lt_filter {
    lt_arena arena;
    const lt_ssm_job *job;
    lt_stream resampling_stream;
    lt_walk walk;
    lt_weights weights;
    lt_resampler resampler;
    lt_moments *moments; /* (blocks, V), or NULL */

    double loglik;    /* -inf once no weight is left, after which it must not advance */
    double increment; /* of the latest row */
    bool resampled;   /* on the way to it, by resampler.parents */
} lt_filter;

/* The bytes that a filter's particles take. */
size_t lt_filter_bytes(const lt_ssm_job *job);

/* The job must outlive the filter, which must not be moved. Free it even after a failure. */
latens_status lt_filter_init(lt_filter *filter, const lt_ssm_job *job, size_t replicate,
                             lt_detail detail, latens_error *error) LATENS_MUST_CHECK;
void lt_filter_free(lt_filter *filter);

/* Makes `to` carry on as `from` would. Both were made alike. */
void lt_filter_copy(lt_filter *to, const lt_filter *from);

/* Saves or restores what lt_filter_copy copies. */
void lt_filter_archive(lt_archive *archive, lt_filter *filter);

/* Takes the next row of the rows that are attached to walk.course. */
latens_status lt_filter_advance(lt_filter *filter, latens_error *error) LATENS_MUST_CHECK;

/* Of value v at the latest row, with weights that add up to weights.total. */
lt_moments lt_filter_moments(const lt_filter *filter, size_t value);

/* For a filter that has just lost all its weight: LATENS_IMPOSSIBLE, with the row and the column.
 */
latens_status lt_filter_explain_collapse(lt_filter *filter, latens_error *error) LATENS_MUST_CHECK;

#endif
