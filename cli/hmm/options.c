/* From the words of `hmm fit` to the library's options. */
#include "data/spelling.h"
#include "hmm/shape.h"

#include <string.h>

static void add_items(cli_run *run, cli_list *list, const char *const *items, size_t count)
{
    cli_list longer = {cli_need(run, list->count + count, sizeof *items), list->count + count};
    for (size_t i = 0; i < longer.count; i++)
        longer.items[i] = i < list->count ? list->items[i] : items[i - list->count];
    *list = longer;
}

/* The names in a repeated option, each of which may be several between commas. A comma inside
 * brackets is part of a name. */
static cli_list split_names(cli_run *run, cli_list given)
{
    cli_list names = {0};
    for (size_t i = 0; i < given.count; i++) {
        const size_t size = strlen(given.items[i]) + 1;
        char *text = cli_copy(run, given.items[i], size - 1);
        const char *name = text;
        for (size_t at = 0, depth = 0; at < size; at++) {
            depth += (size_t)(text[at] == '[') - (size_t)(depth && text[at] == ']');
            if (text[at] && (text[at] != ',' || depth))
                continue;
            text[at] = 0;
            add_items(run, &names, &name, 1);
            name = text + at + 1;
        }
    }
    return names;
}

static void read_families(hmm_job *job, hmm_fitting *fitting)
{
    cli_run *run = job->run;
    const size_t count = fitting->options.n_emissions = fitting->families.count;
    fitting->options.emissions = fitting->emissions = cli_need(run, count, sizeof(latens_emission));
    const cli_list symbols = fitting->symbols ? cli_split(run, fitting->symbols) : (cli_list){0};
    for (size_t i = 0; i < count; i++) {
        const char *text = fitting->families.items[i], *equals = strrchr(text, '=');
        if (equals ? job->columns.count > 0 : count > 1)
            cli_wrong_usage(run, "give one --emission FAMILY with any --column, or else an "
                                 "--emission COLUMN=FAMILY for each column");
        const size_t length = equals ? (size_t)(equals - text) : 0, first = strcspn(text, "=");
        if (first < length && memchr(text + first, ',', length - first))
            cli_wrong_usage(run, "--emission %s holds several families; repeat --emission for each",
                            text);
        const cli_list columns =
            equals ? cli_split(run, cli_copy(run, text, length)) : job->columns;
        latens_emission *emission = &fitting->emissions[i];
        *emission = (latens_emission){equals ? equals + 1 : text, columns.items,
                                      .n_columns = columns.count};
        if (hmm_has_symbols(emission)) {
            emission->symbols = symbols.items;
            emission->n_symbols = symbols.count;
        }
    }
}

typedef void (*setter)(cli_run *run, latens_emission *emission, const char *value);

static void set_lags(cli_run *run, latens_emission *emission, const char *value)
{
    emission->lags = cli_count(run, "lags", value);
}

static void set_components(cli_run *run, latens_emission *emission, const char *value)
{
    emission->n_components = cli_count(run, "components", value);
}

static void set_trials(cli_run *run, latens_emission *emission, const char *value)
{
    const bool is_number = !value[strspn(value, "0123456789_.-")];
    emission->n_trials = is_number ? cli_count(run, "trials", value) : 0;
    emission->trials = is_number ? NULL : value;
}

static void add_covariates(cli_run *run, latens_emission *emission, const char *value)
{
    cli_list all = {(const char **)emission->covariates, emission->n_covariates};
    const cli_list more = split_names(run, (cli_list){&value, 1});
    add_items(run, &all, more.items, more.count);
    emission->covariates = all.items;
    emission->n_covariates = all.count;
}

static bool reads_column(const latens_emission *emission, const char *name, size_t length)
{
    for (size_t i = 0; i < emission->n_columns; i++) {
        if (lt_spells_name(name, length, emission->columns[i]))
            return true;
    }
    return false;
}

/* Each item is VALUE, for every emission, or COLUMN=VALUE, for the one that reads that column. */
static void share_out(cli_run *run, const hmm_fitting *fitting, const char *option, cli_list given,
                      setter set)
{
    for (size_t i = 0; i < given.count; i++) {
        const char *text = given.items[i], *equals = strrchr(text, '=');
        const size_t length = strcspn(text, ",=");
        bool used = false;
        for (size_t e = 0; e < fitting->families.count; e++) {
            if (equals && !reads_column(&fitting->emissions[e], text, length))
                continue;
            set(run, &fitting->emissions[e], equals ? equals + 1 : text);
            used = true;
        }
        if (!used)
            cli_wrong_usage(run, "--%s %s names a column that no --emission or --column does",
                            option, text);
    }
}

