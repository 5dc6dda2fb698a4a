/* The visit to one variable. Scratch memory holds two vectors over its states, and then the sums
 * of a large factor's loans. */
#include "graph/decode/trws.h"
#include "simd/simd.h"

/* Up to here, a truncated-linear table is quicker taken whole than by two scans. */
enum { FEW_STATES = 2 * VEC_LANES };
enum { MOST_ALIKE = 6 };

/* ---- Loops over states: whole vectors, then the rest one by one ---- */

/* Fewer than a vector's worth, written so that it is unrolled. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares i
#define FOR_THE_REST(i, first, end)                                                                \
    LT_UNROLL                                                                                      \
    for (size_t lane = 0, i = (first); lane < VEC_LANES - 1; lane++, (i)++)                        \
        if ((i) < (end))
// NOLINTEND(bugprone-macro-parentheses)

LT_INLINE double largest(const double *values, size_t n)
{
    double most = -INFINITY;
    size_t x = 0;
    if (n >= VEC_LANES) {
        vec mosts = vec_load(values + n - VEC_LANES);
        for (; x + VEC_LANES < n; x += VEC_LANES)
            mosts = vec_max(vec_load(values + x), mosts);
        return vec_max_across(mosts)[0];
    }
    FOR_THE_REST (i, x, n)
        most = larger(values[i], most);
    return most;
}

LT_INLINE double largest_sum(const double *a, const double *b, size_t n)
{
    double most = -INFINITY;
    size_t x = 0;
    if (n >= VEC_LANES) {
        vec mosts = vec_load(a + n - VEC_LANES) + vec_load(b + n - VEC_LANES);
        for (; x + VEC_LANES < n; x += VEC_LANES)
            mosts = vec_max(vec_load(a + x) + vec_load(b + x), mosts);
        return vec_max_across(mosts)[0];
    }
    FOR_THE_REST (i, x, n)
        most = larger(a[i] + b[i], most);
    return most;
}

/* to = scale * max(from + shift, floor) */
LT_INLINE void lift(const double *from, double shift, double floor, double scale, size_t n,
                    double *to)
{
    size_t x = 0;
    for (; x + VEC_LANES <= n; x += VEC_LANES)
        vec_store(to + x, scale * vec_max(vec_load(from + x) + shift, vec_splat(floor)));
    FOR_THE_REST (i, x, n)
        to[i] = scale * larger(from[i] + shift, floor);
}

/* to = a + sign * b */
LT_INLINE void combine(const double *a, double sign, const double *b, size_t n, double *to)
{
    size_t x = 0;
    for (; x + VEC_LANES <= n; x += VEC_LANES)
        vec_store(to + x, vec_load(a + x) + sign * vec_load(b + x));
    FOR_THE_REST (i, x, n)
        to[i] = a[i] + sign * b[i];
}

/* ---- Messages: the largest of a table plus the other variables' loans, for each state ---- */

typedef struct terms {
    const double *values;
    size_t count;
} terms;

/* message[x] = max_o table[o][x] + outer[o] */
LT_INLINE void send_down_columns(const double *table, terms outer, size_t n, double *message)
{
    for (size_t x = 0; n >= VEC_LANES && x < n; x += VEC_LANES) {
        const size_t at = lt_min(x, n - VEC_LANES);
        vec most = vec_splat(-INFINITY);
        for (size_t o = 0; o < outer.count; o++)
            most = vec_max(vec_load(table + o * n + at) + outer.values[o], most);
        vec_store(message + at, most);
    }
    if (n >= VEC_LANES)
        return;
    double mosts[VEC_LANES];
    vec_store(mosts, vec_splat(-INFINITY));
    for (size_t o = 0; o < outer.count; o++) {
        FOR_THE_REST (x, 0, n)
            mosts[x] = larger(table[o * n + x] + outer.values[o], mosts[x]);
    }
    FOR_THE_REST (x, 0, n)
        message[x] = mosts[x];
}

/* message[x] = max_o,i table[o][x][i] + outer[o] + inner[i] */
LT_INLINE void send_along_rows(const double *table, terms outer, terms inner, size_t n,
                               double *message)
{
    for (size_t x = 0; x < n; x++) {
        double most = -INFINITY;
        for (size_t o = 0; o < outer.count; o++) {
            const double *row = table + (o * n + x) * inner.count;
            most = larger(largest_sum(row, inner.values, inner.count) + outer.values[o], most);
        }
        message[x] = most;
    }
}

static void send_repelling(const lt_log_table *table, const double *loan, size_t n, double *message)
{
    const size_t best = best_state(loan, n);
    const double apart = table->diagonal - table->cap;
    double runner_up = larger(largest(loan, best), largest(loan + best + 1, n - best - 1));
    for (size_t x = 0; x < n; x++)
        message[x] = loan[best] + apart;
    message[best] = larger(loan[best] + table->diagonal, runner_up + apart);
}

