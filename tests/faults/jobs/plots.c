#include "jobs/jobs.h"

#include <unistd.h>

static const double series[] = {-9, -5, -4, -3.5, -3.2, -3.1, -3.4, -3};

static void keep_figure(trial *t, latens_figure **figure)
{
    char *text = NULL;
    CALL(t, latens_figure_to_svg, *figure, &text);
    keep_text(t, &text);
    latens_figure_destroy(*figure);
    *figure = NULL;
}

/* With a model and its states; with values; with changes; and as residuals. */
static void draw_rows(trial *t)
{
    rows r;
    double *shares = DOUBLES(t, 2 * N_ROWS), *times = DOUBLES(t, N_ROWS);
    int32_t *path = ROOM(t, int32_t, N_ROWS);
    for (size_t row = 0; row < N_ROWS; row++) {
        path[row] = row % 5 < 2;
        shares[2 * row] = 0.2 + 0.6 * path[row], shares[2 * row + 1] = 1 - shares[2 * row];
        times[row] = (double)row;
    }
    latens_timeline_spec spec = {.level = 0.9, .residuals = t->variant == 3};
    latens_timeline_rows past = {.data = *make_rows(&r, t->variant ? "y z" : "y n s", 2),
                                 .sequences = (const char *[]){"one", "two"}};
    const char *const names[] = {"y", "level"};
    if (t->variant == 0) {
        spec.model = t->models->hmm[0], spec.n_states = 2;
        past.probs = shares, past.path = path;
    } else if (t->variant == 1) {
        spec.values = names, spec.n_values = 2, spec.dated = true;
        past.mean = past.sd = past.ess = shares, past.times = times;
    } else if (t->variant == 2) {
        past.changes = shares, past.run_lengths = times, past.segments = path;
    }
    latens_timeline *timeline = NULL;
    latens_figure *figure = NULL;
    CALL(t, latens_timeline_create, &spec, &timeline);
    CALL(t, latens_timeline_add, timeline, &past);
    CALL(t, latens_timeline_plot, timeline, &figure);
    keep_figure(t, &figure);
    latens_timeline_destroy(timeline);
    latens_timeline_rows future = {
        .data.n_rows = 4, .probs = past.probs, .mean = past.mean, .sd = past.sd};
    if (t->variant < 2) {
        past = (latens_timeline_rows){.data = past.data};
        CALL(t, latens_plot_forecast, &spec, &past, &future, &figure);
        keep_figure(t, &figure);
    }
}

static void draw_traces(trial *t)
{
    latens_figure *figure = NULL;
    CALL(t, latens_plot_draws, series, 2, 4, (const char *[]){"rate"}, 1, &figure);
    keep_figure(t, &figure);
    CALL(t, latens_plot_history, series, 6, &figure);
    keep_figure(t, &figure);
    CALL(t, latens_plot_starts, series, 4, false, &figure);
    keep_figure(t, &figure);
    CALL(t, latens_plot_criteria, (size_t[]){1, 2, 3}, series, series + 3, 3, &figure);
    keep_figure(t, &figure);
    latens_ssm_profiled profile = {.name = "rate",
                                   .values = series,
                                   .n_values = 3,
                                   .best.loglik = -1,
                                   .lower = -8,
                                   .upper = -4.5,
                                   .logliks = (double[]){-4, -1, -5}};
    CALL(t, latens_plot_profile, &profile, &figure);
    const char *path = scratch_file(t, "svg");
    if (TRY(t, latens_figure_save, figure, path))
        unlink(path);
    keep_figure(t, &figure);
}

static void draw_distributions(trial *t)
{
    enum { POISSON = 6, NORMAL = 9 };
    latens_figure *figure = NULL;
    latens_graph_list first = {(uint32_t[]){0}, 1};
    CALL(t, latens_plot_marginals, t->models->graph[0], first, (double[]){0.2, 0.3, 0.5}, true,
         &figure);
    keep_figure(t, &figure);
    const latens_prior *prior = t->models->prior[NORMAL];
    CALL(t, latens_plot_posteriors, prior, &prior, NULL, 1, &figure);
    keep_figure(t, &figure);
    rows r;
    latens_bayes_data data = {.table = *make_rows(&r, "n", 2)};
    latens_groups *groups = NULL;
    CALL(t, latens_bayes_groups, t->models->prior[POISSON], &data, false, &groups);
    CALL(t, latens_plot_groups, groups, (const char *[]){"one", "two"}, &figure);
    keep_figure(t, &figure);
    latens_groups_destroy(groups);
}

const job plot_jobs[] = {{"plot rows", draw_rows, 4},
                         {"plot traces", draw_traces, 1},
                         {"plot distributions", draw_distributions, 1},
                         {0}};
