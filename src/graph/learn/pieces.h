/* Given the rest of its row, a few missing cells that share factors are independent of all the
 * other gaps. Such a piece is summed out by enumeration, once for all the rows that have the same
 * cells around it. Pseudo-likelihood is the case in which each variable in turn is a piece. */
#ifndef LT_GRAPH_LEARN_PIECES_H
#define LT_GRAPH_LEARN_PIECES_H

#include "graph/learn/rows.h"
#include "graph/learn/sums.h"

/* A piece is a run of words: the numbers of its variables and factors; each variable's number of
 * states; and for each factor, its first entry and then each variable's stride. */
typedef struct lt_piece {
    size_t start, origin;
    double weight;
} lt_piece;

typedef struct lt_row_pieces {
    const latens_graph *shape;
    uint32_t *words;
    lt_piece *items;
    size_t n_words, count, most_terms;
    /* For each entry: the weight of the rows that fix it outside any piece, and one such row. For
     * pseudo-likelihood: the weight of all its rows, once for each of its variables. */
    double *fixed;
    size_t *fixed_origins;

    double *logs, *scores; /* of the tables; and, as `places` is, scratch for each worker */
    uint32_t *places;
    lt_sums sums;
} lt_row_pieces;

/* Moves the rows whose pieces take at most `most_terms` products from `rows` to `pieces`, or with
 * `blankets` takes complete rows, until a limit on memory. Free the pieces after a failure too. */
latens_status lt_row_pieces_cut(lt_row_pieces *pieces, const latens_graph *shape,
                                lt_weighted_rows *rows, double most_terms, bool blankets,
                                lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;
void lt_row_pieces_free(lt_row_pieces *pieces);

/* Adds the fixed counts, and `sign` times the pieces' weighted marginals, to `totals`, and likewise
 * their logs to totals[n_values]. LATENS_IMPOSSIBLE names a row that has probability zero. */
latens_status lt_row_pieces_add_up(lt_row_pieces *pieces, const double *values, double sign,
                                   double *totals, latens_error *error) LATENS_MUST_CHECK;

#endif
