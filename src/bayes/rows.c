#include "bayes/rows.h"

#include "base/error.h"
#include "base/number.h"
#include "data/table.h"

#include <math.h>
#include <string.h>

enum { STRAY_WORDS = LT_BLOCK_ROWS / 64 };

static bool counts_failures(const latens_prior *prior)
{
    return prior->pair->id == LT_BETA_GEOMETRIC || prior->pair->id == LT_BETA_NEG_BINOMIAL;
}

static bool counts_successes(const latens_prior *prior)
{
    return prior->pair->id == LT_BETA_BERNOULLI || prior->pair->id == LT_BETA_BINOMIAL;
}

static latens_status check_roles(const latens_prior *prior, const latens_bayes_data *data,
                                 const char *job, latens_error *error)
{
    const lt_pair *pair = prior->pair;
    const char *extra = data->trials && !counts_successes(prior)                 ? "trials"
                        : data->exposure && pair->id != LT_GAMMA_POISSON         ? "exposure"
                        : data->n_covariates && pair->id != LT_LINEAR_REGRESSION ? "covariates"
                                                                                 : NULL;
    if (extra)
        return lt_fail(error, LATENS_INPUT, "%s takes no %s", pair->name, extra);
    if (data->weights && job)
        return lt_fail(error, LATENS_INPUT, "weights do not apply to %s", job);
    if (!data->trials && pair->id == LT_BETA_BINOMIAL && data->table.n_rows)
        return lt_fail(error, LATENS_INPUT, "beta_binomial needs the trials of each row");
    return LATENS_OK;
}

static latens_status add_input(lt_bayes_rows *rows, lt_row_input input, const latens_column *column,
                               const latens_table *table, lt_arena *arena, latens_error *error)
{
    if (!column)
        return LATENS_OK;
    const bool symbols = rows->prior->layout.categorical && !rows->n_inputs;
    const latens_table alone = {.n_rows = table->n_rows, .columns = column, .n_columns = 1};
    latens_status status = lt_table_check(&alone, error);
    if (!status)
        status = lt_reader_open(&input.reader, column, symbols ? &rows->prior->symbols : NULL,
                                table->codes, arena, error);
    rows->inputs[rows->n_inputs++] = input;
    return status;
}

/* Adds `count` columns of `table` as consecutive features. */
static latens_status add_matched(lt_bayes_rows *rows, lt_row_input input, const latens_table *table,
                                 const char *const *names, size_t count, lt_arena *arena,
                                 latens_error *error)
{
    size_t *positions = LT_NEW(arena, size_t, count);
    if (!positions)
        return lt_fail_memory(error);
    bool named = false;
    for (size_t i = 0; i < table->n_columns; i++)
        named |= names && table->columns[i].name;
    if (!named && table->n_columns != count)
        return lt_fail(error, LATENS_INPUT, "%s reads %zu %s%s, but there %s %zu",
                       rows->prior->pair->name, count, rows->n_inputs ? "covariate" : "column",
                       count == 1 ? "" : "s", table->n_columns == 1 ? "is" : "are",
                       table->n_columns);
    latens_status status = lt_table_match(table, names, count, positions, error);
    for (size_t j = 0; j < count && !status; j++, input.feature++)
        status = add_input(rows, input, &table->columns[positions[j]], table, arena, error);
    return status;
}

latens_prior lt_named_after(const latens_prior *prior, const latens_bayes_data *data,
                            lt_arena *arena)
{
    const bool regression = prior->pair->id == LT_LINEAR_REGRESSION;
    const latens_column *columns = regression ? data->covariates : data->table.columns;
    const size_t count = regression ? data->n_covariates : data->table.n_columns;
    const char **names = prior->spec.names || count < 2 ? NULL : LT_NEW(arena, const char *, count);
    latens_prior named = *prior;
    for (size_t i = 0; names && i < count; i++) {
        if (!(names[i] = columns[i].name))
            return named;
    }
    if (names)
        named.spec.names = names, named.spec.n_names = count;
    return named;
}

