#include "jobs/jobs.h"

#include "base/parallel.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const job *const all_jobs[] = {hmm_jobs,    ssm_jobs,    graph_jobs, learning_jobs, bayes_jobs,
                               worker_jobs, saving_jobs, plot_jobs,  corner_jobs,   NULL};

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot set up: %s\n", what);
        abort();
    }
}

const job *find_job(const char *name)
{
    for (const job *const *family = all_jobs; *family; family++) {
        for (const job *j = *family; j->run; j++) {
            if (!strcmp(j->name, name))
                return j;
        }
    }
    abort();
}

void start_trial(trial *t, const models *shared, size_t variant)
{
    t->models = shared;
    t->variant = variant;
    t->status = t->error.status = LATENS_OK;
    t->tamper = NULL;
    t->used = 0;
}

bool same_results(const trial *a, const trial *b)
{
    return a->used == b->used && !memcmp(a->results, b->results, a->used);
}

void *room(trial *t, size_t count, size_t size)
{
    size_t bytes = lt_round_up(count * size, sizeof(double));
    require(bytes <= sizeof t->results - t->used, "there are too many results");
    t->used += bytes;
    return memset(t->results + t->used - bytes, 0, bytes);
}

void keep(trial *t, double value)
{
    *DOUBLES(t, 1) = value;
}

void keep_text(trial *t, char **text)
{
    if (*text)
        memcpy(room(t, strlen(*text), 1), *text, strlen(*text));
    latens_free(*text);
    *text = NULL;
}

void make_models(models *shared)
{
    static trial t;
    for (t.variant = 0; t.variant < N_HMMS; t.variant++)
        shared->hmm[t.variant] = make_hmm(&t);
    for (t.variant = 0; t.variant < N_SSMS; t.variant++)
        shared->ssm[t.variant] = make_ssm(&t);
    for (t.variant = 0; t.variant < N_GRAPHS; t.variant++)
        shared->graph[t.variant] = make_graph(&t);
    for (t.variant = 0; t.variant < N_PRIORS; t.variant++)
        shared->prior[t.variant] = make_prior(&t);
    CALL(&t, latens_loglinear_load, "stored/loglinear_1.json", &shared->loglinear);
    CALL(&t, latens_crf_load, "stored/crf_1.crf", &shared->crf);
    CALL(&t, latens_crf_data_read, "in/tagged.txt", &shared->crf_data);
    require(!t.status, t.error.message);
    t.used = 0;
}

void destroy_models(models *shared)
{
    for (size_t i = 0; i < N_HMMS; i++)
        latens_hmm_destroy(shared->hmm[i]);
    for (size_t i = 0; i < N_SSMS; i++)
        latens_ssm_destroy(shared->ssm[i]);
    for (size_t i = 0; i < N_GRAPHS; i++)
        latens_graph_destroy(shared->graph[i]);
    for (size_t i = 0; i < N_PRIORS; i++)
        latens_prior_destroy(shared->prior[i]);
    latens_loglinear_destroy(shared->loglinear);
    latens_crf_destroy(shared->crf);
    latens_crf_data_destroy(shared->crf_data);
}

static latens_status idle(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)context, (void)task, (void)worker, (void)error;
    return LATENS_OK;
}

void start_pool(void)
{
    require(!lt_parallel_for(2, 2, idle, NULL, NULL), "threads");
}

static const char *const links[][2] = {{LATENS_SOURCE_DIR "/tests/faults/inputs", "in"},
                                       {LATENS_SOURCE_DIR "/tests/fuzz/seeds", "seeds"},
                                       {LATENS_SOURCE_DIR "/tests/python/stored", "stored"},
                                       {LATENS_SOURCE_DIR "/examples", "examples"}};
static char folder[64];

const char *scratch_place(void)
{
    /* Each file that is saved is flushed to its disk, which takes no time in memory. */
    return access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm";
}

void enter_scratch_folder(void)
{
    snprintf(folder, sizeof folder, "%s/latens-XXXXXX", scratch_place());
    require(mkdtemp(folder) && !chdir(folder), folder);
    for (size_t i = 0; i < LT_COUNT(links); i++)
        require(!symlink(links[i][0], links[i][1]), links[i][1]);
}

void leave_scratch_folder(void)
{
    for (size_t i = 0; i < LT_COUNT(links); i++)
        unlink(links[i][1]);
    rmdir(folder);
}

const char *scratch_file(const trial *t, const char *extension)
{
    static _Thread_local char name[64];
    snprintf(name, sizeof name, "%p.%s", (const void *)t, extension);
    return name;
}

latens_table *make_rows(rows *r, const char *names, size_t n_sequences)
{
    static const double y[N_ROWS] = {0.1, -0.4, 0.3, 2.2, 1.8, 2.5,  NAN, 0.2, -0.9, 0.6, 1.7, 2.1,
                                     2.4, 1.5,  0.4, 0.0, 0.7, -1.1, 2.3, 1.9, 2.8,  0.5, 0.8, 1.2};
    static const double z[N_ROWS] = {1.3, 0.2, 0.4, 0.9, -0.7, 0.4, NAN, 1.6, 0.8, -0.2, 0.5, 1.1,
                                     0.3, 1.9, 0.6, 1.4, -0.5, 0.7, 0.1, 1.0, 1.2, -0.3, 0.0, 2.0};
    static const float w[N_ROWS] = {1, 2, 1, 5, 4, 6, 3, 1, 2, 1, 4, 7,
                                    5, 3, 2, 1, 1, 2, 6, 5, 8, 1, 2, 3};
    static const int8_t n[N_ROWS] = {1, 0, 2, 4, 5, 3, 1, 0, 1, 2, 6, 4,
                                     3, 5, 0, 1, 2, 0, 4, 5, 3, 1, 0, 2};
    static const int8_t b[N_ROWS] = {0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1,
                                     1, 1, 0, 0, 1, 0, 1, 1, 0, 0, 0, 1};
    static const int8_t day[N_ROWS] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,
                                       13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24};
    static const char *const labels[] = {"a", "b"};
    static const size_t lengths[] = {14, 10};
    static const latens_column all[] = {
        {.name = "y", .values = y},
        {.name = "z", .values = z},
        {.name = "w", .values = w, .type = LATENS_FLOAT32},
        {.name = "n", .values = n, .type = LATENS_INT8},
        {.name = "b", .values = b, .type = LATENS_INT8},
        {.name = "s", .values = b, .type = LATENS_INT8, .labels = labels, .n_labels = 2},
        {.name = "x", .values = n, .type = LATENS_INT8},
        {.name = "day", .values = day, .type = LATENS_INT8}};
    r->table = (latens_table){.n_rows = N_ROWS,
                              .columns = r->columns,
                              .lengths = n_sequences > 1 ? lengths : NULL,
                              .n_sequences = n_sequences};
    for (const char *name = names; *name; name += strspn(name, " ")) {
        for (size_t i = 0; i < LT_COUNT(all); i++) {
            if (*name == *all[i].name)
                r->columns[r->table.n_columns++] = all[i];
        }
        name += strcspn(name, " ");
    }
    return &r->table;
}
