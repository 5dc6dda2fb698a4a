/* The C library is the oracle: it spells each day, by gmtime and strftime. */
#include "data/dates.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static size_t spell(char text[64], const char *format, time_t seconds)
{
    struct tm parts;
    return strftime(text, 64, format, gmtime_r(&seconds, &parts));
}

TEST(every_day_reads_back_in_each_spelling)
{
    static const struct {
        const char *format;
        size_t way;
    } spellings[] = {{"%F", LT_DAY_FIRST},
                     {"%d.%m.%Y", LT_DAY_FIRST},
                     {"%m/%d/%Y", LT_MONTH_FIRST},
                     {"%G-W%V-%u", LT_MONTH_FIRST},
                     {"%A, %B %d, %Y", LT_YEAR_FIRST}};
    for (time_t day = -30000; day < 50000; day++) {
        for (size_t i = 0; i < LT_COUNT(spellings); i++) {
            char text[64];
            lt_date date;
            assert_true(lt_read_date(text, spell(text, spellings[i].format, 86400 * day), &date));
            assert_true(date.days[spellings[i].way] == (double)day);
        }
    }
}

TEST(a_column_of_times_reads_as_each_does_alone)
{
    static const char *const formats[] = {"%FT%T", "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %T GMT"};
    for (size_t i = 0; i < LT_COUNT(formats); i++) {
        lt_last_day last = {0};
        for (time_t seconds = -4000000; seconds < 4000000; seconds += 1237) {
            char text[64];
            lt_date date;
            const size_t length = spell(text, formats[i], seconds);
            const double days = (double)seconds / 86400;
            assert_true(lt_read_date(text, length, &date) && date.days[LT_MONTH_FIRST] == days);
            assert_true(lt_read_next_date(&last, text, length, LT_MONTH_FIRST) == days);
        }
    }
}

TEST(a_repeated_day_may_be_followed_by_more_spaces)
{
    lt_last_day last = {0};
    const char *first = "1/13/1970 6:00", *second = "1/13/1970  12:00";
    assert_true(lt_read_next_date(&last, first, strlen(first), LT_MONTH_FIRST) == 12.25);
    assert_true(lt_read_next_date(&last, second, strlen(second), LT_MONTH_FIRST) == 12.5);
}

TEST(other_text_is_no_date)
{
    static const char *const texts[] = {
        "",          "2024",       "2024.01",  "1.2024",      "2024 1 5",         "1,2,2024",
        "1/2",       "May",        "Q1",       "2024Q5",      "2024-W54",         "2023-02-29",
        "1/2-2024",  "13/13/2024", "20240131", "2024-01-31T", "2024-01-31 25:00", "10.0.0.1",
        "1000-2000", "Mars 2024",  "18-24",    "S1 12"};
    for (size_t i = 0; i < LT_COUNT(texts); i++) {
        if (latens_is_date(texts[i], strlen(texts[i])))
            fail_msg("\"%s\" is read as a date", texts[i]);
    }
}

/* Each start of a date lies in memory of just its size, for the sanitizers to watch. */
TEST(no_byte_past_the_text_is_read)
{
    static const char *const texts[] = {"2024-01-31T12:30:15.5+01:00",
                                        "Wed, 31st Jan 2024 1:30 PM UTC", "2024-01-01/2024-01-07",
                                        "Week 5 2024"};
    for (size_t i = 0; i < LT_COUNT(texts); i++) {
        lt_last_day last = {0};
        for (size_t length = strlen(texts[i]); length; length--) {
            char *copy = malloc(length);
            assert_non_null(copy);
            memcpy(copy, texts[i], length);
            const bool is_date = latens_is_date(copy, length);
            assert_true(is_date == !isnan(lt_read_next_date(&last, copy, length, LT_YEAR_FIRST)));
            assert_true(is_date || texts[i][length]);
            free(copy);
        }
    }
}

static bool add(latens_order *order, const char *text)
{
    return latens_order_add_text(order, text, strlen(text));
}

TEST(times_run_backwards_once_every_way_does)
{
    latens_order order = {.kind = LATENS_TIMES_DAYS};
    assert_true(add(&order, "10/01/2020") && add(&order, "01/02/2020") && add(&order, "unknown"));
    latens_order_restart(&order);
    assert_true(add(&order, "01/02/2019"));
    assert_false(add(&order, "02/01/2019"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_day_reads_back_in_each_spelling),
        cmocka_unit_test(a_column_of_times_reads_as_each_does_alone),
        cmocka_unit_test(a_repeated_day_may_be_followed_by_more_spaces),
        cmocka_unit_test(other_text_is_no_date),
        cmocka_unit_test(no_byte_past_the_text_is_read),
        cmocka_unit_test(times_run_backwards_once_every_way_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
