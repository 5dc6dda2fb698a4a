/* Short ways to call the distributions, and a test of counts against probabilities. */
#ifndef TESTS_DIST_HARNESS_H
#define TESTS_DIST_HARNESS_H

#include "dist/fixed.h"
#include "support/testing.h"

enum { MOST_DIM = 4, MOST_ARGS = MOST_DIM + MOST_DIM * MOST_DIM, WORK = 1024 };

#define NUMBERS(...) ((const double[]){__VA_ARGS__})

/* A family with one set of arguments. */
typedef struct example {
    lt_dist_id id;
    size_t dim;
    double args[MOST_ARGS];
} example;

/* One or more ordinary examples of every family. */
extern const example examples[];
extern const size_t n_examples;

size_t value_size(const example *e);
lt_source source_of(uint64_t seed);

/* These fail the test on a fault. */
void draw(const example *e, lt_source source, size_t n, double *const *out);
void log_densities(const example *e, size_t n, double *const *columns, double *out);
double log_density_at(const example *e, const double *value);
lt_dist_fixed prepared(const example *e, double storage[WORK]);

/* Pearson's statistic as a standard normal deviate. Neighbouring bins are merged until each
 * expects 10 draws. */
double misfit(size_t n_bins, const double *counts, const double *probabilities);

/* Passed with probability 1 - 3e-6. */
#define MOST_MISFIT 4.5

#endif
