/* How loglik, filter and smooth start on one series. */
#ifndef LT_SSM_BEGIN_H
#define LT_SSM_BEGIN_H

#include "ssm/job.h"
#include "ssm/saving.h"

/* Checks the options and the data, tells any checkpoint of the call, and settles the method. */
latens_status lt_ssm_begin(const lt_ssm_call *call, lt_arena *arena, lt_ssm_job *job, lt_rows *rows,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
