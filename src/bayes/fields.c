/* Matching a caller's values, by name or by position, to a pair's parameters or totals. */
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "bayes/pair.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MATRIX_ROWS = 2000 };

size_t lt_fields_size(const lt_dist_parameter *fields, size_t dim)
{
    size_t size = 0;
    for (; fields->name; fields++)
        size += lt_dist_rank_size(fields->rank, dim);
    return size;
}

static latens_status assign(const char *owner, const lt_dist_parameter *fields,
                            const latens_bayes_value *values, size_t n_values,
                            const latens_bayes_value **assigned, latens_error *error)
{
    static const double one = 1;
    static const latens_bayes_value yes = {.values = &one};
    const char *names[LT_MOST_FIELDS];
    size_t n_fields = 0;
    for (; fields[n_fields].name; n_fields++)
        names[n_fields] = fields[n_fields].name;
    for (size_t i = 0; i < n_values; i++) {
        size_t at = values[i].name ? 0 : i;
        while (values[i].name && at < n_fields && strcmp(values[i].name, names[at]) != 0)
            at++;
        if (at >= n_fields)
            return lt_fail(error, LATENS_INPUT, "%s takes %s, and no %.80s", owner,
                           lt_list_names(names, n_fields).chars,
                           values[i].name ? values[i].name : "more");
        if (assigned[at])
            return lt_fail(error, LATENS_INPUT, "%s's %s is given twice", owner, names[at]);
        assigned[at] = &values[i];
    }
    for (size_t i = 0; i < n_fields; i++) {
        if (!assigned[i] && !strcmp(names[i], "intercept"))
            assigned[i] = &yes;
        if (!assigned[i] || !assigned[i]->values)
            return lt_fail(error, LATENS_INPUT, "%s takes %s, but %s is not given", owner,
                           lt_list_names(names, n_fields).chars, names[i]);
    }
    return LATENS_OK;
}

static latens_bayes_value shaped(const lt_dist_parameter *field, latens_bayes_value value,
                                 size_t dim)
{
    if (value.n_dims != LATENS_BAYES_FLAT)
        return value;
    const size_t count = value.shape[0];
    value.n_dims = field->rank == LT_DIST_VECTOR || count != 1;
    if (field->rank == LT_DIST_MATRIX && count > 1 && count == lt_times(dim, dim))
        value = (latens_bayes_value){value.name, value.values, 2, {dim, dim}};
    return value;
}

static latens_status check_shape(const char *owner, const lt_dist_parameter *field,
                                 const latens_bayes_value *value, size_t dim, latens_error *error)
{
    if (field->rank == LT_DIST_SCALAR && value->n_dims)
        return lt_fail(error, LATENS_INPUT, "%s's %s must be one number", owner, field->name);
    if (field->rank == LT_DIST_VECTOR && !dim)
        return lt_fail(error, LATENS_INPUT, "%s's %s must be a list of numbers", owner,
                       field->name);
    if (field->rank == LT_DIST_VECTOR && (value->n_dims != 1 || value->shape[0] != dim))
        return lt_fail(error, LATENS_INPUT, "%s's %s must be a list of %zu numbers", owner,
                       field->name, dim);
    if (field->rank != LT_DIST_MATRIX)
        return LATENS_OK;
    if (dim > MOST_MATRIX_ROWS)
        return lt_fail(error, LATENS_LIMIT, "%s's %s has %zu rows, but the limit is %d", owner,
                       field->name, dim, MOST_MATRIX_ROWS);
    if (value->n_dims && (value->n_dims != 2 || value->shape[0] != dim || value->shape[1] != dim))
        return lt_fail(error, LATENS_INPUT, "%s's %s must be a %zu by %zu matrix, or one number",
                       owner, field->name, dim, dim);
    return LATENS_OK;
}

static latens_status copy_field(const char *owner, const lt_dist_parameter *field,
                                const latens_bayes_value *value, size_t dim, double *out,
                                latens_error *error)
{
    const bool matrix = field->rank == LT_DIST_MATRIX;
    for (size_t i = 0; i < lt_dist_rank_size(field->rank, dim); i++) {
        const size_t row = i / dim, column = i % dim;
        out[i] = value->n_dims ? value->values[i] : row == column ? value->values[0] : 0;
        if (!lt_dist_domain_holds(field->domain, out[i])) {
            char place[48] = "";
            if (value->n_dims == 2)
                snprintf(place, sizeof place, "[%zu, %zu]", row, column);
            else if (value->n_dims)
                snprintf(place, sizeof place, "[%zu]", i);
            return lt_fail(error, LATENS_INPUT, "%s's %s%s is %s, but it must be %s", owner,
                           field->name, place, lt_format_number(out[i]).chars,
                           lt_dist_domain_text(field->domain));
        }
    }
    for (size_t i = 0; matrix && i < dim * dim; i++) {
        const size_t row = i / dim, column = i % dim;
        const double size = sqrt(fabs(out[row * (dim + 1)])) * sqrt(fabs(out[column * (dim + 1)]));
        if (fabs(out[i] - out[column * dim + row]) > 1e-8 * size)
            return lt_fail(error, LATENS_INPUT,
                           "%s's %s must be symmetric, but [%zu, %zu] differs from [%zu, %zu]",
                           owner, field->name, row, column, column, row);
    }
    return LATENS_OK;
}

latens_status lt_gather_fields(const char *owner, const lt_dist_parameter *fields,
                               const latens_bayes_value *values, size_t n_values, size_t *dim,
                               double **gathered, lt_arena *arena, latens_error *error)
{
    const latens_bayes_value *assigned[LT_MOST_FIELDS] = {0};
    latens_status status = assign(owner, fields, values, n_values, assigned, error);
    if (status)
        return status;
    if (!*dim)
        *dim = fields[0].rank != LT_DIST_VECTOR              ? 1
               : shaped(fields, *assigned[0], 0).n_dims == 1 ? assigned[0]->shape[0]
                                                             : 0;
    latens_bayes_value given[LT_MOST_FIELDS];
    for (size_t i = 0; fields[i].name && !status; i++) {
        given[i] = shaped(&fields[i], *assigned[i], *dim);
        status = check_shape(owner, &fields[i], &given[i], *dim, error);
    }
    if (status)
        return status;
    double *out = *gathered = LT_NEW(arena, double, lt_fields_size(fields, *dim));
    if (!out)
        return lt_fail_memory(error);
    for (size_t i = 0; fields[i].name && !status; i++) {
        status = copy_field(owner, &fields[i], &given[i], *dim, out, error);
        out += lt_dist_rank_size(fields[i].rank, *dim);
    }
    return status;
}

latens_status lt_refuse_fault(const char *owner, const char *fault, const char *definite,
                              latens_error *error)
{
    if (strchr(fault, ' '))
        return lt_fail(error, LATENS_INPUT, "%s's %s", owner, fault);
    return lt_fail(error, LATENS_INPUT, "%s's %s must be positive %s", owner, fault, definite);
}
