/* What the verbs share for checkpoints: the fingerprint of a call, and the rows of its result. */
#ifndef LT_SSM_SAVING_H
#define LT_SSM_SAVING_H

#include "run/checkpoint.h"
#include "run/parts.h"
#include "ssm/model.h"

typedef struct lt_ssm_call {
    const latens_ssm *model;
    const latens_table *data; /* checked; or NULL */
    const latens_ssm_options *options;
    const latens_ssm_filtered *filtered; /* NULL for other verbs, as is */
    const latens_ssm_smoothed *smoothed;
} lt_ssm_call;

/* An lt_identify_function of an lt_ssm_call. */
void lt_ssm_mark_call(lt_fingerprint *print, const void *call);

/* lt_checkpoint_identify for loglik, filter or smooth. */
latens_status lt_ssm_identify(const lt_ssm_call *call, latens_error *error) LATENS_MUST_CHECK;

/* Rows `first` to end - 1 of results with `n_values` values and `n` particles in all. */
typedef struct lt_result_rows {
    size_t first, end, n_values, n;
} lt_result_rows;

/* Columns that are NULL are passed over. */
void lt_archive_column(lt_archive *archive, const char *name, double *values, lt_result_rows rows,
                       size_t width);
void lt_archive_filtered(lt_archive *archive, const latens_ssm_filtered *result,
                         lt_result_rows rows);
/* All but the times and the paths. */
void lt_archive_smoothed(lt_archive *archive, const latens_ssm_smoothed *result,
                         lt_result_rows rows);
void lt_archive_estimate(lt_archive *archive, latens_ssm_estimate *estimate,
                         const latens_ssm_options *options);

void lt_archive_flags(lt_archive *archive, const char *name, bool *flags, size_t count);

#endif