/* In O(n), as a distance transform (Felzenszwalb and Huttenlocher, 2006). */
LT_INLINE void send_attracting(const lt_log_table *table, const double *loan, size_t n,
                               double *message)
{
    lift(loan, table->diagonal, largest(loan, n) + table->diagonal - table->cap, 1, n, message);
    if (table->form == LT_TABLE_POTTS)
        return;
    double from_below = -INFINITY, from_above = -INFINITY;
    for (size_t up = 0, down = n - 1; up < n; up++, down--) {
        message[up] = from_below = larger(message[up], from_below - table->slope);
        message[down] = from_above = larger(message[down], from_above - table->slope);
    }
}

LT_INLINE void send_pair(const lt_trws *trws, const lt_link *link, size_t n, bool alike,
                         double *message)
{
    const lt_log_table *table = link->table;
    const terms loan = {trws->loans + link->places + (link->axis ? 0 : n),
                        alike ? n : trws->best->problem->field.n_states[link->other]};
    const bool special = !(alike && n == 2) && table->form != LT_TABLE_GENERAL;
    if (special && table->cap < 0)
        send_repelling(table, loan.values, n, message);
    else if (special && (table->form == LT_TABLE_POTTS || n > FEW_STATES))
        send_attracting(table, loan.values, n, message);
    else if (special || link->axis)
        send_down_columns(table->logs, loan, n, message);
    else
        send_along_rows(table->logs, (terms){(const double[]){0}, 1}, loan, n, message);
}

/* Extends sums over some axes by a slower one. With `fixed`, that has this state only. */
LT_INLINE void add_axis(const double *loan, size_t n, const uint32_t *fixed, double *sums,
                        size_t *count)
{
    for (size_t x = n; x--;) {
        const double term = !fixed ? loan[x] : x == *fixed ? 0 : -INFINITY;
        lift(sums, term, -INFINITY, 1, *count, sums + x * *count);
    }
    *count *= n;
}

/* With `states`, the variables behind v have those. */
static void send_large(const lt_trws *trws, size_t v, const lt_link *link, const uint32_t *states,
                       double *message, double *sums)
{
    const uint32_t *n_states = trws->best->problem->field.n_states;
    const double *loan = trws->loans + link->places;
    for (size_t axis = 0; axis < link->arity; axis++)
        loan += n_states[link->scope[axis]];
    terms inner = {0};
    size_t count = 1;
    sums[0] = 0;
    for (size_t axis = link->arity; axis--;) {
        const uint32_t u = link->scope[axis];
        loan -= n_states[u];
        if (u != v) {
            const bool is_fixed = states && (u > v) == trws->backwards;
            add_axis(loan, n_states[u], is_fixed ? states + u : NULL, sums, &count);
        } else {
            inner = (terms){sums, count};
            sums += count;
            sums[0] = 0;
            count = 1;
        }
    }
    if (link->axis + 1 == link->arity)
        send_down_columns(link->table->logs, (terms){sums, count}, n_states[v], message);
    else
        send_along_rows(link->table->logs, (terms){sums, count}, inner, n_states[v], message);
}

/* ---- Visits. With `alike`, every variable has n states, and n is a constant. ---- */

LT_INLINE void send(const lt_trws *trws, size_t v, const lt_link *link, size_t n, bool alike,
                    double *message)
{
    if (link->arity == 2)
        send_pair(trws, link, n, alike, message);
    else
        send_large(trws, v, link, NULL, message, message + n);
}

LT_INLINE bool is_behind(const lt_trws *trws, const lt_link *link)
{
    return trws->backwards ? link->has_later : link->has_earlier;
}

LT_INLINE bool is_ahead(const lt_trws *trws, const lt_link *link)
{
    return trws->backwards ? link->has_earlier : link->has_later;
}

LT_INLINE double *loan_by(const lt_trws *trws, const lt_link *link)
{
    return trws->loans + link->places + link->own_places;
}

/* The best state, given those chosen behind and the messages from ahead. */
LT_INLINE void choose(const lt_trws *trws, size_t v, const lt_links *links, size_t n,
                      double *scratch)
{
    const lt_incumbent *best = trws->best;
    const lt_field *field = &best->problem->field;
    double *scores = scratch, *message = scratch + n;
    lift(field_node(field, v), 0, -INFINITY, 1, n, scores);
    for (const lt_link *link = links->first; link < links->end; link++) {
        if (!is_behind(trws, link)) {
            combine(scores, -1, loan_by(trws, link), n, scores);
            continue;
        }
        lt_line line = {message, 1};
        if (is_ahead(trws, link))
            send_large(trws, v, link, best->candidate, message, message + n);
        else
            line = link_line(field, v, link, best->candidate);
        for (size_t x = 0; x < n; x++)
            scores[x] += larger(line.logs[x * line.stride], best->floor);
    }
    best->candidate[v] = best_state(scores, n);
}

