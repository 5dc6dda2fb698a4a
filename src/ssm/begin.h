/* How the verbs start on one series, and when they start again. */
#ifndef LT_SSM_BEGIN_H
#define LT_SSM_BEGIN_H

#include "ssm/job.h"
#include "ssm/saving.h"

/* Checks the options and the data, tells any checkpoint of the call, and settles the method. */
latens_status lt_ssm_begin(const lt_ssm_call *call, lt_arena *arena, lt_ssm_job *job, lt_rows *rows,
                           latens_error *error) LATENS_MUST_CHECK;

/* Frees the arena and what the job holds, after a failure too. */
void lt_ssm_end(const lt_ssm_job *job, lt_arena *arena);

/* After a run with particles: if too few of them could explain some row, and the job may have more,
 * gives it those and returns true. */
bool lt_ssm_grow(lt_ssm_job *job, const lt_rows *rows, latens_status status,
                 const latens_ssm_estimate *estimate);

#endif
