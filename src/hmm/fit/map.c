#include "hmm/fit/map.h"

#include "base/error.h"
#include "numeric/cholesky.h"

#include <math.h>

/* A normal-inverse-gamma prior is a normal-inverse-Wishart one with twice its shape and scale. */
struct wishart {
    size_t dim;
    const double *mean, *scale;
    double kappa, df, factor;
};

static struct wishart wishart_of(const latens_prior *prior)
{
    const size_t dim = prior->dim;
    const double *p = prior->parameters,
                 factor = prior->pair->id == LT_NORMAL_INVERSE_GAMMA ? 2 : 1;
    return (struct wishart){dim, p, p + dim + 2, p[dim], factor * p[dim + 1], factor};
}

latens_status lt_hmm_map_open(lt_hmm_map *map, const latens_hmm *model, const latens_table *table,
                              const latens_hmm_fit_options *options, latens_error *error)
{
    latens_hmm_prior without_zeros = *options->prior;
    without_zeros.keep_zeros = false;
    latens_status status = lt_hmm_conjugate_open(&map->conjugate, model, table, options->partitions,
                                                 &without_zeros, error);
    double least = without_zeros.concentration;
    for (size_t i = 0; i < map->conjugate.n_pairs && !status; i++) {
        const latens_prior *own = map->conjugate.pairs[i].prior;
        for (size_t j = 0; j < own->dim && own->pair->core != &lt_linear_core; j++)
            least = fmin(least, own->parameters[j]);
    }
    if (!status && least < 1)
        return lt_fail(
            error, LATENS_INPUT,
            "a Dirichlet entry or gamma shape of %g makes the posterior infinite at 0, so "
            "it has no mode; use 1 or more, or draw from the posterior",
            least);
    return status;
}

static void set_mode(const lt_hmm_map *map, size_t offset, size_t n, const double *counts,
                     const double *alpha, double *numbers)
{
    const bool *held = map->held + offset;
    double total = 0;
    for (size_t i = 0; i < n; i++)
        total += held[i] ? 0 : counts[i] + alpha[i] - 1;
    for (size_t i = 0; i < n && total >= LT_HMM_NO_COUNT; i++) {
        if (!held[i])
            numbers[offset + i] = (counts[i] + alpha[i] - 1) / total;
    }
}

/* The prior is kappa more rows at its mean, and its scale more in their products. The mode divides
 * those products by rows + df + dim + 2. */
static void set_normal_mode(struct wishart prior, const lt_dist_fixed *current, double *statistics,
                            double *work)
{
    const size_t dim = prior.dim;
    const double *centre = current->parameters, n_rows = statistics[0];
    double *products = statistics + 1 + dim;
    statistics[0] += prior.kappa;
    for (size_t j = 0; j < dim; j++) {
        const double pull = prior.kappa * (prior.mean[j] - centre[j]);
        statistics[1 + j] += pull;
        for (size_t k = 0; k <= j; k++)
            *products++ +=
                pull * (prior.mean[k] - centre[k]) + prior.factor * prior.scale[j * dim + k];
    }
    lt_dist_fit(current, statistics, NULL, NULL, work + dim * (dim + 1), work);
    const double shrink = statistics[0] / (n_rows + prior.df + (double)dim + 2);
    for (size_t i = dim; i < dim * (dim + 1); i++)
        work[i] *= prior.factor == 1 ? shrink : sqrt(shrink);
}

void lt_hmm_map_maximise(const lt_hmm_map *map, latens_hmm *model, const lt_hmm_counts *counts)
{
    const size_t n = model->n_states;
    for (size_t row = 0; row <= n; row++)
        set_mode(map, row * n, n, row ? counts->transition + (row - 1) * n : counts->initial,
                 map->conjugate.alpha + row * n, model->numbers);
    for (size_t i = 0; i < model->n_parts * n; i++) {
        const lt_hmm_part *part = &model->parts[i / n];
        const latens_prior *prior = map->conjugate.pairs[i / n].prior;
        const size_t k = i % n, offset = part->arguments->offset + k * part->arguments->step;
        double *statistics = counts->statistics + part->statistics_offset + k * part->n_statistics;
        if (part->family->symbols) {
            set_mode(map, offset, part->dim, statistics, prior->parameters, model->numbers);
        } else if (prior->pair->id != LT_GAMMA_POISSON) {
            set_normal_mode(wishart_of(prior), &part->by_state[k], statistics, counts->work);
            lt_hmm_part_store(part, counts->work, k, model->numbers);
        } else if (!map->held[offset]) {
            model->numbers[offset] =
                (statistics[1] + prior->parameters[0] - 1) / (statistics[0] + prior->parameters[1]);
        }
    }
}

static double log_powers(const lt_hmm_map *map, const latens_hmm *model, size_t offset, size_t n,
                         const double *alpha)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += map->held[offset + i] || alpha[i] == 1
                   ? 0
                   : (alpha[i] - 1) * log(model->numbers[offset + i]);
    return sum;
}

/* With W the inverse of the covariance's Cholesky factor, and S the scale plus kappa times the
 * square of the mean's distance: (df + dim + 2) log |W| - trace(W S W') / 2. */
static double log_wishart(struct wishart prior, const double *parameters, double *work)
{
    const size_t dim = prior.dim;
    double *factor = work, *inverse = work + dim * dim, sum = 0;
    if (prior.factor != 1)
        *factor = parameters[1];
    else if (lt_cholesky(dim, parameters + dim, factor) < dim)
        return -INFINITY;
    lt_invert_lower(dim, factor, inverse);
    for (size_t i = 0; i < dim; i++) {
        const double *row = inverse + i * dim;
        double distance = 0;
        for (size_t j = 0; j <= i; j++) {
            distance += row[j] * (parameters[j] - prior.mean[j]);
            for (size_t k = 0; k <= i; k++)
                sum -= row[j] * prior.factor * prior.scale[j * dim + k] * row[k] / 2;
        }
        sum += (prior.df + (double)dim + 2) * log(row[i]) - prior.kappa * distance * distance / 2;
    }
    return sum;
}

double lt_hmm_log_prior(const lt_hmm_map *map, const latens_hmm *model, double *work)
{
    const size_t n = model->n_states;
    double sum = log_powers(map, model, 0, n + n * n, map->conjugate.alpha);
    for (size_t i = 0; i < model->n_parts * n; i++) {
        const lt_hmm_part *part = &model->parts[i / n];
        const latens_prior *prior = map->conjugate.pairs[i / n].prior;
        const size_t offset = part->arguments->offset + i % n * part->arguments->step;
        if (prior->pair->core == &lt_linear_core)
            sum += log_wishart(wishart_of(prior), part->by_state[i % n].parameters, work);
        else
            sum += log_powers(map, model, offset, part->dim, prior->parameters);
        if (prior->pair->id == LT_GAMMA_POISSON)
            sum -= prior->parameters[1] * model->numbers[offset];
    }
    return sum;
}
