#include "common/state.h"

#include "common/console.h"
#include "formats/file.h"
#include "tables/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

cli_option cli_state_option(cli_state *state)
{
    return (cli_option){
        "state", CLI_TEXT, &state->path, "FILE",
        "go on from the rows of earlier runs, and keep the filter here for the next"};
}

latens_status cli_state_read(cli_run *run, const cli_state *state, latens_error *error)
{
    if (!state->path)
        return LATENS_OK;
    if (run->by)
        cli_wrong_usage(run, "--state follows one sequence, and cannot go with --by");
    if (!*state->path || !strcmp(state->path, "-") ||
        (run->output_path && cli_is_same_place(run, state->path, run->output_path)))
        cli_wrong_usage(run, "--state needs a file of its own");
    if (access(state->path, F_OK) && errno == ENOENT)
        return LATENS_OK;
    lt_input input;
    latens_status status = lt_input_open(&input, state->path, error);
    if (!status && !(status = lt_input_fill(&input, SIZE_MAX, error)) &&
        (status = state->restore(state->filter, input.next, lt_input_size(&input), error)))
        lt_error_within(error, "%s", state->path);
    lt_input_close(&input);
    return status;
}

latens_status cli_state_write(cli_run *run, const cli_state *state, latens_error *error)
{
    if (!state->path || cli_interrupted())
        return LATENS_OK;
    void *bytes;
    size_t size;
    lt_sink sink;
    latens_status status = state->save(state->filter, &bytes, &size, error);
    if (!status && !(status = lt_sink_open(&sink, state->path, error))) {
        status = cli_output_close(run, lt_sink_write(&sink, bytes, size, error), error);
        status = lt_sink_close(&sink, status, error);
    }
    latens_free(bytes);
    return status;
}
