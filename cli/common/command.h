/* What a command is made of.
 *
 * A family is a folder cli/NAME that defines `const cli_family cli_NAME_family`; the build finds
 * it. Each command first calls cli_parse, then works and returns a status. The caller then prints
 * any error, completes or discards the output, and frees the run's arena and inputs. */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include "base/error.h"
#include "base/memory.h"

#include <latens/checkpoint.h>

typedef struct cli_list {
    const char **items;
    size_t count;
} cli_list;

typedef struct cli_pairs {
    cli_list keys, values;
} cli_pairs;

/* Each says what an option's `value` points to. */
typedef enum cli_option_type {
    CLI_FLAG,   /* bool */
    CLI_COUNT,  /* size_t; also written 1e6 or 1_000_000 */
    CLI_BYTES,  /* size_t; also written 512M or 8G */
    CLI_NUMBER, /* double */
    CLI_TEXT,   /* const char * */
    CLI_CHOICE, /* int: the position of the word in a placeholder such as "fast|exact" */
    CLI_LIST,   /* cli_list, an item each time that the option is given */
    CLI_PAIRS,  /* cli_pairs, likewise, split at the first = */
} cli_option_type;

/* `value` holds the default beforehand. The help shows it, unless it is 0. */
typedef struct cli_option {
    const char *name; /* without dashes; NULL ends a table */
    cli_option_type type;
    void *value;
    const char *placeholder, *help;
} cli_option;

/* Groups of options that a command may take, besides -o, --json, --threads and --quiet. */
enum {
    CLI_TAKES_DATA = 1, /* those that say how a table is written, and --codes */
    CLI_TAKES_BY = 2,
    CLI_TAKES_KEEP = 4,
    CLI_TAKES_SEED = 8,
    CLI_TAKES_PLOT = 16,
    CLI_TAKES_CHECKPOINT = 32,
};

enum { CLI_HEADER_FOUND, CLI_HEADER_YES, CLI_HEADER_NO };
enum { CLI_EMPTY_AUTO, CLI_EMPTY_MISSING, CLI_EMPTY_SKIP };

typedef struct cli_data_options {
    const char *separator, *decimal, *date_format, *alphabet;
    int header, empty_lines;
    size_t skip;
    cli_list missing;
    bool codes, any_order;
} cli_data_options;

/* See plot.h. */
typedef struct cli_plot {
    const char *path; /* NULL without --plot */
    struct latens_figure *figure;
    struct latens_timeline *timeline;
    size_t time_column; /* among those that are kept */
    bool dated;
} cli_plot;

typedef struct cli_run {
    const struct cli_family *family;
    const struct cli_command *command;
    lt_arena arena;

    /* Set by cli_parse. */
    cli_list arguments;
    const char *output_path; /* NULL for standard output */
    bool json;               /* --json, or -o FILE.json */
    bool quiet;
    uint64_t seed; /* if cli_given; see cli_seed */
    const char *by;
    cli_list keep;
    cli_data_options data;
    latens_checkpoint_options checkpoint;
    cli_plot plot;

    cli_list words, given;
    struct cli_input *inputs;
    struct cli_output *output;
} cli_run;

typedef struct cli_command {
    const char *name;
    const char *arguments; /* such as "MODEL [DATA]", which also sets how many there may be */
    const char *summary;   /* one line, with a capital and no full stop */
    const char *details;   /* NULL, or more for its own help, in lines of up to 80 columns */
    const char *example;   /* whole command lines */
    const char *surplus;   /* NULL, or advice for one who gives an argument too many */
    unsigned takes;
    latens_status (*run)(cli_run *run, latens_error *error);
} cli_command;

typedef struct cli_family {
    const char *name, *summary;
    const cli_command *const *commands; /* NULL ends them */
} cli_family;

/* Reads the command line into `run` and `options` (NULL for none). Exits after --help, and after
 * wrong usage. */
void cli_parse(cli_run *run, const cli_option *options);
/* One table of two, either of which may be NULL. */
cli_option *cli_join(cli_run *run, const cli_option *first, const cli_option *second);
bool cli_given(const cli_run *run, const char *option);

/* Reports wrong usage and exits with status 2. */
_Noreturn void cli_wrong_usage(cli_run *run, const char *format, ...) LT_PRINTF(2, 3);

/* Zeroed memory, and a copy of text, for reading options. Each exits if there is no memory. */
void *cli_need(cli_run *run, size_t count, size_t size);
char *cli_copy(cli_run *run, const char *text, size_t length);

/* Wrong usage if -o or --plot names the file at `path`, which is to be read. */
void cli_spare_input(cli_run *run, const char *path);
/* For cli_parse: does that for each argument, and refuses an output's name of a foreign format. */
void cli_check_output_path(cli_run *run);
/* Whether two paths name one file, which need not exist. */
bool cli_is_same_place(cli_run *run, const char *path, const char *other);

/* The items of `text` between commas, for options such as --lengths 3,5. */
cli_list cli_split(cli_run *run, const char *text);
/* The numbers between commas in what `option` was given. */
const double *cli_numbers(cli_run *run, const char *option, const char *text, size_t *count);
/* Reads a value as CLI_COUNT does, for part of what `option` was given. */
size_t cli_count(cli_run *run, const char *option, const char *text);

/* --seed, or else a fresh seed, which it reports. */
uint64_t cli_seed(cli_run *run);
/* The two halves of that, for a command that learns late whether it draws anything. */
uint64_t cli_choose_seed(cli_run *run);
void cli_note_seed(cli_run *run);

/* A line or several for a person, on standard error, unless --quiet. */
void cli_note(const cli_run *run, const char *format, ...) LT_PRINTF(2, 3);

#endif
