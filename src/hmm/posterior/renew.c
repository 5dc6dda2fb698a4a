/* Drawing the parameters given the states. */
#include "base/error.h"
#include "hmm/posterior/conjugate.h"

#include <math.h>
#include <string.h>

latens_status lt_hmm_from_numbers(const lt_hmm_conjugate *c, const double *numbers,
                                  latens_hmm **model, latens_error *error)
{
    _Alignas(LT_ALIGNMENT) char buffer[2048];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    latens_hmm_spec spec = *c->spec;
    latens_emission *emissions =
        lt_arena_copy(&arena, spec.emissions, spec.n_emissions, sizeof *emissions);
    spec.emissions = emissions, spec.initial = numbers, spec.transition = numbers + c->n_states;
    numbers += c->n_states * (c->n_states + 1);
    for (size_t e = 0; emissions && e < spec.n_emissions; e++) {
        latens_parameter *parameters = lt_arena_copy(&arena, emissions[e].parameters,
                                                     emissions[e].n_parameters, sizeof *parameters);
        emissions[e].parameters = parameters;
        for (size_t u = 0; parameters && u < emissions[e].n_parameters; u++) {
            parameters[u].values = numbers;
            numbers += lt_hmm_parameter_size(&parameters[u]);
        }
    }
    latens_status status =
        arena.failed ? lt_fail_memory(error) : latens_hmm_create(&spec, model, error);
    lt_arena_free(&arena);
    return status;
}

/* Draws from dirichlet(alpha). Where alpha is 0, so is the result. */
static void renew_probabilities(size_t n, const double *alpha, lt_draws *draws, double *probs)
{
    lt_count_core.draw(&(latens_prior){.pair = &lt_pairs[LT_DIRICHLET_CATEGORICAL], .dim = n},
                       alpha, &(lt_draws){1, 1, draws->source, probs, draws->work});
    draws->source.draw += 2 * (uint32_t)n;
}

static void renew_chain(const lt_hmm_conjugate *c, const int32_t *path, lt_draws *draws,
                        const double *worth, double *alpha, double *numbers)
{
    const size_t n = c->n_states, n_sequences = c->data->lengths ? c->data->n_sequences : 1;
    memcpy(alpha, c->alpha, (n + n * n) * sizeof *alpha);
    for (size_t s = 0, first = 0, length; s < n_sequences; s++, first += length) {
        length = c->data->lengths ? c->data->lengths[s] : c->data->n_rows;
        for (size_t t = first, from = 0; t < first + length; t++) {
            alpha[from * n + (size_t)path[t]] += worth && from ? worth[from - 1] : 1;
            from = (size_t)path[t] + 1;
        }
    }
    for (size_t row = 0; row <= n; row++)
        renew_probabilities(n, alpha + row * n, draws, numbers + row * n);
}

static latens_status gather(const lt_hmm_conjugate *c, const lt_hmm_pair *pair, const int32_t *path,
                            const double *worth, lt_summarizer *summarizer, double *statistics,
                            latens_error *error)
{
    lt_block *block = &summarizer->block;
    const size_t n = c->n_states, n_rows = c->data->n_rows;
    for (size_t first = 0; first < n_rows; first += LT_BLOCK_ROWS) {
        for (size_t k = 0; k < n; k++) {
            latens_status status = lt_bayes_rows_load(
                &pair->rows, first, lt_min(LT_BLOCK_ROWS, n_rows - first), block, error);
            if (status)
                return status;
            const double weight = worth ? worth[k] : 1;
            for (size_t i = 0; i < block->n; i++)
                block->weights[i] *= path[first + i] == (int32_t)k ? weight : 0;
            lt_summarize_block(pair->prior, summarizer,
                               statistics + k * lt_statistics_size(pair->prior));
        }
    }
    return LATENS_OK;
}

static latens_status renew_pair(const lt_hmm_conjugate *c, const lt_hmm_pair *pair,
                                const int32_t *path, const double *worth, lt_draws *draws,
                                double *numbers, lt_arena *arena, latens_error *error)
{
    const latens_prior *prior = pair->prior;
    const size_t size = lt_statistics_size(prior), n_components = prior->layout.n_components;
    lt_summarizer summarizer = lt_summarizer_new(prior, c->data->n_rows, arena);
    double *statistics = LT_ZEROED(arena, double, c->n_states *size);
    double *after = LT_NEW(arena, double, prior->n_state);
    double *unknowns = LT_NEW(arena, double, n_components + prior->n_draw_work);
    latens_status status = arena->failed
                               ? lt_fail_memory(error)
                               : gather(c, pair, path, worth, &summarizer, statistics, error);
    for (size_t k = 0; k < c->n_states && !status; k++) {
        lt_state_after(prior, statistics + k * size, after, summarizer.work);
        if (prior->layout.categorical) {
            renew_probabilities(prior->dim, after, draws,
                                numbers + pair->offsets[0] + k * pair->steps[0]);
            continue;
        }
        lt_draws one = {1, 1, draws->source, unknowns, unknowns + n_components};
        prior->pair->core->draw(prior, after, &one);
        draws->source = one.source;
        if (prior->pair->id == LT_NORMAL_INVERSE_GAMMA)
            unknowns[1] = sqrt(unknowns[1]);
        for (size_t u = 0; u < 2; u++)
            memcpy(numbers + pair->offsets[u] + k * pair->steps[u], unknowns + u * pair->sizes[0],
                   pair->sizes[u] * sizeof *numbers);
    }
    return status;
}

latens_status lt_hmm_renew(const lt_hmm_conjugate *c, const int32_t *path, const double *worth,
                           lt_stream stream, double *numbers, latens_error *error)
{
    _Alignas(LT_ALIGNMENT) char buffer[32768];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    lt_draws *draws = &(lt_draws){.source = {.stream = stream}, .work = (double[3]){0}};
    double *alpha = LT_NEW(&arena, double, c->n_states *(c->n_states + 1));
    latens_status status = alpha ? LATENS_OK : lt_fail_memory(error);
    if (!status)
        renew_chain(c, path, draws, worth, alpha, numbers);
    for (size_t i = 0; i < c->n_pairs && !status; i++)
        status = renew_pair(c, &c->pairs[i], path, worth, draws, numbers, &arena, error);
    lt_arena_free(&arena);
    return status;
}
