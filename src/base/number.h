/* Numbers as text, the same in every locale. */
#ifndef LT_BASE_NUMBER_H
#define LT_BASE_NUMBER_H

#include "base/common.h"

typedef struct lt_number_text {
    char chars[32];
    size_t length;
} lt_number_text;

/* The shortest text that reads back to the same bits: "3", "0.95", "1e-300", "-inf", "nan". */
lt_number_text lt_format_number(double value);

/* Reads all `length` characters as a decimal number, "inf" or "nan"; false if they are not one. */
bool lt_parse_number(const char *chars, size_t length, double *value) LATENS_MUST_CHECK;

#endif
