/* A model under evidence, in logs, as the approximate methods read it:
 *
 *     log weight(x) = log_constant + sum_v nodes[v][x_v] + sum_f table_f(x[scope_f])
 *
 * The variables are the model's. An observed one has -inf for its other states and, except in a
 * grid, lies in no factor. The factors are those of the model that have two or more free variables,
 * in order; the rest are folded into the nodes and the constant. */
#ifndef LT_GRAPH_FIELD_H
#define LT_GRAPH_FIELD_H

#include "graph/model.h"

/* Both special forms are square, with logs[a][b] = diagonal - min(slope * |a - b|, cap). */
typedef enum lt_table_form {
    LT_TABLE_GENERAL,
    LT_TABLE_POTTS,  /* slope = cap, which is finite and negative if the table repels */
    LT_TABLE_LINEAR, /* truncated or not: 0 < slope < cap, both finite */
} lt_table_form;

typedef struct lt_log_table {
    const double *logs; /* the scope's last variable changes fastest */
    uint32_t size;
    lt_table_form form;
    double diagonal, slope, cap;
    double least, most; /* of the finite entries; both 0 if there are none */
    bool has_zeros;     /* some entry is -inf */
} lt_log_table;

typedef struct lt_field {
    size_t n_variables;
    const uint32_t *n_states;
    const size_t *state_start;
    uint32_t most_states;
    double *nodes;    /* laid out by state_start; the field's own, so a method may change them */
    double node_size; /* no log of a node was larger in size before the evidence; may be infinite */
    double log_constant;

    /* Of a grid, whose edges are in the order of latens_graph_grid and whose tables are one for all
     * or one each; else 0. A grid has no scope_start, scopes or table_of until lt_field_list. */
    size_t height, width;

    size_t n_factors;
    size_t most_arity;     /* at most 2 in a pairwise field, where factor f starts at scopes[2 f] */
    uint32_t *scope_start; /* (n_factors + 1) */
    uint32_t *scopes;
    uint32_t *table_of; /* (n_factors); factors that share a table have the same shape */
    size_t n_tables;
    lt_log_table *tables;

    /* After lt_field_link, variable v is in the factors from factors_of[link_start[v]] up to
     * factors_of[link_start[v + 1]], which rise. */
    uint32_t *link_start, *factors_of;

    lt_arena arena; /* a method may keep its own memory here too */
} lt_field;

/* `given` is checked, or NULL. The graph must outlive the field. Free it even after a failure. */
latens_status lt_field_build(const latens_graph *graph, const int32_t *given, lt_field *field,
                             latens_error *error) LATENS_MUST_CHECK;
void lt_field_free(lt_field *field);

/* Each makes zeros of the logs that lie more than `gap` below the greatest of their table or node,
 * and returns whether there were any. A lack of memory shows in the arena. */
bool lt_field_cut_tables(lt_field *field, double gap);
bool lt_field_cut_nodes(lt_field *field, double gap);

/* Logs like -1e30 often stand for zeros, and swallow whatever is added to them. This makes zeros of
 * those, in tables and nodes, that lie below their greatest by more than `gap` and by more than all
 * the rest could make up for. No sum changes, unless no weight is left. Returns whether any did. */
bool lt_field_harden(lt_field *field, double gap);

/* Each does nothing the second time, and linking includes listing. */
latens_status lt_field_list(lt_field *field, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_field_link(lt_field *field, latens_error *error) LATENS_MUST_CHECK;

/* Whether every variable has just two states. */
static inline bool field_is_binary(const lt_field *field)
{
    return field->most_states == 2 &&
           field->state_start[field->n_variables] == 2 * field->n_variables;
}

static inline size_t field_arity(const lt_field *field, size_t factor)
{
    return field->scope_start[factor + 1] - field->scope_start[factor];
}

static inline const uint32_t *field_scope(const lt_field *field, size_t factor)
{
    return field->scopes + field->scope_start[factor];
}

static inline const lt_log_table *field_table(const lt_field *field, size_t factor)
{
    return &field->tables[field->table_of[factor]];
}

/* The same in any field, even a grid that has not been listed. */
static inline const lt_log_table *field_any_table(const lt_field *field, size_t factor)
{
    return field->table_of ? field_table(field, factor)
                           : &field->tables[field->n_tables > 1 ? factor : 0];
}

/* The number of the edge from (y, x) to the right, or downwards. */
static inline size_t grid_edge(const lt_field *field, size_t y, size_t x, bool downwards)
{
    return y * (2 * field->width - 1) + (y + 1 < field->height ? 2 * x : x) +
           (downwards && x + 1 < field->width);
}

static inline double *field_node(const lt_field *field, size_t variable)
{
    return field->nodes + field->state_start[variable];
}

#endif
