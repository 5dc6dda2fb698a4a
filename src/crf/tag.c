/* The verbs of a model on data. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "crf/data.h"
#include "crf/model.h"

#include <math.h>
#include <string.h>

enum { ROWS_PER_TASK = 512, SMALL_JOB_BYTES = 2048, ENOUGH_TO_JUDGE = 10 };

typedef struct tagging {
    const latens_crf *model;
    const latens_crf_data *data;
    lt_crf_lattice lattice;
    lt_arena arena;
} tagging;

static latens_status find_features(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const tagging *job = context;
    const size_t first = task * ROWS_PER_TASK;
    const size_t end = lt_min(first + ROWS_PER_TASK, job->data->n_rows);
    lt_vocabulary_find(&job->model->features, lt_crf_names(job->data, first, end),
                       job->lattice.rows.indices + job->data->entry_starts[first]);
    return LATENS_OK;
}

static bool has_word(const lt_vocabulary *words, const lt_vocabulary *other, size_t number)
{
    uint32_t length = (uint32_t)lt_vocabulary_length(other, number), found;
    lt_vocabulary_find(words, (lt_words){lt_vocabulary_word(other, number), &length, 1}, &found);
    return found < words->count;
}

/* A file with its labels last, or with none, reads without a fault, but not as it was meant. */
static latens_status check_layout(const tagging *job, latens_error *error)
{
    const latens_crf_data *data = job->data;
    const lt_vocabulary *labels = &data->labels, *features = &job->model->features;
    const char *feature = NULL;
    for (size_t i = 0; i < labels->count; i++) {
        if (has_word(&job->model->labels, labels, i))
            return LATENS_OK;
        if (!feature && has_word(features, labels, i))
            feature = lt_vocabulary_word(labels, i);
    }
    if (feature)
        return lt_fail(error, LATENS_INPUT,
                       "%s: \"%.200s\" stands as a label, but is one of the model's features; "
                       "start each line with a label, or with a tab",
                       data->file, feature);
    size_t n_unknown = 0;
    while (n_unknown < data->n_entries && job->lattice.rows.indices[n_unknown] == features->count)
        n_unknown++;
    if (labels->count < 2 || n_unknown < data->n_entries || n_unknown < ENOUGH_TO_JUDGE)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s has none of the model's labels or features; a line holds a label and then "
                   "its features, named as they were in the fit",
                   data->file);
}

static latens_status open_tagging(tagging *job, latens_error *error)
{
    const latens_crf_data *data = job->data;
    if (lt_crf_check_ended(data, error))
        return LATENS_INPUT;
    job->lattice = (lt_crf_lattice){
        .potentials = &job->model->potentials,
        .rows = {data->entry_starts, LT_NEW(&job->arena, uint32_t, data->n_entries), data->values},
        .continues =
            lt_crf_mark_continuing(data->lengths, data->n_sequences, data->n_rows, &job->arena),
        .lengths = data->lengths,
        .n_sequences = data->n_sequences,
        .n_rows = data->n_rows};
    if (job->arena.failed)
        return lt_fail_memory(error);
    const size_t n_tasks = lt_ceil_div(data->n_rows, ROWS_PER_TASK);
    latens_status status =
        lt_parallel_for(n_tasks, lt_workers_for(n_tasks), find_features, job, error);
    return status || !data->file ? status : check_layout(job, error);
}

static latens_status close_tagging(tagging *job, latens_status status, latens_error *error)
{
    lt_arena_free(&job->arena);
    return lt_crf_locate(job->data, status, error);
}

latens_status latens_crf_decode(const latens_crf *model, const latens_crf_data *data,
                                latens_decoded *result, latens_error *error)
{
    char memory[SMALL_JOB_BYTES];
    tagging job = {model, data, .arena = lt_arena_over(memory, sizeof memory)};
    lt_chain_job best = {.verb = LT_CHAIN_DECODE, .paths = result->states};
    lt_chain_job all = {.verb = LT_CHAIN_FILTER};
    latens_status status = open_tagging(&job, error);
    if (!status)
        status = lt_crf_run(&job.lattice, &best, error);
    if (!status)
        status = lt_crf_run(&job.lattice, &all, error);
    result->logprob = fmin(best.loglik - all.loglik, 0);
    return close_tagging(&job, status, error);
}

latens_status latens_crf_marginals(const latens_crf *model, const latens_crf_data *data,
                                   double *probs, double *log_z, latens_error *error)
{
    char memory[SMALL_JOB_BYTES];
    tagging job = {model, data, .arena = lt_arena_over(memory, sizeof memory)};
    lt_chain_job smooth = {.verb = LT_CHAIN_SMOOTH};
    smooth.probs = probs;
    latens_status status = open_tagging(&job, error);
    if (!status)
        status = lt_crf_run(&job.lattice, &smooth, error);
    if (log_z)
        *log_z = smooth.loglik;
    return close_tagging(&job, status, error);
}

/* ---- Against the data's own labels ---- */

