#include "data/table.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/spelling.h"

#include <stdio.h>
#include <string.h>

latens_status lt_check_lengths(const size_t *lengths, size_t n_sequences, size_t n_rows,
                               latens_error *error)
{
    if (!lengths)
        return LATENS_OK;
    size_t total = 0;
    for (size_t i = 0; i < n_sequences; i++) {
        if (__builtin_add_overflow(total, lengths[i], &total))
            return lt_fail(error, LATENS_INPUT, "lengths[%zu] is more than the %zu rows", i,
                           n_rows);
    }
    if (total != n_rows)
        return lt_fail(error, LATENS_INPUT, "the lengths add up to %zu, but there are %zu rows",
                       total, n_rows);
    return LATENS_OK;
}

latens_status lt_table_check(const latens_table *table, latens_error *error)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        const latens_column *column = &table->columns[i];
        if ((unsigned)column->type > LATENS_UINT8)
            return lt_fail(error, LATENS_INPUT, "column %zu has no valid type", i);
        if (table->n_rows && !column->values)
            return lt_fail(error, LATENS_INPUT, "column %zu has no values", i);
    }
    return lt_check_lengths(table->lengths, table->n_sequences, table->n_rows, error);
}

static bool is_equal(const char *a, const char *b)
{
    return !strcmp(a, b);
}

static size_t count_matches(const char *name, const char *const *names, size_t n_names,
                            bool (*matches)(const char *, const char *), size_t *position)
{
    size_t count = 0;
    for (size_t i = 0; i < n_names; i++) {
        if (names[i] && matches(name, names[i])) {
            *position = i;
            count++;
        }
    }
    return count;
}

latens_status latens_find_column(const char *name, const char *const *names, size_t n_names,
                                 size_t *position, latens_error *error)
{
    size_t count = count_matches(name, names, n_names, is_equal, position);
    if (!count)
        count = count_matches(name, names, n_names, lt_is_same_name, position);
    if (count == 1)
        return LATENS_OK;
    if (count)
        return lt_fail(error, LATENS_INPUT, "%zu columns are called \"%s\"; rename all but one",
                       count, name);
    size_t nearest = lt_nearest_name(name, names, n_names);
    if (nearest != SIZE_MAX)
        return lt_fail(error, LATENS_INPUT, "there is no column \"%s\"; did you mean \"%s\"?", name,
                       names[nearest]);
    return lt_fail(error, LATENS_INPUT, "there is no column \"%s\"; the columns are %s", name,
                   lt_list_names(names, n_names).chars);
}

bool lt_is_one_of(const char *name, const char *const *names, size_t count)
{
    size_t position;
    return name && count_matches(name, names, count, lt_is_same_name, &position);
}

bool latens_names_an_id(const char *name)
{
    static const char *const keys[] = {"",
                                       "id",
                                       "index",
                                       "row",
                                       "t",
                                       "time",
                                       "timestamp",
                                       "datetime",
                                       "date",
                                       "day",
                                       "week",
                                       "epiweek",
                                       "month",
                                       "quarter",
                                       "year",
                                       "period",
                                       "position",
                                       "pos",
                                       "chrom",
                                       "subject",
                                       "sequence",
                                       "series",
                                       "Unnamed: 0",
                                       "Unnamed: 0.1",
                                       "...1",
                                       "rownames",
                                       "chr",
                                       "chromosome",
                                       "seqnames",
                                       "start",
                                       "end",
                                       "chromStart",
                                       "chromEnd",
                                       "patient",
                                       "participant",
                                       "animal",
                                       "individual",
                                       "ticker",
                                       "individual-local-identifier",
                                       "individual.local.identifier"};
    name += *name == '#'; /* as the header of a BED file starts */
    if (lt_is_one_of(name, keys, LT_COUNT(keys)))
        return true;
    size_t length = strlen(name);
    return length > 3 && !lt_compare_folded(name + length - 2, "id") &&
           (strchr("_ .-", name[length - 3]) ||
            (name[length - 2] == 'I' && name[length - 3] >= 'a'));
}

static latens_status match_by_name(const latens_table *table, const char *const *names,
                                   size_t n_names, size_t *positions, latens_error *error)
{
    char buffer[512];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    const char **given = LT_NEW(&arena, const char *, table->n_columns);
    bool *is_named = LT_ZEROED(&arena, bool, table->n_columns);
    for (size_t i = 0; given && i < table->n_columns; i++)
        given[i] = table->columns[i].name;
    latens_status status = arena.failed ? lt_fail_memory(error)
                                        : latens_find_columns(names, n_names, given,
                                                              table->n_columns, positions, error);
    for (size_t i = 0; i < n_names && !status; i++)
        is_named[positions[i]] |= !strcmp(given[positions[i]], names[i]);
    /* A column in another case may not stand in where it has a name of its own in the model. */
    for (size_t i = 0; i < n_names && !status; i++) {
        const char *found = given[positions[i]];
        if (is_named[positions[i]] && strcmp(found, names[i]) != 0)
            status = lt_fail(error, LATENS_INPUT,
                             "there is no column \"%s\", which the model reads as well as \"%s\"",
                             names[i], found);
    }
    lt_arena_free(&arena);
    return status;
}

latens_status lt_table_match(const latens_table *table, const char *const *names, size_t n_names,
                             size_t *positions, latens_error *error)
{
    bool model_is_named = names, data_is_named = false;
    for (size_t i = 0; names && i < n_names; i++)
        model_is_named &= names[i] != NULL;
    for (size_t i = 0; i < table->n_columns; i++)
        data_is_named |= table->columns[i].name != NULL;
    if (model_is_named && data_is_named)
        return match_by_name(table, names, n_names, positions, error);
    if (table->n_columns != n_names)
        return lt_fail(error, LATENS_INPUT,
                       "the model reads %zu column%s, but the data has %zu and %s", n_names,
                       n_names == 1 ? "" : "s", table->n_columns,
                       data_is_named ? "the model does not name its own; leave out the others"
                                     : "no names to match");
    for (size_t i = 0; i < n_names; i++)
        positions[i] = i;
    return LATENS_OK;
}

lt_column_title lt_title_of(const latens_column *column)
{
    lt_column_title title = {"the value"};
    if (column->name)
        snprintf(title.chars, sizeof title.chars, "column \"%s\"", column->name);
    return title;
}
