/* A prior as a line of text: family(value, name=value, ...). A value is a number, a list of them in
 * brackets, or a list of such lists. Names are a list of words, each bare or in quotes, inside
 * which a backslash keeps the next character. */
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "bayes/pair.h"

#include <string.h>

#define SPACES " \t\r\n"
#define WORD_ENDS SPACES "()[],="

typedef struct parser {
    const char *next;
    lt_arena arena;
    double *numbers; /* room for all that the text can hold */
    latens_bayes_value values[LT_MOST_FIELDS + 1];
    latens_prior_spec spec;
    const char *expected; /* set at the first mistake */
} parser;

static bool takes(parser *p, char mark)
{
    p->next += strspn(p->next, SPACES);
    const bool found = !p->expected && *p->next == mark;
    p->next += found;
    return found;
}

static void insist(parser *p, bool found, const char *expected)
{
    if (!found && !p->expected)
        p->expected = expected;
}

static size_t word_length(parser *p)
{
    p->next += strspn(p->next, SPACES);
    return p->expected ? 0 : strcspn(p->next, WORD_ENDS);
}

static const char *take_word(parser *p, const char *expected)
{
    const size_t length = word_length(p);
    insist(p, length, expected);
    p->next += length;
    return lt_arena_string(&p->arena, p->next - length, length);
}

/* A number, a fraction such as 1/3, or true or false. */
static void take_number(parser *p)
{
    const size_t length = word_length(p);
    const char *slash = memchr(p->next, '/', length);
    const size_t above = slash ? (size_t)(slash - p->next) : length;
    const bool yes = length == 4 && !lt_compare_folded_start(p->next, "true", 4);
    const bool no = length == 5 && !lt_compare_folded_start(p->next, "false", 5);
    double value = yes, below = 1;
    const bool found =
        yes || no ||
        (length && lt_parse_number(p->next, above, &value) &&
         (above == length || lt_parse_number(p->next + above + 1, length - above - 1, &below)));
    insist(p, found, "a number");
    if (found) {
        *p->numbers++ = value / below;
        p->next += length;
    }
}

/* The rest of a list whose bracket has been taken. */
static size_t take_numbers(parser *p)
{
    size_t count = 0;
    do {
        take_number(p);
        count++;
    } while (takes(p, ','));
    insist(p, takes(p, ']'), "a comma or ]");
    return count;
}

static void take_value(parser *p, latens_bayes_value *value)
{
    value->values = p->numbers;
    if (!takes(p, '[')) {
        take_number(p);
        return;
    }
    value->n_dims = takes(p, '[') ? 2 : 1;
    value->shape[value->n_dims - 1] = take_numbers(p);
    if (value->n_dims == 1)
        return;
    for (value->shape[0] = 1; takes(p, ','); value->shape[0]++) {
        insist(p, takes(p, '['), "[");
        insist(p, take_numbers(p) == value->shape[1], "a row as long as the first");
    }
    insist(p, takes(p, ']'), "a comma or ]");
}

static const char *take_name(parser *p)
{
    if (!takes(p, '"') && !takes(p, '\''))
        return take_word(p, "a name");
    const char quote = p->next[-1], *start = p->next;
    for (; *p->next && *p->next != quote; p->next++)
        p->next += *p->next == '\\' && p->next[1];
    char *name = lt_arena_string(&p->arena, start, (size_t)(p->next - start)), *end = name;
    for (; name && start < p->next; start++)
        *end++ = *(start += *start == '\\' && start[1]);
    if (name)
        *end = 0;
    insist(p, takes(p, quote), "a closing quote");
    return name;
}

static void take_names(parser *p)
{
    const char **names = LT_NEW(&p->arena, const char *, strlen(p->next) / 2 + 1);
    insist(p, names && takes(p, '['), "a list of names in brackets");
    p->spec.names = names;
    p->spec.n_names = 0;
    if (p->expected || takes(p, ']'))
        return;
    do
        names[p->spec.n_names++] = take_name(p);
    while (takes(p, ','));
    insist(p, takes(p, ']'), "a comma or ]");
}

static void take_argument(parser *p)
{
    const size_t length = word_length(p);
    const char *name = NULL;
    if (p->next[length + strspn(p->next + length, SPACES)] == '=') {
        name = take_word(p, "a parameter's name");
        insist(p, takes(p, '='), "=");
    }
    for (size_t i = 0; name && i < LT_N_PAIRS; i++) {
        const lt_pair *pair = &lt_pairs[i];
        if (pair->names && !strcmp(name, pair->names)) {
            take_names(p);
            return;
        }
    }
    insist(p, p->spec.n_parameters < LT_COUNT(p->values), "fewer values");
    if (p->expected)
        return;
    latens_bayes_value *value = &p->values[p->spec.n_parameters++];
    value->name = name;
    take_value(p, value);
}

latens_status latens_prior_parse(const char *text, latens_prior **prior, latens_error *error)
{
    parser p = {.next = text};
    p.numbers = LT_NEW(&p.arena, double, strlen(text) / 2 + 1);
    p.spec.parameters = p.values;
    insist(&p, p.numbers, "memory");
    p.spec.family = take_word(&p, "a pair, such as gamma_poisson(2, 1),");
    insist(&p, takes(&p, '('), "( and the parameters");
    if (!takes(&p, ')')) {
        do
            take_argument(&p);
        while (takes(&p, ','));
        insist(&p, takes(&p, ')'), "a comma or )");
    }
    insist(&p, !p.next[strspn(p.next, SPACES)], "nothing more");
    latens_status status = p.arena.failed ? lt_fail_memory(error)
                           : p.expected   ? lt_fail(error, LATENS_INPUT,
                                                    "the prior \"%.300s\" needs %s at character %zu",
                                                    text, p.expected, (size_t)(p.next - text) + 1)
                                          : latens_prior_create(&p.spec, prior, error);
    lt_arena_free(&p.arena);
    return status;
}

static void write_value(lt_text *out, const latens_bayes_value *value)
{
    const size_t width = value->n_dims ? value->shape[value->n_dims - 1] : 1;
    const size_t count = value->n_dims == 2 ? value->shape[0] * width : width;
    lt_text_printf(out, "%s=%.*s", value->name, (int)value->n_dims, "[[");
    for (size_t i = 0; i < count; i++)
        lt_text_printf(out, "%s%s",
                       !i          ? ""
                       : i % width ? ", "
                                   : "], [",
                       lt_format_number(value->values[i]).chars);
    lt_text_add(out, "]]", value->n_dims);
}

latens_status latens_prior_format(const latens_prior *prior, char **text, latens_error *error)
{
    const latens_prior_spec *spec = &prior->spec;
    lt_text out = {0};
    for (size_t i = 0; i < spec->n_parameters; i++) {
        lt_text_printf(&out, "%s%s", i ? "" : spec->family, i ? ", " : "(");
        write_value(&out, &spec->parameters[i]);
    }
    if (spec->names)
        lt_text_printf(&out, ", %s=[", prior->pair->names);
    for (size_t i = 0; i < spec->n_names; i++) {
        lt_text_printf(&out, i ? ", \"" : "\"");
        for (const char *c = spec->names[i]; *c; c++)
            lt_text_printf(&out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        lt_text_add(&out, "\"", 1);
    }
    lt_text_printf(&out, spec->names ? "])" : ")");
    return lt_text_finish(&out, text, error);
}
