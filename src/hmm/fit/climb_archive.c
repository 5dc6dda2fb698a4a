/* Saving a climb. Expected counts and charts are not stored, but made again from their numbers. */
#include "hmm/fit/climb.h"

#include <string.h>

static void archive_outcomes(lt_archive *archive, const latens_hmm *model,
                             lt_dist_fit_result *outcomes)
{
    for (size_t i = 0; i < model->n_parts * model->n_states; i++)
        outcomes[i] = (lt_dist_fit_result)lt_archive_choice(archive, "outcome", outcomes[i],
                                                            LT_DIST_FIT_EMPTY);
}

static void archive_point(lt_archive *archive, lt_hmm_point *point, const lt_hmm_problem *problem)
{
    if (lt_archive_restoring(archive))
        archive->status = lt_hmm_point_init(point, problem->shape, archive->error);
    if (archive->status)
        return;
    lt_archive_doubles(archive, "numbers", point->model->numbers, point->model->n_numbers);
    archive_outcomes(archive, point->model, point->outcomes);
    if (lt_archive_restoring(archive))
        archive->status = lt_hmm_point_evaluate(point, problem, archive->error);
    lt_archive_double(archive, "objective", &point->objective);
}

/* The spell was opened about the point. This puts its chart back about the base that was read. */
static latens_status restore_chart(lt_hmm_spell *spell, const lt_hmm_problem *problem,
                                   latens_error *error)
{
    lt_hmm_chart *chart = &spell->surface.chart;
    latens_hmm *base = NULL;
    latens_status status = lt_hmm_copy(problem->shape, &base, error);
    if (!status) {
        memcpy(base->numbers, chart->base, chart->n_numbers * sizeof(double));
        status = lt_hmm_refresh(base, error);
    }
    if (!status) {
        const lt_hmm_chart_request request = {
            base, &problem->data, &problem->freedom, spell->information, spell->outcomes, 0};
        lt_hmm_chart_init(chart, &request, &spell->arena);
    }
    latens_hmm_destroy(base);
    return status;
}

static void archive_spell(lt_archive *archive, lt_hmm_climb *climb, const lt_hmm_problem *problem)
{
    if (lt_archive_restoring(archive))
        archive->status = lt_hmm_spell_open(climb, problem, archive->error);
    if (archive->status)
        return;
    lt_hmm_spell *spell = climb->spell;
    lt_hmm_chart *chart = &spell->surface.chart;
    lt_archive_size(archive, "first iteration", &spell->first_iteration, climb->iterations);
    lt_archive_size(archive, "floored", &spell->n_floored, SIZE_MAX);
    lt_archive_doubles(archive, "base", chart->base, chart->n_numbers);
    lt_archive_doubles(archive, "information", spell->information, chart->n_numbers);
    archive_outcomes(archive, problem->shape, spell->outcomes);
    if (lt_archive_restoring(archive))
        archive->status = restore_chart(spell, problem, archive->error);
    lt_archive_allocated(archive, !spell->arena.failed);
    if (lt_archive_require(archive, chart->n_axes, "base") && archive->reading)
        archive->status = lt_hmm_spell_aim(climb, problem, archive->error);
    if (archive->status)
        return;
    lt_archive_doubles(archive, "at", spell->surface.at, chart->n_axes);
    lt_archive_double(archive, "tolerance", &spell->search.options.value_tolerance);
    lt_lbfgs_archive(archive, &spell->search);
}

void lt_hmm_climb_archive(lt_archive *archive, lt_hmm_climb *climb, const lt_hmm_problem *problem)
{
    archive_point(archive, &climb->point, problem);
    lt_archive_size(archive, "iterations", &climb->iterations,
                    lt_archive_room(archive, sizeof(double)));
    if (lt_archive_restoring(archive))
        lt_archive_allocated(archive, lt_reserve(&climb->history, &climb->capacity,
                                                 climb->iterations + 1, sizeof(double)));
    lt_archive_doubles(archive, "history", climb->history, climb->iterations + 1);
    lt_archive_size(archive, "direct iterations", &climb->n_direct, climb->iterations);
    lt_archive_size(archive, "em run", &climb->em_run, climb->iterations);
    lt_archive_flag(archive, "goes direct", &climb->goes_direct);
    lt_archive_flag(archive, "polished", &climb->polished);
    lt_archive_flag(archive, "at rest", &climb->at_rest);
    if (lt_archive_choice(archive, "in a spell", climb->spell != NULL, climb->goes_direct))
        archive_spell(archive, climb, problem);
}
