#include "graph/naming.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

latens_status lt_graph_check_name(const char *name, latens_error *error)
{
    if (!name || !*name)
        return lt_fail(error, LATENS_INPUT, "a name cannot be empty");
    for (const unsigned char *c = (const unsigned char *)name; *c;) {
        size_t length = lt_character_length((const char *)c);
        if (!length || (*c < ' ' && !strchr("\t\n\r", *c)))
            return lt_fail(error, LATENS_INPUT,
                           "the name that starts \"%.*s\" goes on with the byte 0x%02X, but names "
                           "must be UTF-8 text",
                           (int)((const char *)c - name), name, *c);
        c += length;
    }
    return LATENS_OK;
}

static latens_status copy_names(const char *const *names, size_t count, const char *noun,
                                lt_arena *arena, const lt_names **index, latens_error *error)
{
    for (size_t i = 0; i < count; i++) {
        latens_status status = lt_graph_check_name(names[i], error);
        if (status)
            return status;
    }
    lt_names *made = LT_NEW(arena, lt_names, 1);
    const char **copies = lt_names_copy(names, count, arena);
    *index = made;
    if (!copies)
        return lt_fail_memory(error);
    return lt_names_index(made, copies, count, noun, arena, error);
}

static bool same_names(const char *const *names, const char *const *others, size_t count)
{
    size_t i = 0;
    while (i < count && names[i] && !strcmp(names[i], others[i]))
        i++;
    return i == count;
}

/* Variables in a run with the same states share one copy of them. */
static latens_status take_states(latens_graph *graph, const char *const *const *states,
                                 latens_error *error)
{
    graph->state_index = LT_ZEROED(&graph->arena, const lt_names *, graph->n_variables);
    graph->state_names = LT_ZEROED(&graph->arena, const char *const *, graph->n_variables);
    if (graph->arena.failed)
        return lt_fail_memory(error);
    const lt_names *last = NULL;
    for (size_t v = 0; v < graph->n_variables; v++) {
        size_t count = graph->n_states[v];
        if (!states[v])
            continue;
        if (!last || last->count != count || !same_names(states[v], last->names, count)) {
            latens_status status =
                copy_names(states[v], count, "state", &graph->arena, &last, error);
            if (status) {
                lt_error_within(error, "variable \"%s\"", graph->variable_names[v]);
                return status;
            }
        }
        graph->state_index[v] = last;
        graph->state_names[v] = last->names;
    }
    return LATENS_OK;
}

/* The value of a numeral of up to nine digits with no leading zero, or -1 for any other name. */
static int64_t numeral_value(const char *name)
{
    int64_t value = 0;
    size_t length = 0;
    for (; name && length < 9 && name[length] >= '0' && name[length] <= '9'; length++)
        value = 10 * value + (name[length] - '0');
    return !length || name[length] || (name[0] == '0' && length > 1) ? -1 : value;
}

static bool are_rising_numerals(const char *const *names, size_t count)
{
    int64_t last = -1;
    for (size_t i = 0; i < count; i++) {
        int64_t value = numeral_value(names[i]);
        if (value <= last)
            return false;
        last = value;
    }
    return true;
}

static latens_status take_variable_names(latens_graph *graph, const char *const *names,
                                         latens_error *error)
{
    size_t n = graph->n_variables;
    graph->named = true;
    if (are_rising_numerals(names, n)) {
        graph->variable_names = lt_names_copy(names, n, &graph->arena);
        return graph->variable_names ? LATENS_OK : lt_fail_memory(error);
    }
    latens_status status =
        copy_names(names, n, "variable", &graph->arena, &graph->variable_index, error);
    if (!status)
        graph->variable_names = graph->variable_index->names;
    return status;
}

latens_status lt_graph_take_names(latens_graph *graph, const latens_graph_spec *spec,
                                  latens_error *error)
{
    size_t n_numerals = spec->variables ? 0 : graph->n_variables;
    for (size_t v = 0; v < graph->n_variables; v++)
        n_numerals = lt_max(n_numerals, graph->n_states[v]);
    graph->variable_names = graph->numerals = lt_names_copy(NULL, n_numerals, &graph->arena);
    if (!graph->numerals)
        return lt_fail_memory(error);
    latens_status status =
        spec->variables ? take_variable_names(graph, spec->variables, error) : LATENS_OK;
    return status || !spec->states ? status : take_states(graph, spec->states, error);
}

const char *const *latens_graph_variables(const latens_graph *graph)
{
    lt_graph_expand(graph);
    return graph->variable_names;
}