static void read_emissions(hmm_job *job, hmm_fitting *fitting)
{
    cli_run *run = job->run;
    read_families(job, fitting);
    share_out(run, fitting, "lags", fitting->lags, set_lags);
    share_out(run, fitting, "components", fitting->components, set_components);
    share_out(run, fitting, "trials", fitting->trials, set_trials);
    share_out(run, fitting, "emission-covariates", fitting->emission_covariates, add_covariates);
    bool is_centred = false;
    for (size_t e = 0; e < fitting->families.count; e++) {
        latens_emission *emission = &fitting->emissions[e];
        emission->centred = fitting->centred && emission->lags;
        is_centred |= emission->centred;
        add_items(run, &fitting->inputs, emission->covariates, emission->n_covariates);
        add_items(run, &fitting->inputs, &emission->trials, emission->trials != NULL);
    }
    if (fitting->centred && !is_centred)
        cli_wrong_usage(run, "--centred needs --lags");
}

static void check_shape(cli_run *run, const hmm_fitting *fitting)
{
    static const char *const shaping[] = {"states",  "emission",
                                          "symbols", "lags",
                                          "centred", "emission-covariates",
                                          "trials",  "components",
                                          "order",   "transition-covariates",
                                          "dwell",   "longest-dwell"};
    if (!fitting->start && (!(fitting->states || fitting->known) || !fitting->families.count))
        cli_wrong_usage(run, "give either --states and --emission, or --start");
    if (cli_given(run, "order") && !fitting->options.order)
        cli_wrong_usage(run, "--order is 0; for states with no memory, use --tied transition");
    for (size_t i = 0; fitting->start && i < LT_COUNT(shaping); i++) {
        if (cli_given(run, shaping[i]))
            cli_wrong_usage(run, "give either --%s or --start, which sets the model's shape",
                            shaping[i]);
    }
}

static void read_range(cli_run *run, hmm_fitting *fitting, const char *dash)
{
    const size_t length = (size_t)(dash - fitting->states);
    const size_t least = cli_count(run, "states", cli_copy(run, fitting->states, length));
    const size_t most = cli_count(run, "states", dash + 1);
    if (!least || most < least || most > LATENS_MAX_STATES)
        cli_wrong_usage(run, "--states %s must run upwards, from 1 or more to %d or less",
                        fitting->states, LATENS_MAX_STATES);
    fitting->compared = cli_need(run, most - least + 1, sizeof(size_t));
    for (size_t count = least; count <= most; count++)
        fitting->compared[fitting->n_compared++] = count;
}

/* Numbers in a list are names only where known states can spell them. */
static void read_states(cli_run *run, hmm_fitting *fitting)
{
    const char *text = fitting->states, *dash = strchr(text, '-');
    const cli_list names = cli_split(run, text);
    if (names.count == 1 && dash && dash > text) {
        read_range(run, fitting, dash);
    } else if (names.count > 1 && !fitting->known && !text[strspn(text, "0123456789, ")]) {
        fitting->compared = cli_need(run, names.count, sizeof(size_t));
        for (size_t i = 0; i < names.count; i++)
            fitting->compared[fitting->n_compared++] = cli_count(run, "states", names.items[i]);
    } else {
        fitting->options.states = names.count > 1 ? names.items : NULL;
        fitting->options.n_states = names.count > 1 ? names.count : cli_count(run, "states", text);
    }
    if (fitting->compared && run->command != &hmm_fit)
        cli_wrong_usage(run, "only fit compares several numbers of --states");
}

static void complete_options(hmm_job *job, hmm_fitting *fitting)
{
    cli_run *run = job->run;
    latens_hmm_fit_options *options = &fitting->options;
    check_shape(run, fitting);
    read_emissions(job, fitting);
    if (fitting->states)
        read_states(run, fitting);
    const cli_list covariates = split_names(run, fitting->transition_covariates),
                   tied = split_names(run, fitting->tied), fixed = split_names(run, fitting->fixed);
    add_items(run, &fitting->inputs, covariates.items, covariates.count);
    options->covariates = covariates.items;
    options->n_covariates = covariates.count;
    options->tied = tied.items;
    options->n_tied = tied.count;
    options->fixed = fixed.items;
    options->n_fixed = fixed.count;
    options->stationary = cli_given(run, "initial");
    options->direct = (latens_when)fitting->direct;
    options->standard_errors = (latens_when)fitting->standard_errors;
    if (cli_given(run, "seed"))
        options->seed = run->seed;
}

