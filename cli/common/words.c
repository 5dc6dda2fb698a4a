/* The words of a command line, as the values of options and as arguments. */
#include "common/words.h"

#include "base/number.h"
#include "base/text.h"
#include "tables/output.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <popt.h>
#include <stdlib.h>
#include <string.h>

_Noreturn static void run_out_of_memory(cli_run *run)
{
    fputs("latens: out of memory\n", stderr);
    exit(cli_output_close(run, LATENS_MEMORY, NULL) ? 1 : 2);
}

void *cli_need(cli_run *run, size_t count, size_t size)
{
    void *memory = lt_arena_zeroed(&run->arena, count, size);
    if (!memory)
        run_out_of_memory(run);
    return memory;
}

char *cli_copy(cli_run *run, const char *text, size_t length)
{
    return memcpy(cli_need(run, length + 1, 1), text, length);
}

/* No list has more items than the command line has words. */
static void append(cli_run *run, cli_list *list, const char *item)
{
    if (!list->count)
        list->items = cli_need(run, run->words.count + 1, sizeof *list->items);
    list->items[list->count++] = item;
}

static cli_list split_at(cli_run *run, const char *text, char separator)
{
    cli_list list = {.items = cli_need(run, strlen(text) + 1, sizeof *list.items)};
    for (const char *end;; text = end + 1) {
        end = text + strcspn(text, (char[]){separator, 0});
        list.items[list.count++] = cli_copy(run, text, (size_t)(end - text));
        if (!*end)
            return list;
    }
}

cli_list cli_split(cli_run *run, const char *text)
{
    return split_at(run, text, ',');
}

/* Underscores may group the digits. */
static bool parse_number(const char *text, size_t length, double *value)
{
    char digits[64];
    size_t count = 0;
    for (size_t i = 0; i < length && count < sizeof digits; i++) {
        if (text[i] != '_')
            digits[count++] = text[i];
    }
    return count < sizeof digits && lt_parse_number(digits, count, value) && !isnan(*value);
}

size_t cli_count(cli_run *run, const char *option, const char *text)
{
    /* Plain digits are read exactly, as a seed can be larger than a double holds. */
    size_t count = 0, length = 0;
    while (isdigit((unsigned char)text[length]) && !__builtin_mul_overflow(count, 10, &count) &&
           !__builtin_add_overflow(count, text[length] - '0', &count))
        length++;
    if (length && !text[length])
        return count;
    double value;
    if (!parse_number(text, strlen(text), &value) || value < 0 || value > 0x1p53 ||
        value != floor(value))
        cli_wrong_usage(run, "--%s needs a whole number, 0 or more, not \"%s\"", option, text);
    return (size_t)value;
}