static latens_status add_inputs(lt_bayes_rows *rows, const latens_bayes_data *data, lt_arena *arena,
                                latens_error *error)
{
    const latens_prior *prior = rows->prior;
    const lt_pair *pair = prior->pair;
    const latens_table *table = &data->table;
    const size_t n_covariates = prior->layout.n_covariates;
    const bool second = counts_failures(prior) || pair->id == LT_GAMMA_EXPONENTIAL;
    const lt_row_input observed = {.feature = second ? 1 : prior->n_predictors,
                                   .noun = pair->row.name,
                                   .domain = pair->row.domain};
    latens_status status =
        add_matched(rows, observed, table, pair->row.rank ? prior->spec.names : NULL,
                    prior->layout.n_columns, arena, error);
    if (!status && pair->id == LT_LINEAR_REGRESSION) {
        const latens_table covariates = {
            .n_rows = table->n_rows, .columns = data->covariates, .n_columns = data->n_covariates};
        const lt_row_input input = {.feature = prior->dim - n_covariates, .noun = "a covariate"};
        status =
            add_matched(rows, input, &covariates, prior->spec.names, n_covariates, arena, error);
    }
    const lt_row_input others[] = {
        {.feature = 1, .noun = "a number of trials", .domain = LT_DIST_WHOLE},
        {.feature = 1, .noun = "an exposure", .domain = LT_DIST_NONNEGATIVE},
        {.feature = prior->n_features, .noun = "a weight", .domain = LT_DIST_NONNEGATIVE},
    };
    const latens_column *columns[] = {data->trials, data->exposure, data->weights};
    for (size_t i = 0; i < LT_COUNT(others) && !status; i++)
        status = add_input(rows, others[i], columns[i], table, arena, error);
    return status;
}

latens_status lt_bayes_rows_open(lt_bayes_rows *rows, const latens_prior *prior,
                                 const latens_bayes_data *data, const char *job, lt_arena *arena,
                                 latens_error *error)
{
    const latens_table *table = &data->table;
    latens_status status = lt_table_check(table, error);
    if (!status)
        status = check_roles(prior, data, job, error);
    if (status)
        return status;
    *rows = (lt_bayes_rows){.prior = prior,
                            .inputs = LT_NEW(arena, lt_row_input, prior->n_features + 2),
                            .weighted = data->weights,
                            .has_trials = data->trials,
                            .has_exposure = data->exposure,
                            .n_sequences = table->lengths ? table->n_sequences : 1};
    rows->starts = LT_ZEROED(arena, size_t, rows->n_sequences + 1);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t s = 0; s < rows->n_sequences; s++)
        rows->starts[s + 1] =
            rows->starts[s] + (table->lengths ? table->lengths[s] : table->n_rows);
    return table->n_rows ? add_inputs(rows, data, arena, error) : LATENS_OK;
}

lt_block lt_block_new(const latens_prior *prior, size_t capacity, lt_arena *arena)
{
    /* The extra vector keeps a row's features out of each other's cache sets. */
    lt_block block = {.stride = lt_round_up(capacity, LT_MOST_LANES) + LT_MOST_LANES};
    block.features = LT_NEW(arena, double, lt_times(prior->n_features + 1, block.stride));
    if (block.features)
        block.weights = block.features + prior->n_features * block.stride;
    return block;
}

static double *values_of(const lt_block *block, const lt_row_input *input)
{
    return block->features + input->feature * block->stride;
}

static latens_status read_input(const lt_row_input *input, size_t first, const lt_block *block,
                                latens_error *error)
{
    double *values = values_of(block, input);
    if (!input->reader.names)
        return lt_read_numbers(&input->reader, first, block->n, values, error);
    int32_t positions[LT_BLOCK_ROWS];
    const int32_t missing = (int32_t)input->reader.names->count;
    latens_status status = lt_read_positions(&input->reader, first, block->n, positions, error);
    for (size_t i = 0; i < block->n && !status; i++)
        values[i] = positions[i] == missing ? (double)NAN : positions[i];
    return status;
}

