/* FASTA as a table: one column of letters, and a sequence for each record. */
#include "formats/fasta.h"
#include "tables/source.h"

#include <string.h>

enum { STEP = 1 << 18 };

typedef struct source {
    lt_fasta_reader reader;
    bool in_record;
} source;

static const char *alphabet_of(cli_input *input)
{
    cli_list symbols = input->request.symbols;
    if (input->run->data.alphabet || !symbols.count)
        return input->run->data.alphabet;
    char *letters = LT_ZEROED(&input->run->arena, char, symbols.count + 1);
    for (size_t i = 0; letters && i < symbols.count; i++) {
        if (strlen(symbols.items[i]) != 1)
            return NULL;
        letters[i] = symbols.items[i][0];
    }
    return letters;
}

static latens_status open_fasta(cli_input *input, latens_error *error)
{
    if (input->request.by || input->run->keep.count)
        return lt_fail(error, LATENS_INPUT,
                       "%s is FASTA, which has no columns for --by or --keep; each record is a "
                       "sequence already",
                       input->header.file);
    source *fasta = input->state = LT_ZEROED(&input->run->arena, source, 1);
    const char *alphabet = alphabet_of(input);
    if (!fasta || input->run->arena.failed)
        return lt_fail_memory(error);
    input->header.n_columns = 1;
    input->block.has_positions = true;
    input->block.id_name = "sequence";
    return lt_fasta_open(&fasta->reader, &input->file, alphabet, error);
}

static bool prepare(cli_store *store, const lt_fasta_reader *reader, size_t n_rows)
{
    store->use = CLI_USE_LABELS;
    store->type = LATENS_INT8;
    for (size_t i = store->labels.count; i < reader->n_labels; i++) {
        if (cli_labels_add(&store->labels, reader->labels[i], 1) < 0)
            return false;
    }
    return cli_store_reserve(store, n_rows);
}

static latens_status read_fasta(cli_input *input, latens_error *error)
{
    source *fasta = input->state;
    if (input->n_stores != 1)
        return lt_fail(error, LATENS_INPUT, "%s is FASTA, which has one column, not %zu",
                       input->header.file, input->n_stores);
    size_t end = input->n_rows + STEP;
    if (!prepare(input->stores, &fasta->reader, end))
        return lt_fail_memory(error);
    latens_status status = LATENS_OK;
    while (!status && input->n_rows < end) {
        if (!fasta->in_record) {
            status = lt_fasta_next_record(&fasta->reader, &fasta->in_record, error);
            input->ended = !fasta->in_record;
            if (status || input->ended)
                break;
            if (!cli_add_sequence(input, fasta->reader.name.chars, fasta->reader.name.length))
                return lt_fail_memory(error);
        }
        size_t count;
        status =
            lt_fasta_read_letters(&fasta->reader, (int8_t *)input->stores->values + input->n_rows,
                                  end - input->n_rows, &count, error);
        input->n_rows += count;
        fasta->in_record = input->n_rows == end;
    }
    return status;
}

static void close_fasta(cli_input *input)
{
    lt_fasta_close(&((source *)input->state)->reader);
}

const cli_format cli_fasta_format = {open_fasta, read_fasta, close_fasta};