static size_t parse_bytes(cli_run *run, const char *option, const char *text)
{
    static const char prefixes[] = "KMGT";
    size_t length = strspn(text, "0123456789._");
    const char *unit = text + length + (text[length] == ' ');
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    unit += prefix ? 1 + (unit[1] == 'i') : 0;
    unit += *unit == 'B' || *unit == 'b';
    double value;
    if (!parse_number(text, *unit ? strlen(text) : length, &value) || value < 0)
        cli_wrong_usage(run, "--%s needs a size such as 512M or 8G, not \"%s\"", option, text);
    value = ldexp(value, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
    return value < 0x1p63 ? (size_t)value : SIZE_MAX;
}

const double *cli_numbers(cli_run *run, const char *option, const char *text, size_t *count)
{
    cli_list items = cli_split(run, text);
    double *numbers = cli_need(run, items.count, sizeof *numbers);
    *count = items.count;
    for (size_t i = 0; i < items.count; i++) {
        if (!lt_parse_number(items.items[i], strlen(items.items[i]), &numbers[i]))
            cli_wrong_usage(run, "--%s needs numbers, not \"%s\"", option, items.items[i]);
    }
    return numbers;
}

static int parse_choice(cli_run *run, const cli_option *option, const char *text)
{
    cli_list words = split_at(run, option->placeholder, '|');
    for (size_t i = 0; i < words.count; i++) {
        if (!strcmp(words.items[i], text))
            return (int)i;
    }
    cli_wrong_usage(run, "--%s is one of %s, not \"%s\"", option->name,
                    lt_list_names(words.items, words.count).chars, text);
}

static void add_pair(cli_run *run, const cli_option *option, const char *text)
{
    cli_pairs *pairs = option->value;
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        cli_wrong_usage(run, "--%s is written %s, not \"%s\"", option->name, option->placeholder,
                        text);
    append(run, &pairs->keys, cli_copy(run, text, (size_t)(equals - text)));
    append(run, &pairs->values, equals + 1);
}

static void set_option(cli_run *run, const cli_option *option, const char *text)
{
    switch (option->type) {
    case CLI_FLAG:
        *(bool *)option->value = true;
        break;
    case CLI_COUNT:
        *(size_t *)option->value = cli_count(run, option->name, text);
        break;
    case CLI_BYTES:
        *(size_t *)option->value = parse_bytes(run, option->name, text);
        break;
    case CLI_NUMBER:
        if (!parse_number(text, strlen(text), option->value))
            cli_wrong_usage(run, "--%s needs a number, not \"%s\"", option->name, text);
        break;
    case CLI_TEXT:
        *(const char **)option->value = text;
        break;
    case CLI_CHOICE:
        *(int *)option->value = parse_choice(run, option, text);
        break;
    case CLI_LIST:
        append(run, option->value, text);
        break;
    case CLI_PAIRS:
        add_pair(run, option, text);
        break;
    }
    if (!cli_given(run, option->name))
        run->given.items[run->given.count++] = option->name;
}

bool cli_given(const cli_run *run, const char *option)
{
    for (size_t i = 0; i < run->given.count; i++) {
        if (!strcmp(run->given.items[i], option))
            return true;
    }
    return false;
}

_Noreturn static void refuse_option(cli_run *run, poptContext context, int code,
                                    const cli_option *options, size_t count)
{
    const char *word = poptBadOption(context, POPT_BADOPTION_NOALIAS);
    word = cli_copy(run, word, strcspn(word, "="));
    poptFreeContext(context);
    if (code == POPT_ERROR_NOARG)
        cli_wrong_usage(run, "%s needs a value", word);
    if (code != POPT_ERROR_BADOPT)
        cli_wrong_usage(run, "%s: %s", word, poptStrerror(code));
    if (!strcmp(word, "--plot"))
        cli_wrong_usage(run, "%s has no picture, so it takes no --plot", run->command->name);
    const char **names = cli_need(run, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = options[i].name;
    size_t nearest = lt_nearest_name(word + strspn(word, "-"), names, count);
    if (nearest != SIZE_MAX)
        cli_wrong_usage(run, "there is no option %s; did you mean --%s?", word, names[nearest]);
    cli_wrong_usage(run, "there is no option %s", word);
}

static void read_words(cli_run *run, const cli_option *options, size_t count)
{
    struct poptOption *table = cli_need(run, count + 1, sizeof *table);
    for (size_t i = 0; i < count; i++)
        table[i] = (struct poptOption){.longName = options[i].name,
                                       .shortName = cli_short_name(&options[i]),
                                       .argInfo = options[i].type == CLI_FLAG ? POPT_ARG_NONE
                                                                              : POPT_ARG_STRING,
                                       .val = (int)i + 1};
    run->given.items = cli_need(run, count, sizeof *run->given.items);
    /* Only errno shows that popt has dropped a word for lack of memory. */
    errno = 0;
    poptContext context = poptGetContext(NULL, (int)run->words.count, run->words.items, table,
                                         POPT_CONTEXT_ARG_OPTS | POPT_CONTEXT_NO_EXEC);
    for (;; errno = 0) {
        int code = poptGetNextOpt(context);
        char *given = code < 0 ? NULL : poptGetOptArg(context);
        if (errno == ENOMEM && (code < 0 || !given))
            run_out_of_memory(run);
        if (code == -1)
            break;
        if (code < 0)
            refuse_option(run, context, code, options, count);
        const char *text = given ? cli_copy(run, given, strlen(given)) : "";
        free(given);
        if (code)
            set_option(run, &options[code - 1], text);
        else
            append(run, &run->arguments, text);
    }
    poptFreeContext(context);
}

void cli_check_arguments(cli_run *run)
{
    cli_list names = split_at(run, run->command->arguments, ' ');
    size_t count = run->arguments.count;
    if (count > names.count && !strstr(run->command->arguments, "..."))
        cli_wrong_usage(run, "\"%s\" is one argument too many; %s takes %s%s",
                        run->arguments.items[names.count], run->command->name,
                        run->command->arguments,
                        run->command->surplus ? run->command->surplus : "");
    if (count < names.count && isalpha((unsigned char)names.items[count][0]))
        cli_wrong_usage(run, "%s is missing; %s takes %s", names.items[count], run->command->name,
                        run->command->arguments);
}

cli_option *cli_join(cli_run *run, const cli_option *first, const cli_option *second)
{
    size_t n_first = 0, n_second = 0;
    while (first && first[n_first].name)
        n_first++;
    while (second && second[n_second].name)
        n_second++;
    cli_option *all = cli_need(run, n_first + n_second + 1, sizeof *all);
    for (size_t i = 0; i < n_first + n_second; i++)
        all[i] = i < n_first ? first[i] : second[i - n_first];
    return all;
}

void cli_read_words(cli_run *run, const cli_option_group *groups, size_t n_groups)
{
    const cli_option *all = cli_join(run, NULL, NULL);
    for (size_t i = 0; i < n_groups; i++)
        all = cli_join(run, all, groups[i].options);
    size_t count = 0;
    while (all[count].name)
        count++;
    read_words(run, all, count);
}
