/* A caller's table, matched to a model's time, data columns and inputs. */
#ifndef LT_SSM_ROWS_H
#define LT_SSM_ROWS_H

#include "data/reader.h"
#include "ssm/model.h"

/* A reader whose `column` is NULL stands for a column that the table lacks. */
typedef struct lt_rows {
    size_t n;
    size_t first; /* the number of row 0, which is also its time in a model without a clock */
    lt_reader time;
    bool dated;
    lt_reader *cells;  /* NULL in rows that are to be simulated */
    lt_reader *inputs; /* NULL when it has none at all */
} lt_rows;

/* A view of data. The inputs need be there only if `other_inputs`, which may be NULL, lacks them.
 */
latens_status lt_rows_of_data(const latens_ssm *model, const latens_table *table,
                              const lt_rows *other_inputs, lt_arena *arena, lt_rows *rows,
                              latens_error *error) LATENS_MUST_CHECK;

/* A checked copy of a table of inputs. It need not hold them all. */
latens_status lt_rows_of_inputs(const latens_ssm *model, const latens_table *table, lt_arena *arena,
                                lt_rows *rows, latens_error *error) LATENS_MUST_CHECK;

/* Likewise, but an error's row is one of this table. */
latens_status lt_rows_read_inputs(const latens_ssm *model, const latens_table *table,
                                  lt_arena *arena, lt_rows *rows,
                                  latens_error *error) LATENS_MUST_CHECK;

/* A view of the data or the inputs, in which the text that the model reads has become numbers, and
 * dates days. Whether there were dates is in `dated`. Its sequences stay as they are. */
latens_status lt_rows_decode(const latens_ssm *model, const latens_table *table, bool is_data,
                             lt_arena *arena, latens_table *decoded, bool *dated) LATENS_MUST_CHECK;

/* n rows that have only times; `times` is NULL in a model without a clock. */
latens_status lt_rows_of_times(const latens_column *times, size_t n, lt_arena *arena, lt_rows *rows,
                               latens_error *error) LATENS_MUST_CHECK;

static inline bool lt_rows_have_input(const lt_rows *rows, size_t input)
{
    return rows && rows->inputs && rows->inputs[input].column;
}

/* NaN if missing. Errors give the row's number. */
latens_status lt_rows_read(const lt_rows *rows, const lt_reader *reader, size_t i, double *value,
                           latens_error *error) LATENS_MUST_CHECK;

/* Always finite. */
latens_status lt_rows_time(const lt_rows *rows, size_t i, double *time,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
