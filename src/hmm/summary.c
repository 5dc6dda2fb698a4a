#include "hmm/summary.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_STATES = 16, MOST_LINES = 40, LABEL_WIDTH = 24, CELL_WIDTH = 10 };

/* Each line of the table is one quantity, with a cell for each state. */
struct table {
    const latens_hmm *model;
    const double *errors;
    lt_text *text;
    int width;
};

static void add_label(const struct table *table, const char *name, const char *detail)
{
    char label[512];
    snprintf(label, sizeof label, "%s%s%s", name, *detail ? " " : "", detail);
    lt_text_printf(table->text, "  %-*s", LABEL_WIDTH, label);
}

/* Ends a line, and if it showed estimates of the model's, adds one of their standard errors. */
static void end_line(const struct table *table, const double *values, size_t step, bool own)
{
    const size_t n = table->model->n_states;
    const double *errors =
        own && table->errors ? table->errors + (values - table->model->numbers) : NULL;
    bool any = false;
    for (size_t k = 0; errors && k < n; k++)
        any |= errors[k * step] > 0;
    lt_text_add(table->text, "\n", 1);
    if (!any)
        return;
    add_label(table, "  standard error", "");
    for (size_t k = 0; k < n; k++) {
        if (errors[k * step] > 0)
            lt_text_printf(table->text, " %*.3g", table->width, errors[k * step]);
        else
            lt_text_printf(table->text, " %*s", table->width, "-");
    }
    lt_text_add(table->text, "\n", 1);
}

static void add_probabilities(const struct table *table, const double *values, size_t step,
                              bool own)
{
    for (size_t k = 0; k < table->model->n_states; k++) {
        const double value = values[k * step];
        if (value > 0 && value < 1e-3)
            lt_text_printf(table->text, " %*.1e", table->width, value);
        else
            lt_text_printf(table->text, " %*.4f", table->width, value);
    }
    end_line(table, values, step, own);
}

/* With enough digits to tell the states apart, even far from zero. */
static void add_numbers(const struct table *table, const double *values, size_t step, bool own)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < table->model->n_states; k++) {
        low = fmin(low, values[k * step]);
        high = fmax(high, values[k * step]);
    }
    const double shared = high > low && isfinite(high) ? log10(fabs(high) / (high - low)) : 0;
    const int digits = (int)fmin(fmax(6, shared + 4), 15);
    for (size_t k = 0; k < table->model->n_states; k++)
        lt_text_printf(table->text, " %*.*g", table->width, digits, values[k * step]);
    end_line(table, values, step, own);
}

/* What number i of an argument belongs to: a column, a covariate, or a lag or the like from 1. */
static lt_hmm_label component_label(const latens_hmm *model, const lt_hmm_part *part,
                                    const lt_hmm_argument *argument, size_t i)
{
    lt_hmm_label label = {""};
    if (argument->n_axes && part->family->joint)
        return lt_hmm_column_label(model, part->first_column + i);
    if (!strcmp(argument->name, "coefficients"))
        return lt_hmm_column_label(model, model->n_columns + part->inputs[i]);
    if (argument->n_axes)
        snprintf(label.chars, sizeof label.chars, "%zu", i + 1);
    return label;
}

static void add_argument(const struct table *table, const lt_hmm_part *part,
                         const lt_hmm_argument *argument)
{
    const latens_hmm *model = table->model;
    for (size_t i = 0; i < lt_min(argument->size, MOST_LINES); i++) {
        const size_t row = i / argument->width, column = i % argument->width;
        const double *values = model->numbers + argument->offset + i;
        if (column < row)
            continue;
        char detail[2 * sizeof(lt_hmm_label)];
        snprintf(detail, sizeof detail, "%s%s%s",
                 argument->n_axes > 1 ? component_label(model, part, argument, row).chars : "",
                 argument->n_axes > 1 ? " " : "",
                 component_label(model, part, argument, column).chars);
        if (part->symbols.names)
            add_label(table, part->symbols.names[i], "");
        else
            add_label(table, argument->name, detail);
        (argument->range == LT_HMM_SIMPLEX ? add_probabilities : add_numbers)(table, values,
                                                                              argument->step, true);
    }
    if (argument->size > MOST_LINES)
        lt_text_printf(table->text, "  (the rest of %s is not shown)\n", argument->name);
}

