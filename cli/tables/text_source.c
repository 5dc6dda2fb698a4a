/* Delimited text as a table. A window of the file is cut at line ends into pieces, which threads
 * parse side by side. A cut that falls inside quotes shows when the pieces are joined, and the
 * text from there on is parsed again. */
#include "base/parallel.h"
#include "tables/piece.h"
#include "tables/values.h"

enum { N_PIECES = 8, PIECE_BYTES = 1 << 16, WINDOW_BYTES = N_PIECES * PIECE_BYTES };

typedef struct source {
    cli_row_rules rules;
    cli_piece pieces[N_PIECES];
    size_t line; /* at the window's start */
    size_t wanted;
    size_t doubtful_line, footer_line; /* as in cli_piece, but 0 for none */
} source;

static latens_status open_text(cli_input *input, latens_error *error)
{
    source *text = input->state = LT_ZEROED(&input->run->arena, source, 1);
    if (!text)
        return lt_fail_memory(error);
    text->rules.input = input;
    latens_status status = cli_read_layout(input, &text->rules.layout, error);
    text->line = text->rules.layout.line;
    return status;
}

/* A row with nothing in it cannot be missing values where rows have ids or dates. */
static void settle_empty_rows(const cli_input *input, cli_row_rules *rules)
{
    int choice = input->run->data.empty_lines;
    bool is_narrow = input->header.n_columns == 1;
    rules->key = SIZE_MAX;
    for (size_t i = input->header.n_columns; i-- && !is_narrow;)
        rules->key = input->header.is_key[i] ? i : rules->key;
    bool has_keys = rules->key != SIZE_MAX;
    rules->empty_cells = choice == CLI_EMPTY_MISSING                     ? CLI_MISSING_ROW
                         : choice == CLI_EMPTY_SKIP || has_keys          ? CLI_NO_ROW
                         : input->request.rows_stand_alone && !is_narrow ? CLI_MISSING_ROW
                                                                         : CLI_DOUBTFUL_ROW;
    rules->empty_line = is_narrow || choice != CLI_EMPTY_AUTO ? rules->empty_cells : CLI_NO_ROW;
}

static bool prepare_piece(const cli_input *input, cli_piece *piece)
{
    if (piece->fields)
        return true;
    piece->stores = LT_NEW(&input->run->arena, cli_store, input->n_stores);
    for (size_t i = 0; piece->stores && i < input->n_stores; i++) {
        const cli_store *store = &input->stores[i];
        piece->stores[i] =
            (cli_store){store->column, store->use, .type = store->type, .way = store->way};
    }
    piece->fields = LT_NEW(&input->run->arena, cli_field, input->header.n_columns + 1);
    return piece->stores && piece->fields;
}

static latens_status parse_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    (void)error;
    source *text = context;
    cli_parse_piece(&text->rules, &text->pieces[task]);
    return LATENS_OK;
}

static bool is_missing_label(const cli_input *input, const cli_store *store, const char *label)
{
    cli_field field = {label, strlen(label), false};
    if (store->use == CLI_USE_IDS ||
        !cli_is_missing(field, &input->run->data, store->declared.count > 0))
        return false;
    for (size_t i = 0; i < store->declared.count; i++) {
        if (cli_field_is(field, store->declared.items[i]))
            return false;
    }
    return true;
}

static bool join_labels(const cli_input *input, cli_store *store, const cli_store *part,
                        size_t count)
{
    int32_t *numbers = lt_alloc(part->labels.count, sizeof *numbers);
    bool sound = numbers;
    for (size_t i = 0; i < part->labels.count && sound; i++) {
        const char *label = part->labels.texts[i];
        bool missing = is_missing_label(input, store, label);
        numbers[i] = missing ? -1 : cli_labels_add(&store->labels, label, strlen(label));
        sound = missing || numbers[i] >= 0;
    }
    int32_t *out = (int32_t *)store->values + input->n_rows;
    for (size_t row = 0; row < count && sound; row++)
        out[row] = numbers[((const int32_t *)part->values)[row]];
    lt_free(numbers);
    return sound;
}

static bool join_store(const cli_input *input, cli_store *store, const cli_store *part,
                       size_t count)
{
    if (!cli_store_reserve(store, input->n_rows + count))
        return false;
    if (store->use == CLI_USE_LABELS || store->use == CLI_USE_IDS)
        return join_labels(input, store, part, count);
    if (store->use != CLI_USE_TEXT) {
        memcpy((double *)store->values + input->n_rows, part->values, count * sizeof(double));
        return true;
    }
    size_t *starts = (size_t *)store->values + input->n_rows, shift = store->chars.length;
    for (size_t row = 0; row < count; row++)
        starts[row] = shift + ((const size_t *)part->values)[row];
    lt_text_add(&store->chars, part->chars.chars, part->chars.length);
    return !store->chars.failed;
}

static bool join_rows(cli_input *input, const cli_piece *piece, size_t line)
{
    for (size_t i = 0; i < input->n_stores; i++) {
        if (!join_store(input, &input->stores[i], &piece->stores[i], piece->n_rows))
            return false;
    }
    if (!lt_reserve(&input->lines, &input->lines_capacity, input->n_lines + piece->n_lines,
                    sizeof *input->lines))
        return false;
    for (size_t i = 0; i < piece->n_lines; i++)
        input->lines[input->n_lines++] = (cli_line_mark){
            input->first_row + input->n_rows + piece->lines[i].row, line + piece->lines[i].line};
    input->n_rows += piece->n_rows;
    return true;
}

