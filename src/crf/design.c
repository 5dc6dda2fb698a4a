#include "crf/design.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "crf/model.h"

#include <math.h>
#include <string.h>

enum { ROWS_PER_CHECK = 4096 };

static latens_status number_features(lt_crf_design *design, const latens_crf_data *data,
                                     latens_error *error)
{
    lt_arena *arena = &design->arena;
    lt_crf_matrix rows = {
        lt_arena_copy(arena, data->entry_starts, data->n_rows + 1, sizeof(size_t)),
        LT_NEW(arena, uint32_t, data->n_entries), data->values};
    design->lattice = (lt_crf_lattice){
        .potentials = &design->potentials,
        .rows = rows,
        .continues = lt_crf_mark_continuing(data->lengths, data->n_sequences, data->n_rows, arena),
        .lengths = data->lengths,
        .n_sequences = data->n_sequences,
        .n_rows = data->n_rows};
    latens_status status = arena->failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t first = 0; first < data->n_rows && !status; first += ROWS_PER_CHECK) {
        lt_words names = lt_crf_names(data, first, lt_min(first + ROWS_PER_CHECK, data->n_rows));
        status =
            lt_vocabulary_add(&design->features, names, rows.indices + rows.starts[first], error);
        if (!status)
            status = lt_check_cancel(error);
    }
    return status;
}

/* Sorts the entries by feature, by counting. Check the arena. */
static lt_crf_matrix transpose(const lt_crf_lattice *lattice, size_t n_features, lt_arena *arena)
{
    const lt_crf_matrix rows = lattice->rows;
    const size_t n_entries = rows.starts[lattice->n_rows];
    lt_crf_matrix columns = {LT_ZEROED(arena, size_t, n_features + 2),
                             LT_NEW(arena, uint32_t, n_entries),
                             rows.values ? LT_NEW(arena, double, n_entries) : NULL};
    if (arena->failed)
        return columns;
    for (size_t e = 0; e < n_entries; e++)
        columns.starts[rows.indices[e] + 2]++;
    for (size_t f = 0; f < n_features; f++)
        columns.starts[f + 2] += columns.starts[f + 1];
    for (size_t row = 0; row < lattice->n_rows; row++) {
        for (size_t e = rows.starts[row]; e < rows.starts[row + 1]; e++) {
            size_t place = columns.starts[rows.indices[e] + 1]++;
            columns.indices[place] = (uint32_t)row;
            if (rows.values)
                columns.values[place] = rows.values[e];
        }
    }
    return columns;
}

/* ---- Choosing the weights ---- */

typedef struct tally {
    size_t count;
    double sum, squares;
} tally;

/* One feature's entries, by their rows' labels. */
typedef struct tallies {
    tally *of_label;
    int32_t *labels; /* those that get a weight, in order */
    size_t n_labels;
    double squares; /* over all labels */
    size_t n_nonzero;
} tallies;

static void tally_feature(const lt_crf_design *design, const latens_crf_data *data,
                          const latens_crf_fit_options *options, size_t feature, tallies *found)
{
    const lt_crf_matrix columns = design->columns;
    const size_t first = columns.starts[feature], end = columns.starts[feature + 1];
    const size_t least = lt_max(options->min_count, 1);
    for (size_t e = first; e < end; e++)
        found->of_label[data->row_labels[columns.indices[e]]] = (tally){0};
    if (options->all_labels)
        memset(found->of_label, 0, data->labels.count * sizeof(tally));
    found->n_labels = found->n_nonzero = 0;
    found->squares = 0;
    for (size_t e = first; e < end; e++) {
        const int32_t label = (int32_t)data->row_labels[columns.indices[e]];
        const double value = columns.values ? columns.values[e] : 1;
        tally *pair = &found->of_label[label];
        pair->sum += value;
        pair->squares += value * value;
        found->squares += value * value;
        found->n_nonzero += value != 0;
        if (++pair->count != least)
            continue;
        size_t at = found->n_labels++;
        for (; at && found->labels[at - 1] > label; at--)
            found->labels[at] = found->labels[at - 1];
        found->labels[at] = label;
    }
    if (options->all_labels && found->n_labels) {
        for (found->n_labels = 0; found->n_labels < data->labels.count; found->n_labels++)
            found->labels[found->n_labels] = (int32_t)found->n_labels;
    }
}

/* The Hessian's diagonal is about m n p (1 - p), for n entries of mean square m of which a share p
 * has the label. Scaling by all of that would flatten the directions in which common features
 * cancel each other and only the penalty curves, so the count enters by its square root. The
 * factor is from trials. */
static double guess_curvature(double squares, double all_squares, size_t n_entries)
{
    const double mean = all_squares / (double)n_entries;
    const double share = (squares + 0.5 * mean) / (all_squares + mean);
    return mean > 0 ? 0.2 * mean * sqrt((double)n_entries * share * (1 - share)) : NAN;
}

