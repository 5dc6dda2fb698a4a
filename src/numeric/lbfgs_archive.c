/* Saving a search: only the pairs in use, and no padding. */
#include "numeric/lbfgs.h"

#include <string.h>

void lt_lbfgs_archive(lt_archive *archive, void *state)
{
    lt_lbfgs *search = state;
    lt_lbfgs_memory *memory = &search->memory;
    const size_t n = search->problem.n, n_pairs = search->options.n_pairs;
    lt_archive_doubles(archive, "x", search->x, n);
    lt_archive_doubles(archive, "gradient", search->gradient, n);
    lt_archive_double(archive, "value", &search->value);
    lt_archive_double(archive, "gradient norm", &search->gradient_norm);
    lt_archive_size(archive, "iterations", &search->iterations, search->options.max_iterations);
    lt_archive_size(archive, "evaluations", &search->evaluations, SIZE_MAX);
    search->stop =
        (lt_lbfgs_stop)lt_archive_choice(archive, "stop", search->stop, LT_LBFGS_STALLED);

    lt_archive_doubles(archive, "values", memory->values, search->options.period);
    lt_archive_size(archive, "blocked", &memory->n_blocked, SIZE_MAX);
    lt_archive_double(archive, "gain value", &memory->gain_value);
    lt_archive_double(archive, "gain norm", &memory->gain_norm);
    lt_archive_size(archive, "gain iteration", &memory->gain_iteration, search->iterations);
    lt_archive_size(archive, "first pair", &memory->first, n_pairs - 1);
    lt_archive_size(archive, "pairs", &memory->count, n_pairs);
    lt_archive_doubles(archive, "sg", memory->sg, n_pairs);
    lt_archive_doubles(archive, "yg", memory->yg, n_pairs);
    for (size_t k = 0; k < memory->count; k++) {
        const size_t slot = (memory->first + k) % n_pairs;
        if (archive->reading) /* the passes run over the padding too */
            memset(search->pairs + 2 * slot * search->pitch, 0, 2 * search->pitch * sizeof(double));
        lt_archive_doubles(archive, "s", search->pairs + 2 * slot * search->pitch, n);
        lt_archive_doubles(archive, "y", search->pairs + (2 * slot + 1) * search->pitch, n);
        lt_archive_doubles(archive, "sy", memory->sy[slot], n_pairs);
        lt_archive_doubles(archive, "yy", memory->yy[slot], n_pairs);
    }
}
