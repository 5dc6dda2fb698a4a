#include "jobs/jobs.h"

#include <string.h>
#include <unistd.h>

/* U is the most unknowns of any pair. */
enum { U = 8, BINOMIAL = 1, MULTINOMIAL = 5, POISSON = 6, REGRESSION = 11 };

static const char *const pairs[N_PRIORS][2] = {
    {"beta_bernoulli(1, 2)", "b"},
    {"beta_binomial(1, 2)", "b"},
    {"beta_geometric(3, 2)", "n"},
    {"beta_neg_binomial(3, 2, size=4)", "n"},
    {"dirichlet_categorical([1, 2], symbols=[a, 'b'])", "s"},
    {"dirichlet_multinomial([1, 2])", "n b"},
    {"gamma_poisson(2, rate=1)", "n"},
    {"gamma_exponential(2, 1)", "w"},
    {"normal_normal(0, 2, 1)", "y"},
    {"normal_inverse_gamma(0, 1, 2, 2)", "y"},
    {"normal_inverse_wishart([0, 0], 1, 4, [[2, 1], [1, 2]])", "w n"},
    {"linear_regression([0, 0], 1, 2, 2)", "y"},
    {"pareto_uniform(2, 9)", "w"}};

latens_prior *make_prior(trial *t)
{
    latens_prior *prior = NULL;
    CALL(t, latens_prior_parse, pairs[t->variant][0], &prior);
    return prior;
}

static latens_bayes_data data_for(const trial *t, rows r[2], size_t n_sequences)
{
    const latens_column *w = make_rows(&r[1], "w", 1)->columns;
    return (latens_bayes_data){.table = *make_rows(r, pairs[t->variant][1], n_sequences),
                               .trials = t->variant == BINOMIAL ? w : NULL,
                               .exposure = t->variant == POISSON ? w : NULL,
                               .covariates = t->variant == REGRESSION ? w : NULL,
                               .n_covariates = t->variant == REGRESSION};
}

static void keep_and_destroy(trial *t, latens_prior **prior)
{
    char *text = NULL;
    CALL(t, latens_prior_format, *prior, &text);
    keep_text(t, &text);
    latens_prior_destroy(*prior);
    *prior = NULL;
}

static void store(trial *t)
{
    const latens_prior *shared = t->models->prior[t->variant];
    const char *path = scratch_file(t, "json");
    latens_prior *prior = make_prior(t);
    keep_and_destroy(t, &prior);
    CALL(t, latens_prior_create, latens_prior_describe(shared), &prior);
    keep_and_destroy(t, &prior);
    char *text = NULL;
    if (TRY(t, latens_prior_to_json, shared, &text))
        CALL(t, latens_prior_from_json, text, strlen(text), &prior);
    keep_text(t, &text);
    keep_and_destroy(t, &prior);
    if (TRY(t, latens_prior_save, shared, path)) {
        CALL(t, latens_prior_load, path, &prior);
        unlink(path);
    }
    keep_and_destroy(t, &prior);
}

static latens_bayes_summary summary_room(trial *t)
{
    return (latens_bayes_summary){0.9,
                                  DOUBLES(t, 2 * U),
                                  DOUBLES(t, 2 * U),
                                  DOUBLES(t, 2 * U),
                                  DOUBLES(t, 2 * U),
                                  DOUBLES(t, 2 * U)};
}

static void update(trial *t)
{
    static const double three = 3;
    const latens_prior *prior = t->models->prior[t->variant];
    rows r[2];
    latens_bayes_data data = data_for(t, r, 1);
    latens_bayes_summary summary = summary_room(t);
    latens_bayes_setting setting = {
        .trials = t->variant == BINOMIAL || t->variant == MULTINOMIAL ? &three : NULL,
        .covariates = data.n_covariates ? &three : NULL,
        .n_covariates = data.n_covariates};
    latens_prior *posterior = NULL;
    CALL(t, latens_prior_summarize, prior, &summary);
    CALL(t, latens_prior_sample, prior, 2, 1, DOUBLES(t, 2 * U));
    CALL(t, latens_bayes_log_predictive, prior, &data, DOUBLES(t, N_ROWS));
    CALL(t, latens_bayes_sample_predictive, prior, &setting, 2, 1, DOUBLES(t, 4));
    CALL(t, latens_bayes_update, prior, &data, &posterior, DOUBLES(t, 1));
    CALL(t, latens_bayes_log_factor, prior, posterior, &data, DOUBLES(t, 1));
    if (t->variant == POISSON) {
        CALL(t, latens_bayes_log_factor_at, prior, NULL, 0.5, &data, DOUBLES(t, 1));
        CALL(t, latens_bayes_compare, prior, posterior, NULL, 0.9, ROOM(t, latens_comparison, 1));
    }
    keep_and_destroy(t, &posterior);
}

