/* Finds the command that the first two words name, and runs it. */
#include "base/text.h"
#include "common/console.h"
#include "common/help.h"
#include "common/plot.h"
#include "families.h"
#include "tables/output.h"

#include <string.h>

#define DECLARE(name) extern const cli_family cli_##name##_family;
#define POINT_TO(name) &cli_##name##_family,
EACH_FAMILY(DECLARE)
static const cli_family *const families[] = {EACH_FAMILY(POINT_TO) NULL};

enum { MOST_NAMES = 32 };

static bool asks_for_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static size_t choose(cli_run *run, const char *noun, const char *word, const char *const *names,
                     size_t count)
{
    if (!word)
        cli_wrong_usage(run, "name a %s: %s", noun, lt_list_names(names, count).chars);
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(word, names[i]))
            return i;
    }
    size_t nearest = lt_nearest_name(word, names, count);
    if (nearest != SIZE_MAX)
        cli_wrong_usage(run, "there is no %s \"%s\"; did you mean \"%s\"?", noun, word,
                        names[nearest]);
    cli_wrong_usage(run, "there is no %s \"%s\"; choose from %s", noun, word,
                    lt_list_names(names, count).chars);
}

static const cli_family *find_family(cli_run *run, const char *word)
{
    const char *names[MOST_NAMES] = {0};
    size_t count = 0;
    for (; count < MOST_NAMES && families[count]; count++)
        names[count] = families[count]->name;
    return families[choose(run, "family", word, names, count)];
}

static const cli_command *find_command(cli_run *run, const char *word)
{
    const cli_command *const *commands = run->family->commands;
    const char *names[MOST_NAMES] = {0};
    size_t count = 0;
    for (; count < MOST_NAMES && commands[count]; count++)
        names[count] = commands[count]->name;
    return commands[choose(run, "command", word, names, count)];
}

static int run_command(cli_run *run)
{
    latens_error error = {.row = LATENS_NO_ROW};
    cli_watch(run);
    latens_status status = run->command->run(run, &error);
    latens_checkpoint_end();
    status = cli_output_close(run, cli_interrupted() ? LATENS_CANCELLED : status, &error);
    status = cli_plot_close(run, status, &error);
    cli_clear_progress();
    cli_end_if_interrupted();
    if (status)
        cli_report(error.message);
    cli_close_inputs(run);
    lt_arena_free(&run->arena);
    return status ? 1 : 0;
}

int main(int argc, const char **argv)
{
    static cli_run run;
    const char *first = argc > 1 ? argv[1] : NULL;
    if (first && asks_for_help(first)) {
        cli_help_families(families);
    } else if (first && (!strcmp(first, "--version") || !strcmp(first, "version"))) {
        printf("latens %s (%s kernels)\n", latens_version(), latens_simd());
    } else {
        run.family = find_family(&run, first);
        if (!argv[2] || !asks_for_help(argv[2])) {
            run.command = find_command(&run, argv[2]);
            run.words = (cli_list){.items = argv + 2, .count = (size_t)argc - 2};
            return run_command(&run);
        }
        cli_help_family(run.family);
    }
    return cli_finish_printing();
}
