#include "hmm/fit/partitions.h"

#include "base/error.h"
#include "base/number.h"
#include "data/table.h"
#include "hmm/carry.h"
#include "hmm/fit/scan.h"
#include "run/errand.h"

#include <string.h>

/* One question, at either end. */
struct visit {
    lt_arena *arena;
    const latens_partitions *partitions; /* at home */
    const latens_table *table;           /* at a partition, as are the next three */
    const latens_column *known;
    latens_hmm *own_model;
    lt_hmm_data own_data;

    const latens_hmm *model;
    const double *centres;
    bool of_known; /* the known states are the column in question, or go with the model */
    const char *column;
    size_t first_row, from, to; /* the partition's place in the data, and in the sample */

    /* Answers. At home they are pooled. */
    const char *const *symbols;
    size_t n_symbols, capacity;
    bool is_text;
    size_t n_rows, n_observations;
    lt_hmm_survey survey;
    lt_hmm_moments moments;
    lt_hmm_counts counts;
    double *terms;
};

/* ---- Questions about one column ---- */

static void name_column(lt_archive *archive, void *context, size_t task)
{
    (void)task;
    struct visit *v = context;
    lt_archive_flag(archive, "known", &v->of_known);
    lt_archive_require(archive, !archive->reading || !v->of_known || v->known, "known");
    lt_carry_name(archive, &v->column, v->arena);
}

static latens_status find_column(const struct visit *v, const latens_column **column,
                                 latens_error *error)
{
    size_t position = 0;
    latens_status status =
        v->of_known ? LATENS_OK : lt_table_match(v->table, &v->column, 1, &position, error);
    *column = v->of_known ? v->known : v->table->columns + position;
    return status;
}

static latens_status find_symbols(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    struct visit *v = context;
    const latens_column *column;
    lt_symbols found = {0};
    latens_status status = find_column(v, &column, error);
    if (!status && !(status = lt_find_symbols(v->table, column, &found, v->arena, error)))
        v->is_text = column->labels && found.count;
    v->symbols = found.names, v->n_symbols = found.count;
    return status;
}

static void pool_symbols(lt_archive *archive, void *context, size_t task)
{
    (void)task;
    struct visit *v = context;
    const char *const *names = archive->reading ? NULL : v->symbols;
    size_t count = v->n_symbols;
    bool is_text = v->is_text;
    lt_archive_flag(archive, "text", &is_text);
    lt_carry_names(archive, &names, &count, v->arena);
    if (!lt_archive_restoring(archive) || !names ||
        !lt_archive_allocated(archive, lt_reserve(&v->symbols, &v->capacity,
                                                  v->n_symbols + count + 1, sizeof *names)))
        return;
    memcpy((void *)(v->symbols + v->n_symbols), names, count * sizeof *names);
    v->n_symbols += count;
    v->is_text |= is_text;
}

static latens_status find_moments(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    struct visit *v = context;
    const latens_column *column;
    latens_status status = find_column(v, &column, error);
    return status ? status : lt_hmm_find_moments(v->table, column, &v->moments, error);
}

static void pool_moments(lt_archive *archive, void *context, size_t task)
{
    (void)task;
    lt_hmm_moments *all = &((struct visit *)context)->moments, own = *all;
    lt_archive_double(archive, "count", &own.count);
    lt_archive_double(archive, "mean", &own.mean);
    lt_archive_double(archive, "squares", &own.squares);
    if (!lt_archive_restoring(archive) || own.count < 1)
        return;
    const double gap = own.mean - all->mean, share = own.count / (all->count + own.count);
    all->squares += own.squares + gap * all->count * share * gap;
    all->mean += gap * share;
    all->count += own.count;
}

/* ---- Questions under a model ---- */

static void give_model(lt_archive *archive, void *context, size_t task)
{
    (void)task;
    struct visit *v = context;
    lt_archive_flag(archive, "known", &v->of_known);
    lt_archive_require(archive, !archive->reading || !v->of_known || v->known, "known");
    if ((v->own_model = lt_carry_hmm(archive, v->model, v->arena)))
        v->model = v->own_model;
}

static latens_status open_data(struct visit *v, latens_error *error)
{
    latens_status status = lt_hmm_data_open(&v->own_data, v->model, v->table, v->arena, error);
    v->own_data.centres = v->centres;
    return status || !v->of_known
               ? status
               : lt_hmm_open_known(&v->own_data, v->model, v->known, v->arena, error);
}

