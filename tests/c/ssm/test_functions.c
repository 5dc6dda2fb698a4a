/* Models made of C functions. */
#include "ssm/series.h"

#include <string.h>

enum { MOST_IN_BLOCK = 512 };

static latens_ssm_distribution poisson(const double *rates, bool varies)
{
    return (latens_ssm_distribution){"poisson", {{rates, varies}}};
}

static latens_status initial(void *user, const latens_ssm_block *block, double *const *out,
                             latens_error *error)
{
    (void)user;
    latens_ssm_distribution first = poisson(block->params, false);
    return latens_ssm_draw(block, 0, &first, out[0], error);
}

static latens_ssm_distribution next_term(const latens_ssm_block *block, double *rates)
{
    for (size_t i = 0; i < block->n; i++)
        rates[i] = block->past[0][i] + block->past[1][i];
    return poisson(rates, true);
}

static latens_status step(void *user, const latens_ssm_block *block, double *const *out,
                          latens_error *error)
{
    (void)user;
    double rates[MOST_IN_BLOCK];
    latens_ssm_distribution next = next_term(block, rates);
    return latens_ssm_draw(block, 0, &next, out[0], error);
}

static latens_status observe(void *user, const latens_ssm_block *block, double *const *out,
                             latens_error *error)
{
    (void)user;
    latens_ssm_distribution seen = poisson(block->past[1], true);
    return latens_ssm_log_density(block, (latens_ssm_argument){block->cells, false}, &seen, out[0],
                                  error);
}

static latens_status propose(void *user, const latens_ssm_block *block, double *const *out,
                             latens_error *error)
{
    (void)user;
    latens_ssm_distribution near = poisson(block->cells, false);
    latens_status status = latens_ssm_draw(block, 0, &near, out[0], error);
    return status ? status
                  : latens_ssm_log_density(block, (latens_ssm_argument){out[0], true}, &near,
                                           out[1], error);
}

static latens_status step_logpdf(void *user, const latens_ssm_block *block, double *const *out,
                                 latens_error *error)
{
    (void)user;
    double rates[MOST_IN_BLOCK];
    latens_ssm_distribution next = next_term(block, rates);
    return latens_ssm_log_density(block, (latens_ssm_argument){block->proposed[0], true}, &next,
                                  out[0], error);
}

static latens_ssm_functions fibonacci(void)
{
    static const char *const names[] = {"x", "y", "first"};
    static const double first = 5;
    return (latens_ssm_functions){.initial = initial,
                                  .step = step,
                                  .observe = observe,
                                  .states = names,
                                  .n_states = 1,
                                  .columns = names + 1,
                                  .n_columns = 1,
                                  .params = names + 2,
                                  .n_params = 1,
                                  .param_values = &first,
                                  .history = 2};
}

static latens_ssm *model_of(const latens_ssm_functions *functions)
{
    latens_ssm *model = NULL;
    assert_ok(latens_ssm_from_functions(functions, &model, &test_error));
    return model;
}

TEST(plain_and_guided_functions_give_the_exact_likelihood)
{
    latens_ssm_functions functions = fibonacci();
    latens_ssm_options options = options_with(5000, 20);
    for (int guided = 0; guided < 2; guided++) {
        latens_ssm *model = model_of(&functions);
        assert_estimates(model, &fibonacci_data, &options, fibonacci_loglik, 0.02);
        latens_ssm_destroy(model);
        functions.propose = propose;
        functions.step_logpdf = step_logpdf;
    }
}

TEST(blocks_give_the_same_bits_on_any_threads)
{
    latens_ssm_functions functions = fibonacci();
    latens_ssm *model = model_of(&functions);
    latens_ssm_options options = options_with(20001, 1);
    latens_ssm_estimate alone = {0}, shared = {0};
    latens_set_threads(1);
    assert_ok(latens_ssm_loglik(model, &fibonacci_data, &options, &alone, &test_error));
    latens_set_threads(7);
    assert_ok(latens_ssm_loglik(model, &fibonacci_data, &options, &shared, &test_error));
    latens_set_threads(0);
    assert_close(shared.loglik, alone.loglik, 0);
    latens_ssm_destroy(model);
}

TEST(faults_name_their_place)
{
    latens_ssm_functions functions = fibonacci();
    latens_ssm *model = model_of(&functions);
    latens_ssm_options options = options_with(100, 1);
    options.params = &(latens_ssm_param){"first", (double[]){-2}, 1};
    options.n_params = 1;
    latens_ssm_estimate estimate = {0};
    assert_fails(latens_ssm_loglik(model, &fibonacci_data, &options, &estimate, &test_error),
                 LATENS_INPUT, "at time 0");
    assert_non_null(strstr(test_error.message, "-2"));
    latens_ssm_destroy(model);
    functions.propose = propose;
    assert_fails(latens_ssm_from_functions(&functions, &model, &test_error), LATENS_INPUT,
                 "step_logpdf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_and_guided_functions_give_the_exact_likelihood),
        cmocka_unit_test(blocks_give_the_same_bits_on_any_threads),
        cmocka_unit_test(faults_name_their_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
