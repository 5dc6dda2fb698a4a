#include "common/plot.h"

#include "common/checkpoint.h"
#include "common/console.h"
#include "formats/file.h"
#include "tables/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void cli_check_plot_path(cli_run *run)
{
    const char *path = run->plot.path;
    if (!path)
        return;
    if (!lt_has_extension(path, ".svg"))
        cli_wrong_usage(run, "--plot writes SVG, so its file must end in .svg, unlike \"%s\"",
                        path);
    if (run->output_path && cli_is_same_place(run, path, run->output_path))
        cli_wrong_usage(run, "--plot and -o both name %s; name another", path);
    cli_spare_checkpoint(run, path);
    /* A pipe can be opened only once. */
    struct stat old;
    if (!stat(path, &old) && S_ISFIFO(old.st_mode))
        return;
    lt_output trial;
    latens_error error;
    if (lt_output_open(&trial, path, &error) ||
        lt_output_close(&trial, LATENS_CANCELLED, &error) != LATENS_CANCELLED) {
        cli_report(error.message);
        exit(1);
    }
}

static cli_field field_of(const cli_kept *kept, size_t row)
{
    const char *chars = kept->chars + kept->starts[row];
    return cli_trimmed((cli_field){.chars = chars, .length = strlen(chars)});
}

/* False unless every row has a time. Later dates may settle how the first ones are spelled. */
static bool read_times(cli_run *run, const cli_kept *kept, bool dated, double *times, size_t count)
{
    lt_date_ways ways = LT_ANY_WAY;
    size_t n_doubted = 0;
    for (size_t row = 0; row < count; row++) {
        const cli_field field = field_of(kept, row);
        const lt_reading reading = dated ? cli_read_time(field, &run->data, &ways, &times[row])
                                         : cli_read_number(field, CLI_MARK_UNKNOWN, &times[row]);
        if (reading == LT_UNREADABLE || (!dated && row && !(times[row] > times[row - 1])))
            return false;
        n_doubted = reading == LT_AMBIGUOUS ? row + 1 : n_doubted;
    }
    for (size_t row = 0; row < n_doubted; row++) {
        if (!dated || cli_read_time(field_of(kept, row), &run->data, &ways, &times[row]))
            return false;
    }
    return true;
}

/* The first block settles which column holds the times. */
static bool find_times(cli_run *run, const cli_block *block, double *times, size_t count)
{
    cli_plot *plot = &run->plot;
    if (plot->timeline)
        return plot->time_column < block->n_kept &&
               read_times(run, &block->kept[plot->time_column], plot->dated, times, count);
    for (int dated = 1; dated >= 0; dated--) {
        plot->dated = dated;
        for (plot->time_column = 0; plot->time_column < block->n_kept; plot->time_column++) {
            if (read_times(run, &block->kept[plot->time_column], dated, times, count))
                return true;
        }
    }
    return false;
}

latens_status cli_plot_rows(cli_run *run, latens_timeline_spec spec, const cli_block *block,
                            latens_timeline_rows rows, latens_error *error)
{
    if (!run->plot.path)
        return LATENS_OK;
    const size_t count = block->table.n_sequences, n_rows = rows.data.n_rows;
    lt_arena arena = {0};
    size_t *lengths = LT_NEW(&arena, size_t, count);
    double *times = block->n_kept && !rows.times ? LT_NEW(&arena, double, n_rows) : NULL;
    for (size_t s = 0; lengths && s < count; s++)
        lengths[s] = lt_min(block->starts[s + 1], n_rows) - lt_min(block->starts[s], n_rows);
    rows.data.lengths = lengths;
    rows.data.n_sequences = count;
    rows.sequences = block->ids;
    rows.continues = block->offset > 0;
    if (times && find_times(run, block, times, n_rows)) {
        rows.times = times;
        spec.time = block->kept[run->plot.time_column].name;
        spec.dated = run->plot.dated;
    }
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status && !run->plot.timeline)
        status = latens_timeline_create(&spec, &run->plot.timeline, error);
    if (!status)
        status = latens_timeline_add(run->plot.timeline, &rows, error);
    if (!status && block->last)
        status = latens_timeline_plot(run->plot.timeline, &run->plot.figure, error);
    lt_arena_free(&arena);
    return status;
}

latens_status cli_plot_close(cli_run *run, latens_status status, latens_error *error)
{
    if (!status && run->plot.figure)
        status = latens_figure_save(run->plot.figure, run->plot.path, error);
    latens_figure_destroy(run->plot.figure);
    latens_timeline_destroy(run->plot.timeline);
    return status;
}
