/* Runs the `latens` command in a forked child, with its allocations watched. */
#ifndef TESTS_FAULTS_COMMANDS_H
#define TESTS_FAULTS_COMMANDS_H

#include "jobs/jobs.h"

/* `line` is the command's words, divided by spaces. Standard output becomes the trial's results,
 * and standard error its message; the status is LATENS_MEMORY if the command says so and exits with
 * 1. Returns whether it came to the end of main(), and so should have freed everything. */
bool run_command_line(const char *line, size_t refused, trial *t);

#endif
