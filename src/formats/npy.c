/* A file is the magic string, two bytes of version, the header's length (2 bytes in version 1, else
 * 4), and a Python dict such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }. */
#include "formats/npy.h"

#include "base/error.h"

#include <string.h>

enum { MAGIC_SIZE = 6, LONGEST_PREAMBLE = 12, LONGEST_HEADER = 4096 };
static const char magic[] = "\x93NUMPY";

static const struct {
    char code[3];
    latens_type type;
} types[] = {{"f8", LATENS_FLOAT64}, {"f4", LATENS_FLOAT32}, {"i8", LATENS_INT64},
             {"i4", LATENS_INT32},   {"i2", LATENS_INT16},   {"i1", LATENS_INT8},
             {"u8", LATENS_UINT64},  {"u4", LATENS_UINT32},  {"u2", LATENS_UINT16},
             {"u1", LATENS_UINT8},   {"b1", LATENS_UINT8}};

bool lt_is_npy(const char *start, size_t length)
{
    return length >= MAGIC_SIZE && !memcmp(start, magic, MAGIC_SIZE);
}

/* Where the value of a quoted key starts; "" when there is none. */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), ": ") : "";
}

static bool parse_type(const char *text, lt_npy *npy)
{
    if (strlen(text) < 5 || text[0] != '\'' || !strchr("<>|=", text[1]) || text[4] != '\'')
        return false;
    for (size_t i = 0; i < LT_COUNT(types); i++) {
        if (!memcmp(text + 2, types[i].code, 2)) {
            npy->type = types[i].type;
            npy->item_size = (size_t)(text[3] - '0');
            npy->big_endian = text[1] == '>';
            return true;
        }
    }
    return false;
}

static bool parse_shape(const char *text, lt_npy *npy)
{
    if (*text++ != '(')
        return false;
    for (; *text >= '0' && *text <= '9'; text += strspn(text, "L, ")) {
        size_t size = 0;
        for (; *text >= '0' && *text <= '9'; text++) {
            if (size >= SIZE_MAX / 10)
                return false;
            size = 10 * size + (size_t)(*text - '0');
        }
        *(npy->n_dims++ ? &npy->n_columns : &npy->n_rows) = size;
    }
    return *text == ')';
}

static latens_status parse_header(const char *name, const char *header, lt_npy *npy,
                                  latens_error *error)
{
    *npy = (lt_npy){.n_columns = 1};
    const char *type = value_of(header, "'descr'"), *order = value_of(header, "'fortran_order'");
    npy->by_columns = !strncmp(order, "True", 4);
    if (!*type || (!npy->by_columns && strncmp(order, "False", 5) != 0) ||
        !parse_shape(value_of(header, "'shape'"), npy))
        return lt_fail(error, LATENS_INPUT, "%s: the .npy header is damaged", name);
    if (!parse_type(type, npy))
        return lt_fail(error, LATENS_INPUT,
                       "%s: the array's type is %.*s; save it as integers, float32 or float64",
                       name, (int)lt_min(strcspn(type, ","), 40), type);
    if (npy->n_dims < 1 || npy->n_dims > 2)
        return lt_fail(error, LATENS_INPUT,
                       "%s: the array has %zu dimensions; save it as (rows) or (rows, columns)",
                       name, npy->n_dims);
    if (lt_times(lt_times(npy->n_columns, npy->item_size), npy->n_rows) == SIZE_MAX)
        return lt_fail(error, LATENS_LIMIT, "%s: the array's shape (%zu, %zu) is too large", name,
                       npy->n_rows, npy->n_columns);
    return LATENS_OK;
}

latens_status lt_npy_read_header(lt_input *input, lt_npy *npy, latens_error *error)
{
    latens_status status = lt_input_fill(input, LONGEST_PREAMBLE + LONGEST_HEADER, error);
    if (status)
        return status;
    const unsigned char *bytes = (const unsigned char *)input->next;
    if (lt_input_size(input) < LONGEST_PREAMBLE || !lt_is_npy(input->next, MAGIC_SIZE))
        return lt_fail(error, LATENS_INPUT, "%s: the .npy header is cut short", input->name);
    if (bytes[6] < 1 || bytes[6] > 3)
        return lt_fail(error, LATENS_INPUT, "%s: .npy version %d is not known", input->name,
                       bytes[6]);
    size_t start = bytes[6] == 1 ? LONGEST_PREAMBLE - 2 : LONGEST_PREAMBLE, length = 0;
    for (size_t i = start; i-- > 8;)
        length = length << 8 | bytes[i];
    if (length > LONGEST_HEADER)
        return lt_fail(error, LATENS_LIMIT, "%s: the .npy header is too long for plain numbers",
                       input->name);
    if (start + length > lt_input_size(input))
        return lt_fail(error, LATENS_INPUT, "%s: the .npy header is cut short", input->name);
    char header[LONGEST_HEADER + 1];
    memcpy(header, bytes + start, length);
    header[length] = '\0';
    input->next += start + length;
    return parse_header(input->name, header, npy, error);
}

void lt_npy_write_header(const lt_npy *npy, char header[LT_NPY_HEADER_SIZE])
{
    enum { START = 10, LENGTH = LT_NPY_HEADER_SIZE - START };
    size_t type = 0;
    while (types[type].type != npy->type)
        type++;
    char columns[32] = "";
    if (npy->n_dims == 2)
        snprintf(columns, sizeof columns, " %zu", npy->n_columns);
    memcpy(header, magic, MAGIC_SIZE); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(header + MAGIC_SIZE, (char[]){1, 0, LENGTH, 0}, 4);
    int used = snprintf(header + START, LENGTH,
                        "{'descr': '<%.2s', 'fortran_order': False, 'shape': (%zu,%s), }",
                        types[type].code, npy->n_rows, columns);
    memset(header + START + used, ' ', (size_t)(LENGTH - used));
    header[LT_NPY_HEADER_SIZE - 1] = '\n';
}
