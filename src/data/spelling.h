/* Names that a person takes for one, though their bytes differ. */
#ifndef LT_DATA_SPELLING_H
#define LT_DATA_SPELLING_H

#include "base/common.h"

/* Whether two names differ at most in letter case and in how Unicode composes their accents. Text
 * that is not UTF-8, or has hundreds of characters, may differ only in the case of ASCII letters.
 */
bool lt_is_same_name(const char *a, const char *b);
/* Likewise, for `length` characters with no terminator. */
bool lt_spells_name(const char *chars, size_t length, const char *name);
/* Equal for any two that are the same name. */
uint32_t lt_hash_name(const char *chars, size_t length);

#endif
