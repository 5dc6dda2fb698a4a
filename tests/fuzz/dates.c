/* A column of dates, one a line. The quick ways of reading them must agree with the plain one. */
#include "data/dates.h"

#include "base/date.h"
#include "data/order.h"
#include "support/fuzzing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct column {
    lt_last_day last[LATENS_DATE_WAYS];
    lt_date_ways ways;
    latens_order by_text, by_way, in_bulk, as_weeks;
} column;

static void check_spelling(double days)
{
    const double year_1000 = -354285, year_9999 = 2932532, second = 1.0 / LT_SECONDS_A_DAY;
    lt_number_text text = lt_format_date(days);
    double again;
    if (days >= year_1000 && days < year_9999)
        require(lt_parse_date(text.chars, text.length, &again) && fabs(again - days) < second);
}

static void check_cell(column *seen, const char *chars, size_t length)
{
    lt_date date;
    double days;
    bool is_date = lt_read_date(chars, length, &date), stands = false;
    require(is_date == latens_is_date(chars, length));
    if (lt_parse_date(chars, length, &days))
        require(is_date && date.days[LT_DAY_FIRST] == days && date.days[LT_MONTH_FIRST] == days);
    for (size_t way = 0; way < LATENS_DATE_WAYS; way++) {
        days = lt_read_next_date(&seen->last[way], chars, length, way);
        require(is_date ? days == date.days[way] : isnan(days));
        stands |= lt_order_scan(&seen->by_way, way, &days, 1) == 1;
    }
    require(stands == latens_order_add_text(&seen->by_text, chars, length));
    require(stands == latens_order_add_texts(&seen->in_bulk, &chars, &length, 1));
    latens_order_add_text(&seen->as_weeks, chars, length);
    if (is_date && lt_settle_date(&date, &seen->ways, &days) != LT_UNREADABLE) {
        require(seen->ways && isfinite(days));
        check_spelling(days);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    column seen = {.ways = LT_ANY_WAY,
                   .by_text.kind = LATENS_TIMES_DAYS,
                   .by_way.kind = LATENS_TIMES_DAYS,
                   .in_bulk.kind = LATENS_TIMES_DAYS,
                   .as_weeks.kind = LATENS_TIMES_CYCLING};
    for (size_t start = 0, length; start < size; start += length + 1) {
        const uint8_t *end = memchr(bytes + start, '\n', size - start);
        length = end ? (size_t)(end - bytes) - start : size - start;
        /* With nothing after it, so that a read past the end is caught. */
        char *cell = malloc(length ? length : 1);
        if (!cell)
            abort();
        memcpy(cell, bytes + start, length);
        check_cell(&seen, cell, length);
        free(cell);
    }
    return 0;
}
