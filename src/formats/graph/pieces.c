#include "base/number.h"
#include "formats/graph/formats.h"

#include <math.h>
#include <string.h>

void lt_put(lt_text *text, const char *chars)
{
    lt_text_add(text, chars, strlen(chars));
}

void lt_put_number(lt_text *text, const char *before, double value)
{
    lt_number_text number = lt_format_number(value);
    lt_put(text, before);
    lt_text_add(text, number.chars, number.length);
}

void lt_put_weight(lt_text *text, const char *before, double value, bool is_log)
{
    if (!is_log || fabs(value) < 700 || isinf(value)) {
        lt_put_number(text, before, is_log ? exp(value) : value);
        return;
    }
    double decades = value / M_LN10, exponent = floor(decades);
    lt_put_number(text, before, pow(10, decades - exponent));
    lt_text_printf(text, "e%.0f", exponent);
}

void lt_put_quoted(lt_text *text, const char *before, const char *name)
{
    static const char special[] = "\\\"\n\r\t", escapes[] = "\\\"nrt";
    lt_put(text, before);
    lt_put(text, "\"");
    for (const char *c = name; *c; c++) {
        const char *found = strchr(special, *c);
        if (found)
            lt_put(text, "\\");
        lt_text_add(text, found ? &escapes[found - special] : c, 1);
    }
    lt_put(text, "\"");
}
