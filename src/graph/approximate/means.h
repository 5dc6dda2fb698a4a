/* The expectations of mean field, with a variable's states across the lanes. Each variable's links
 * are listed in the order of the visits, with tables turned so that its own states run fastest. */
#ifndef LT_GRAPH_APPROXIMATE_MEANS_H
#define LT_GRAPH_APPROXIMATE_MEANS_H

#include "graph/approximate/blocks.h"
#include "simd/dispatch.h"

/* A pairwise table with no zeros, as one of its two variables sees it. */
typedef struct lt_facing {
    /* A row for each state of the other variable, followed by a vector's worth that can be read;
     * NULL for a Potts table, whose logs are `base`, plus `bonus` where the states agree. */
    const double *rows;
    size_t n_rows;
    double base, bonus;
} lt_facing;

#define LT_NO_FACING UINT32_MAX

typedef struct lt_means_link {
    uint32_t facing;
    uint32_t source; /* where the other variable starts in q; with no facing, the factor */
} lt_means_link;

typedef struct lt_means {
    const lt_field *field;
    const lt_member *members;
    /* By member. NULL for a grid that is not linked, whose table t has facings 2 t for its second
     * variable and 2 t + 1 for its first. */
    uint32_t *link_start;
    lt_means_link *links;
    lt_facing *facings;
    double *q;
    double depth; /* a zero counts as this far below its table's least log */
} lt_means;

/* The field is linked, or a grid with no zeros. Its arena shows whether memory ran out. `q` is made
 * if it is NULL. */
void lt_means_lay_out(lt_field *field, const lt_member *members, double *q, lt_means *means);

/* Adds share * E_q[log table | x_v = k] to sums[k], for a factor of any kind. */
void lt_means_add_factor(const lt_means *means, uint32_t factor, uint32_t v, double share,
                         double *sums);

typedef enum lt_means_stage {
    /* To the nodes' own distributions, disturbed by the uniforms that q holds, so as not to rest on
     * a saddle of symmetry. */
    LT_MEANS_START,
    LT_MEANS_UPDATE,  /* returns the largest change */
    LT_MEANS_MEASURE, /* returns these members' part of the bound */
} lt_means_stage;

struct lt_means_kernels {
    /* For members that share no factor. `scratch` holds their states and two more vectors. */
    double (*run)(const lt_means *means, lt_means_stage stage, size_t first, size_t end,
                  double *scratch);
};
LT_DECLARE_KERNELS(struct lt_means_kernels, lt_means_kernels);

#endif