static cli_option *shape_options(hmm_job *job, hmm_fitting *fitting, const cli_option *more)
{
    latens_hmm_fit_options *options = &fitting->options;
    const cli_option own[] = {
        {"states", CLI_TEXT, &fitting->states, "K",
         "the number of hidden states, their names as A,B,..., or for fit a range such as 1-6"},
        {"sort-by", CLI_TEXT, &options->sort_by, "mean|spread",
         "what the states, and so their names, rise in (default: the mean)"},
        {"emission", CLI_LIST, &fitting->families, "FAMILY",
         "such as categorical, poisson, normal or multi_normal; to mix families, repeat it as "
         "COLUMN=FAMILY or COLUMN,COLUMN=FAMILY"},
        {"column", CLI_LIST, &job->columns, "NAME",
         "a column to fit; may be repeated (default: all but the ids and dates)"},
        {"symbols", CLI_TEXT, &fitting->symbols, "A,B,...",
         "those of a categorical column, in order (default: the data's, sorted)"},
        {"lags", CLI_LIST, &fitting->lags, "[COLUMN=]N",
         "regress a normal column on this many of its own earlier rows"},
        {"centred", CLI_FLAG, &fitting->centred, NULL,
         "take each lag less the mean of the state at its own row"},
        {"emission-covariates", CLI_LIST, &fitting->emission_covariates, "[COLUMN=]X,...",
         "regress a normal column on these"},
        {"trials", CLI_LIST, &fitting->trials, "[COLUMN=]N",
         "of a binomial column: a number, or the name of the column that holds it"},
        {"components", CLI_LIST, &fitting->components, "[COLUMN=]N", "of a mixture"},
        {"initial", CLI_CHOICE, &fitting->initial, "stationary",
         "start each sequence from the stationary distribution"},
        {"transition-covariates", CLI_LIST, &fitting->transition_covariates, "X,...",
         "columns that move the transitions, read at the row entered"},
        {"order", CLI_COUNT, &options->order, "N", "how many states a transition depends on"},
        {"dwell", CLI_TEXT, &options->dwell, "FAMILY",
         "of the length of a visit: poisson, neg_binomial or categorical"},
        {"longest-dwell", CLI_COUNT, &options->longest_dwell, "N",
         "the rows after which the chance of leaving a state stays the same"},
        {"tied", CLI_LIST, &fitting->tied, "NAME,...", "parameters that all states share"},
        {"fixed", CLI_LIST, &fitting->fixed, "NAME,...",
         "parameters that keep their values in --start, such as sd or 'transition[0]'"},
        {"known", CLI_TEXT, &fitting->known, "COLUMN", "holds the state where that is known"},
        {0}};
    return cli_join(job->run, own, more);
}

void hmm_fitting_parse(hmm_job *job, hmm_fitting *fitting, const cli_option *more)
{
    latens_hmm_fit_options *options = &fitting->options;
    const cli_option search[] = {
        {"start", CLI_TEXT, &fitting->start, "MODEL",
         "start from this model, whose states keep their order and whose zeros stay"},
        {"restarts", CLI_COUNT, &options->restarts, "N",
         "starts to try (default: by the size of the job)"},
        {"max-iter", CLI_COUNT, &options->max_iter, "N", "the most updates of a start"},
        {"tol", CLI_NUMBER, &options->tol, "X",
         "stop when the log-likelihood has less than this to gain"},
        {"direct", CLI_CHOICE, &fitting->direct, "auto|always|never",
         "when to maximise directly instead of by EM"},
        {"standard-errors", CLI_CHOICE, &fitting->standard_errors, "auto|always|never",
         "when to compute them; auto does unless they would cost much more than the fit"},
        {"level", CLI_NUMBER, &options->level, "P", "of the parameters' intervals"},
        {0}};
    cli_parse(job->run, shape_options(job, fitting, cli_join(job->run, search, more)));
    complete_options(job, fitting);
}
