/* The pairwise contraction, which does all of the arithmetic of exact inference:
 *
 *     c[x] = sum over the variables y that c lacks of a[x, y] * b[x, y]
 *
 * Tables are row-major over ascending scopes. A contraction is compiled from the scopes alone into
 * tables of offsets, and can then be run on any values. */
#ifndef LT_GRAPH_EXACT_CONTRACTION_H
#define LT_GRAPH_EXACT_CONTRACTION_H

#include "graph/exact/tree.h"
#include "simd/dispatch.h"

/* Offsets are 32 bits wide, so the planner keeps every table within this many entries. */
#define LT_LARGEST_TABLE 0x1p30

/* Operands must be followed by this many readable doubles. */
enum { LT_TABLE_PADDING = LT_MOST_LANES };

/* In the last two, values are logarithms and their product is their sum. */
typedef enum lt_algebra { LT_SUM_PRODUCT, LT_MAX_PLUS, LT_LOG_SUM } lt_algebra;

/* A position in a, in b and in c. */
enum { LT_A, LT_B, LT_C };
typedef int32_t lt_offset __attribute__((vector_size(16)));

typedef struct lt_offsets {
    lt_offset *at;
    size_t count;
} lt_offsets;

/* One loop of the nest. A table that lacks its variable has stride 0. */
typedef struct lt_loop {
    lt_offset stride;
    uint32_t count, variable;
} lt_loop;

/* Enough for the prime factors of three of the largest tables. */
enum { LT_MOST_LOOPS = 90 };

typedef struct lt_nest {
    lt_loop loops[LT_MOST_LOOPS]; /* fastest first */
    size_t depth;
    size_t size[3];
    double operations;
} lt_nest;

void lt_nest_from_scopes(const uint32_t *sizes, const lt_scope scopes[3], lt_nest *nest);

/* Every position that the loops reach, first loop fastest, with room for `spare` more. */
lt_offsets lt_offsets_of(const lt_loop *loops, size_t depth, size_t spare, lt_arena *arena);

typedef struct lt_contraction {
    size_t size[3];
    size_t n_terms;               /* of the sum behind each entry of c */
    lt_offset *entries, *terms;   /* of a small contraction, which runs as two plain loops */
    struct lt_blocking *blocking; /* of a large one; else NULL */
} lt_contraction;

/* The scopes are those of a, b and c. One that is `reused` is vectorised even when small. Returns
 * false if memory ran out. */
bool lt_contraction_compile(const uint32_t *sizes, const lt_scope scopes[3], bool reused,
                            lt_arena *arena, lt_contraction *contraction);

/* Scratch memory that grows as needed. Start from {0}; free its arena. */
typedef struct lt_workspace {
    lt_arena arena;
    double *values;
    size_t room;
} lt_workspace;

double *lt_workspace_reserve(lt_workspace *workspace, size_t count);

typedef struct lt_operands {
    const double *a, *b;
    double *c;
    lt_algebra algebra;
} lt_operands;

latens_status lt_contraction_run(const lt_contraction *contraction, lt_operands operands,
                                 lt_workspace *workspace, latens_error *error);

#endif
