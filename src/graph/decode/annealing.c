/* Local search. A state is drawn in proportion to exp(score / temperature), as the one whose score
 * is best once Gumbel noise is added. A search needs no more than a small table of such noise. */
#include "base/monitor.h"
#include "graph/decode/search.h"
#include "numeric/random.h"
#include "run/driver.h"

#include <math.h>
#include <string.h>

enum { NOISE_BITS = 10, FIRST_ROUND = 8, LONGEST_ROUND = 2048 };

/* A round cools by this factor. */
static const double cooling = 0.15;

typedef struct annealer {
    lt_incumbent *best;
    lt_effort *effort;
    lt_random random;
    double scale; /* of temperatures */
    size_t round, length, sweep;
    double temperature;
    float noise[1 << NOISE_BITS];
} annealer;

/* How far a variable's neighbours sway it: a typical table's range, times the root of their count.
 */
static double typical_sway(const lt_field *field)
{
    double sum = 0, count = 0;
    for (size_t t = 0; t < field->n_tables; t++) {
        sum += sqrt(field->tables[t].most - field->tables[t].least);
        count += field->tables[t].most > field->tables[t].least;
    }
    const double n_links =
        field->width ? 2 * (double)field->n_factors : field->link_start[field->n_variables];
    return (count > 0 ? pow(sum / count, 2) : 1) * sqrt(1 + n_links / (double)field->n_variables);
}

/* Rounds take turns to start warm, cool and hot, since models differ in which suits them. */
static void start_round(annealer *a)
{
    static const double heat[] = {0.35, 0.15, 0.7};
    const size_t left = a->effort->max_iter - a->effort->iterations;
    const size_t doublings = lt_min(a->round, 16);
    a->length = lt_min(lt_min((size_t)FIRST_ROUND << doublings, LONGEST_ROUND), left);
    a->temperature = a->scale * heat[a->round++ % LT_COUNT(heat)];
    a->sweep = 0;
    memcpy(a->best->candidate, a->best->states,
           a->best->problem->field.n_variables * sizeof *a->best->states);
}

static latens_status sweep(annealer *a, latens_error *error)
{
    const lt_field *field = &a->best->problem->field;
    double *scores = a->best->scores;
    /* Zeros can be crossed at first, and then cost more and more. */
    const double zero = -0.7 * a->scale * a->scale / a->temperature;
    uint64_t bits = lt_random_next(&a->random);
    for (size_t v = 0; v < field->n_variables; v++) {
        if (v % 4096 == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
        lt_incumbent_weigh_states(a->best, a->best->candidate, v, zero);
        for (size_t x = 0; x < field->n_states[v]; x++) {
            bits = bits * 6364136223846793005U + 1442695040888963407U; /* Knuth's generator */
            scores[x] += a->temperature * a->noise[bits >> (64 - NOISE_BITS)];
        }
        a->best->candidate[v] = best_state(scores, field->n_states[v]);
    }
    return LATENS_OK;
}

static latens_status anneal_once(void *state, latens_progress *progress, bool *finished,
                                 latens_error *error)
{
    annealer *a = state;
    if (a->sweep == a->length)
        start_round(a);
    latens_status status = sweep(a, error);
    a->temperature *= pow(cooling, 1 / (double)a->length);
    progress->done = ++a->effort->iterations;
    *finished = lt_effort_is_spent(a->effort);
    if (status || ++a->sweep < a->length)
        return status;
    status = lt_incumbent_climb(a->best, a->best->candidate, NULL, error);
    a->effort->converged = !lt_incumbent_offer(a->best, NULL, 0);
    incumbent_rescore(a->best);
    progress->objective = a->best->score.log_weight;
    *finished |= incumbent_is_proved(a->best);
    return status;
}

latens_status lt_anneal(lt_incumbent *best, uint64_t seed, lt_effort *effort, latens_error *error)
{
    latens_status status = lt_incumbent_climb(best, best->states, NULL, error);
    incumbent_rescore(best);
    if (status || incumbent_is_proved(best) || lt_effort_is_spent(effort))
        return status;
    annealer a = {.best = best,
                  .effort = effort,
                  .random = {.stream = lt_stream_from_seed(seed)},
                  .scale = typical_sway(&best->problem->field)};
    for (size_t i = 0; i < LT_COUNT(a.noise); i++)
        a.noise[i] = -logf(-logf(((float)i + 0.5F) / (1 << NOISE_BITS)));
    return lt_run(&(lt_job){.name = "local search", .state = &a, .step = anneal_once}, error);
}