static void merge(trial *t)
{
    const latens_prior *prior = t->models->prior[t->variant];
    const latens_bayes_value totals[] = {{.name = "events", .values = (double[]){3}},
                                         {.name = "exposure", .values = (double[]){2}}};
    rows r[2];
    latens_bayes_data data = data_for(t, r, 1);
    latens_statistics *first = NULL, *second = NULL, *both = NULL;
    latens_prior *posterior = NULL;
    if (TRY(t, latens_statistics_from_rows, prior, &data, &first)) {
        size_t n_values;
        const double *values = latens_statistics_values(first, &n_values);
        if (t->variant == POISSON)
            CALL(t, latens_statistics_from_totals, prior, totals, 2, &second);
        else
            CALL(t, latens_statistics_restore, prior, values, n_values, &second);
    }
    CALL(t, latens_statistics_merge, first, second, &both);
    CALL(t, latens_bayes_absorb, prior, both, &posterior, DOUBLES(t, 1));
    keep_and_destroy(t, &posterior);
    latens_statistics_destroy(first);
    latens_statistics_destroy(second);
    latens_statistics_destroy(both);
}

static void pool(trial *t)
{
    rows r[2];
    latens_bayes_data data = data_for(t, r, 2);
    latens_bayes_summary summary = summary_room(t);
    latens_groups *groups = NULL;
    latens_prior *posterior = NULL;
    CALL(t, latens_bayes_groups, t->models->prior[t->variant], &data, true, &groups);
    CALL(t, latens_groups_summarize, groups, &summary);
    CALL(t, latens_groups_posterior, groups, 1, &posterior);
    keep_and_destroy(t, &posterior);
    latens_groups_destroy(groups);
}

static void find_changes(trial *t)
{
    const latens_prior *prior = t->models->prior[t->variant];
    rows r[2];
    latens_bayes_data data = data_for(t, r, 2);
    latens_changepoint_options options = latens_changepoint_defaults();
    latens_changepoints changes = {.probs = DOUBLES(t, N_ROWS),
                                   .means = DOUBLES(t, N_ROWS * U),
                                   .segments = ROOM(t, int32_t, N_ROWS),
                                   .count_probs = DOUBLES(t, N_ROWS)};
    latens_runs runs = {.probs = DOUBLES(t, N_ROWS), .means = DOUBLES(t, N_ROWS * U)};
    latens_run_filter *filter = NULL;
    CALL(t, latens_bayes_changepoints, prior, &data, &options, &changes);
    options.max_runs = t->variant % 2 * 8;
    CALL(t, latens_bayes_filter_runs, prior, &data, &options, &runs);
    data = data_for(t, r, 1);
    CALL(t, latens_run_filter_create, prior, &options, &filter);
    CALL(t, latens_run_filter_update, filter, &data, &runs);
    SAVE_AND_RESTORE(t, latens_run_filter, filter);
    CALL(t, latens_run_filter_update, filter, &data, &runs);
    latens_run_filter_destroy(filter);
    options = latens_changepoint_defaults();
    options.changes = 2;
    CALL(t, latens_bayes_changepoints, prior, &data, &options, &changes);
}

const job bayes_jobs[] = {
    {"bayes store", store, N_PRIORS},          {"bayes update", update, N_PRIORS},
    {"bayes merge", merge, N_PRIORS},          {"bayes groups", pool, N_PRIORS},
    {"bayes changes", find_changes, N_PRIORS}, {0}};
