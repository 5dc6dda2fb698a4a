#include "data/symbols.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "data/reader.h"
#include "data/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1024, RECENT_BITS = 10 };

/* `text` is NULL for a number. */
struct symbol {
    double number;
    const char *text;
};

struct found {
    const latens_column *column;
    struct symbol *symbols;
    size_t count, capacity, n_sorted;
};

static int compare(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->text && b->text)
        return strcmp(a->text, b->text);
    if (a->text || b->text)
        return a->text ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

static latens_status refuse_count(const latens_column *column, latens_error *error)
{
    return lt_fail(error, LATENS_LIMIT, "%s has more than the limit of %d different symbols",
                   column->name ? lt_title_of(column).chars : "the data", LT_MOST_SYMBOLS);
}

static latens_status drop_repeats(struct found *found, latens_error *error)
{
    if (found->count)
        qsort(found->symbols, found->count, sizeof *found->symbols, compare);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (!kept || compare(&found->symbols[kept - 1], &found->symbols[i]))
            found->symbols[kept++] = found->symbols[i];
    }
    found->count = found->n_sorted = kept;
    return kept > LT_MOST_SYMBOLS ? refuse_count(found->column, error) : LATENS_OK;
}

static latens_status add(struct found *found, struct symbol symbol, latens_error *error)
{
    if (!lt_reserve(&found->symbols, &found->capacity, found->count + 1, sizeof symbol))
        return lt_fail_memory(error);
    found->symbols[found->count++] = symbol;
    return found->count > 2 * found->n_sorted + BLOCK ? drop_repeats(found, error) : LATENS_OK;
}

/* Ids such as 007, or with more digits than a double holds, stay text. */
static struct symbol from_label(const char *label)
{
    const size_t length = strlen(label);
    const bool is_id = length > 15 || (label[0] == '0' && isdigit((unsigned char)label[1]));
    double number;
    if (!is_id && lt_parse_number(label, length, &number) && isfinite(number))
        return (struct symbol){number + 0.0, NULL};
    return (struct symbol){0, label};
}

static latens_status scan_labels(struct found *found, size_t n_rows, lt_arena *arena,
                                 latens_error *error)
{
    const latens_column *column = found->column;
    bool *used = LT_ZEROED(arena, bool, column->n_labels + 1);
    latens_status status = used ? LATENS_OK : lt_fail_memory(error);
    for (size_t first = 0; first < n_rows && !status; first += BLOCK) {
        const size_t count = lt_min(BLOCK, n_rows - first);
        int32_t positions[BLOCK];
        status = lt_read_labels(column, first, count, positions, error);
        for (size_t i = 0; i < count && !status; i++)
            used[positions[i]] = true;
        status = status ? status : lt_check_cancel(error);
    }
    for (size_t i = 0; i < column->n_labels && !status; i++) {
        if (used[i] && column->labels[i])
            status = add(found, from_label(column->labels[i]), error);
    }
    return status;
}

/* Two such ids may be one double. */
static latens_status refuse_large(const latens_column *column, size_t row, latens_error *error)
{
    return lt_fail_at_row(error, LATENS_INPUT, row,
                          "%s is too large a number to be told from its neighbours; give such "
                          "symbols as text",
                          lt_title_of(column).chars);
}

static latens_status scan_numbers(struct found *found, size_t n_rows, latens_error *error)
{
    const lt_reader reader = {.column = found->column};
    uint64_t recent[1 << RECENT_BITS];
    memset(recent, 0xff, sizeof recent);
    latens_status status = LATENS_OK;
    for (size_t first = 0; first < n_rows && !status; first += BLOCK) {
        const size_t count = lt_min(BLOCK, n_rows - first);
        double values[BLOCK];
        status = lt_read_numbers(&reader, first, count, values, error);
        for (size_t i = 0; i < count && !status; i++) {
            uint64_t bits;
            memcpy(&bits, &values[i], sizeof bits);
            uint64_t *place =
                &recent[(bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
            if (*place != bits && isfinite(values[i]) && fabs(values[i]) >= 0x1p53)
                status = refuse_large(found->column, first + i, error);
            else if (*place != bits && !isnan(values[i]))
                status = add(found, (struct symbol){values[i] + 0.0, NULL}, error);
            *place = bits;
        }
        status = status ? status : lt_check_cancel(error);
    }
    return status;
}

static latens_status name_symbols(const struct found *found, bool codes, lt_symbols *symbols,
                                  lt_arena *arena, latens_error *error)
{
    const struct symbol *last = found->count ? &found->symbols[found->count - 1] : NULL;
    if (codes && last && !last->text) {
        if (last->number >= LT_MOST_SYMBOLS)
            return refuse_count(found->column, error);
        symbols->count = (size_t)fmax(last->number, 0) + 1;
        symbols->names = lt_names_copy(NULL, symbols->count, arena);
    } else {
        *symbols = (lt_symbols){LT_NEW(arena, const char *, found->count), found->count};
        for (size_t i = 0; symbols->names && i < found->count; i++) {
            const struct symbol *symbol = &found->symbols[i];
            symbols->names[i] =
                symbol->text ? symbol->text
                             : lt_arena_printf(arena, "%s", lt_format_number(symbol->number).chars);
        }
    }
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_find_symbols(const latens_table *table, const latens_column *column,
                              lt_symbols *symbols, lt_arena *arena, latens_error *error)
{
    struct found found = {.column = column};
    latens_status status = column->labels ? scan_labels(&found, table->n_rows, arena, error)
                                          : scan_numbers(&found, table->n_rows, error);
    if (!status)
        status = drop_repeats(&found, error);
    if (!status)
        status = name_symbols(&found, table->codes, symbols, arena, error);
    lt_free(found.symbols);
    return status;
}
