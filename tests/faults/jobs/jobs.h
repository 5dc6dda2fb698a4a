/* Small jobs that between them call every public function. A job reads the shared models, makes
 * calls until one fails, frees what it made, and leaves all that it learned in the trial. */
#ifndef TESTS_FAULTS_JOBS_H
#define TESTS_FAULTS_JOBS_H

#include "base/common.h"

#include <latens/latens.h>

enum { N_HMMS = 7, N_SSMS = 9, N_GRAPHS = 8, N_PRIORS = 13 };

typedef struct models {
    latens_hmm *hmm[N_HMMS];
    latens_ssm *ssm[N_SSMS];
    latens_graph *graph[N_GRAPHS];
    latens_prior *prior[N_PRIORS];
    latens_loglinear *loglinear;
    latens_crf *crf;
    latens_crf_data *crf_data;
} models;

typedef struct trial {
    const models *models;
    size_t variant;
    latens_status status;
    latens_error error;
    void (*tamper)(unsigned char *bytes, size_t *size); /* NULL, or edits a saved filter */
    size_t used;
    _Alignas(64) char results[1 << 22];
} trial;

typedef struct job {
    const char *name;
    void (*run)(trial *t);
    size_t n_variants;
} job;

typedef struct job_variant {
    const char *name;
    size_t variant;
} job_variant;

/* Each list ends in {0}, and the list of them in NULL. */
extern const job hmm_jobs[], ssm_jobs[], graph_jobs[], learning_jobs[], bayes_jobs[], worker_jobs[],
    saving_jobs[], plot_jobs[], corner_jobs[];
extern const job *const all_jobs[];
/* Not among them, as each takes long. */
extern const job large_jobs[];
const job *find_job(const char *name);

/* Runs one of the jobs that can be resumed, saving it in `path` so many seconds apart. */
enum { N_RESUMABLE = 24 };
void run_with_checkpoint(trial *t, size_t which, const char *path, double every);

/* Calls a function, less its last argument, unless one has failed. Tells whether all is well. */
#define TRY(t, function, ...) (!(t)->status && !((t)->status = function(__VA_ARGS__, &(t)->error)))
#define CALL(t, ...) ((void)TRY(t, __VA_ARGS__))

/* Saves a filter whose type is TYPE, and restores it from those bytes. */
#define SAVE_AND_RESTORE(t, TYPE, filter)                                                          \
    do {                                                                                           \
        void *bytes = NULL;                                                                        \
        size_t size = 0;                                                                           \
        if (TRY(t, TYPE##_save, filter, &bytes, &size) && (t)->tamper)                             \
            (t)->tamper(bytes, &size);                                                             \
        CALL(t, TYPE##_restore, filter, bytes, size);                                              \
        latens_free(bytes);                                                                        \
    } while (0)

void start_trial(trial *t, const models *shared, size_t variant);
bool same_results(const trial *a, const trial *b);

/* Zeroed room among the results. */
void *room(trial *t, size_t count, size_t size);
#define ROOM(t, type, count) ((type *)room(t, count, sizeof(type)))
#define DOUBLES(t, count) ROOM(t, double, count)
void keep(trial *t, double value);
/* Keeps and frees the text, which may be NULL, and sets it to NULL. */
void keep_text(trial *t, char **text);

/* Each makes its model number t->variant. */
latens_hmm *make_hmm(trial *t);
latens_ssm *make_ssm(trial *t);
latens_graph *make_graph(trial *t);
latens_prior *make_prior(trial *t);

/* They abort if anything fails. */
void make_models(models *shared);
void destroy_models(models *shared);
/* So that the threads' own memory is not taken for a job's. */
void start_pool(void);

/* Where files are quick to save. */
const char *scratch_place(void);
/* A new folder there, with links to the inputs: in, seeds, stored and examples. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);
/* A name of this trial's own. The caller removes the file. */
const char *scratch_file(const trial *t, const char *extension);

/* Rows in one sequence or two, with the columns: y and z (real), w (positive), n (counts), b (0 or
 * 1), s (the labels a and b), x (never missing) and day (1, 2, ...). `names` lists some, as "y z".
 */
enum { N_ROWS = 24 };
typedef struct rows {
    latens_table table;
    latens_column columns[8];
} rows;
latens_table *make_rows(rows *r, const char *names, size_t n_sequences);

#endif