/* Each row's label as the model numbers them, or K for one that it lacks. */
static latens_status match_labels(tagging *job, uint32_t **truth, latens_error *error)
{
    const latens_crf_data *data = job->data;
    if (lt_crf_check_labelled(data, error))
        return LATENS_INPUT;
    uint32_t *numbers = LT_NEW(&job->arena, uint32_t, data->labels.count);
    *truth = LT_NEW(&job->arena, uint32_t, data->n_rows);
    if (job->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < data->labels.count; i++) {
        const uint32_t length = (uint32_t)lt_vocabulary_length(&data->labels, i);
        lt_vocabulary_find(&job->model->labels,
                           (lt_words){lt_vocabulary_word(&data->labels, i), &length, 1},
                           &numbers[i]);
    }
    for (size_t row = 0; row < data->n_rows; row++)
        (*truth)[row] = numbers[data->row_labels[row]];
    return LATENS_OK;
}

static double score_of_row(const lt_crf_lattice *lattice, size_t row, const uint32_t *labels)
{
    const lt_crf_potentials *potentials = lattice->potentials;
    const lt_crf_matrix rows = lattice->rows;
    double score = 0;
    if (lattice->continues[row])
        score = potentials->transition[labels[row] * potentials->n_labels + labels[row + 1]];
    for (size_t e = rows.starts[row]; e < rows.starts[row + 1]; e++) {
        const uint32_t *range = &potentials->starts[rows.indices[e]];
        for (size_t w = range[0]; w < range[1]; w++) {
            if ((uint32_t)potentials->labels[w] == labels[row])
                score += potentials->weights[w] * (rows.values ? rows.values[e] : 1);
        }
    }
    return score;
}

static latens_status check_known(const tagging *job, const uint32_t *truth, latens_error *error)
{
    const latens_crf_data *data = job->data;
    const size_t n_labels = job->model->labels.count;
    for (size_t row = 0; row < data->n_rows; row++) {
        if (truth[row] == n_labels)
            return lt_fail_at_row(error, LATENS_INPUT, row,
                                  "the label \"%s\" is not one of the model's: %s",
                                  lt_vocabulary_word(&data->labels, data->row_labels[row]),
                                  lt_list_names(job->model->label_list, n_labels).chars);
    }
    return LATENS_OK;
}

latens_status latens_crf_loglik(const latens_crf *model, const latens_crf_data *data,
                                double *loglik, double *per_sequence, latens_error *error)
{
    tagging job = {.model = model, .data = data};
    double *log_z = LT_NEW(&job.arena, double, data->n_sequences);
    lt_chain_job all = {
        .verb = LT_CHAIN_FILTER, .per_sequence = log_z, .impossible_is_minus_inf = true};
    uint32_t *truth = NULL;
    latens_status status = open_tagging(&job, error);
    if (!status)
        status = match_labels(&job, &truth, error);
    if (!status)
        status = check_known(&job, truth, error);
    if (!status)
        status = lt_crf_run(&job.lattice, &all, error);
    *loglik = 0;
    for (size_t i = 0, row = 0; i < data->n_sequences && !status; i++) {
        double score = 0;
        for (size_t left = data->lengths[i]; left; left--)
            score += score_of_row(&job.lattice, row++, truth);
        score = score == -INFINITY ? score : fmin(score - log_z[i], 0);
        if (per_sequence)
            per_sequence[i] = score;
        *loglik += score;
    }
    return close_tagging(&job, status, error);
}

static double share(double part, size_t whole)
{
    return whole ? part / (double)whole : NAN;
}

static void compare(const tagging *job, const int32_t *decoded, const uint32_t *truth,
                    latens_crf_scores *scores)
{
    const latens_crf_data *data = job->data;
    const size_t n_labels = job->model->labels.count;
    size_t chosen[LT_CRF_MOST_LABELS] = {0}, hits[LT_CRF_MOST_LABELS] = {0};
    size_t n_right = 0, n_perfect = 0, n_started = 0;
    memset(scores->support, 0, n_labels * sizeof *scores->support);
    for (size_t i = 0, row = 0; i < data->n_sequences; i++) {
        size_t right = 0;
        for (size_t end = row + data->lengths[i]; row < end; row++) {
            const bool hit = (uint32_t)decoded[row] == truth[row];
            right += hit;
            hits[decoded[row]] += hit;
            chosen[decoded[row]]++;
            if (truth[row] < n_labels)
                scores->support[truth[row]]++;
        }
        n_right += right;
        n_started += data->lengths[i] > 0;
        n_perfect += right && right == data->lengths[i];
    }
    for (size_t k = 0; k < n_labels; k++) {
        scores->precision[k] = share((double)hits[k], chosen[k]);
        scores->recall[k] = share((double)hits[k], scores->support[k]);
        scores->f1[k] = share(2 * (double)hits[k], chosen[k] + scores->support[k]);
    }
    scores->accuracy = share((double)n_right, data->n_rows);
    scores->sequence_accuracy = share((double)n_perfect, n_started);
}

latens_status latens_crf_evaluate(const latens_crf *model, const latens_crf_data *data,
                                  latens_crf_scores *scores, latens_error *error)
{
    tagging job = {.model = model, .data = data};
    lt_chain_job best = {.verb = LT_CHAIN_DECODE,
                         .paths = LT_NEW(&job.arena, int32_t, data->n_rows)};
    uint32_t *truth = NULL;
    latens_status status = open_tagging(&job, error);
    if (!status)
        status = match_labels(&job, &truth, error);
    if (!status)
        status = lt_crf_run(&job.lattice, &best, error);
    if (!status)
        compare(&job, best.paths, truth, scores);
    return close_tagging(&job, status, error);
}
