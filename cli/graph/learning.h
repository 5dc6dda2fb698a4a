/* What the commands that fit share. */
#ifndef CLI_GRAPH_LEARNING_H
#define CLI_GRAPH_LEARNING_H

#include "graph/job.h"

#include <latens/graph_fit.h>

/* Parses the command line, with the command's `own` options before those of every fit. */
void graph_parse_fit(cli_run *run, const cli_option *own, latens_graph_fit_options *options);
void graph_note_fit(const cli_run *run, const latens_graph_fit_report *report);
void graph_json_fit(lt_json_writer *json, const latens_graph_fit_report *report);
/* Some columns of a block, as a row-major matrix in the run's memory. */
latens_status graph_read_numbers(cli_run *run, const cli_block *block, size_t first, size_t count,
                                 const double **matrix, latens_error *error) LATENS_MUST_CHECK;

extern const cli_command graph_fit_command, graph_fit_loglinear_command, graph_apply_command;

#endif
