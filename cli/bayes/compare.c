#include "bayes/job.h"
#include "data/table.h"

#include <string.h>

static latens_status write_comparison(cli_run *run, const latens_comparison *found, double level,
                                      latens_error *error)
{
    const latens_column columns[] = {
        {.name = "prob_greater", .values = &found->prob_greater},
        {.name = "difference", .values = &found->difference},
        {.name = "lift", .values = &found->lift},
        {.name = "loss_a", .values = &found->loss_a},
        {.name = "loss_b", .values = &found->loss_b},
        {.name = "difference_lower", .values = &found->difference_lower},
        {.name = "difference_upper", .values = &found->difference_upper},
        {.name = "lift_lower", .values = &found->lift_lower},
        {.name = "lift_upper", .values = &found->lift_upper},
    };
    const cli_rows row = {.n_rows = 1, .columns = columns, .n_columns = LT_COUNT(columns)};
    lt_json_writer *json = NULL;
    latens_status status =
        run->json ? cli_write_json(run, &json, error) : cli_write_rows(run, &row, error);
    if (status || !json)
        return status;
    for (const latens_column *column = columns; column->values != &found->difference_lower;
         column++)
        lt_json_number(json, column->name, *(const double *)column->values);
    lt_json_numbers(json, "difference_interval",
                    (double[]){found->difference_lower, found->difference_upper}, 1, (size_t[]){2});
    lt_json_numbers(json, "lift_interval", (double[]){found->lift_lower, found->lift_upper}, 1,
                    (size_t[]){2});
    lt_json_number(json, "level", level);
    return LATENS_OK;
}

/* The one of two groups whose name makes it the baseline, or NULL. */
static const char *evident_baseline(const char *const *ids)
{
    static const char *const usual[] = {"a", "0", "false", "control", "baseline", "placebo"};
    const bool first = lt_is_one_of(ids[0], usual, LT_COUNT(usual));
    return first == lt_is_one_of(ids[1], usual, LT_COUNT(usual)) ? NULL : ids[!first];
}

/* The posteriors and names of the two groups of DATA, the baseline first. */
static latens_status read_two_groups(bayes_job *job, const char *baseline, latens_prior **sides,
                                     const char **names, latens_error *error)
{
    latens_groups *groups = NULL;
    latens_status status = bayes_start(job, error);
    if (!status)
        status = bayes_read_groups(job, false, &groups, error);
    if (!status && groups->n_groups != 2)
        status = lt_fail(error, LATENS_INPUT, "column \"%s\" makes %zu groups, but two are needed",
                         job->run->by, groups->n_groups);
    if (!status && !baseline && !(baseline = evident_baseline(job->block->ids)))
        status = lt_fail(
            error, LATENS_INPUT,
            "the groups are \"%s\" and \"%s\"; name the one to measure from with --baseline",
            job->block->ids[0], job->block->ids[1]);
    const size_t a = !status && baseline && !strcmp(baseline, job->block->ids[1]);
    for (size_t i = 0; i < 2 && !status; i++) {
        names[i] = job->block->ids[i ^ a];
        status = latens_groups_posterior(groups, i ^ a, &sides[i], error);
    }
    if (!status && baseline && strcmp(baseline, names[0]) != 0)
        status = lt_fail(error, LATENS_INPUT,
                         "there is no group \"%s\"; the groups are \"%s\" and \"%s\"", baseline,
                         names[0], names[1]);
    if (!status)
        cli_note(job->run, "a is \"%s\" and b is \"%s\"", names[0], names[1]);
    latens_groups_destroy(groups);
    return status;
}

static latens_status run_compare(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run};
    double level = LATENS_BAYES_LEVEL;
    const char *of = NULL, *baseline = NULL, *names[2] = {"a", "b"};
    bayes_parse(&job,
                (const cli_option[]){
                    {"level", CLI_NUMBER, &level, "P", "of credible intervals"},
                    {"of", CLI_TEXT, &of, "COMPONENT", "what to compare (default: the first)"},
                    {"baseline", CLI_TEXT, &baseline, "GROUP",
                     "with --by: the group that is a (default: one called A, 0, false, control, "
                     "baseline or placebo)"},
                    {0}},
                true);
    if (baseline && !run->by)
        cli_wrong_usage(run, "--baseline needs --by");
    latens_prior *sides[2] = {0};
    latens_status status =
        run->by ? read_two_groups(&job, baseline, sides, names, error) : LATENS_OK;
    for (size_t i = 0; i < 2 && !run->by && !status; i++)
        status = bayes_read_prior(run->arguments.items[i], &sides[i], error);
    latens_comparison comparison;
    if (!status)
        status = latens_bayes_compare(sides[0], sides[1], of, level, &comparison, error);
    if (!status)
        status = write_comparison(run, &comparison, level, error);
    if (!status && run->plot.path)
        status = latens_plot_posteriors(NULL, (const latens_prior *[]){sides[0], sides[1]}, names,
                                        2, &run->plot.figure, error);
    latens_prior_destroy(sides[0]);
    latens_prior_destroy(sides[1]);
    return bayes_close(&job, status);
}

const cli_command bayes_compare = {
    .name = "compare",
    .arguments = "A B",
    .summary = "Give P(b > a), the difference, the lift and the expected losses",
    .details = "A and B are two posteriors, written like PRIOR. With --by they are instead a\n"
               "PRIOR and DATA of two groups.\n\n" BAYES_PRIOR_HELP,
    .example = "latens bayes compare 'beta_binomial(121, 881)' 'beta_binomial(151, 851)'\n"
               "latens bayes compare 'beta_bernoulli(1, 1)' visits.csv --column bought --by page "
               "--baseline old",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_compare};
