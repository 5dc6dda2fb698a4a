/* Random models, with the optimiser on and off, against the plain evaluator. */
#include "lang/random_model.h"
#include "lang/rig.h"

/* More than a block, and not a whole number of vectors. */
enum { N_MODELS = 300, N_PARTICLES = 531, N_SHAKES = 5 };
static const size_t judged_particles[] = {0, 77, 530};

typedef row_result path[N_ROWS];

static bool agree(double a, double b, double tolerance)
{
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * (1 + fabs(a));
}

static bool rows_agree(const row_result *a, const row_result *b, double tolerance)
{
    bool all =
        agree(a->report, b->report, tolerance) && agree(a->log_weight, b->log_weight, tolerance);
    for (size_t i = 0; i < LT_COUNT(a->states); i++)
        all &= agree(a->states[i], b->states[i], tolerance);
    return all;
}

/* The rows before the first at which a rounding error could tip a floor or a comparison. */
static size_t evaluate_steady_rows(const random_model *model, size_t particle, path expected)
{
    lt_stream stream = lt_stream_from_seed(RIG_SEED);
    evaluate_model(model, stream, particle, 0, expected);
    size_t steady = N_ROWS;
    for (uint64_t shake = 1; shake <= N_SHAKES; shake++) {
        path shaken;
        evaluate_model(model, stream, particle, shake, shaken);
        for (size_t row = 0; row < steady; row++) {
            if (!rows_agree(&expected[row], &shaken[row], 1e-9))
                steady = row;
        }
    }
    return steady;
}

static void run_compiled(const random_model *model, const char *text, bool unoptimised, path *paths)
{
    rig_open(text, N_PARTICLES, unoptimised);
    rig.moment.dt = 1.0 / STEPS_A_ROW;
    rig.inputs[0] = model->inputs[0];
    assert_ok(rig_run(LANG_INITIAL));
    for (size_t row = 0; row < N_ROWS; row++) {
        rig.inputs[0] = model->inputs[row];
        rig_set_cell("y", model->cells[row][0]);
        rig_set_cell("z", model->cells[row][1]);
        for (size_t i = 0; i < STEPS_A_ROW; i++) {
            assert_ok(rig_run(LANG_STEP));
            rig.moment.t += rig.moment.dt;
        }
        assert_ok(rig_run(LANG_OBSERVE_REPORTED));
        for (size_t k = 0; k < LT_COUNT(judged_particles); k++) {
            size_t particle = judged_particles[k];
            row_result *result = &paths[k][row];
            result->report = rig.reports[0][particle];
            result->log_weight = rig.log_weights[particle];
            for (size_t i = 0; i < LT_COUNT(result->states); i++)
                result->states[i] = rig.history[rig.declared->states[i].offset][particle];
        }
        rig_end_row();
    }
}

/* Returns how many rows were judged. */
static size_t check_model(uint64_t seed)
{
    lt_arena arena = {0};
    random_model model = make_random_model(&arena, seed);
    char *text = random_model_text(&model);
    path compiled[2][LT_COUNT(judged_particles)];
    run_compiled(&model, text, false, compiled[0]);
    run_compiled(&model, text, true, compiled[1]);
    size_t judged = 0;
    for (size_t k = 0; k < LT_COUNT(judged_particles); k++) {
        path expected;
        size_t steady = evaluate_steady_rows(&model, judged_particles[k], expected);
        for (size_t i = 0; i < 2 * steady; i++) {
            if (!rows_agree(&expected[i / 2], &compiled[i % 2][k][i / 2], 1e-8))
                fail_msg("seed %zu differs at row %zu of particle %zu, with the optimiser %s",
                         (size_t)seed, i / 2, judged_particles[k], i % 2 ? "off" : "on");
        }
        judged += steady;
    }
    lt_free(text);
    lt_arena_free(&arena);
    return judged;
}

TEST(random_models_match_the_plain_evaluator)
{
    size_t judged = 0;
    for (uint64_t seed = 0; seed < N_MODELS; seed++)
        judged += check_model(seed);
    size_t all = (size_t)N_MODELS * N_ROWS * LT_COUNT(judged_particles);
    assert_in_range(judged, all / 2, all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_models_match_the_plain_evaluator)};
    return cmocka_run_group_tests(tests, NULL, rig_close);
}
