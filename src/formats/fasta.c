#include "formats/fasta.h"

#include "base/error.h"
#include "base/memory.h"

#include <latens/files.h>

#include <string.h>

/* What a byte is, if not a position in the alphabet. */
enum { MISSING = -1, SPACE = -2, OTHER = -3 };
enum { LONGEST_NAME = 4096, WHOLE_FILE_STEP = 1 << 20 };

bool lt_is_fasta(const char *start, size_t length)
{
    const char *next = start + lt_byte_order_mark(start, length);
    for (next += strspn(next, " \t\r\n"); *next == ';'; next += strspn(next, " \t\r\n"))
        next += strcspn(next, "\r\n");
    return *next == '>';
}

static void set_if_free(int8_t *codes, const char *letters, int8_t code)
{
    for (; *letters; letters++) {
        if (codes[(unsigned char)*letters] == OTHER)
            codes[(unsigned char)*letters] = code;
    }
}

/* Gives each of two letters the meaning of the other, if it has none. */
static void pair_letters(int8_t *codes, char first, char second)
{
    set_if_free(codes, (char[]){first, 0}, codes[(unsigned char)second]);
    set_if_free(codes, (char[]){second, 0}, codes[(unsigned char)first]);
}

latens_status lt_fasta_open(lt_fasta_reader *reader, lt_input *input, const char *alphabet,
                            latens_error *error)
{
    *reader = (lt_fasta_reader){.input = input, .line = 1, .at_line_start = true};
    int8_t *codes = memset(reader->codes, OTHER, sizeof reader->codes);
    alphabet = alphabet ? alphabet : "ACGT";
    for (const char *letter = alphabet; *letter || !reader->n_labels; letter++) {
        if (*letter <= ' ' || *letter > '~' || *letter == '>' || *letter == ';' ||
            codes[(unsigned char)*letter] != OTHER)
            return lt_fail(error, LATENS_INPUT,
                           "the alphabet \"%s\" must be different letters, such as ACGT", alphabet);
        size_t position = reader->n_labels++;
        codes[(unsigned char)*letter] = (int8_t)position;
        reader->letters[position][0] = *letter;
        reader->labels[position] = reader->letters[position];
    }
    for (int letter = 'A'; letter <= 'Z'; letter++)
        pair_letters(codes, (char)letter, (char)(letter - 'A' + 'a'));
    if (!alphabet[strspn(alphabet, "ACGTUNacgtun-")]) {
        pair_letters(codes, 'T', 'U');
        pair_letters(codes, 't', 'u');
        set_if_free(codes, "NRYSWKMBDHVnryswkmbdhv", MISSING);
    } else {
        set_if_free(codes, "BZJbzj*", MISSING);
    }
    set_if_free(codes, "Xx-.?", MISSING);
    set_if_free(codes, " \t\r\n", SPACE);
    latens_status status = lt_input_fill(input, 3, error);
    input->next += lt_byte_order_mark(input->next, lt_input_size(input));
    return status;
}

void lt_fasta_close(lt_fasta_reader *reader)
{
    lt_free(reader->name.chars);
}

static latens_status skip_line(lt_input *input, latens_error *error)
{
    for (;;) {
        while (input->next < input->end && *input->next != '\n' && *input->next != '\r')
            input->next++;
        if (input->next < input->end || input->ended)
            return LATENS_OK;
        latens_status status = lt_input_fill(input, 1, error);
        if (status)
            return status;
    }
}

/* Moves past spaces, line ends and comment lines. */
static latens_status skip_blanks(lt_fasta_reader *reader, latens_error *error)
{
    lt_input *input = reader->input;
    for (;;) {
        latens_status status =
            lt_input_size(input) < 2 ? lt_input_fill(input, 2, error) : LATENS_OK;
        if (!status && *input->next == ';' && reader->at_line_start) {
            status = skip_line(input, error);
            if (!status)
                continue;
        }
        char byte = *input->next;
        if (status || reader->codes[(unsigned char)byte] != SPACE)
            return status;
        input->next++;
        if (byte == '\n' || (byte == '\r' && *input->next != '\n')) {
            reader->line++;
            reader->at_line_start = true;
        }
    }
}

latens_status lt_fasta_next_record(lt_fasta_reader *reader, bool *found, latens_error *error)
{
    lt_input *input = reader->input;
    latens_status status = skip_blanks(reader, error);
    if (!status)
        status = lt_input_fill(input, LONGEST_NAME + 2, error);
    *found = !status && lt_input_size(input);
    if (!*found)
        return status;
    if (*input->next != '>')
        return lt_fail(error, LATENS_INPUT, "%s:%zu: a FASTA record starts with a line \">name\"",
                       input->name, reader->line);
    const char *name = input->next + 1 + strspn(input->next + 1, " \t");
    size_t length = strcspn(name, " \t\r\n");
    if (name + length > input->next + LONGEST_NAME)
        return lt_fail(error, LATENS_LIMIT, "%s:%zu: the record's name is over %d bytes long",
                       input->name, reader->line, LONGEST_NAME - 1);
    reader->name.length = 0;
    lt_text_add(&reader->name, name, length);
    return reader->name.failed ? lt_fail_memory(error) : skip_line(input, error);
}

