/* Standard error and signals: messages, progress, and stopping cleanly. */
#ifndef CLI_COMMON_CONSOLE_H
#define CLI_COMMON_CONSOLE_H

#include "common/command.h"

/* From now on Ctrl-C and its kin cancel the library's calls, and a terminal shows their progress.
 */
void cli_watch(cli_run *run);

bool cli_interrupted(void);
/* If a signal has come, ends the process by it, as a shell expects. */
void cli_end_if_interrupted(void);
/* A file to remove if the command does not stop within a second of a signal. */
void cli_set_temporary(const char *path);
/* Makes that second long enough to write a checkpoint. */
void cli_allow_time_to_save(void);

void cli_clear_progress(void);

void cli_report(const char *message);

#endif
