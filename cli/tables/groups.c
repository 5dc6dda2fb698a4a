/* --by: bringing the rows of each id together, the ids in order of first appearance. */
#include "tables/source.h"
#include "tables/values.h"

#include <latens/labels.h>
#include <string.h>

static bool move_rows(cli_store *store, const size_t *order, size_t n_rows)
{
    size_t size = cli_type_size(store->type);
    char *moved = lt_alloc(n_rows, size);
    if (!moved)
        return false;
    for (size_t row = 0; row < n_rows; row++)
        memcpy(moved + order[row] * size, (const char *)store->values + row * size, size);
    lt_free(store->values);
    store->values = moved;
    store->capacity = n_rows * size;
    return true;
}

static void note_twins(cli_input *input, const cli_store *by)
{
    cli_run *run = input->run;
    latens_twins twins;
    run->arena.failed |= latens_find_twins(by->labels.texts, run->quiet ? 0 : by->labels.count,
                                           &twins, NULL) != LATENS_OK;
    if (twins.first)
        cli_note(run,
                 "latens: %s: the ids \"%s\" and \"%s\" differ only in %s, but are read as two",
                 input->header.file, twins.first, twins.second, twins.difference);
}

latens_status cli_group_rows(cli_input *input, latens_error *error)
{
    const cli_store *by = &input->stores[input->n_stores - 1];
    const int32_t *ids = by->values;
    size_t n_ids = by->labels.count, n_rows = input->n_rows;
    note_twins(input, by);
    size_t *next = LT_ZEROED(&input->run->arena, size_t, n_ids + 1);
    if (!next || input->run->arena.failed)
        return lt_fail_memory(error);
    bool together = true;
    for (size_t row = 0; row < n_rows; row++) {
        next[ids[row] + 1]++;
        together &= !row || ids[row] >= ids[row - 1];
    }
    input->n_sequences = 0;
    for (size_t id = 0; id < n_ids; id++) {
        if (!cli_add_sequence(input, by->labels.texts[id], strlen(by->labels.texts[id])))
            return lt_fail_memory(error);
        input->sequences[id].row = next[id];
        next[id + 1] += next[id];
    }
    if (together)
        return LATENS_OK;
    size_t *order = LT_NEW(&input->run->arena, size_t, n_rows);
    if (!order)
        return lt_fail_memory(error);
    for (size_t row = 0; row < n_rows; row++)
        order[row] = next[ids[row]]++;
    input->block.order = order;
    for (size_t i = 0; i + 1 < input->n_stores; i++) {
        if (!move_rows(&input->stores[i], order, n_rows))
            return lt_fail_memory(error);
    }
    return LATENS_OK;
}
