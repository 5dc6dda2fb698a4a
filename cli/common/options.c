/* The options that commands share. */
#include "common/checkpoint.h"
#include "common/plot.h"
#include "common/words.h"
#include "formats/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const cli_option *data_options(cli_run *run)
{
    cli_data_options *data = &run->data;
    const cli_option options[] = {
        {"codes", CLI_FLAG, &data->codes, NULL, "read integers as positions among the names"},
        {"missing", CLI_LIST, &data->missing, "TEXT",
         "text that marks a missing value, in place of NA and its kin; may be repeated"},
        {"empty-lines", CLI_CHOICE, &data->empty_lines, "auto|missing|skip",
         "whether a row with nothing in it is missing values or no row"},
        {"separator", CLI_TEXT, &data->separator, "CHARACTER",
         "what divides the columns: a character, tab, space or none"},
        {"decimal", CLI_TEXT, &data->decimal, ".|,", "the decimal mark"},
        {"header", CLI_CHOICE, &data->header, "auto|yes|no", "whether a row names the columns"},
        {"skip", CLI_COUNT, &data->skip, "N", "the number of lines above the table"},
        {"date-format", CLI_TEXT, &data->date_format, "FORMAT",
         "how dates are written, such as %d/%m/%Y"},
        {"any-order", CLI_FLAG, &data->any_order, NULL,
         "take the rows as they lie, whatever their dates and ids say"},
        {"alphabet", CLI_TEXT, &data->alphabet, "LETTERS",
         "the symbols of a FASTA file, if not the model's or ACGT"},
        {0}};
    return memcpy(cli_need(run, 1, sizeof options), options, sizeof options);
}

void cli_parse(cli_run *run, const cli_option *options)
{
    size_t threads = 0, seed = 0;
    bool help = false;
    unsigned takes = run->command->takes;
    const cli_option seeded[] = {
        {"seed", CLI_COUNT, &seed, "N", "the same seed gives the same result"}, {0}};
    const cli_option grouped[] = {
        {"by", CLI_TEXT, &run->by, "COLUMN", "a series, or a group, for each value of this column"},
        {0}};
    const cli_option kept[] = {
        {"keep", CLI_LIST, &run->keep, "COLUMN",
         "copy this column to the output, in place of the ids and dates; may be repeated, and "
         "'' keeps none"},
        {0}};
    const cli_option plotted[] = {
        {"plot", CLI_TEXT, &run->plot.path, "FILE.svg", "also draw the result"}, {0}};
    const cli_option general[] = {
        {"output", CLI_TEXT, &run->output_path, "FILE", "write here, not to standard output"},
        {"json", CLI_FLAG, &run->json, NULL, "give the whole result as one JSON object"},
        {"threads", CLI_COUNT, &threads, "N", "how many to use (default: one for each core)"},
        {"quiet", CLI_FLAG, &run->quiet, NULL, "no summary, notes or progress"},
        {"help", CLI_FLAG, &help, NULL, "show this"},
        {0}};
    const cli_option_group groups[] = {
        {"Options", (const cli_option[]){{0}}},
        {NULL, options},
        {NULL, takes & CLI_TAKES_SEED ? seeded : NULL},
        {NULL, takes & CLI_TAKES_BY ? grouped : NULL},
        {NULL, takes & CLI_TAKES_KEEP ? kept : NULL},
        {NULL, takes & CLI_TAKES_CHECKPOINT ? cli_checkpoint_options(run) : NULL},
        {NULL, takes & CLI_TAKES_PLOT ? plotted : NULL},
        {NULL, general},
        {"How the data is written, where the file does not show it",
         takes & CLI_TAKES_DATA ? data_options(run) : NULL}};
    cli_read_words(run, groups, LT_COUNT(groups));
    if (help) {
        cli_help_command(run, groups, LT_COUNT(groups));
        exit(cli_finish_printing());
    }
    cli_check_arguments(run);
    run->seed = seed;
    if (threads)
        latens_set_threads(threads);
    if (run->output_path && !strcmp(run->output_path, "-"))
        run->output_path = NULL;
    cli_check_output_path(run);
    cli_check_plot_path(run);
    cli_begin_checkpoint(run);
    run->json |= run->output_path && lt_has_extension(run->output_path, ".json");
}

uint64_t cli_choose_seed(cli_run *run)
{
    if (!cli_given(run, "seed"))
        run->seed = latens_default_seed();
    return run->seed;
}

void cli_note_seed(cli_run *run)
{
    if (!cli_given(run, "seed"))
        cli_note(run, "latens: to repeat this run, add --seed %" PRIu64, run->seed);
}

uint64_t cli_seed(cli_run *run)
{
    cli_choose_seed(run);
    cli_note_seed(run);
    return run->seed;
}