static latens_status count_rows(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    struct visit *v = context;
    v->n_rows = v->table->n_rows;
    latens_status status = open_data(v, error);
    return status ? status
                  : lt_hmm_count_observations(v->model, &v->own_data, &v->n_observations, error);
}

static void pool_rows(lt_archive *archive, void *context, size_t task)
{
    struct visit *v = context;
    size_t count = v->n_observations;
    lt_archive_size(archive, "rows", &v->n_rows, SIZE_MAX);
    lt_archive_size(archive, "observations", &count, v->n_rows);
    if (archive->reading &&
        lt_archive_require(archive, v->n_rows == v->partitions->n_rows[task], "rows"))
        v->n_observations += count;
}

/* At home: moves on to the given partition, which is the first or follows the last. */
static void locate(struct visit *v, size_t task)
{
    v->first_row = task ? v->first_row + v->partitions->n_rows[task - 1] : 0;
    v->from = lt_hmm_sampled_before(&v->survey, v->first_row);
    v->to = lt_hmm_sampled_before(&v->survey, v->first_row + v->partitions->n_rows[task]);
}

static void place_sample(lt_archive *archive, void *context, size_t task)
{
    struct visit *v = context;
    give_model(archive, context, task);
    if (!archive->reading)
        locate(v, task);
    lt_archive_size(archive, "sample", &v->survey.n_rows, SIZE_MAX);
    lt_archive_size(archive, "gap", &v->survey.gap, SIZE_MAX / 2);
    lt_archive_size(archive, "first_row", &v->first_row, SIZE_MAX / 2);
}

static latens_status take_sample(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    struct visit *v = context;
    v->to = lt_hmm_sampled_before(&v->survey, v->first_row + v->table->n_rows) -
            lt_hmm_sampled_before(&v->survey, v->first_row);
    latens_status status = open_data(v, error);
    if (status)
        return status;
    lt_hmm_allocate_sample(v->model, &v->own_data, v->to, &v->survey, v->arena);
    return v->arena->failed
               ? lt_fail_memory(error)
               : lt_hmm_copy_sample(v->model, &v->own_data, v->first_row, &v->survey, error);
}

static void pool_sample(lt_archive *archive, void *context, size_t task)
{
    struct visit *v = context;
    if (archive->reading)
        locate(v, task);
    for (size_t i = 0; i < v->model->n_slots + v->model->spec.n_covariates; i++)
        lt_archive_doubles(archive, "column", v->survey.columns[i] + v->from, v->to - v->from);
    if (v->of_known)
        lt_archive_doubles(archive, "known", v->survey.known + v->from, v->to - v->from);
}

static void give_centres(lt_archive *archive, void *context, size_t task)
{
    struct visit *v = context;
    give_model(archive, context, task);
    if (lt_archive_restoring(archive))
        v->centres = LT_NEW(v->arena, double, v->model->n_slots);
    if (lt_archive_allocated(archive, v->centres))
        lt_archive_doubles(archive, "centres", (double *)v->centres, v->model->n_slots);
}

static latens_status find_counts(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    struct visit *v = context;
    latens_status status = lt_hmm_refresh(v->own_model, error);
    if (status || (status = open_data(v, error)))
        return status;
    lt_hmm_counts_init(&v->counts, v->model, v->arena);
    return v->arena->failed ? lt_fail_memory(error)
                            : lt_hmm_expect(v->model, &v->own_data, &v->counts, error);
}

static void pool_counts(lt_archive *archive, void *context, size_t task)
{
    struct visit *v = context;
    double *const sums[] = {&v->counts.loglik, v->counts.first_states, v->counts.steps,
                            v->counts.statistics};
    const size_t sizes[] = {1, v->model->markov.n_states, v->model->markov.edges.n_places,
                            v->model->n_statistics};
    for (size_t i = 0; i < LT_COUNT(sums); i++) {
        lt_archive_doubles(archive, "counts", task ? v->terms : sums[i], sizes[i]);
        for (size_t j = 0; task && j < sizes[i] && !archive->status; j++)
            sums[i][j] += v->terms[j];
    }
}

