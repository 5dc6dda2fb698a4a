/* The text of --help, on standard output. */
#ifndef CLI_COMMON_HELP_H
#define CLI_COMMON_HELP_H

#include "common/command.h"

typedef struct cli_option_group {
    const char *title;
    const cli_option *options; /* NULL for none */
} cli_option_group;

void cli_help_families(const cli_family *const *families);
void cli_help_family(const cli_family *family);
void cli_help_command(const cli_run *run, const cli_option_group *groups, size_t n_groups);

/* The letter that also stands for an option, or 0. */
char cli_short_name(const cli_option *option);

/* Flushes what has been printed, reports any failure, and returns the exit status. */
int cli_finish_printing(void);

#endif
