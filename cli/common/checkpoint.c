/* --checkpoint and --checkpoint-every. */
#include "common/checkpoint.h"

#include "common/console.h"

#include <stdlib.h>
#include <string.h>

const cli_option *cli_checkpoint_options(cli_run *run)
{
    run->checkpoint = latens_checkpoint_defaults();
    const cli_option options[] = {
        {"checkpoint", CLI_TEXT, &run->checkpoint.path, "FILE",
         "save the work here as it goes; the same command then resumes"},
        {"checkpoint-every", CLI_NUMBER, &run->checkpoint.every, "SECONDS", "how often to save"},
        {0}};
    return memcpy(cli_need(run, 1, sizeof options), options, sizeof options);
}

static void show_note(void *run, bool warning, const char *text)
{
    if (warning)
        cli_report(text);
    else
        cli_note(run, "latens: %s", text);
}

void cli_spare_checkpoint(cli_run *run, const char *path)
{
    if (path && run->checkpoint.path && cli_is_same_place(run, run->checkpoint.path, path))
        cli_wrong_usage(
            run, "--checkpoint %s is a file that this command also reads or writes; name another",
            run->checkpoint.path);
}

void cli_begin_checkpoint(cli_run *run)
{
    if (!run->checkpoint.path) {
        if (cli_given(run, "checkpoint-every"))
            cli_wrong_usage(run, "--checkpoint-every needs --checkpoint FILE");
        return;
    }
    if (!strcmp(run->checkpoint.path, "-") || !(run->checkpoint.every >= 0))
        cli_wrong_usage(run, "--checkpoint needs a file, and --checkpoint-every 0 seconds or more");
    cli_spare_checkpoint(run, run->output_path);
    for (size_t i = 0; i < run->arguments.count; i++)
        cli_spare_checkpoint(run, run->arguments.items[i]);
    run->checkpoint.note = show_note;
    run->checkpoint.user = run;
    latens_error error;
    if (latens_checkpoint_begin(&run->checkpoint, &error)) {
        cli_report(error.message);
        exit(1);
    }
    atexit(latens_checkpoint_end);
    cli_allow_time_to_save();
}
