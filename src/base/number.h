/* Numbers as text, the same in every locale. */
#ifndef LT_BASE_NUMBER_H
#define LT_BASE_NUMBER_H

#include "base/common.h"

/* The bytes that writing one number may touch; the text itself has at most 24. */
enum { LT_NUMBER_ROOM = 48 };

typedef struct lt_number_text {
    char chars[LT_NUMBER_ROOM];
    size_t length;
} lt_number_text;

/* The shortest text that reads back to the same bits: "3", "0.95", "1e-300", "-inf", "nan". */
lt_number_text lt_format_number(double value);

/* For loops: each writes at `out`, with no terminator, and returns the end of the text. */
char *lt_write_number(char *out, double value);
char *lt_write_count(char *out, uint64_t value);

/* Reads all `length` characters as a decimal number, "inf" or "nan"; false if they are not one.
 * The value is the nearest double. */
bool lt_parse_number(const char *chars, size_t length, double *value) LATENS_MUST_CHECK;

#endif
