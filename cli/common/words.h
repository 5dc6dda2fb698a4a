/* For cli_parse. Each exits after wrong usage. */
#ifndef CLI_COMMON_WORDS_H
#define CLI_COMMON_WORDS_H

#include "common/help.h"

/* Sets the options' values, and the run's `arguments` and `given`. */
void cli_read_words(cli_run *run, const cli_option_group *groups, size_t n_groups);
void cli_check_arguments(cli_run *run);

#endif
