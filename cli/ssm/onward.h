/* A filter, which with --state goes on from the rows of earlier commands. */
#ifndef CLI_SSM_ONWARD_H
#define CLI_SSM_ONWARD_H

#include "common/state.h"
#include "ssm/request.h"

typedef struct ssm_onward {
    cli_state state;
    ssm_request *request;
    latens_ssm_online *online; /* the caller destroys it */
} ssm_onward;

/* Filters the request's data, and notes the estimate. The caller then writes the state. */
latens_status ssm_filter_onward(ssm_request *request, ssm_onward *onward,
                                latens_ssm_filtered *result, latens_error *error) LATENS_MUST_CHECK;

#endif
