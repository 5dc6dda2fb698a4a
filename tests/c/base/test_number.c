/* The C library is the oracle: its strtod and printf are exact. */
#include "base/number.h"
#include "support/testing.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef DRAWS
#define DRAWS 20000
#endif

static uint64_t next_bits(void)
{
    static uint64_t bits = 88172645463325252;
    bits ^= bits << 13;
    bits ^= bits >> 7;
    return bits ^= bits << 17;
}

static double from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void check_parse(const char *text)
{
    double value, expected = strtod(text, NULL);
    if (!lt_parse_number(text, strlen(text), &value) || value != expected ||
        signbit(value) != signbit(expected))
        fail_msg("%s is misread", text);
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0')
            zeros++;
        if (*text >= '1' && *text <= '9') {
            count += 1 + (count ? zeros : 0);
            zeros = 0;
        }
    }
    return count;
}

static void check_format(double value)
{
    if (!isfinite(value) || value == 0)
        return;
    lt_number_text text = lt_format_number(value);
    int digits = significant_digits(text.chars);
    char shorter[320], nearest[320];
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    snprintf(nearest, sizeof nearest, "%.*g", digits, value);
    if (strtod(text.chars, NULL) != value || (digits > 1 && strtod(shorter, NULL) == value) ||
        (strtod(nearest, NULL) == value && strtold(nearest, NULL) != strtold(text.chars, NULL)))
        fail_msg("%.17g is written as %s", value, text.chars);
    assert_int_equal(text.length, strlen(text.chars));
    check_parse(text.chars);
}

TEST(layout_changes_at_the_same_sizes_as_in_python)
{
    const char *texts[] = {"0",      "-0",     "3",       "-12.5",  "0.95",
                           "0.0001", "1e-05",  "1.5e-10", "1e-300", "1000000000000000",
                           "1e+16",  "5e-324", "inf",     "-inf",   "1234567890123456.8",
                           "nan",    "1e+23"};
    for (size_t i = 0; i < LT_COUNT(texts); i++) {
        lt_number_text text = lt_format_number(strtod(texts[i], NULL));
        assert_string_equal(text.chars, texts[i]);
    }
}

TEST(formatting_is_shortest_and_nearest)
{
    for (int exponent = -1074; exponent < 1024; exponent++) {
        double power = ldexp(1, exponent);
        check_format(power);
        check_format(nextafter(power, 0));
        check_format(nextafter(power, INFINITY));
    }
    check_format(DBL_MAX);
    for (size_t i = 0; i < DRAWS; i++) {
        check_format(from_bits(next_bits()));
        check_format(ldexp((double)(next_bits() >> 11), -(int)(next_bits() % 70)));
        check_format((double)(next_bits() % 1000000) / 1000);
    }
}

TEST(counts_match_printf)
{
    for (size_t i = 0; i < DRAWS; i++) {
        uint64_t count = i < 2 ? -(uint64_t)i : next_bits() >> i % 64;
        char text[LT_NUMBER_ROOM], expected[32];
        *lt_write_count(text, count) = '\0';
        snprintf(expected, sizeof expected, "%llu", (unsigned long long)count);
        assert_string_equal(text, expected);
    }
}

TEST(parsing_gives_the_nearest_double)
{
    const char *texts[] = {"+1",
                           "1.",
                           ".5",
                           "-0.0",
                           "1E5",
                           "1e400",
                           "1e-400",
                           "0e999",
                           "1e0005",
                           "-Inf",
                           "1.8e308",
                           "1.7976931348623158e308",
                           "00000000000000000000000",
                           "0.000000000000000000000000123"};
    for (size_t i = 0; i < LT_COUNT(texts); i++)
        check_parse(texts[i]);
    for (size_t i = 0; i < DRAWS; i++) {
        char text[64];
        unsigned long long digits = next_bits() >> i % 64;
        snprintf(text, sizeof text, "%llue%d", digits, (int)(next_bits() % 700) - 360);
        check_parse(text);
        snprintf(text, sizeof text, "%.*f", (int)(i % 24), (double)(next_bits() >> 11) * 0x1p-50);
        check_parse(text);
        /* Ties between doubles, and their neighbours. */
        unsigned long long tie = (next_bits() >> 10 | UINT64_C(1) << 53 | 1) << i % 10;
        snprintf(text, sizeof text, "%llu", tie + i % 3 - 1);
        check_parse(text);
        snprintf(text, sizeof text, "%llu.5", tie >> (i % 10 + 1));
        check_parse(text);
    }
}

TEST(other_text_is_no_number)
{
    const char *texts[] = {"",   "-",  ".",   "e5",  "1e",     "1e+",       "1.2.3",    "0x10",
                           " 1", "1 ", "--1", "1,5", "nan(1)", "1234567:9", "1234/6789"};
    double value;
    for (size_t i = 0; i < LT_COUNT(texts); i++)
        assert_false(lt_parse_number(texts[i], strlen(texts[i]), &value));
    assert_true(lt_parse_number("123456789", 2, &value));
    assert_close(value, 12, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layout_changes_at_the_same_sizes_as_in_python),
        cmocka_unit_test(formatting_is_shortest_and_nearest),
        cmocka_unit_test(counts_match_printf),
        cmocka_unit_test(parsing_gives_the_nearest_double),
        cmocka_unit_test(other_text_is_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