LT_INLINE void visit(const lt_trws *trws, size_t v, size_t n, bool alike, double *scratch)
{
    const lt_decode_problem *problem = trws->best->problem;
    const double floor = trws->best->floor;
    lt_links links;
    problem_links(problem, v, &links);
    if (trws->decodes)
        choose(trws, v, &links, n, scratch);

    double own[MOST_ALIKE], *belief = alike ? own : scratch, *message = scratch + n;
    size_t n_ahead = 0;
    lift(field_node(&problem->field, v), 0, -INFINITY, 1, n, belief);
    for (const lt_link *link = links.first; link < links.end; link++) {
        if (is_behind(trws, link)) {
            send(trws, v, link, n, alike, message);
            lift(message, 0, floor, -1, n, loan_by(trws, link));
        }
        combine(belief, -1, loan_by(trws, link), n, belief);
        n_ahead += is_ahead(trws, link);
    }
    const double top = trws->tops[v] = largest(belief, n);
    if (!n_ahead || top == -INFINITY)
        return;
    const size_t n_shares = lt_max(n_ahead, (size_t)(links.end - links.first) - n_ahead);
    lift(belief, -top, floor, 1 / (double)n_shares, n, belief);
    for (const lt_link *link = links.first; link < links.end; link++) {
        if (is_ahead(trws, link))
            combine(loan_by(trws, link), 1, belief, n, loan_by(trws, link));
    }
}

/* A tile's rows lie far apart in memory. This fetches what the visit in the next row is the first
 * to touch: its node, and the loans to the right of and below the earlier variable of its edge
 * ahead. */
LT_INLINE void fetch_next_row(const lt_trws *trws, size_t v, size_t n)
{
    const lt_field *field = &trws->best->problem->field;
    const size_t width = field->width;
    if (v < 2 * width || v + 2 * width >= field->n_variables)
        return;
    const size_t next = trws->backwards ? v - width : v + width;
    const size_t owner = trws->backwards ? next - width : next;
    const double *loans = trws->loans + 2 * n * (2 * owner - (uint32_t)owner / (uint32_t)width);
    for (size_t at = 0; at < 4 * n; at += LT_MOST_LANES)
        __builtin_prefetch(loans + at, 1, 2);
    __builtin_prefetch(field->nodes + next * n, 0, 2);
}

/* `alike` is the number of states of every variable, or 0. */
LT_INLINE void visit_all(const lt_trws *trws, size_t first, size_t end, size_t alike,
                         double *scratch)
{
    const lt_field *field = &trws->best->problem->field;
    for (size_t i = first; i < end; i++) {
        const size_t v = trws->backwards ? first + end - 1 - i : i;
        if (field->width)
            fetch_next_row(trws, v, alike ? alike : field->most_states);
        problem_look_ahead(trws->best->problem, v, trws->backwards, trws->loans);
        visit(trws, v, alike ? alike : field->n_states[v], alike, scratch);
    }
}

/* Loops over a few states cost more than their bodies, unless the compiler knows how many. */
static void pass(const lt_trws *trws, size_t first, size_t end, double *scratch)
{
    const lt_field *field = &trws->best->problem->field;
    const size_t n = field->most_states;
    switch (field->state_start[field->n_variables] == n * field->n_variables ? n : 0) {
    case 2:
        visit_all(trws, first, end, 2, scratch);
        break;
    case 3:
        visit_all(trws, first, end, 3, scratch);
        break;
    case 4:
        visit_all(trws, first, end, 4, scratch);
        break;
    case 5:
        visit_all(trws, first, end, 5, scratch);
        break;
    case 6:
        visit_all(trws, first, end, 6, scratch);
        break;
    default:
        visit_all(trws, first, end, 0, scratch);
    }
}

/* The bound again, but with v and its factors kept to one state of v. */
static void find_shortfalls(const lt_trws *trws, size_t first, size_t end, double *scratch,
                            double *shortfalls)
{
    const lt_field *field = &trws->best->problem->field;
    for (size_t v = first; v < end; v++) {
        const size_t n = field->n_states[v];
        double *own = shortfalls + field->state_start[v];
        lt_links links;
        problem_links(trws->best->problem, v, &links);
        lift(field_node(field, v), -trws->tops[v], -INFINITY, -1, n, own);
        for (const lt_link *link = links.first; link < links.end; link++) {
            send(trws, v, link, n, false, scratch);
            combine(own, -1, scratch, n, own);
        }
    }
}

const struct lt_trws_kernels LT_KERNEL(lt_trws_kernels) = {pass, find_shortfalls};
