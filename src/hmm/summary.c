#include "hmm/summary.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_STATES = 16, MOST_LINES = 40, LABEL_WIDTH = 24, CELL_WIDTH = 10 };

/* Each line of the table is one quantity, with a cell for each state. */
struct table {
    const latens_hmm *model;
    lt_text *text;
    int width;
};

static void add_label(const struct table *table, const char *name, const char *detail)
{
    char label[256];
    snprintf(label, sizeof label, "%s%s%s", name, *detail ? " " : "", detail);
    lt_text_printf(table->text, "  %-*s", LABEL_WIDTH, label);
}

static void add_probabilities(const struct table *table, const char *name, const char *detail,
                              const double *values, size_t step)
{
    add_label(table, name, detail);
    for (size_t k = 0; k < table->model->n_states; k++) {
        const double value = values[k * step];
        if (value > 0 && value < 1e-3)
            lt_text_printf(table->text, " %*.1e", table->width, value);
        else
            lt_text_printf(table->text, " %*.4f", table->width, value);
    }
    lt_text_add(table->text, "\n", 1);
}

/* With enough digits to tell the states apart, even far from zero. */
static void add_numbers(const struct table *table, const char *name, const char *detail,
                        const double *values, size_t step)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < table->model->n_states; k++) {
        low = fmin(low, values[k * step]);
        high = fmax(high, values[k * step]);
    }
    const double shared = high > low && isfinite(high) ? log10(fabs(high) / (high - low)) : 0;
    const int digits = (int)fmin(fmax(6, shared + 4), 15);
    add_label(table, name, detail);
    for (size_t k = 0; k < table->model->n_states; k++)
        lt_text_printf(table->text, " %*.*g", table->width, digits, values[k * step]);
    lt_text_add(table->text, "\n", 1);
}

static void add_argument(const struct table *table, const lt_hmm_part *part, size_t p)
{
    const latens_hmm *model = table->model;
    const lt_dist_parameter *parameter = &part->dist->parameters[p];
    const size_t size = lt_dist_rank_size(parameter->rank, part->dim);
    for (size_t i = 0; i < lt_min(size, MOST_LINES); i++) {
        const double *values = part->values[p] + i;
        if (part->family->symbols) {
            add_probabilities(table, part->symbols.names[i], "", values, part->steps[p]);
            continue;
        }
        const size_t row = i / part->dim, column = i % part->dim;
        const bool is_matrix = parameter->rank == LT_DIST_MATRIX;
        char detail[2 * sizeof(lt_hmm_label)] = "";
        if (part->family->joint)
            snprintf(detail, sizeof detail, "%s%s%s",
                     is_matrix ? lt_hmm_column_label(model, part->first_column + row).chars : "",
                     is_matrix ? " " : "",
                     lt_hmm_column_label(model, part->first_column + column).chars);
        if (column >= row)
            add_numbers(table, parameter->name, detail, values, part->steps[p]);
    }
    if (size > MOST_LINES)
        lt_text_printf(table->text, "  (the rest of %s is not shown)\n", parameter->name);
}

static void add_emissions(const struct table *table)
{
    const latens_hmm *model = table->model;
    for (size_t i = 0; i < lt_min(model->n_parts, MOST_LINES); i++) {
        const lt_hmm_part *part = &model->parts[i];
        lt_text_printf(table->text, "Emission: %s", part->dist->name);
        if (!part->family->joint && (model->n_columns > 1 || model->columns[0]))
            lt_text_printf(table->text, ", column %s",
                           lt_hmm_column_label(model, part->first_column).chars);
        lt_text_add(table->text, "\n", 1);
        for (size_t p = 0; p < part->dist->n_parameters; p++)
            add_argument(table, part, p);
    }
    if (model->n_parts > MOST_LINES)
        lt_text_printf(table->text, "(%zu more emissions are not shown)\n",
                       model->n_parts - MOST_LINES);
}

latens_status lt_hmm_add_summary(const latens_hmm *model, lt_text *text, latens_error *error)
{
    const size_t n = model->n_states;
    const char *const *states = model->spec.states;
    if (n > MOST_STATES) {
        lt_text_printf(text, "%zu states, too many to tabulate, and %zu column%s\n", n,
                       model->n_columns, model->n_columns == 1 ? "" : "s");
        return LATENS_OK;
    }
    double stationary[MOST_STATES], dwell[MOST_STATES];
    latens_status status = latens_hmm_stationary(model, stationary, error);
    if (status)
        return status;
    latens_hmm_dwell_times(model, dwell);

    struct table table = {model, text, CELL_WIDTH};
    for (size_t k = 0; k < n; k++)
        table.width = (int)lt_max((size_t)table.width, lt_min(strlen(states[k]), LABEL_WIDTH));
    lt_text_printf(text, "%-*s", LABEL_WIDTH + 2, "State");
    for (size_t k = 0; k < n; k++)
        lt_text_printf(text, " %*s", table.width, states[k]);
    lt_text_add(text, "\n", 1);
    add_probabilities(&table, "initial", "", model->initial, 1);
    add_probabilities(&table, "stationary", "", stationary, 1);
    add_numbers(&table, "mean dwell time", "(rows)", dwell, 1);
    lt_text_printf(text, "Transition\n");
    for (size_t k = 0; k < n; k++)
        add_probabilities(&table, "from", states[k], model->transition + k * n, 1);
    add_emissions(&table);
    return LATENS_OK;
}

latens_status latens_hmm_summary(const latens_hmm *model, char **text, latens_error *error)
{
    lt_text summary = {0};
    *text = NULL;
    latens_status status = lt_hmm_add_summary(model, &summary, error);
    if (!status)
        return lt_text_finish(&summary, text, error);
    lt_free(summary.chars);
    return status;
}
