/* The distinct values of a column, as names. */
#ifndef LT_DATA_SYMBOLS_H
#define LT_DATA_SYMBOLS_H

#include "base/memory.h"

#include <latens/table.h>

enum { LT_MOST_SYMBOLS = 1000000 };

typedef struct lt_symbols {
    const char **names;
    size_t count;
} lt_symbols;

/* Numbers come first, in order and in their shortest spelling, and then other text by its bytes.
 * With table->codes, a column of positions gives "0" up to its largest. */
latens_status lt_find_symbols(const latens_table *table, const latens_column *column,
                              lt_symbols *symbols, lt_arena *arena,
                              latens_error *error) LATENS_MUST_CHECK;

#endif