static latens_status join_piece(cli_input *input, const cli_piece *piece, latens_error *error)
{
    source *text = input->state;
    const char *file = input->header.file;
    bool row_follows_doubt = piece->row_follows_doubt || (text->doubtful_line && piece->n_rows);
    if (!text->doubtful_line && piece->doubtful_line != SIZE_MAX)
        text->doubtful_line = text->line + piece->doubtful_line;
    if (row_follows_doubt)
        return lt_fail(error, LATENS_INPUT,
                       "%s:%zu: this empty line may be a missing value or no row at all; add "
                       "--empty-lines missing or --empty-lines skip",
                       file, text->doubtful_line);
    size_t line = text->line + piece->scanner.line;
    if (piece->status)
        return lt_fail(error, piece->status, "%s:%zu: %s", file, line, piece->error.message);
    if (piece->in_quotes && input->file.ended)
        return lt_fail(error, LATENS_INPUT, "%s:%zu: a quote is opened and never closed", file,
                       line);
    if (piece->n_rows && !join_rows(input, piece, text->line))
        return lt_fail_memory(error);
    if (piece->n_rows)
        text->footer_line = piece->footer_line == SIZE_MAX ? 0 : text->line + piece->footer_line;
    text->line = line;
    input->file.next = piece->scanner.next;
    return LATENS_OK;
}

/* Returns how many pieces there are, or SIZE_MAX for lack of memory. */
static size_t cut_pieces(const cli_input *input, source *text)
{
    const lt_input *file = &input->file;
    cli_scanner scanner =
        cli_scan_lines(file->next, lt_input_size(file), file->ended, text->rules.layout.separator);
    size_t size = lt_max((size_t)(scanner.end - scanner.next) / N_PIECES + 1, PIECE_BYTES),
           count = 0;
    for (; scanner.next < scanner.end; count++) {
        cli_piece *piece = &text->pieces[count];
        size_t left = (size_t)(scanner.end - scanner.next);
        const char *cut = left > size ? memchr(scanner.next + size, '\n', left - size) : NULL;
        if (!prepare_piece(input, piece))
            return SIZE_MAX;
        piece->scanner = scanner;
        piece->start = scanner.next;
        piece->stop = scanner.next = cut ? cut + 1 : scanner.end;
    }
    return count;
}

/* As data, and not as the ids of the rows. */
static bool reads_first_column(const cli_input *input)
{
    for (size_t i = 0; i < input->n_selected; i++) {
        if (!input->stores[i].column && !(input->stores[i].use == CLI_USE_LABELS &&
                                          input->header.is_key[0] && input->header.n_columns > 1))
            return true;
    }
    return false;
}

/* A guessed name that comes again, however far down, may have been a value. */
static latens_status check_guessed_name(const cli_input *input, latens_error *error)
{
    const char *name = input->header.names[0];
    const cli_labels *labels = &input->stores[0].labels;
    for (size_t i = 0; i < labels->count; i++) {
        if (!strcmp(labels->texts[i], name))
            return lt_fail(error, LATENS_INPUT,
                           "%s: \"%s\" heads the column and is also among its values; add "
                           "--header no if the file has no header",
                           input->header.file, name);
    }
    return LATENS_OK;
}

static latens_status read_text(cli_input *input, latens_error *error)
{
    source *text = input->state;
    lt_input *file = &input->file;
    settle_empty_rows(input, &text->rules);
    cli_watch_asides(&text->rules);
    latens_status status = lt_input_fill(file, lt_max(text->wanted, WINDOW_BYTES), error);
    size_t count = status ? 0 : cut_pieces(input, text), size = lt_input_size(file);
    if (count == SIZE_MAX)
        return lt_fail_memory(error);
    if (!status)
        status = lt_parallel_for(count, lt_workers_for(count), parse_task, text, error);
    for (size_t i = 0; i < count && !status && text->pieces[i].start == file->next; i++)
        status = join_piece(input, &text->pieces[i], error);
    if (status)
        return status;
    input->ended = file->ended && !lt_input_size(file);
    text->wanted = lt_input_size(file) == size ? 2 * size : 0;
    if (text->wanted > 2 * (size_t)CLI_LONGEST_ROW)
        return lt_fail(
            error, LATENS_LIMIT,
            "%s:%zu: this row is over %d MiB long, or opens a quote that is never closed",
            file->name, text->line, CLI_LONGEST_ROW >> 20);
    if (input->ended && text->footer_line && !reads_first_column(input))
        return lt_fail(error, LATENS_INPUT,
                       "%s:%zu: the last row is a total or a note, not data; remove it", file->name,
                       text->footer_line);
    bool checks_name = input->ended && text->rules.layout.name_is_guess && input->n_stores;
    return checks_name ? check_guessed_name(input, error) : LATENS_OK;
}

static void close_text(cli_input *input)
{
    source *text = input->state;
    for (cli_piece *piece = text->pieces; piece < text->pieces + N_PIECES; piece++) {
        for (size_t i = 0; piece->stores && i < input->n_stores; i++)
            cli_store_free(&piece->stores[i]);
        lt_free(piece->lines);
        lt_free(piece->scratch.chars);
    }
}

const cli_format cli_text_format = {open_text, read_text, close_text};
