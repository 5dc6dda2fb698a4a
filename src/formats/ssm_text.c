/* State-space models in files. */
#include "base/error.h"
#include "formats/file.h"

#include <latens/ssm.h>

#include <string.h>

/* Enough to show that a file is past the compiler's own limit, without reading it all. */
enum { MOST_READ = 1 << 26 };

latens_status latens_ssm_load(const char *path, latens_ssm **model, latens_error *error)
{
    *model = NULL;
    lt_input input;
    latens_status status = lt_input_open(&input, path, error);
    if (!status)
        status = lt_input_fill(&input, MOST_READ, error);
    if (!status)
        status = latens_ssm_parse(input.next, lt_input_size(&input), input.name, model, error);
    lt_input_close(&input);
    return status;
}

latens_status latens_ssm_save(const latens_ssm *model, const char *path, latens_error *error)
{
    const char *text = latens_ssm_describe(model)->text;
    if (!text)
        return lt_fail(error, LATENS_INPUT, "a model made of functions has no text to save");
    return lt_write_file(path, text, strlen(text), error);
}
