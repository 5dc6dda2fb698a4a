/* --plot, for a command that has CLI_TAKES_PLOT. When run->plot.path is set, the command leaves a
 * figure in run->plot.figure, or feeds a timeline by cli_plot_rows, and its caller saves the
 * picture. */
#ifndef CLI_COMMON_PLOT_H
#define CLI_COMMON_PLOT_H

#include "tables/input.h"

#include <latens/plot.h>

/* For cli_parse: refuses a file that could not be written, before any work is done. */
void cli_check_plot_path(cli_run *run);

/* Adds a block's first rows->data.n_rows rows, of which `rows` holds the columns and the answers.
 * The sequences come from the block, and unless they are given, the times: its first kept column of
 * dates, or else of rising numbers. Does nothing without --plot. */
latens_status cli_plot_rows(cli_run *run, latens_timeline_spec spec, const cli_block *block,
                            latens_timeline_rows rows, latens_error *error) LATENS_MUST_CHECK;

/* Saves the picture if `status` is LATENS_OK, and frees it. */
latens_status cli_plot_close(cli_run *run, latens_status status,
                             latens_error *error) LATENS_MUST_CHECK;

#endif