static latens_status refuse_letter(const lt_fasta_reader *reader, latens_error *error)
{
    unsigned char byte = (unsigned char)*reader->input->next;
    char shown[16];
    snprintf(shown, sizeof shown, byte > ' ' && byte <= '~' ? "\"%c\"" : "byte %d", byte);
    return lt_fail(error, LATENS_INPUT,
                   "%s:%zu: %s is not one of %s, nor an ambiguity code; for other letters, set "
                   "the alphabet",
                   reader->input->name, reader->line, shown,
                   lt_list_names(reader->labels, reader->n_labels).chars);
}

/* Translates up to `limit` letters, until a byte that is none, such as the zero after a window. */
static size_t translate(const int8_t *meanings, const char *letters, int8_t *codes, size_t limit)
{
    size_t count = 0;
    for (int8_t code; count < limit && (code = meanings[(unsigned char)letters[count]]) >= MISSING;)
        codes[count++] = code;
    return count;
}

latens_status lt_fasta_read_letters(lt_fasta_reader *reader, int8_t *codes, size_t room,
                                    size_t *count, latens_error *error)
{
    lt_input *input = reader->input;
    for (*count = 0; *count < room;) {
        latens_status status = skip_blanks(reader, error);
        if (status || !lt_input_size(input) || (*input->next == '>' && reader->at_line_start))
            return status;
        size_t run = translate(reader->codes, input->next, codes + *count, room - *count);
        if (!run)
            return refuse_letter(reader, error);
        input->next += run;
        *count += run;
        reader->at_line_start = false;
    }
    return LATENS_OK;
}

/* ---- A whole file ---- */

typedef struct whole_file {
    latens_fasta fasta;
    latens_column column;
    lt_fasta_reader reader;
    lt_arena arena;
    int8_t *codes;
    size_t *lengths;
    const char **names;
    size_t codes_capacity, lengths_capacity, names_capacity;
} whole_file;

static latens_status read_record(whole_file *file, latens_error *error)
{
    latens_table *table = &file->fasta.table;
    size_t record = table->n_sequences++, start = table->n_rows;
    const char *name =
        lt_arena_string(&file->arena, file->reader.name.chars, file->reader.name.length);
    if (!name || !lt_reserve(&file->lengths, &file->lengths_capacity, record + 1, sizeof(size_t)) ||
        !lt_reserve(&file->names, &file->names_capacity, record + 1, sizeof name))
        return lt_fail_memory(error);
    file->names[record] = name;
    latens_status status = LATENS_OK;
    for (size_t count = WHOLE_FILE_STEP; !status && count == WHOLE_FILE_STEP;) {
        if (!lt_reserve(&file->codes, &file->codes_capacity, table->n_rows + WHOLE_FILE_STEP, 1))
            return lt_fail_memory(error);
        status = lt_fasta_read_letters(&file->reader, file->codes + table->n_rows, WHOLE_FILE_STEP,
                                       &count, error);
        table->n_rows += count;
    }
    file->lengths[record] = table->n_rows - start;
    return status;
}

static latens_status read_records(whole_file *file, lt_input *input, const char *alphabet,
                                  latens_error *error)
{
    latens_status status = lt_fasta_open(&file->reader, input, alphabet, error);
    for (bool found = true; !status && found;) {
        status = lt_fasta_next_record(&file->reader, &found, error);
        if (!status && found)
            status = read_record(file, error);
    }
    if (!status && !file->fasta.table.n_sequences)
        return lt_fail(error, LATENS_INPUT, "%s has no FASTA records", input->name);
    file->column = (latens_column){.values = file->codes,
                                   .type = LATENS_INT8,
                                   .labels = file->reader.labels,
                                   .n_labels = file->reader.n_labels};
    file->fasta.table.columns = &file->column;
    file->fasta.table.n_columns = 1;
    file->fasta.table.lengths = file->lengths;
    file->fasta.names = file->names;
    return status;
}

latens_status latens_fasta_read(const char *path, const char *alphabet, latens_fasta **fasta,
                                latens_error *error)
{
    *fasta = NULL;
    whole_file *file = lt_alloc_zeroed(1, sizeof *file);
    if (!file)
        return lt_fail_memory(error);
    lt_input input;
    latens_status status = lt_input_open(&input, path, error);
    if (!status)
        status = read_records(file, &input, alphabet, error);
    lt_input_close(&input);
    if (status)
        latens_fasta_destroy(&file->fasta);
    else
        *fasta = &file->fasta;
    return status;
}

void latens_fasta_destroy(latens_fasta *fasta)
{
    if (!fasta)
        return;
    whole_file *file = (whole_file *)fasta;
    lt_fasta_close(&file->reader);
    lt_arena_free(&file->arena);
    lt_free(file->codes);
    lt_free(file->lengths);
    lt_free(file->names);
    lt_free(file);
}
