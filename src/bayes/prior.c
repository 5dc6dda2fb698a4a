/* Making and describing priors. */
#include "base/error.h"
#include "base/text.h"
#include "bayes/pair.h"

#include <math.h>
#include <string.h>

static latens_status find_pair(const char *family, const lt_pair **pair, latens_error *error)
{
    const char *names[LT_N_PAIRS];
    for (size_t i = 0; i < LT_N_PAIRS; i++) {
        *pair = &lt_pairs[i];
        names[i] = lt_pairs[i].name;
        if (family && !strcmp(family, names[i]))
            return LATENS_OK;
    }
    const size_t nearest = family ? lt_nearest_name(family, names, LT_N_PAIRS) : SIZE_MAX;
    if (nearest != SIZE_MAX)
        return lt_fail(error, LATENS_INPUT, "there is no pair \"%.80s\"; did you mean \"%s\"?",
                       family, names[nearest]);
    return lt_fail(error, LATENS_INPUT, "there is no pair \"%.80s\"; the pairs are %s, %s",
                   family ? family : "", lt_list_names(names, LT_N_PAIRS / 2).chars,
                   lt_list_names(names + LT_N_PAIRS / 2, LT_N_PAIRS - LT_N_PAIRS / 2).chars);
}

static const latens_bayes_value *describe_fields(latens_prior *prior,
                                                 const lt_dist_parameter *fields,
                                                 const double *values, size_t *count)
{
    latens_bayes_value *described = LT_NEW(&prior->arena, latens_bayes_value, LT_MOST_FIELDS);
    for (*count = 0; described && fields->name; fields++) {
        described[(*count)++] =
            (latens_bayes_value){fields->name, values, fields->rank, {prior->dim, prior->dim}};
        if (values)
            values += lt_dist_rank_size(fields->rank, prior->dim);
    }
    return described;
}

/* As in "cov[x,y]". The texts share one allocation, since there may be very many. */
static void name_entries(const lt_dist_parameter *unknown, const char *const *axis, size_t dim,
                         const char **names, lt_arena *arena)
{
    const size_t count = lt_dist_rank_size(unknown->rank, dim);
    const bool matrix = unknown->rank == LT_DIST_MATRIX;
    size_t axis_bytes = 0;
    for (size_t i = 0; i < dim; i++)
        axis_bytes += strlen(axis[i]);
    char *next = LT_NEW(arena, char,
                        count *(strlen(unknown->name) + sizeof "[,]") +
                            lt_times(axis_bytes, matrix ? 2 * dim : 1));
    for (size_t i = 0; next && i < count; i++) {
        names[i] = next;
        next = stpcpy(stpcpy(next, unknown->name), "[");
        if (matrix)
            next = stpcpy(stpcpy(next, axis[i / dim]), ",");
        next = stpcpy(stpcpy(next, axis[i % dim]), "]") + 1;
    }
}

/* Names each number of each unknown. */
static void name_components(latens_prior *prior)
{
    lt_arena *arena = &prior->arena;
    latens_prior_layout *layout = &prior->layout;
    const lt_dist_parameter *unknowns = prior->pair->unknowns;
    const size_t dim = prior->dim, n_first = lt_dist_rank_size(unknowns[0].rank, dim);
    const size_t intercept = prior->pair->id == LT_LINEAR_REGRESSION && prior->constant != 0;
    layout->n_components = lt_fields_size(unknowns, dim);
    layout->n_tracked = n_first + (unknowns[1].name && unknowns[1].rank == LT_DIST_SCALAR);
    const char **axis = LT_NEW(arena, const char *, dim);
    const char **names = LT_NEW(arena, const char *, layout->n_components);
    const char **tracked = LT_NEW(arena, const char *, n_first + 1);
    const char *const *given =
        prior->spec.names ? prior->spec.names : lt_names_copy(NULL, dim, arena);
    if (arena->failed)
        return;
    for (size_t i = 0; i < dim; i++)
        axis[i] = i < intercept ? "intercept" : given[i - intercept];
    layout->components = names;
    layout->tracked = tracked;
    for (const lt_dist_parameter *u = unknowns; u->name; u++) {
        if (u->rank == LT_DIST_SCALAR)
            *names = u->name;
        else
            name_entries(u, axis, dim, names, arena);
        names += lt_dist_rank_size(u->rank, dim);
    }
    memcpy(tracked, layout->components, n_first * sizeof *tracked);
    tracked[n_first] = "precision";
}

static latens_status take_names(latens_prior *prior, const char *const *names, size_t n_names,
                                latens_error *error)
{
    const lt_pair *pair = prior->pair;
    const size_t wanted =
        pair->id == LT_LINEAR_REGRESSION ? prior->layout.n_covariates : prior->dim;
    if (names && !pair->names)
        return lt_fail(error, LATENS_INPUT, "%s takes no names", pair->name);
    if (names && n_names != wanted)
        return lt_fail(error, LATENS_INPUT, "%s has %zu %s, but its %s calls for %zu", pair->name,
                       n_names, pair->names, pair->parameters[0].name, wanted);
    for (size_t i = 0; names && i < n_names; i++) {
        if (!names[i])
            return lt_fail(error, LATENS_INPUT, "%s[%zu] is missing", pair->names, i);
    }
    if (!names && !prior->layout.categorical)
        return LATENS_OK;
    const char **copy = lt_names_copy(names, wanted, &prior->arena);
    if (!copy)
        return lt_fail_memory(error);
    prior->spec.names = names ? copy : NULL;
    prior->spec.n_names = names ? wanted : 0;
    return lt_names_index(&prior->symbols, copy, wanted, "name", &prior->arena, error);
}

