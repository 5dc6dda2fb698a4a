#include "base/number.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t plain_locale;

__attribute__((constructor)) static void make_plain_locale(void)
{
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

lt_number_text lt_format_number(double value)
{
    lt_number_text text;
    locale_t previous = uselocale(plain_locale);
    for (int digits = 15; digits <= 17; digits++) {
        text.length = (size_t)snprintf(text.chars, sizeof text.chars, "%.*g", digits, value);
        if (strtod(text.chars, NULL) == value)
            break;
    }
    uselocale(previous);
    return text;
}

bool lt_parse_number(const char *chars, size_t length, double *value)
{
    char copy[512], *end;
    if (!length || length >= sizeof copy)
        return false;
    memcpy(copy, chars, length);
    copy[length] = '\0';
    *value = strtod_l(copy, &end, plain_locale);
    return end == copy + length && !strpbrk(copy, "xX( \t\n\r\v\f");
}