/* Checks row i, and clears it if it is missing or has no weight. */
static latens_status screen_row(const lt_bayes_rows *rows, const lt_block *block, size_t i,
                                size_t first, latens_error *error)
{
    bool missing = true;
    for (size_t j = 0; j < rows->prior->layout.n_columns; j++)
        missing &= isnan(values_of(block, &rows->inputs[j])[i]) != 0;
    for (size_t j = 0; j < rows->n_inputs && !missing; j++) {
        const lt_row_input *input = &rows->inputs[j];
        const double x = values_of(block, input)[i];
        const bool holds = lt_dist_domain_holds(input->domain, x);
        if (holds && fabs(x) <= LT_LARGEST_VALUE)
            continue;
        const lt_column_title title = lt_title_of(input->reader.column);
        if (isnan(x))
            return lt_fail_at_row(error, LATENS_INPUT, first + i,
                                  "%s is missing, but the row needs %s; fill it in or drop the row",
                                  title.chars, input->noun);
        return lt_fail_at_row(error, LATENS_INPUT, first + i, "%s is %s, but %s must be %s",
                              title.chars, lt_format_number(x).chars, input->noun,
                              holds ? "at most 1e100 in size" : lt_dist_domain_text(input->domain));
    }
    if (missing || block->weights[i] == 0) {
        for (size_t k = 0; k <= rows->prior->n_features; k++)
            block->features[k * block->stride + i] = 0;
    }
    return LATENS_OK;
}

/* Turns trials into failures, and refuses events that had no chance to happen. */
static latens_status settle_pairs(const lt_bayes_rows *rows, const lt_block *block, size_t first,
                                  latens_error *error)
{
    const struct lt_row_kernels *kernels = LT_KERNELS(lt_row_kernels);
    const bool trials = counts_successes(rows->prior);
    double *x = block->features, *other = x + block->stride;
    if (trials ? kernels->subtract(block->n, x, other)
               : !rows->has_exposure || kernels->all_within(block->n, other, LT_DIST_POSITIVE,
                                                            (uint64_t[STRAY_WORDS]){0}))
        return LATENS_OK;
    for (size_t i = 0; i < block->n; i++) {
        if (trials ? other[i] < 0 : other[i] == 0 && x[i] > 0)
            return lt_fail_at_row(error, LATENS_INPUT, first + i, "%s is %s, but %s%s",
                                  lt_title_of(rows->inputs->reader.column).chars,
                                  lt_format_number(x[i]).chars,
                                  !trials            ? "its exposure is "
                                  : rows->has_trials ? "its trials are only "
                                                     : "without trials it must be 0 or ",
                                  lt_format_number(trials ? other[i] + x[i] : 0).chars);
    }
    return LATENS_OK;
}

latens_status lt_bayes_rows_load(const lt_bayes_rows *rows, size_t first, size_t count,
                                 lt_block *block, latens_error *error)
{
    const struct lt_row_kernels *kernels = LT_KERNELS(lt_row_kernels);
    const latens_prior *prior = rows->prior;
    block->n = count;
    block->skips_peak = rows->skips_peak;
    /* Of the features, only the first two can be constants. */
    for (size_t k = 0; k < lt_min(2, prior->n_features); k++) {
        if (k != rows->inputs->feature)
            kernels->fill(count, counts_failures(prior) ? prior->constant : 1,
                          block->features + k * block->stride);
    }
    kernels->fill(count, 1, block->weights);
    uint64_t strays[STRAY_WORDS] = {0};
    latens_status status = LATENS_OK;
    for (size_t j = 0; j < rows->n_inputs && !status; j++) {
        const lt_row_input *input = &rows->inputs[j];
        double *values = values_of(block, input);
        status = read_input(input, first, block, error);
        memset(values + count, 0, LT_MOST_LANES * sizeof *values);
        if (!status)
            kernels->all_within(
                count, values, values == block->weights ? LT_DIST_POSITIVE : input->domain, strays);
    }
    for (size_t word = 0; word * 64 < count; word++) {
        for (uint64_t left = strays[word]; left && !status; left &= left - 1)
            status =
                screen_row(rows, block, word * 64 + (size_t)__builtin_ctzll(left), first, error);
    }
    return status ? status : settle_pairs(rows, block, first, error);
}
