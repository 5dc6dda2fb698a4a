/* Making, saving and restoring an online filter. Its rows pass through online_window.c. */
#include "hmm/online.h"

#include "base/error.h"
#include "hmm/mark.h"
#include "run/container.h"

#include <math.h>
#include <string.h>

enum { LONGEST_LAG = 10000000 };

static size_t size_of(const latens_hmm *model, size_t lag)
{
    const size_t n_numbers =
        2 * model->markov.n_states + lt_hmm_n_readers(model) * lt_hmm_most_kept(model, lag);
    return sizeof(latens_hmm_online) + n_numbers * sizeof(double);
}

latens_status latens_hmm_online_create(const latens_hmm *model, size_t lag,
                                       latens_hmm_online **online, latens_error *error)
{
    *online = NULL;
    if (lag > LONGEST_LAG)
        return lt_fail(error, LATENS_LIMIT, "a lag of %zu is more than the limit of %d", lag,
                       LONGEST_LAG);
    *online = lt_alloc_zeroed(size_of(model, lag), 1);
    if (!*online)
        return lt_fail_memory(error);
    **online = (latens_hmm_online){.model = model, .lag = lag};
    latens_hmm_online_reset(*online);
    return LATENS_OK;
}

void latens_hmm_online_destroy(latens_hmm_online *online)
{
    lt_free(online);
}

void latens_hmm_online_reset(latens_hmm_online *online)
{
    const lt_markov *markov = &online->model->markov;
    online->n_rows = 0;
    online->loglik = 0;
    for (size_t i = 0; i < 2; i++)
        memcpy(online->numbers + i * markov->n_states, markov->log_initial,
               markov->n_states * sizeof(double));
}

size_t latens_hmm_online_n_rows(const latens_hmm_online *online)
{
    return online->n_rows;
}

double latens_hmm_online_loglik(const latens_hmm_online *online)
{
    return online->loglik;
}

static void identify_filter(lt_fingerprint *print, const void *subject)
{
    const latens_hmm_online *online = subject;
    lt_hmm_mark_model(print, "model", online->model);
    lt_mark_count(print, "lag", online->lag);
}

static void archive_belief(lt_archive *archive, const char *name, double *logs, size_t n)
{
    lt_archive_doubles(archive, name, logs, n);
    double top = -INFINITY;
    for (size_t i = 0; i < n; i++)
        top = isnan(logs[i]) ? INFINITY : fmax(top, logs[i]);
    lt_archive_require(archive, isfinite(top), name);
}

/* The kept rows are checked like new ones, whenever they are used. */
static void archive_filter(lt_archive *archive, void *state)
{
    latens_hmm_online *online = state;
    const size_t n = online->model->markov.n_states,
                 room = lt_hmm_most_kept(online->model, online->lag);
    lt_archive_size(archive, "rows", &online->n_rows, SIZE_MAX / 2);
    lt_archive_double(archive, "loglik", &online->loglik);
    archive_belief(archive, "leading", online->numbers, n);
    archive_belief(archive, "trailing", online->numbers + n, n);
    for (size_t i = 0; i < lt_hmm_n_readers(online->model); i++)
        lt_archive_doubles(archive, "column", online->numbers + 2 * n + i * room,
                           lt_min(online->n_rows, room));
}

static lt_packing packing_of(const latens_hmm_online *online)
{
    return (lt_packing){"hmm filter", identify_filter, archive_filter, .state = (void *)online};
}

latens_status latens_hmm_online_save(const latens_hmm_online *online, void **bytes, size_t *size,
                                     latens_error *error)
{
    const lt_packing packing = packing_of(online);
    return lt_pack(&packing, bytes, size, error);
}

latens_status latens_hmm_online_restore(latens_hmm_online *online, const void *bytes, size_t size,
                                        latens_error *error)
{
    latens_hmm_online *fresh;
    latens_status status = latens_hmm_online_create(online->model, online->lag, &fresh, error);
    const lt_packing packing = packing_of(fresh);
    if (!status && !(status = lt_unpack(&packing, bytes, size, error)))
        memcpy(online, fresh, size_of(online->model, online->lag));
    latens_hmm_online_destroy(fresh);
    return status;
}
