/* The checkpoint of a command that has CLI_TAKES_CHECKPOINT. cli_parse begins it. */
#ifndef CLI_COMMON_CHECKPOINT_H
#define CLI_COMMON_CHECKPOINT_H

#include "common/command.h"

const cli_option *cli_checkpoint_options(cli_run *run);
void cli_begin_checkpoint(cli_run *run);

/* Wrong usage if --checkpoint names `path`, which may be NULL. The arguments and -o are checked. */
void cli_spare_checkpoint(cli_run *run, const char *path);

#endif