/* Fills in all but the state's values, given the pair, dim and parameters. */
static latens_status furnish(latens_prior *prior, const char *const *names, size_t n_names,
                             latens_error *error)
{
    const lt_pair *pair = prior->pair;
    prior->n_parameters = lt_fields_size(pair->parameters, prior->dim);
    prior->layout = (latens_prior_layout){
        .n_columns = lt_dist_rank_size(pair->row.rank, prior->dim),
        .names = pair->names,
        .categorical = pair->id == LT_DIRICHLET_CATEGORICAL,
    };
    pair->core->lay_out(prior);
    latens_status status = take_names(prior, names, n_names, error);
    if (status)
        return status;
    prior->state = LT_ZEROED(&prior->arena, double, prior->n_state);
    prior->spec.family = pair->name;
    prior->spec.parameters =
        describe_fields(prior, pair->parameters, prior->parameters, &prior->spec.n_parameters);
    prior->layout.unknowns =
        describe_fields(prior, pair->unknowns, NULL, &prior->layout.n_unknowns);
    if (pair->core == &lt_linear_core && pair->names) {
        prior->spec.factor = prior->state;
        prior->spec.n_factor = prior->n_state;
    }
    name_components(prior);
    return prior->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

const char *lt_plain_to_state(const latens_prior *prior, double *state, double *work)
{
    (void)work;
    memcpy(state, prior->parameters, prior->n_state * sizeof *state);
    return NULL;
}

void lt_plain_to_parameters(const latens_prior *prior, const double *state, double *parameters)
{
    memcpy(parameters, state, prior->n_state * sizeof *state);
}

static bool factor_agrees(const latens_prior *prior, const latens_prior_spec *spec, double *work)
{
    if (!spec->factor || !prior->spec.factor || spec->n_factor != prior->n_state)
        return false;
    for (size_t i = 0; i < prior->n_state; i += prior->n_features + 1) {
        if (!(spec->factor[i] > 0))
            return false;
    }
    memcpy(work, prior->parameters, prior->n_parameters * sizeof *work);
    prior->pair->core->to_parameters(prior, spec->factor, work);
    for (size_t i = 0; i < prior->n_parameters; i++) {
        if (!(fabs(work[i] - prior->parameters[i]) <= 1e-14 * fabs(prior->parameters[i])))
            return false;
    }
    return spec->factor[prior->n_state - 1] > (double)prior->layout.n_columns - 1;
}

static latens_status fill_state(latens_prior *prior, const latens_prior_spec *spec,
                                latens_error *error)
{
    double *work = lt_alloc(lt_max(prior->n_work, prior->n_parameters), sizeof *work);
    if (!work)
        return lt_fail_memory(error);
    const char *fault = NULL;
    if (factor_agrees(prior, spec, work))
        memcpy(prior->state, spec->factor, prior->n_state * sizeof *work);
    else
        fault = prior->pair->core->to_state(prior, prior->state, work);
    lt_free(work);
    return fault ? lt_refuse_fault(prior->pair->name, fault, "definite", error) : LATENS_OK;
}

static latens_prior *new_prior(void)
{
    lt_arena arena = {0};
    latens_prior *prior = LT_ZEROED(&arena, latens_prior, 1);
    if (prior)
        prior->arena = arena;
    return prior;
}

static latens_status hand_over(latens_prior *made, latens_status status, latens_prior **prior)
{
    if (status)
        latens_prior_destroy(made);
    *prior = status ? NULL : made;
    return status;
}

latens_status latens_prior_create(const latens_prior_spec *spec, latens_prior **prior,
                                  latens_error *error)
{
    latens_prior *made = new_prior();
    latens_status status =
        made ? find_pair(spec->family, &made->pair, error) : lt_fail_memory(error);
    if (!status)
        status = lt_gather_fields(made->pair->name, made->pair->parameters, spec->parameters,
                                  spec->n_parameters, &made->dim, &made->parameters, &made->arena,
                                  error);
    if (!status)
        status = furnish(made, spec->names, spec->n_names, error);
    if (!status)
        status = fill_state(made, spec, error);
    return hand_over(made, status, prior);
}

latens_status lt_prior_with_state(const latens_prior *like, const double *state,
                                  latens_prior **prior, latens_error *error)
{
    latens_prior *made = new_prior();
    if (!made)
        return hand_over(made, lt_fail_memory(error), prior);
    made->pair = like->pair;
    made->dim = like->dim;
    made->parameters =
        lt_arena_copy(&made->arena, like->parameters, like->n_parameters, sizeof(double));
    latens_status status = made->parameters
                               ? furnish(made, like->spec.names, like->spec.n_names, error)
                               : lt_fail_memory(error);
    if (status)
        return hand_over(made, status, prior);
    memcpy(made->state, state, made->n_state * sizeof *state);
    if (memcmp((const void *)state, like->state, made->n_state * sizeof *state) != 0)
        made->pair->core->to_parameters(made, state, made->parameters);
    for (size_t i = 0; i < made->n_parameters && !status; i++) {
        if (!isfinite(made->parameters[i]))
            status = lt_fail(error, LATENS_INPUT, "the posterior overflows; rescale the data");
    }
    return hand_over(made, status, prior);
}

void latens_prior_destroy(latens_prior *prior)
{
    if (prior)
        lt_arena_free(&prior->arena);
}

const latens_prior_spec *latens_prior_describe(const latens_prior *prior)
{
    return &prior->spec;
}

const latens_prior_layout *latens_prior_layout_of(const latens_prior *prior)
{
    return &prior->layout;
}
