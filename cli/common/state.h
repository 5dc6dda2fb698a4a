/* --state FILE: a filter that goes on from one command to the next. */
#ifndef CLI_COMMON_STATE_H
#define CLI_COMMON_STATE_H

#include "common/command.h"

typedef struct cli_state {
    const char *path; /* NULL without the option, when the functions here do nothing */
    void *filter;
    latens_status (*save)(const void *filter, void **bytes, size_t *size, latens_error *error);
    latens_status (*restore)(void *filter, const void *bytes, size_t size, latens_error *error);
} cli_state;

cli_option cli_state_option(cli_state *state);

/* Restores the filter, if the file exists. */
latens_status cli_state_read(cli_run *run, const cli_state *state,
                             latens_error *error) LATENS_MUST_CHECK;
/* Completes the output first, so that the state never passes rows whose answers were lost. */
latens_status cli_state_write(cli_run *run, const cli_state *state,
                              latens_error *error) LATENS_MUST_CHECK;

#endif
