#include "base/meter.h"
#include "base/number.h"
#include "hmm/job.h"

#include <math.h>
#include <string.h>

typedef struct sampling {
    size_t *lengths, n_sequences, n_rows;
    bool has_sequences;
    latens_hmm_draw draw; /* of one block */
    uint64_t *sequences;  /* of its rows */
    size_t *block_lengths;
} sampling;

static void check_usage(const hmm_job *job, const char *list)
{
    cli_run *run = job->run;
    const int n_sizes = (run->arguments.count > 1) + cli_given(run, "rows") + (list != NULL);
    if (run->by && (n_sizes || !job->inputs_path))
        cli_wrong_usage(run, "--by divides the rows of --inputs, in place of --rows or --lengths");
    if (n_sizes > 1 || (!n_sizes && !job->inputs_path))
        cli_wrong_usage(run, "give either --rows N or --lengths N,N,...");
}

static latens_status read_lengths(const hmm_job *job, sampling *sampling, const char *list,
                                  latens_error *error)
{
    cli_run *run = job->run;
    if (run->arguments.count > 1) {
        sampling->n_rows = cli_count(run, "rows", run->arguments.items[1]);
    } else if (!list && !cli_given(run, "rows")) {
        const latens_table *table = &job->inputs->table;
        sampling->n_rows = table->n_rows;
        sampling->n_sequences = table->n_sequences;
        sampling->lengths =
            lt_arena_copy(&run->arena, table->lengths, table->n_sequences, sizeof(size_t));
        return sampling->lengths ? LATENS_OK : lt_fail_memory(error);
    }
    cli_list items = list ? cli_split(run, list) : (cli_list){0};
    sampling->has_sequences = list;
    sampling->n_sequences = list ? items.count : 1;
    sampling->lengths = LT_NEW(&run->arena, size_t, sampling->n_sequences);
    if (!sampling->lengths)
        return lt_fail_memory(error);
    sampling->lengths[0] = sampling->n_rows;
    for (size_t i = 0; i < items.count; i++) {
        sampling->lengths[i] = cli_count(run, "lengths", items.items[i]);
        if (__builtin_add_overflow(sampling->n_rows, sampling->lengths[i], &sampling->n_rows))
            cli_wrong_usage(run, "--lengths add up to more than can be counted");
    }
    return LATENS_OK;
}

/* A symbol that is a number's usual spelling is written as that number. */
static void add_observation(lt_json_writer *json, const latens_emission *emission, double value)
{
    const char *symbol = emission->n_symbols ? emission->symbols[(size_t)value] : NULL;
    if (!symbol || (lt_parse_number(symbol, strlen(symbol), &value) && isfinite(value) &&
                    !strcmp(symbol, lt_format_number(value).chars)))
        lt_json_number(json, NULL, value);
    else
        lt_json_string(json, NULL, symbol);
}

static latens_status write_json(hmm_job *job, const sampling *sampling, latens_error *error)
{
    const latens_hmm_draw *draw = &sampling->draw;
    size_t shape[] = {draw->n_rows, latens_hmm_n_columns(job->model)};
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    lt_json_count(json, "seed", draw->seed);
    lt_json_strings(json, "state_names", job->spec->states, job->n_states);
    if (job->inputs)
        cli_json_index(json, job->inputs);
    lt_json_begin_array(json, "states");
    for (size_t row = 0; row < shape[0]; row++)
        lt_json_count(json, NULL, (uint64_t)draw->states[cli_row_at(job->inputs, row)]);
    lt_json_end_array(json);
    lt_json_begin_array(json, "observations");
    for (size_t row = 0; row < shape[0]; row++) {
        const double *value = draw->observations + cli_row_at(job->inputs, row) * shape[1];
        if (shape[1] > 1)
            lt_json_begin_array(json, NULL);
        for (size_t i = 0; i < job->spec->n_emissions; i++) {
            const latens_emission *emission = &job->spec->emissions[i];
            for (size_t j = 0; j < emission->n_columns; j++, value++)
                add_observation(json, emission, *value);
        }
        if (shape[1] > 1)
            lt_json_end_array(json);
    }
    lt_json_end_array(json);
    return LATENS_OK;
}

static size_t count_inputs(const hmm_job *job)
{
    return job->inputs ? job->inputs->table.n_columns : 0;
}

/* The sequence, the state, the observations, and any inputs. */
static latens_column *make_columns(hmm_job *job, const sampling *sampling)
{
    size_t width = latens_hmm_n_columns(job->model);
    const char **names = hmm_column_names(job);
    latens_column *columns = LT_NEW(&job->run->arena, latens_column, 2 + width + count_inputs(job));
    if (!names || !columns)
        return NULL;
    columns[0] = (latens_column){"sequence", sampling->sequences, .type = LATENS_UINT64};
    columns[1] = hmm_state_column(job, "state", sampling->draw.states);
    cli_matrix_columns(job->run, sampling->draw.observations, width, "", names, columns + 2);
    for (size_t i = 0; i < count_inputs(job); i++) {
        columns[2 + width + i] = job->inputs->table.columns[i];
        columns[2 + width + i].name = names[width + i];
    }
    for (size_t i = 0; i < width + count_inputs(job); i++) {
        columns[0].name = strcmp(names[i], "sequence") ? columns[0].name : "sequence_number";
        columns[1].name = strcmp(names[i], "state") ? columns[1].name : "hidden_state";
    }
    for (size_t i = 0, at = 2; i < job->spec->n_emissions;
         at += job->spec->emissions[i++].n_columns) {
        columns[at].labels = job->spec->emissions[i].symbols;
        columns[at].n_labels = job->spec->emissions[i].n_symbols;
    }
    return columns;
}

