/* Filtering rows while writing down what the caller has asked for. */
#ifndef LT_SSM_RECORD_H
#define LT_SSM_RECORD_H

#include "ssm/ensemble.h"

/* The ensemble was made LT_WITH_MOMENTS. */
latens_status lt_record_rows(lt_ensemble *ensemble, const lt_rows *rows,
                             latens_ssm_filtered *result, latens_error *error) LATENS_MUST_CHECK;

#endif
