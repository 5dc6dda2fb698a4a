#include "numeric/random.h"
#include "support/testing.h"

TEST(vector_uniforms_equal_the_library_s_philox)
{
    lt_stream stream = lt_stream_from_seed(0x123456789abcdef);
    const uint64_t first = (UINT64_C(1) << 33) - 37;
    double uniforms[100];
    lt_random_uniforms(stream, first, LT_COUNT(uniforms), uniforms);
    for (uint64_t i = 0; i < LT_COUNT(uniforms); i++) {
        uint64_t position = first + i, counter = position / 16 * 8 + position % 8, bits[2];
        lt_random_place place = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
        lt_random_bits(stream, place, bits);
        assert_close(uniforms[i], lt_uniform_from_bits(bits[position / 8 % 2]), 0);
    }
}

TEST(normals_are_box_and_muller_s_of_the_same_bits)
{
    lt_source source = {lt_stream_from_seed(5), .step = 7, .draw = 3, .attempt = 2, .first = 21};
    double normals[2500];
    lt_source_normals(source, LT_COUNT(normals), normals);
    for (uint32_t i = 0; i < LT_COUNT(normals); i++) {
        uint32_t element = 21 + i;
        uint64_t bits[2];
        lt_random_bits(source.stream, (lt_random_place){element / 16 * 8 + element % 8, 7, 3, 2},
                       bits);
        double radius = sqrt(-2 * log(lt_uniform_from_bits(bits[0])));
        double angle = 2 * M_PI * lt_uniform_from_bits(bits[1]);
        assert_close(normals[i], radius * (element / 8 % 2 ? -sin(angle) : cos(angle)), 1e-14);
    }
}

TEST(uniforms_never_reach_0_or_1)
{
    assert_true(lt_uniform_from_bits(0) > 0);
    assert_true(lt_uniform_from_bits(UINT64_MAX) < 1);
}

TEST(substreams_are_uncorrelated)
{
    enum { N = 20000 };
    lt_stream parent = lt_stream_from_seed(1);
    lt_random a = {.stream = lt_substream(parent, 0)}, b = {.stream = lt_substream(parent, 1)};
    double sum = 0;
    for (size_t i = 0; i < N; i++)
        sum += (lt_random_uniform(&a) - 0.5) * (lt_random_uniform(&b) - 0.5);
    assert_close(sum / N, 0, 4 / (12 * sqrt(N)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_uniforms_equal_the_library_s_philox),
        cmocka_unit_test(normals_are_box_and_muller_s_of_the_same_bits),
        cmocka_unit_test(uniforms_never_reach_0_or_1),
        cmocka_unit_test(substreams_are_uncorrelated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
