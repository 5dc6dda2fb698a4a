/* Conditional random fields on chains. Each row of a sequence has features, which are names with
 * values, and one of K labels:
 *     log p(y | x) = sum_t sum_f x[t][f] weight[f][y[t]] + sum_t transition[y[t]][y[t + 1]] - log Z
 * T is the number of rows in all the sequences together. */
#ifndef LATENS_CRF_H
#define LATENS_CRF_H

#include <latens/chain.h>

/* ---- Data ---- */

typedef struct latens_crf_data latens_crf_data;

LATENS_CALL latens_crf_data_create(latens_crf_data **data, latens_error *error);
LATENS_API void latens_crf_data_destroy(latens_crf_data *data);

/* Data is built in order: a row's features, the end of that row, ..., the end of its sequence. A
 * name or label is `length` bytes, which are copied. A value of NaN is missing, and adds nothing.
 * `label` is NULL where it is not known. */
LATENS_CALL latens_crf_data_add(latens_crf_data *data, const char *name, size_t length,
                                double value, latens_error *error);
LATENS_CALL latens_crf_data_end_row(latens_crf_data *data, const char *label, size_t length,
                                    latens_error *error);
LATENS_CALL latens_crf_data_end_sequence(latens_crf_data *data, latens_error *error);

/* Reads CRFsuite's text format. The file may be gzipped, and "-" is standard input. */
LATENS_CALL latens_crf_data_read(const char *path, latens_crf_data **data, latens_error *error);

/* Valid until the data is changed or destroyed. */
typedef struct latens_crf_data_view {
    size_t n_rows, n_sequences;
    const size_t *lengths; /* (n_sequences) */
    size_t n_labelled;     /* rows that have a label */
} latens_crf_data_view;

LATENS_API latens_crf_data_view latens_crf_data_describe(const latens_crf_data *data);

/* A row as it was added, and valid as long. Its names lie end to end, with no terminators. */
typedef struct latens_crf_row {
    size_t n_features;
    const char *names;
    const uint32_t *name_lengths;
    const double *values; /* NULL while all in the data are 1 */
    const char *label;    /* or NULL */
    size_t label_length;
} latens_crf_row;

/* `row` is below T. */
LATENS_API latens_crf_row latens_crf_data_row(const latens_crf_data *data, size_t row);

/* ---- Models ---- */

typedef struct latens_crf latens_crf;

/* Feature f has the weights starts[f] to starts[f + 1] - 1. Any weight that is not listed is 0. */
typedef struct latens_crf_parts {
    size_t n_labels, n_features;
    const char *const *labels, *const *features;
    const double *transition;     /* (K, K), from by to; -inf forbids a step */
    const uint32_t *starts;       /* (n_features + 1), from 0 */
    const int32_t *weight_labels; /* positions in `labels` */
    const double *weights;
} latens_crf_parts;

LATENS_CALL latens_crf_create(const latens_crf_parts *parts, latens_crf **model,
                              latens_error *error);
LATENS_API void latens_crf_destroy(latens_crf *model);
/* Points into the model. */
LATENS_API latens_crf_parts latens_crf_describe(const latens_crf *model);

/* The model file is text that reads back to the same bits. Paths are as in files.h. */
LATENS_CALL latens_crf_load(const char *path, latens_crf **model, latens_error *error);
LATENS_CALL latens_crf_save(const latens_crf *model, const char *path, latens_error *error);
LATENS_CALL latens_crf_from_text(const char *text, size_t length, latens_crf **model,
                                 latens_error *error);
/* The caller frees *text with latens_free. */
LATENS_CALL latens_crf_to_text(const latens_crf *model, char **text, latens_error *error);

/* ---- Inference. Features that the model does not know have weight 0. ---- */

/* The jointly most probable labels, as positions, and their log p(labels | features). */
LATENS_CALL latens_crf_decode(const latens_crf *model, const latens_crf_data *data,
                              latens_decoded *result, latens_error *error);

/* `probs` is (T, K): each row's label given its whole sequence. `log_z` is over all sequences. */
LATENS_CALL latens_crf_marginals(const latens_crf *model, const latens_crf_data *data,
                                 double *probs, double *log_z, latens_error *error);

/* log p(the data's labels | features). `per_sequence` is NULL or has room for each sequence's. */
LATENS_CALL latens_crf_loglik(const latens_crf *model, const latens_crf_data *data, double *loglik,
                              double *per_sequence, latens_error *error);

/* The caller points each array at (K) of its own memory. A share of nothing is NaN. */
typedef struct latens_crf_scores {
    double *precision, *recall, *f1;
    size_t *support; /* rows that have the label */
    double accuracy, sequence_accuracy;
} latens_crf_scores;

/* Compares the decoded labels with the data's. A label that the model lacks counts as a miss. */
LATENS_CALL latens_crf_evaluate(const latens_crf *model, const latens_crf_data *data,
                                latens_crf_scores *scores, latens_error *error);

/* ---- Fitting: minimises -loglik + l1 sum |w| + l2 sum w^2 over weights and transitions ---- */

typedef struct latens_crf_fit_options {
    double l1, l2;
    size_t max_iter;
    double tol;       /* stop when 10 iterations gain no more than this share of the objective */
    size_t min_count; /* a feature and label seen together less often get no weight */
    bool all_labels;  /* give a feature that has any weight one for every label */
    bool all_transitions; /* fit the transitions that the data never takes, too; else they are 0 */
} latens_crf_fit_options;

LATENS_API latens_crf_fit_options latens_crf_fit_defaults(void);

typedef struct latens_crf_fitted {
    latens_crf *model; /* the caller destroys it; it lists no weight that is 0 */
    double objective, loglik;
    size_t n_parameters, iterations;
    bool converged;
    const char *stop_reason; /* static text: why the search stopped */
} latens_crf_fitted;

/* Labels are numbered as they first appear. `options` may be NULL. */
LATENS_CALL latens_crf_fit(const latens_crf_data *data, const latens_crf_fit_options *options,
                           latens_crf_fitted *fitted, latens_error *error);

#endif
