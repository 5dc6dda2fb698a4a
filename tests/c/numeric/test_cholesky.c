#include "numeric/cholesky.h"
#include "support/testing.h"

TEST(a_known_factor_is_found_in_place_and_inverted)
{
    double matrix[] = {4, 12, -16, 12, 37, -43, -16, -43, 98}, inverse[9];
    const double expected[] = {2, 0, 0, 6, 1, 0, -8, 5, 3};
    const double expected_inverse[] = {0.5, 0, 0, -3, 1, 0, 19.0 / 3, -5.0 / 3, 1.0 / 3};
    assert_int_equal(lt_cholesky(3, matrix, matrix), 3);
    lt_invert_lower(3, matrix, inverse);
    for (size_t i = 0; i < 9; i++) {
        assert_close(matrix[i], expected[i], 0);
        assert_close(inverse[i], expected_inverse[i], 1e-15);
    }
}

TEST(a_dependent_column_is_named_in_any_units_and_can_be_raised)
{
    const double units[] = {1e-12, 0.3, 1e16};
    for (size_t u = 0; u < LT_COUNT(units); u++) {
        double matrix[] = {1, 3, 1, 3, 9, 3, 1, 3, 7}, factor[9];
        for (size_t i = 0; i < 9; i++)
            matrix[i] *= units[u];
        assert_int_equal(lt_cholesky(3, matrix, factor), 1);
        assert_true(lt_cholesky_raise(3, matrix, NULL, factor));
        assert_int_equal(lt_cholesky(3, matrix, factor), 3);
        assert_close(matrix[4] / units[u], 9, 1e-10);
    }
}

TEST(raising_touches_only_what_is_below_its_floor)
{
    double matrix[] = {4, 2, 2, 2}, factor[4];
    assert_false(lt_cholesky_raise(2, matrix, (const double[]){1, 0.5}, factor));
    assert_true(lt_cholesky_raise(2, matrix, (const double[]){1, 3}, factor));
    assert_close(matrix[0], 4, 0);
    assert_close(matrix[3], 10, 0);
    assert_close(factor[3], 3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_factor_is_found_in_place_and_inverted),
        cmocka_unit_test(a_dependent_column_is_named_in_any_units_and_can_be_raised),
        cmocka_unit_test(raising_touches_only_what_is_below_its_floor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
