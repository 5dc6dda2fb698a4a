/* Seeded CRF problems, held as plain dense arrays, and their answers by enumeration. */
#ifndef TESTS_CRF_CASES_H
#define TESTS_CRF_CASES_H

#include "numeric/random.h"

#include <latens/crf.h>

enum { MOST_LABELS = 70, N_FEATURES = 80, MOST_ROWS = 5 };

/* Feature f is named "f<f>", and label k "y<k>". */
typedef struct crf_case {
    size_t n_labels, n_rows;
    double transition[MOST_LABELS * MOST_LABELS];
    double weights[N_FEATURES][MOST_LABELS];
    double values[MOST_ROWS][N_FEATURES];
    int32_t labels[MOST_ROWS];
} crf_case;

typedef struct crf_answer {
    double log_z, best_score, label_score;
    double probs[MOST_ROWS * MOST_LABELS];
} crf_answer;

/* Weights are up to `size`; some features have one label and some many. */
void draw_case(lt_random *random, size_t n_labels, size_t n_rows, double size, crf_case *drawn);
void draw_rows(lt_random *random, bool indicators, crf_case *drawn);
latens_crf *model_of(const crf_case *given);
void add_sequence(const crf_case *given, latens_crf_data *data);

double score_of_path(const crf_case *given, const int32_t *path);
crf_answer enumerate(const crf_case *given);

#endif
