/* What every command of the family reads: the model, the options, the data and the inputs. */
#ifndef CLI_SSM_REQUEST_H
#define CLI_SSM_REQUEST_H

#include "tables/input.h"

#include <latens/ssm.h>

typedef struct ssm_request {
    cli_run *run;
    latens_ssm *model;
    const latens_ssm_description *about;
    latens_ssm_options options;
    size_t particles;      /* of each replicate */
    const cli_block *data; /* NULL without DATA; its first column is the time, if there is one */
    const double *probs;   /* of --quantiles */
    size_t n_probs;
    void *own;         /* the command's options */
    bool numbered;     /* some table's times are not dates */
    bool drew_nothing; /* set by a verb that may be exact */
} ssm_request;

typedef struct ssm_verb {
    const cli_option *options; /* its own */
    void *own;
    bool filters;    /* so takes the filter's options, and reads the data columns */
    bool summarises; /* so takes --quantiles */
    bool estimates;  /* so leaves the default of --particles to the library */
    bool has_fixed_seed;
    bool may_be_exact; /* so a fresh seed is reported afterwards, unless it drew nothing */
    latens_status (*answer)(ssm_request *request, latens_error *error);
} ssm_verb;

/* Reads the command line and the files, and calls the verb. */
latens_status ssm_serve(cli_run *run, const ssm_verb *verb, latens_error *error) LATENS_MUST_CHECK;

extern const cli_command ssm_sample, ssm_loglik, ssm_filter, ssm_smooth, ssm_forecast, ssm_fit,
    ssm_profile, ssm_posterior;

#endif