static latens_status count_weights(lt_crf_design *design, const latens_crf_data *data,
                                   const latens_crf_fit_options *options, tallies *found,
                                   latens_error *error)
{
    const size_t n_features = design->features.count;
    uint32_t *starts = design->potentials.starts;
    for (size_t f = 0; f < n_features; f++) {
        tally_feature(design, data, options, f, found);
        if (!(found->squares < 1e200))
            return lt_fail(error, LATENS_INPUT,
                           "the values of the feature \"%s\" are too large; scale them down",
                           lt_vocabulary_word(&design->features, f));
        design->n_weights += found->n_labels;
        if (design->n_weights > INT32_MAX)
            return lt_fail(error, LATENS_LIMIT, "more than %d weights; raise min_count", INT32_MAX);
        starts[f + 1] = (uint32_t)design->n_weights;
    }
    starts[n_features + 1] = starts[n_features];
    return LATENS_OK;
}

static latens_status choose_weights(lt_crf_design *design, const latens_crf_data *data,
                                    const latens_crf_fit_options *options, latens_error *error)
{
    lt_arena *arena = &design->arena;
    const size_t n = data->labels.count, n_features = design->features.count;
    lt_crf_potentials *potentials = &design->potentials;
    *potentials = (lt_crf_potentials){.n_labels = n,
                                      .n_features = n_features,
                                      .starts = LT_ZEROED(arena, uint32_t, n_features + 2)};
    tallies found = {.of_label = LT_NEW(arena, tally, n), .labels = LT_NEW(arena, int32_t, n)};
    latens_status status =
        arena->failed ? lt_fail_memory(error) : count_weights(design, data, options, &found, error);
    if (status)
        return status;
    design->n_parameters = design->n_weights + n * n;
    design->observed = LT_ZEROED(arena, double, design->n_parameters);
    design->curvature = LT_NEW(arena, double, design->n_parameters);
    potentials->labels = LT_NEW(arena, int32_t, design->n_weights);
    potentials->weights = LT_ZEROED(arena, double, design->n_parameters);
    if (arena->failed)
        return lt_fail_memory(error);
    potentials->transition = potentials->weights + design->n_weights;
    for (size_t f = 0, w = 0; f < n_features; f++) {
        tally_feature(design, data, options, f, &found);
        for (size_t i = 0; i < found.n_labels; i++, w++) {
            const tally *pair = &found.of_label[found.labels[i]];
            potentials->labels[w] = found.labels[i];
            design->observed[w] = pair->sum;
            design->curvature[w] = guess_curvature(pair->squares, found.squares, found.n_nonzero);
        }
    }
    return lt_crf_lay_out(potentials, arena, error);
}

static void choose_transitions(lt_crf_design *design, const latens_crf_data *data, bool all)
{
    const size_t n = data->labels.count;
    double *observed = design->observed + design->n_weights;
    for (size_t row = 0; row < data->n_rows; row++) {
        if (design->lattice.continues[row])
            observed[data->row_labels[row] * n + data->row_labels[row + 1]]++;
    }
    for (size_t i = 0; i < n * n; i++) {
        design->curvature[design->n_weights + i] =
            all || observed[i] > 0
                ? guess_curvature(observed[i], (double)data->n_rows, data->n_rows)
                : NAN;
    }
}

/* Drops the entries that add nothing: those of value 0, and those of features without weights. */
static void drop_idle_entries(lt_crf_design *design, lt_crf_matrix *matrix, size_t n_lines)
{
    const uint32_t *starts = design->potentials.starts;
    const bool by_feature = matrix == &design->columns;
    size_t kept = 0;
    bool all_ones = true;
    for (size_t line = 0, e = 0; line < n_lines; line++) {
        for (; e < matrix->starts[line + 1]; e++) {
            const size_t feature = by_feature ? line : matrix->indices[e];
            const double value = matrix->values ? matrix->values[e] : 1;
            matrix->indices[kept] = matrix->indices[e];
            if (matrix->values)
                matrix->values[kept] = value;
            const bool matters = value != 0 && starts[feature] < starts[feature + 1];
            all_ones &= !matters || value == 1;
            kept += matters;
        }
        matrix->starts[line + 1] = kept;
    }
    if (all_ones)
        matrix->values = NULL;
}

latens_status lt_crf_design_build(lt_crf_design *design, const latens_crf_data *data,
                                  const latens_crf_fit_options *options, latens_error *error)
{
    if (lt_crf_check_ended(data, error) || lt_crf_check_labelled(data, error))
        return LATENS_INPUT;
    if (!data->n_rows)
        return lt_fail(error, LATENS_INPUT, "there are no rows to fit");
    latens_status status = lt_crf_check_n_labels(data->labels.count, error);
    if (status || (status = number_features(design, data, error)))
        return status;
    lt_crf_matrix *rows = &design->lattice.rows;
    if (data->values)
        rows->values = lt_arena_copy(&design->arena, data->values, data->n_entries, sizeof(double));
    design->columns = transpose(&design->lattice, design->features.count, &design->arena);
    status = choose_weights(design, data, options, error);
    if (status)
        return status;
    choose_transitions(design, data, options->all_transitions);
    drop_idle_entries(design, rows, data->n_rows);
    drop_idle_entries(design, &design->columns, design->features.count);
    return LATENS_OK;
}

void lt_crf_design_free(lt_crf_design *design)
{
    lt_vocabulary_free(&design->features);
    lt_arena_free(&design->arena);
}
