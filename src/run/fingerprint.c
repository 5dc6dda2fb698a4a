#include "run/fingerprint.h"

#include "data/convert.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { BLOCK = 2048, LONGEST_NAME = 64 };

static size_t find_mark(const lt_fingerprint *print, const char *what)
{
    size_t i = 0;
    while (i < print->count && strcmp(print->names[i], what) != 0)
        i++;
    return i;
}

static void add(lt_fingerprint *print, const char *what, const void *bytes, size_t size)
{
    const size_t i = lt_min(find_mark(print, what), LT_MOST_MARKS - 1);
    if (i == print->count)
        print->names[print->count++] = what;
    if (size)
        print->sums[i] = (uint32_t)crc32_z(print->sums[i], bytes, size);
}

void lt_mark_count(lt_fingerprint *print, const char *what, uint64_t value)
{
    add(print, what, &value, sizeof value);
}

/* Returns how many items follow. */
static size_t mark_length(lt_fingerprint *print, const char *what, const void *array, size_t count)
{
    lt_mark_count(print, what, array ? count : 0);
    return array ? count : 0;
}

void lt_mark_bytes(lt_fingerprint *print, const char *what, const void *bytes, size_t size)
{
    add(print, what, bytes, mark_length(print, what, bytes, size));
}

void lt_mark_sizes(lt_fingerprint *print, const char *what, const size_t *values, size_t count)
{
    count = mark_length(print, what, values, count);
    for (size_t i = 0; i < count; i++)
        lt_mark_count(print, what, values[i]);
}

/* Machines differ in the bits of their NaNs. */
static void add_numbers(lt_fingerprint *print, const char *what, const double *values, size_t count)
{
    double block[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t n = lt_min(BLOCK, count - first);
        for (size_t i = 0; i < n; i++)
            block[i] = isnan(values[first + i]) ? (double)NAN : values[first + i];
        add(print, what, block, n * sizeof *block);
    }
}

void lt_mark_number(lt_fingerprint *print, const char *what, double value)
{
    add_numbers(print, what, &value, 1);
}

void lt_mark_numbers(lt_fingerprint *print, const char *what, const double *values, size_t count)
{
    add_numbers(print, what, values, mark_length(print, what, values, count));
}

void lt_mark_text(lt_fingerprint *print, const char *what, const char *text)
{
    lt_mark_bytes(print, what, text, text ? strlen(text) + 1 : 0);
}

void lt_mark_texts(lt_fingerprint *print, const char *what, const char *const *texts, size_t count)
{
    count = mark_length(print, what, texts, count);
    for (size_t i = 0; i < count; i++)
        lt_mark_text(print, what, texts[i]);
}

void lt_mark_column(lt_fingerprint *print, const char *what, const latens_column *column,
                    size_t n_rows)
{
    if (!mark_length(print, what, column, n_rows))
        return;
    lt_mark_text(print, what, column->name);
    lt_mark_texts(print, what, column->labels, column->n_labels);
    double block[BLOCK];
    for (size_t first = 0; first < n_rows; first += BLOCK) {
        const size_t n = lt_min(BLOCK, n_rows - first);
        LT_KERNELS(lt_convert_kernels)->to_doubles(column, first, n, block);
        add_numbers(print, what, block, n);
    }
}

void lt_mark_table(lt_fingerprint *print, const char *what, const latens_table *table)
{
    if (!mark_length(print, what, table, 1))
        return;
    lt_mark_count(print, what, table->codes);
    lt_mark_sizes(print, what, table->lengths ? table->lengths : &table->n_rows,
                  table->lengths ? table->n_sequences : 1);
    for (size_t i = 0; i < table->n_columns; i++)
        lt_mark_column(print, what, &table->columns[i], table->n_rows);
}

static void object_to(lt_objection *objection, const char *what)
{
    const size_t length = strlen(objection->chars);
    snprintf(objection->chars + length, sizeof objection->chars - length, "%s %s",
             length ? "," : "differs from this run in its", what);
}

bool lt_archive_identity(lt_archive *archive, const char *call, const lt_fingerprint *print,
                         lt_objection *objection)
{
    char name[LONGEST_NAME];
    bool found[LT_MOST_MARKS] = {0};
    objection->chars[0] = 0;
    const size_t group = lt_archive_open_group(archive, "call");
    snprintf(name, sizeof name, "%s", call);
    lt_archive_text(archive, "name", name, sizeof name);
    if (lt_archive_restoring(archive) && strcmp(name, call) != 0) {
        snprintf(objection->chars, sizeof objection->chars, "belongs to \"%s\", not to \"%s\"",
                 name, call);
        return false;
    }
    const size_t count = lt_archive_choice(archive, "marks", print->count, LT_MOST_MARKS);
    for (size_t i = 0; i < count && !archive->status; i++) {
        uint32_t sum = print->sums[i];
        snprintf(name, sizeof name, "%s", archive->reading ? "" : print->names[i]);
        lt_archive_text(archive, "of", name, sizeof name);
        lt_archive_indices(archive, "sum", &sum, 1, UINT32_MAX);
        const size_t own = find_mark(print, name);
        if (own < print->count)
            found[own] = true;
        if (own == print->count || print->sums[own] != sum)
            object_to(objection, name);
    }
    for (size_t i = 0; i < print->count; i++) {
        if (!found[i])
            object_to(objection, print->names[i]);
    }
    lt_archive_close_group(archive, group);
    return archive->status || !objection->chars[0];
}
