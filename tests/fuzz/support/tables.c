#include "support/fuzzing.h"
#include "tables/input.h"
#include "tables/values.h"

#include <string.h>

enum { N_CHOICES = 3, MOST_COLUMNS = 6 };

/* Takes the next choice among `count` from `choices`. */
static size_t choose(size_t *choices, size_t count)
{
    size_t choice = *choices % count;
    *choices /= count;
    return choice;
}

static cli_data_options choose_options(size_t *choices)
{
    static const char *const separators[] = {NULL, NULL, NULL, ",", ";", "tab", "space", "|"};
    static const char *const decimals[] = {NULL, NULL, ".", ","};
    static const char *const dates[] = {NULL, NULL, "%d/%m/%Y", "%b %d %y %H:%M"};
    cli_data_options data = {0};
    data.separator = separators[choose(choices, LT_COUNT(separators))];
    data.decimal = decimals[choose(choices, LT_COUNT(decimals))];
    data.date_format = dates[choose(choices, LT_COUNT(dates))];
    data.header = (int)choose(choices, 3);
    data.empty_lines = (int)choose(choices, 3);
    data.skip = choose(choices, 2);
    return data;
}

/* Touches all that a command might. */
static void visit(const cli_block *block)
{
    const latens_table *table = &block->table;
    size_t n_rows = 0;
    volatile size_t sink;
    for (size_t s = 0; s < table->n_sequences; s++) {
        require(block->starts[s] == n_rows);
        n_rows += table->lengths[s];
        sink = block->ids ? strlen(block->ids[s]) : 0;
    }
    require(n_rows == table->n_rows);
    for (size_t row = 0; row < n_rows; row++) {
        for (size_t c = 0; c < table->n_columns; c++) {
            const latens_column *column = &table->columns[c];
            double value = cli_value_at(column, row);
            require(!column->labels || value < (double)column->n_labels);
            if (column->labels && value >= 0 && column->labels[(size_t)value])
                sink = strlen(column->labels[(size_t)value]);
        }
        for (size_t k = 0; k < block->n_kept; k++)
            sink = strlen(block->kept[k].chars + block->kept[k].starts[row]);
        require(!block->order || block->order[row] < n_rows);
    }
    (void)sink;
    if (n_rows)
        ran(cli_locate(block, lt_fail_at_row(&fuzz_error, LATENS_INPUT, n_rows - 1, "no"),
                       &fuzz_error));
}

static void read_all(cli_input *input, size_t first, size_t choices)
{
    cli_extent extent = {.rows = 2 * choose(&choices, 2)};
    extent.overlap = extent.rows ? choose(&choices, 2) : 0;
    size_t n_columns = lt_min(cli_input_header(input)->n_columns, first + MOST_COLUMNS);
    size_t kinds = choose(&choices, 9);
    for (size_t c = first; c < n_columns; c++) {
        cli_kind kind = (cli_kind)(c == first ? kinds % 3 : kinds / 3);
        must(cli_input_select(input, c, kind, (cli_list){0}, &fuzz_error));
    }
    const cli_block *block;
    while (n_columns > first && accepted(cli_input_read(input, extent, &block, &fuzz_error))) {
        visit(block);
        if (block->last)
            break;
    }
}

void fuzz_table(const uint8_t *bytes, size_t size)
{
    static const char *names[] = {"id", "y"}, *symbols[] = {"A", "C", "G", "T"};
    if (size < N_CHOICES)
        return;
    size -= N_CHOICES;
    size_t choices = 0;
    for (size_t i = 0; i < N_CHOICES; i++)
        choices = 256 * choices + (uint8_t)(bytes[size + i] - '0');
    cli_request request = {.path = file_of(bytes, size), .passes_through = !choose(&choices, 2)};
    cli_run run = {.quiet = true, .data = choose_options(&choices)};
    request.by = (const char *[]){NULL, NULL, "id", "0"}[choose(&choices, 4)];
    request.rows_stand_alone = choose(&choices, 2);
    request.columns = (cli_list){names, 2 * choose(&choices, 2)};
    request.symbols = (cli_list){symbols, 4 * choose(&choices, 2)};
    cli_input *input;
    if (accepted(cli_input_open(&run, request, &input, &fuzz_error)))
        read_all(input, request.by != NULL, choices);
    cli_close_inputs(&run);
    lt_arena_free(&run.arena);
}
