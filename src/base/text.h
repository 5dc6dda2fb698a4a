/* Building text, and finding the name that a misspelling was meant to be. */
#ifndef LT_BASE_TEXT_H
#define LT_BASE_TEXT_H

#include "base/common.h"

/* Start from {0}. After a failed allocation, additions do nothing and lt_text_finish reports it. */
typedef struct lt_text {
    char *chars; /* terminated, or NULL while empty */
    size_t length, capacity;
    bool failed;
} lt_text;

void lt_text_add(lt_text *text, const char *chars, size_t length);
void lt_text_printf(lt_text *text, const char *format, ...) LT_PRINTF(2, 3);
/* Hands the characters over, to be freed with lt_free, and leaves `text` empty. */
latens_status lt_text_finish(lt_text *text, char **chars, latens_error *error) LATENS_MUST_CHECK;

/* As strcasecmp and strncasecmp, but the same in every locale: Turkish does not pair I with i. */
int lt_compare_folded(const char *a, const char *b);
int lt_compare_folded_start(const char *a, const char *b, size_t length);

/* The bytes of the first character, or 0 where it is not well-formed UTF-8 (RFC 3629). */
size_t lt_character_length(const char *chars);

/* The position of the name that differs from `word` by only a slip or two (case aside), or
 * SIZE_MAX. NULL names are passed over. */
size_t lt_nearest_name(const char *word, const char *const *names, size_t n_names);

/* For messages: `"a", "b", "c"`, ending in `...` when they do not all fit. */
typedef struct lt_name_list {
    char chars[256];
} lt_name_list;
lt_name_list lt_list_names(const char *const *names, size_t n_names);

#endif
