#include "ssm/request.h"

static const cli_command *const commands[] = {&ssm_sample,  &ssm_loglik,    &ssm_filter,
                                              &ssm_smooth,  &ssm_forecast,  &ssm_fit,
                                              &ssm_profile, &ssm_posterior, NULL};
const cli_family cli_ssm_family = {"ssm", "State-space models and particle filters", commands};
