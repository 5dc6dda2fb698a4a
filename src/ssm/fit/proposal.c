#include "ssm/fit/proposal.h"

#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* Roberts, Gelman and Gilks (1997). */
static const double best_step = 2.38;

lt_proposal lt_proposal_new(size_t n, lt_arena *arena)
{
    size_t area = lt_times(n, n);
    return (lt_proposal){.n = n,
                         .mean = LT_ZEROED(arena, double, n),
                         .walk = LT_ZEROED(arena, double, area),
                         .jump = LT_ZEROED(arena, double, area),
                         .jump_inverse = LT_ZEROED(arena, double, area),
                         .covariance = LT_NEW(arena, double, area),
                         .centre = LT_NEW(arena, double, n)};
}

static const double *draw_of(const lt_history *history, size_t chain, size_t i)
{
    return history->values + chain * history->chain_pitch + i * history->pitch;
}

/* Sets proposal->centre. */
static void average_chain(const lt_proposal *proposal, const lt_history *history, size_t chain)
{
    memset(proposal->centre, 0, proposal->n * sizeof(double));
    for (size_t i = 0; i < history->n_draws; i++) {
        for (size_t j = 0; j < proposal->n; j++)
            proposal->centre[j] += draw_of(history, chain, i)[j] / (double)history->n_draws;
    }
}

static void add_square(const lt_proposal *proposal, const double *point, const double *about,
                       double weight)
{
    for (size_t j = 0; j < proposal->n; j++) {
        for (size_t k = 0; k <= j; k++)
            proposal->covariance[j * proposal->n + k] +=
                weight * (point[j] - about[j]) * (point[k] - about[k]);
    }
}

void lt_proposal_learn(lt_proposal *proposal, const lt_history *history, const double *guesses)
{
    size_t n = proposal->n;
    double moves = 0, n_chains = (double)history->n_chains;
    for (size_t c = 0; c < history->n_chains; c++) {
        for (size_t i = 1; i < history->n_draws; i++)
            moves +=
                memcmp(draw_of(history, c, i), draw_of(history, c, i - 1), n * sizeof(double)) != 0;
    }
    double trust = moves / (moves + 2 * (double)n);
    memset(proposal->mean, 0, n * sizeof(double));
    memset(proposal->covariance, 0, n * n * sizeof(double));
    for (size_t j = 0; j < n; j++)
        proposal->covariance[j * n + j] = (1 - trust) * guesses[j] * guesses[j];
    for (size_t c = 0; c < history->n_chains; c++) {
        average_chain(proposal, history, c);
        for (size_t j = 0; j < n; j++)
            proposal->mean[j] += proposal->centre[j] / n_chains;
        for (size_t i = 0; i < history->n_draws; i++)
            add_square(proposal, draw_of(history, c, i), proposal->centre,
                       trust / (n_chains * (double)history->n_draws));
    }
    lt_cholesky_raise(n, proposal->covariance, NULL, proposal->walk);
    for (size_t c = 0; c < history->n_chains; c++) {
        average_chain(proposal, history, c);
        add_square(proposal, proposal->centre, proposal->mean, 1 / n_chains);
    }
    lt_cholesky_raise(n, proposal->covariance, NULL, proposal->jump);
    lt_invert_lower(n, proposal->jump, proposal->jump_inverse);
}

/* to = from + scale * factor * normals */
static void displace(size_t n, const double *factor, const double *from, const double *normals,
                     double scale, double *to)
{
    for (size_t j = 0; j < n; j++) {
        double sum = 0;
        for (size_t k = 0; k <= j; k++)
            sum += factor[j * n + k] * normals[k];
        to[j] = from[j] + scale * sum;
    }
}

void lt_propose_walk(const lt_proposal *proposal, const double *from, const double *normals,
                     double scale, double *to)
{
    displace(proposal->n, proposal->walk, from, normals,
             scale * best_step / sqrt((double)proposal->n), to);
}

static double jump_log_density(const lt_proposal *proposal, const double *point)
{
    size_t n = proposal->n;
    double distance = 0;
    for (size_t j = 0; j < n; j++) {
        double sum = 0;
        for (size_t k = 0; k <= j; k++)
            sum += proposal->jump_inverse[j * n + k] * (point[k] - proposal->mean[k]);
        distance += sum * sum;
    }
    return -0.5 * (double)(n + LT_JUMP_FREEDOM) * log1p(distance / LT_JUMP_FREEDOM);
}

double lt_propose_jump(const lt_proposal *proposal, const double *from, const double *normals,
                       double *to)
{
    double chi_squared = 0;
    for (size_t i = proposal->n; i < proposal->n + LT_JUMP_FREEDOM; i++)
        chi_squared += normals[i] * normals[i];
    displace(proposal->n, proposal->jump, proposal->mean, normals,
             sqrt(LT_JUMP_FREEDOM / chi_squared), to);
    return jump_log_density(proposal, from) - jump_log_density(proposal, to);
}
