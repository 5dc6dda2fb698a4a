/* Round places along an axis, and their labels. */
#include "base/date.h"
#include "plot/figure.h"

#include <string.h>
#include <time.h>

enum { MOST_TICKS = 24, SECONDS_A_DAY = 86400 };

static double times_power_of_ten(double value, int power)
{
    return power < 0 ? value / pow(10, -power) : value * pow(10, power);
}

static void append(lt_number_text *text, const char *chars)
{
    while (*chars)
        text->chars[text->length++] = *chars++;
}

/* `digits` times ten to the power. */
static lt_number_text decimal(double digits, int power)
{
    char plain[LT_NUMBER_ROOM] = "";
    int count = (int)(lt_write_count(plain, (uint64_t)fabs(digits)) - plain);
    const bool scientific = power < -12 || count + power > 12 || (count + power < -4);
    const int exponent = scientific && digits != 0 ? count + power - 1 : 0;
    if (digits == 0 && (scientific || power > 0))
        power = 0;
    while (scientific && count > 1 && plain[count - 1] == '0')
        count--, power++;
    const int n_whole = count + power - exponent;
    lt_number_text text = {0};
    append(&text, digits < 0 ? "−" : "");
    for (int i = n_whole > 0 ? 0 : n_whole - 1; i < count || i < n_whole; i++) {
        const bool groups = n_whole > 4 && i && i < n_whole && (n_whole - i) % 3 == 0;
        append(&text, i == n_whole ? "." : groups ? "," : "");
        append(&text, (char[]){i >= 0 && i < count ? plain[i] : (char)'0', 0});
    }
    if (exponent) {
        append(&text, "e");
        append(&text, lt_format_number(exponent).chars);
    }
    return text;
}

lt_number_text lt_shown_number(double value, int decimals)
{
    const double digits = round(times_power_of_ten(value, decimals));
    return fabs(digits) < 1e18 ? decimal(digits, -decimals) : lt_format_number(value);
}

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
static double round_step(double least, int *power)
{
    *power = (int)floor(log10(least));
    const double leading = times_power_of_ten(least, -*power);
    *power += leading > 5;
    return leading > 5 || leading <= 1 ? 1 : leading <= 2 ? 2 : 5;
}

typedef struct ticking {
    latens_axis *axis;
    double *places;
    const char **labels;
    lt_arena *arena;
} ticking;

/* False once there can be no more. */
static bool add_tick(const ticking *t, double place, const char *label, size_t length)
{
    if (place > t->axis->high || t->axis->n_ticks == MOST_TICKS)
        return false;
    if (place >= t->axis->low) {
        t->places[t->axis->n_ticks] = place;
        t->labels[t->axis->n_ticks++] = lt_arena_string(t->arena, label, length);
    }
    return true;
}

static void tick_numbers(const ticking *t, double least)
{
    int power;
    const double step =
        round_step(t->axis->scale == LATENS_SCALE_COUNTS ? fmax(least, 1) : least, &power);
    double digits = floor(times_power_of_ten(t->axis->low, -power) / step) * step;
    for (bool more = true; more; digits += step) {
        const lt_number_text label = decimal(digits, power);
        more = add_tick(t, times_power_of_ten(digits, power), label.chars, label.length);
    }
}

static void tick_months(const ticking *t, double least)
{
    int power = 0, step = least <= 1 ? 1 : least <= 2 ? 2 : least <= 3 ? 3 : 6;
    if (least > 6) {
        const double years = round_step(fmax(least / 12, 1), &power);
        step = 12 * (int)times_power_of_ten(years, power);
    }
    struct tm first;
    gmtime_r(&(time_t){(time_t)(t->axis->low * SECONDS_A_DAY)}, &first);
    int month = 12 * (first.tm_year + 1900) / step * step;
    for (bool more = true; more; month += step) {
        struct tm start = {.tm_year = -1900, .tm_mon = month, .tm_mday = 1};
        const double day = (double)timegm(&start) / SECONDS_A_DAY;
        const lt_number_text label = lt_format_date(day);
        more = add_tick(t, day, label.chars, label.length - (step < 12 ? 3 : 6));
    }
}

/* A time of day stands alone, but at the first tick of each date. */
static void tick_seconds(const ticking *t, double step)
{
    double count = ceil(t->axis->low * SECONDS_A_DAY / step), last_day = NAN;
    for (bool more = true; more; count++) {
        const double place = count * step / SECONDS_A_DAY;
        lt_number_text label = lt_format_date(place);
        char *clock = strchr(label.chars, 'T'), *start = label.chars;
        if (clock) {
            *clock = ' ';
            label.chars[label.length - (step < 60 ? 0 : 3)] = 0;
            start = floor(place) == last_day ? clock + 1 : start;
        }
        last_day = floor(place);
        more = add_tick(t, place, start, strlen(start));
    }
}

static void tick_dates(const ticking *t, double least)
{
    static const double steps[] = {1,     2,     5,      15,     30,     60,     120,
                                   300,   900,   1800,   3600,   7200,   10800,  21600,
                                   43200, 86400, 172800, 345600, 604800, 1209600};
    for (size_t i = 0; i < LT_COUNT(steps); i++) {
        if (steps[i] >= 1.2 * least * SECONDS_A_DAY) {
            tick_seconds(t, steps[i]);
            return;
        }
    }
    tick_months(t, least / 30.5);
}

void lt_choose_ticks(latens_axis *axis, double wanted, lt_arena *arena)
{
    if (axis->scale == LATENS_SCALE_NAMES)
        return;
    const ticking t = {axis, LT_NEW(arena, double, MOST_TICKS),
                       LT_NEW(arena, const char *, MOST_TICKS), arena};
    if (!t.places || !t.labels)
        return;
    axis->ticks = t.places;
    axis->tick_labels = t.labels;
    const double span = axis->high - axis->low;
    /* Calendars end at the years 1 and 9999. */
    if (axis->scale == LATENS_SCALE_DATES &&
        (axis->low < -719162 || axis->high > 2932896 || span * SECONDS_A_DAY < 3))
        axis->scale = LATENS_SCALE_NUMBERS;
    /* A round step may leave too few to give a scale. */
    for (int attempt = 0; attempt < 3 && axis->n_ticks < (wanted > 4 ? 3U : 2U); attempt++) {
        const double least = span / (fmax(wanted, 3) * (1 + 0.6 * attempt));
        axis->n_ticks = 0;
        (axis->scale == LATENS_SCALE_DATES ? tick_dates : tick_numbers)(&t, least);
    }
}
