#include "common/help.h"

#include "base/number.h"
#include "base/output.h"
#include "common/console.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MARGIN = 28, WIDTH = 80 };

char cli_short_name(const cli_option *option)
{
    bool has_one = !strcmp(option->name, "output") || !strcmp(option->name, "help") ||
                   !strcmp(option->name, "quiet");
    return has_one ? option->name[0] : (char)0;
}

/* Fills the words between the margin and the width, after the `used` columns of a term. */
static void print_meaning(int used, const char *words)
{
    bool fresh = true;
    while (*words) {
        int length = (int)strcspn(words, " ");
        if (fresh ? used > MARGIN - 2 : used + 1 + length > WIDTH) {
            putchar('\n');
            used = 0;
        }
        used += printf("%*s%.*s", used < MARGIN ? MARGIN - used : 1, "", length, words);
        words += length + (words[length] == ' ');
        fresh = false;
    }
    putchar('\n');
}

static void print_example(const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        printf("  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static void print_option(const cli_option *option)
{
    double preset = 0;
    if (option->type == CLI_COUNT || option->type == CLI_BYTES)
        preset = (double)*(const size_t *)option->value;
    if (option->type == CLI_NUMBER)
        preset = *(const double *)option->value;
    char meaning[1024];
    if (preset != 0 && fabs(preset) < 1e18)
        snprintf(meaning, sizeof meaning, "%s (default %s)", option->help,
                 lt_format_number(preset).chars);
    else
        snprintf(meaning, sizeof meaning, "%s", option->help);
    int used = cli_short_name(option) ? printf("  -%c, ", cli_short_name(option)) : printf("  ");
    used += printf("--%s", option->name);
    if (option->placeholder)
        used += printf(" %s", option->placeholder);
    print_meaning(used, meaning);
}

void cli_help_command(const cli_run *run, const cli_option_group *groups, size_t n_groups)
{
    const cli_command *command = run->command;
    printf("Usage: latens %s %s %s [OPTIONS]\n\n%s\n", run->family->name, command->name,
           command->arguments, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nExample:\n");
    print_example(command->example);
    for (size_t i = 0; i < n_groups; i++) {
        if (groups[i].title && groups[i].options)
            printf("\n%s:\n", groups[i].title);
        for (const cli_option *option = groups[i].options; option && option->name; option++)
            print_option(option);
    }
}

void cli_help_family(const cli_family *family)
{
    printf("Usage: latens %s COMMAND ...\n\n%s\n\nCommands:\n", family->name, family->summary);
    for (const cli_command *const *command = family->commands; *command; command++)
        print_meaning(printf("  %s", (*command)->name), (*command)->summary);
    printf("\nExample:\n");
    print_example(family->commands[0]->example);
    printf("\n`latens %s COMMAND --help` describes each.\n", family->name);
}

void cli_help_families(const cli_family *const *families)
{
    printf("Usage: latens FAMILY COMMAND ...\n\nInference of what is hidden behind data.\n\n"
           "Families:\n");
    for (const cli_family *const *family = families; *family; family++)
        print_meaning(printf("  %s", (*family)->name), (*family)->summary);
    printf("\nExamples:\n");
    for (const cli_family *const *family = families; *family; family++)
        print_example((*family)->commands[0]->example);
    printf("\n`latens FAMILY --help` lists the commands, and `latens --version` the version.\n");
}

int cli_finish_printing(void)
{
    if (!fflush(stdout) && !ferror(stdout))
        return 0;
    latens_error error;
    lt_fail_file("write", "standard output", &error);
    cli_report(error.message);
    return 1;
}