enum { SYMBOLS, MOMENTS, OBSERVATIONS, SAMPLE, COUNTS };
static const lt_errand errands[] = {
    [SYMBOLS] = {"hmm symbols", name_column, find_symbols, pool_symbols, true},
    [MOMENTS] = {"hmm moments", name_column, find_moments, pool_moments, true},
    [OBSERVATIONS] = {"hmm observations", give_model, count_rows, pool_rows, true},
    [SAMPLE] = {"hmm sample", place_sample, take_sample, pool_sample, false},
    [COUNTS] = {"hmm counts", give_centres, find_counts, pool_counts, true},
};

latens_status latens_hmm_partition_task(const latens_table *partition, const latens_column *known,
                                        latens_message request, latens_message *reply,
                                        latens_error *error)
{
    lt_arena arena = {0};
    struct visit v = {&arena, .table = partition, .known = known};
    const latens_table states = {partition->n_rows, known, .n_columns = known != NULL};
    *reply = (latens_message){0};
    latens_status status = lt_table_check(partition, error);
    if (!status && !(status = lt_table_check(&states, error)))
        status = lt_serve(errands, LT_COUNT(errands), &v, request, reply, error);
    latens_hmm_destroy(v.own_model);
    lt_arena_free(&arena);
    return status;
}

/* ---- At home ---- */

static latens_status ask(struct visit *v, size_t errand, latens_error *error)
{
    return lt_send_to_partitions(v->partitions, &errands[errand], v, error);
}

static struct visit under(const latens_hmm *model, const lt_hmm_data *data)
{
    return (struct visit){.partitions = data->partitions,
                          .model = model,
                          .centres = data->centres,
                          .of_known = data->known};
}

/* The partitions' symbols, one after another, are a column that has the same symbols as all. */
static latens_status merge_symbols(const struct visit *v, bool codes, lt_symbols *symbols,
                                   latens_error *error)
{
    double *values = LT_ZEROED(v->arena, double, v->n_symbols);
    if (!values)
        return lt_fail_memory(error);
    for (size_t i = 0; i < v->n_symbols; i++) {
        if (v->is_text || !lt_parse_number(v->symbols[i], strlen(v->symbols[i]), &values[i]))
            values[i] = (double)i;
    }
    const latens_column column = {v->column, values, .labels = v->is_text ? v->symbols : NULL,
                                  .n_labels = v->is_text ? v->n_symbols : 0};
    const latens_table table = {v->n_symbols, &column, 1, .codes = codes};
    return lt_find_symbols(&table, &column, symbols, v->arena, error);
}

latens_status lt_hmm_ask_symbols(const latens_partitions *partitions, const latens_table *names,
                                 const latens_column *column, lt_symbols *symbols, lt_arena *arena,
                                 latens_error *error)
{
    struct visit v = {arena, partitions, .of_known = !column,
                      .column = column ? column->name : NULL};
    latens_status status = ask(&v, SYMBOLS, error);
    if (!status)
        status = merge_symbols(&v, names->codes, symbols, error);
    lt_free((void *)v.symbols);
    return status;
}

latens_status lt_hmm_ask_moments(const latens_partitions *partitions, const latens_column *column,
                                 lt_hmm_moments *moments, latens_error *error)
{
    struct visit v = {.partitions = partitions, .column = column->name};
    latens_status status = ask(&v, MOMENTS, error);
    *moments = v.moments;
    return status;
}

latens_status lt_hmm_ask_observations(const latens_hmm *model, const lt_hmm_data *data,
                                      size_t *count, latens_error *error)
{
    struct visit v = under(model, data);
    latens_status status = ask(&v, OBSERVATIONS, error);
    *count = v.n_observations;
    return status;
}

latens_status lt_hmm_ask_sample(const latens_hmm *model, const lt_hmm_data *data,
                                lt_hmm_survey *survey, latens_error *error)
{
    struct visit v = under(model, data);
    v.survey = *survey;
    return ask(&v, SAMPLE, error);
}

latens_status lt_hmm_ask_counts(const latens_hmm *model, const lt_hmm_data *data,
                                lt_hmm_counts *counts, latens_error *error)
{
    struct visit v = under(model, data);
    v.counts = *counts;
    v.terms = lt_alloc(model->markov.n_states + model->markov.edges.n_places + model->n_statistics,
                       sizeof(double));
    latens_status status = v.terms ? ask(&v, COUNTS, error) : lt_fail_memory(error);
    counts->loglik = v.counts.loglik;
    lt_free(v.terms);
    return status;
}
