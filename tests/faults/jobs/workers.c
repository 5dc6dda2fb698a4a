/* Work that is handed to other machines, which are here the calling thread. */
#include "jobs/jobs.h"

enum { STARTS, PARTITIONS, CHAINS, SSM_FIT, SSM_CHAINS, MOST_REQUESTS = 16 };

typedef struct cluster {
    trial *t;
    size_t kind;
    const latens_table *data;
    latens_hmm_fit_options fit;
    latens_hmm_posterior_options posterior;
    latens_ssm_options ssm;
    latens_ssm_search search;
    latens_ssm_sampler sampler;
    latens_message replies[MOST_REQUESTS];
} cluster;

static void drop_replies(cluster *c)
{
    for (size_t i = 0; i < MOST_REQUESTS; i++) {
        latens_free(c->replies[i].bytes);
        c->replies[i] = (latens_message){0};
    }
}

static bool carry(void *user, const latens_message *requests, size_t count, latens_message *replies)
{
    cluster *c = user;
    drop_replies(c);
    for (size_t i = 0; i < count && i < MOST_REQUESTS; i++) {
        if (c->kind == STARTS)
            CALL(c->t, latens_hmm_fit_task, c->data, &c->fit, requests[i], &c->replies[i]);
        else if (c->kind == PARTITIONS)
            CALL(c->t, latens_hmm_partition_task, c->data, NULL, requests[i], &c->replies[i]);
        else if (c->kind == SSM_FIT)
            CALL(c->t, latens_ssm_fit_task, c->t->models->ssm[0], c->data, &c->ssm, &c->search,
                 requests[i], &c->replies[i]);
        else if (c->kind == SSM_CHAINS)
            CALL(c->t, latens_ssm_posterior_task, c->t->models->ssm[0], c->data, &c->ssm,
                 &c->sampler, requests[i], &c->replies[i]);
        else
            CALL(c->t, latens_hmm_posterior_task, c->t->models->hmm[0], c->data, &c->posterior,
                 requests[i], &c->replies[i]);
        replies[i] = c->replies[i];
    }
    return !c->t->status && count <= MOST_REQUESTS;
}

/* A worker's failure cancels the job, and is then the trial's. */
static void settle(cluster *c, latens_status status, const latens_error *error)
{
    if (status && !c->t->status)
        c->t->status = status, c->t->error = *error;
    drop_replies(c);
}

static void spread_fit(trial *t)
{
    const latens_emission emissions[] = {
        {.family = "normal", .columns = (const char *[]){"y"}, .n_columns = 1},
        {.family = "categorical", .columns = (const char *[]){"s"}, .n_columns = 1}};
    rows r;
    cluster c = {t, t->variant, make_rows(&r, "y s", 1), .fit = latens_hmm_fit_defaults()};
    c.fit.n_states = c.fit.restarts = c.fit.max_iter = c.fit.n_emissions = 2;
    c.fit.emissions = emissions;
    latens_workers workers = {carry, &c};
    latens_partitions partitions = {workers, 2, (size_t[]){N_ROWS, N_ROWS}, 2, NULL};
    latens_hmm_fit_options options = c.fit;
    latens_table data = r.table;
    if (c.kind == PARTITIONS)
        options.partitions = &partitions, data.n_rows = 0;
    else
        options.workers = &workers;
    latens_hmm_fitted *fitted = NULL;
    latens_error error;
    settle(&c, latens_hmm_fit(&data, &options, &fitted, &error), &error);
    keep(t, fitted ? fitted->loglik : 0);
    latens_hmm_fit_destroy(fitted);
}

static void spread_chains(trial *t)
{
    rows r;
    cluster c = {t, CHAINS, make_rows(&r, "y n s", 1),
                 .posterior = latens_hmm_posterior_defaults()};
    c.posterior.chains = c.posterior.warmup = c.posterior.draws = 2;
    latens_hmm_posterior_options options = c.posterior;
    options.workers = &(latens_workers){carry, &c};
    latens_hmm_draws *draws = NULL;
    latens_error error;
    settle(&c, latens_hmm_posterior(t->models->hmm[0], c.data, &options, &draws, &error), &error);
    keep(t, draws ? draws->values[0] : 0);
    latens_hmm_posterior_destroy(draws);
}

static void spread_ssm(trial *t)
{
    const latens_ssm *model = t->models->ssm[0];
    rows r;
    cluster c = {t,
                 SSM_FIT + t->variant,
                 make_rows(&r, "y z", 1),
                 .ssm = latens_ssm_defaults(),
                 .search = {.starts = 2, .max_iter = 2},
                 .sampler = {.chains = 2, .draws = 2, .warmup = 2}};
    latens_ssm_search search = c.search;
    latens_ssm_sampler sampler = c.sampler;
    search.workers = sampler.workers = &(latens_workers){carry, &c};
    latens_ssm_profiled profiled = {
        .name = "b", .values = (double[]){0.4, 0.6}, .n_values = 2, .logliks = DOUBLES(t, 2)};
    latens_ssm_drawn drawn = {.params = DOUBLES(t, 8)};
    latens_error error;
    settle(&c,
           c.kind == SSM_FIT
               ? latens_ssm_profile(model, c.data, &c.ssm, &search, &profiled, &error)
               : latens_ssm_posterior(model, c.data, &c.ssm, &sampler, &drawn, &error),
           &error);
}

const job worker_jobs[] = {{"hmm spread", spread_fit, 2},
                           {"hmm chains", spread_chains, 1},
                           {"ssm spread", spread_ssm, 2},
                           {0}};