/* Each row is labelled with its history, oldest first. */
static void add_matrix(const struct table *table, const double *values, bool probabilities)
{
    const latens_hmm *model = table->model;
    const size_t n = model->n_states;
    for (size_t row = 0; n && row < lt_min(model->n_rows, MOST_LINES); row++) {
        char history[128] = "";
        for (size_t scale = model->n_rows / n, i = 0; scale && i < model->spec.order;
             scale /= n, i++) {
            snprintf(history + strlen(history), sizeof history - strlen(history), "%s%s",
                     i ? ", " : "", model->spec.states[row / scale % n]);
        }
        double dense[MOST_STATES] = {0};
        for (size_t e = model->row_starts[row]; e < model->row_starts[row + 1]; e++)
            dense[lt_hmm_target(model, row, e)] = values[e];
        add_label(table, "from", history);
        (probabilities ? add_probabilities : add_numbers)(
            table, model->spec.targets ? dense : values + row * n, 1, !model->spec.targets);
    }
    if (model->n_rows > MOST_LINES)
        lt_text_printf(table->text, "  (%zu more histories are not shown)\n",
                       model->n_rows - MOST_LINES);
}

static void add_transitions(const struct table *table)
{
    const latens_hmm *model = table->model;
    lt_text_printf(table->text, "Transition%s\n",
                   model->dwell               ? ", when a visit ends"
                   : model->spec.n_covariates ? ", with the covariates at their centres"
                                              : "");
    add_matrix(table, model->transition, true);
    for (size_t c = 0; c < model->spec.n_covariates; c++) {
        lt_text_printf(table->text, "Change in the logits for each unit of \"%s\" above %.6g\n",
                       model->spec.covariates[c], model->centres[c]);
        add_matrix(table, model->coefficients + c * model->n_transitions, false);
    }
    if (!model->dwell)
        return;
    lt_text_printf(table->text, "Rows of a visit%s: %s\n",
                   model->dwell->family->symbols ? "" : " after its first",
                   model->dwell->family->name);
    for (size_t p = 0; p < model->dwell->n_arguments; p++)
        add_argument(table, model->dwell, &model->dwell->arguments[p]);
}

static void add_emissions(const struct table *table)
{
    const latens_hmm *model = table->model;
    for (size_t i = 0; i < lt_min(model->n_parts, MOST_LINES); i++) {
        const lt_hmm_part *part = &model->parts[i];
        lt_text_printf(table->text, "Emission: %s%s", part->family->name,
                       part->centred ? " with centred lags" : "");
        if (!part->family->joint && (model->n_columns > 1 || model->columns[0]))
            lt_text_printf(table->text, ", column %s",
                           lt_hmm_column_label(model, part->first_column).chars);
        lt_text_add(table->text, "\n", 1);
        for (size_t p = 0; p < part->n_arguments; p++)
            add_argument(table, part, &part->arguments[p]);
    }
    if (model->n_parts > MOST_LINES)
        lt_text_printf(table->text, "(%zu more emissions are not shown)\n",
                       model->n_parts - MOST_LINES);
}

latens_status lt_hmm_add_summary(const latens_hmm *model, const double *errors, lt_text *text,
                                 latens_error *error)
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
    if (!latens_hmm_dwell_times(model, dwell))
        return lt_fail_memory(error);

    struct table table = {model, errors, text, CELL_WIDTH};
    for (size_t k = 0; k < n; k++)
        table.width = (int)lt_max((size_t)table.width, lt_min(strlen(states[k]), LABEL_WIDTH));
    lt_text_printf(text, "%-*s", LABEL_WIDTH + 2, "State");
    for (size_t k = 0; k < n; k++)
        lt_text_printf(text, " %*s", table.width, states[k]);
    lt_text_add(text, "\n", 1);
    if (!model->spec.stationary) {
        add_label(&table, "initial", "");
        add_probabilities(&table, model->initial, 1, true);
    }
    add_label(&table, model->spec.stationary ? "initial and stationary" : "stationary", "");
    add_probabilities(&table, stationary, 1, false);
    add_label(&table, "mean dwell time", "(rows)");
    add_numbers(&table, dwell, 1, false);
    add_transitions(&table);
    add_emissions(&table);
    return LATENS_OK;
}

latens_status latens_hmm_summary(const latens_hmm *model, char **text, latens_error *error)
{
    lt_text summary = {0};
    *text = NULL;
    latens_status status = lt_hmm_add_summary(model, NULL, &summary, error);
    if (!status)
        return lt_text_finish(&summary, text, error);
    lt_free(summary.chars);
    return status;
}
