/* Probability distributions on blocks of elements. Nothing here knows of models.
 *
 * There are two ways in. This one takes arguments that may differ from element to element, as
 * particles need; fixed.h prepares one set of parameters for many calls, as emissions need.
 * Arrays need no alignment and no padding, and outputs must not overlap inputs. Nothing here
 * allocates, and every function may be called from any thread. */
#ifndef LT_DIST_DIST_H
#define LT_DIST_DIST_H

#include "numeric/random.h"

typedef enum {
    LT_DIST_NORMAL,
    LT_DIST_LOGNORMAL,
    LT_DIST_STUDENT_T,
    LT_DIST_LAPLACE,
    LT_DIST_UNIFORM,
    LT_DIST_EXPONENTIAL,
    LT_DIST_GAMMA,
    LT_DIST_INVERSE_GAMMA,
    LT_DIST_BETA,
    LT_DIST_WEIBULL,
    LT_DIST_VON_MISES,
    LT_DIST_TRUNCATED_NORMAL,
    LT_DIST_MULTI_NORMAL,
    LT_DIST_DIRICHLET,
    LT_DIST_BERNOULLI,
    LT_DIST_CATEGORICAL,
    LT_DIST_BINOMIAL,
    LT_DIST_MULTINOMIAL,
    LT_DIST_POISSON,
    LT_DIST_NEG_BINOMIAL,
    LT_DIST_BETA_BINOMIAL,
    LT_DIST_ROUNDED_NORMAL,
    LT_DIST_COUNT,
    /* The rest have only the form of fixed.h, and no name finds them. */
    LT_DIST_REGRESSION = LT_DIST_COUNT,
    LT_DIST_ZERO_GAMMA,
    LT_DIST_ZERO_LOGNORMAL,
    LT_DIST_ZERO_WEIBULL,
    LT_DIST_ZERO_EXPONENTIAL,
    LT_DIST_ZERO_BETA,
    LT_DIST_BINOMIAL_TRIALS,
    LT_DIST_MULTINOMIAL_ROWS,
    LT_DIST_NORMAL_MIXTURE,
    LT_DIST_TOTAL
} lt_dist_id;

/* The numbers that an argument or a value may be. NaN is in none of them. */
typedef enum {
    LT_DIST_FINITE,
    LT_DIST_EXTENDED, /* finite or infinite */
    LT_DIST_POSITIVE,
    LT_DIST_NONNEGATIVE,
    LT_DIST_SCALE, /* positive; a draw also takes 0, and then has no spread */
    LT_DIST_PROBABILITY,
    LT_DIST_WHOLE, /* 0, 1, 2, ... */
} lt_dist_domain;

/* With `dim` the length of a family's vectors: 1, dim, or dim x dim numbers (row by row). */
typedef enum { LT_DIST_SCALAR, LT_DIST_VECTOR, LT_DIST_MATRIX } lt_dist_rank;

typedef struct {
    const char *name;
    lt_dist_domain domain; /* of each component */
    lt_dist_rank rank;
} lt_dist_parameter;

enum { LT_DIST_MAX_PARAMETERS = 4 };

typedef struct {
    const char *name;
    size_t n_parameters;
    lt_dist_parameter parameters[LT_DIST_MAX_PARAMETERS];
    lt_dist_parameter value; /* its domain is LT_DIST_WHOLE for the discrete families */
    const struct lt_dist_methods *methods;
} lt_dist_family;

/* The family, with the kernels of the instruction set in use. */
const lt_dist_family *lt_dist_get(lt_dist_id id);

/* NULL for an unknown name. The name needs no terminator. */
const lt_dist_family *lt_dist_find(const char *name, size_t length);

/* 1, dim or dim * dim. */
static inline size_t lt_dist_rank_size(lt_dist_rank rank, size_t dim)
{
    return rank == LT_DIST_SCALAR ? 1 : rank == LT_DIST_VECTOR ? dim : dim * dim;
}

/* The number of scalar components in all the arguments together. */
size_t lt_dist_argument_count(const lt_dist_family *family, size_t dim);

/* The doubles of scratch memory that a call needs: 0 except for the families with vectors. */
size_t lt_dist_work_size(const lt_dist_family *family, size_t dim);

bool lt_dist_domain_holds(lt_dist_domain domain, double x);

/* Words that complete "it must be ...", such as "a whole number that is not negative". */
const char *lt_dist_domain_text(lt_dist_domain domain);

/* One scalar component of an argument or a value. */
typedef struct {
    const double *data;
    bool varies; /* data holds one number per element, rather than one for the whole block */
} lt_dist_operand;

/* Blocks of 512 elements or more keep the rejection samplers at full speed. */
typedef struct {
    const lt_dist_family *family;
    size_t dim;                  /* the length of the family's vectors; 1 if it has none */
    size_t n;                    /* elements */
    const lt_dist_operand *args; /* every component of every argument, in order */
    const double *log_weights;   /* or NULL. An element at -inf is excused from the checks */
    double *work;                /* lt_dist_work_size doubles */
} lt_dist_block;

/* The first element whose arguments are out of range. */
typedef struct {
    size_t element;
    size_t parameter;    /* index into family->parameters */
    size_t component;    /* within that parameter; LT_DIST_WHOLE_ARGUMENT for a sum of them */
    double value;        /* the component, or the sum */
    const char *must_be; /* static words that complete "it must be ..." */
} lt_dist_fault;

#define LT_DIST_WHOLE_ARGUMENT SIZE_MAX

/* Writes, for instance: binomial's n is -3, but it must be a whole number that is not negative */
void lt_dist_fault_text(const lt_dist_family *family, size_t dim, const lt_dist_fault *fault,
                        char *text, size_t size);

/* Draws element i of the block as element `source.first + i`, into out[component][i].
 * The result depends on the source, that index and the element's own arguments alone: not on n,
 * its neighbours, or whether an operand varies. Returns false, with `fault` filled and `out`
 * unspecified, if an argument is out of range; an excused element gets 0 instead. */
LATENS_MUST_CHECK bool lt_dist_sample(const lt_dist_block *block, lt_source source,
                                      double *const *out, lt_dist_fault *fault);

/* out[i] = the log density, or log probability, of element i of `value` (one operand for each
 * component). A value outside the support gets -inf, and so does an excused element whose
 * arguments are out of range. NaN is a missing value and gets 0; a partly missing vector gets its
 * marginal under multi_normal and 0 otherwise. Whatever depends only on operands that do not vary
 * is computed once. Fails as lt_dist_sample does. */
LATENS_MUST_CHECK bool lt_dist_log_density(const lt_dist_block *block, const lt_dist_operand *value,
                                           double *out, lt_dist_fault *fault);

#endif