/* Only a first-order model can stop within a sequence, and inputs are all in memory already. */
static size_t block_room(const hmm_job *job, const sampling *sampling)
{
    size_t room = job->run->json || job->inputs ? SIZE_MAX : hmm_block_rows(job, 1);
    for (size_t i = 0; i < sampling->n_sequences && !latens_hmm_is_first_order(job->model); i++)
        room = lt_max(room, sampling->lengths[i]);
    return lt_min(lt_min(sampling->n_rows, room), SIZE_MAX - 1) + 1;
}

/* Takes the next block's rows off the lengths, from *sequence on. */
static void plan_block(sampling *sampling, size_t room, bool may_split, size_t *sequence)
{
    latens_hmm_draw *draw = &sampling->draw;
    draw->rows_before += draw->n_rows;
    draw->n_rows = draw->n_sequences = 0;
    while (*sequence < sampling->n_sequences && draw->n_rows < room) {
        size_t count = lt_min(sampling->lengths[*sequence], room - draw->n_rows);
        if (count < sampling->lengths[*sequence] && !may_split)
            return;
        for (size_t i = 0; sampling->has_sequences && i < count; i++)
            sampling->sequences[draw->n_rows + i] = *sequence;
        draw->n_rows += sampling->block_lengths[draw->n_sequences++] = count;
        if (!(sampling->lengths[*sequence] -= count))
            ++*sequence;
    }
}

static latens_status sample(hmm_job *job, sampling *sampling, latens_error *error)
{
    cli_run *run = job->run;
    size_t width = latens_hmm_n_columns(job->model), n_keys = 1 + (size_t)sampling->has_sequences;
    size_t room = block_room(job, sampling);
    sampling->sequences = LT_NEW(&run->arena, uint64_t, sampling->has_sequences ? room : 0);
    sampling->block_lengths = LT_NEW(&run->arena, size_t, sampling->n_sequences);
    latens_hmm_draw *draw = &sampling->draw;
    *draw = (latens_hmm_draw){.lengths = sampling->block_lengths,
                              .seed = cli_seed(run),
                              .states = LT_NEW(&run->arena, int32_t, room),
                              .observations = LT_NEW(&run->arena, double, lt_times(room, width)),
                              .inputs = job->inputs ? &job->inputs->table : NULL};
    const latens_column *columns = run->arena.failed ? NULL : make_columns(job, sampling);
    if (!columns || run->arena.failed)
        return lt_fail_memory(error);
    latens_status status = LATENS_OK;
    for (size_t sequence = 0; sequence < sampling->n_sequences && !status;) {
        size_t first = sequence;
        plan_block(sampling, room, latens_hmm_is_first_order(job->model), &sequence);
        if ((status = latens_hmm_sample(job->model, draw, error)))
            break;
        cli_rows rows = {draw->n_rows, columns + 2 - n_keys, n_keys + width + count_inputs(job),
                         .n_keys = n_keys, .about = job->inputs};
        status = run->json ? write_json(job, sampling, error) : cli_write_rows(run, &rows, error);
        draw->continues = first + draw->n_sequences > sequence;
        draw->previous_state = draw->continues ? draw->states[draw->n_rows - 1] : 0;
        lt_note_progress("sampling", draw->rows_before, sampling->n_rows);
    }
    return status;
}

static latens_status run_sample(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    sampling sampling = {0};
    const char *lengths = NULL;
    cli_parse(run, (const cli_option[]){
                       {"rows", CLI_COUNT, &sampling.n_rows, "N", "the length of the sequence"},
                       {"lengths", CLI_TEXT, &lengths, "N,N,...", "those of several sequences"},
                       hmm_inputs_option(&job),
                       {0}});
    check_usage(&job, lengths);
    latens_status status = hmm_load(&job, run->arguments.items[0], error);
    if (!status)
        status = hmm_read_inputs(&job, error);
    if (!status)
        status = read_lengths(&job, &sampling, lengths, error);
    return hmm_close(&job, status ? status : sample(&job, &sampling, error));
}

const cli_command hmm_sample = {
    .name = "sample",
    .arguments = "MODEL [ROWS]",
    .summary = "Draw states and observations from a model",
    .details = "With --inputs, there is a row for each of that file's, and its columns come\n"
               "last. A .npy file leaves out the states, and holds symbols by their positions.",
    .example = "latens hmm sample examples/casino.json --rows 300 --seed 1 -o rolls.csv",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_SEED,
    .run = run_sample};