const char *const *latens_graph_states(const latens_graph *graph, size_t variable)
{
    const char *const *names = graph->state_names ? graph->state_names[variable] : NULL;
    return names ? names : graph->numerals;
}

/* The whole number below `count` that `text` spells, or SIZE_MAX. */
static size_t spelled_position(const char *text, size_t count)
{
    double value;
    bool valid = lt_parse_number(text, strlen(text), &value) && value >= 0 &&
                 value < (double)count && value == floor(value);
    return valid ? (size_t)value : SIZE_MAX;
}

static int compare_numerals(const void *number, const void *name)
{
    int64_t wanted = *(const int64_t *)number, value = numeral_value(*(const char *const *)name);
    return (wanted > value) - (wanted < value);
}

size_t lt_graph_variable_called(const latens_graph *graph, const char *name)
{
    if (graph->variable_index)
        return lt_names_find(graph->variable_index, name);
    if (!graph->named)
        return spelled_position(name, graph->n_variables);
    int64_t number = (int64_t)spelled_position(name, INT32_MAX);
    const char *const *found = bsearch(&number, graph->variable_names, graph->n_variables,
                                       sizeof *found, compare_numerals);
    return found ? (size_t)(found - graph->variable_names) : SIZE_MAX;
}

static size_t state_spelled(const latens_graph *graph, size_t variable, const char *text,
                            bool codes)
{
    const lt_names *index = graph->state_index ? graph->state_index[variable] : NULL;
    double number;
    if (!index || (codes && lt_parse_number(text, strlen(text), &number)))
        return spelled_position(text, graph->n_states[variable]);
    return lt_names_find(index, text);
}

/* Spreadsheets and pandas turn the states "TRUE" and "true" into one truth value, and write it
 * their own way. */
static size_t state_of_truth(const latens_graph *graph, size_t variable, const char *text,
                             bool codes)
{
    const char *const *states = latens_graph_states(graph, variable);
    size_t found = SIZE_MAX, n_found = 0;
    for (size_t k = 0; k < graph->n_states[variable]; k++) {
        if (!lt_compare_folded(states[k], text)) {
            found = k;
            n_found++;
        }
    }
    if (n_found)
        return n_found == 1 ? found : SIZE_MAX;
    return state_spelled(graph, variable, lt_compare_folded(text, "true") ? "0" : "1", codes);
}

size_t lt_graph_state_called(const latens_graph *graph, size_t variable, const char *text,
                             bool codes)
{
    size_t state = state_spelled(graph, variable, text, codes);
    if (state == SIZE_MAX &&
        (!lt_compare_folded(text, "true") || !lt_compare_folded(text, "false")))
        return state_of_truth(graph, variable, text, codes);
    return state;
}

latens_status latens_graph_find_variable(const latens_graph *graph, const char *name,
                                         uint32_t *variable, latens_error *error)
{
    size_t found = lt_graph_variable_called(graph, name);
    *variable = (uint32_t)found;
    if (found != SIZE_MAX)
        return LATENS_OK;
    if (!graph->named)
        return lt_fail(error, LATENS_INPUT,
                       "there is no variable \"%s\"; the model's %zu are numbered from 0", name,
                       graph->n_variables);
    size_t nearest = graph->variable_index
                         ? lt_nearest_name(name, graph->variable_names, graph->n_variables)
                         : SIZE_MAX;
    if (nearest != SIZE_MAX)
        return lt_fail(error, LATENS_INPUT, "there is no variable \"%s\"; did you mean \"%s\"?",
                       name, graph->variable_names[nearest]);
    return lt_fail(error, LATENS_INPUT, "there is no variable \"%s\"; the variables are %s", name,
                   lt_list_names(graph->variable_names, graph->n_variables).chars);
}

latens_status latens_graph_find_state(const latens_graph *graph, size_t variable, const char *text,
                                      bool codes, int32_t *state, latens_error *error)
{
    if (variable >= graph->n_variables)
        return lt_fail(error, LATENS_INPUT, "there is no variable %zu among the %zu", variable,
                       graph->n_variables);
    size_t found = lt_graph_state_called(graph, variable, text, codes);
    *state = (int32_t)found;
    if (found != SIZE_MAX)
        return LATENS_OK;
    size_t count = graph->n_states[variable];
    return lt_fail(error, LATENS_INPUT, "\"%s\" has no state \"%s\"; its states are %s%s",
                   latens_graph_variables(graph)[variable], text,
                   lt_list_names(latens_graph_states(graph, variable), count).chars,
                   spelled_position(text, count) != SIZE_MAX
                       ? "; to read integers as positions, set codes"
                       : "");
}
