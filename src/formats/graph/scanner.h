/* Words, numbers and marks, for the readers of UAI, BIF and Hugin text.
 *
 * The first failure is kept, and from then on the scanner reads as if the text had ended, so a
 * reader need look at `status` only before it acts on what it has read. */
#ifndef LT_FORMATS_GRAPH_SCANNER_H
#define LT_FORMATS_GRAPH_SCANNER_H

#include "base/error.h"
#include "base/text.h"
#include "formats/graph/document.h"

typedef struct lt_syntax {
    const char *marks;    /* characters that end a word and stand alone */
    const char *comments; /* which of % # / start a comment; '/' stands for C's two kinds */
} lt_syntax;

typedef struct lt_scanner {
    const lt_document *document;
    const char *at;
    const char *last;   /* where the last word began */
    const char *origin; /* when `at` is not in the document: the place to give for every failure */
    const char *unclosed; /* the first quote known to have no partner, or NULL */
    uint8_t kinds[256];
    lt_text word;
    latens_status status;
    latens_error *error;
} lt_scanner;

lt_scanner lt_scanner_over(const lt_document *document, lt_syntax syntax, latens_error *error);
void lt_scanner_set_syntax(lt_scanner *scanner, lt_syntax syntax);
void lt_scanner_free(lt_scanner *scanner);

/* Keeps the outcome of a call that was given scanner->error while nothing had failed, and places a
 * failure at `at`. Returns whether all is still well. */
bool lt_scan_check(lt_scanner *scanner, const char *at, latens_status status);
#define lt_scan_fail(scanner, at, ...)                                                             \
    (void)((scanner)->status ||                                                                    \
           lt_scan_check(scanner, at, lt_fail((scanner)->error, LATENS_INPUT, __VA_ARGS__)))
void lt_scan_fail_memory(lt_scanner *scanner);
/* Fails with `expected WHAT, but found ...`. */
void lt_scan_unexpected(lt_scanner *scanner, const char *what);

/* Passes blanks and comments, and returns the next character without taking it; 0 at the end. */
char lt_peek(lt_scanner *scanner);
bool lt_accept(lt_scanner *scanner, char mark);
void lt_expect(lt_scanner *scanner, char mark);
/* Takes the next word if it is `keyword`, in any case. */
bool lt_accept_word(lt_scanner *scanner, const char *keyword);

/* A word, or a string in double quotes with backslash escapes. Valid until the next one is taken,
 * and empty after a failure. */
const char *lt_take_name(lt_scanner *scanner, const char *what);
/* The same, where a bare word may also hold brackets and whatever they enclose, as in (0,5]. */
const char *lt_take_state(lt_scanner *scanner);
size_t lt_take_count(lt_scanner *scanner, const char *what);

/* A finite number that is not negative. One beyond the normal doubles, such as 1e-400, comes back
 * as its log, with *is_log set; it is refused when `is_log` is NULL, unless a double can hold it.
 */
double lt_take_weight(lt_scanner *scanner, bool *is_log);

/* Passes everything up to the next of `ends` that is outside strings, comments and nested
 * braces. `ends` may hold braces and the semicolon. */
void lt_skip_to(lt_scanner *scanner, const char *ends);

#endif
