/* A CRF's model file, and data in CRFsuite's format. A form feed divides the first from the second;
 * without one, the bytes are tried as both. */
#include "support/fuzzing.h"

#include <stdlib.h>
#include <string.h>

static latens_crf *read_model(const uint8_t *bytes, size_t size)
{
    latens_crf *model, *again;
    if (!accepted(latens_crf_from_text((const char *)bytes, size, &model, &fuzz_error)))
        return NULL;
    char *first, *second;
    must(latens_crf_to_text(model, &first, &fuzz_error));
    must(latens_crf_from_text(first, strlen(first), &again, &fuzz_error));
    must(latens_crf_to_text(again, &second, &fuzz_error));
    require_same_text(first, second);
    latens_crf_destroy(again);
    return model;
}

static void tag(const latens_crf *model, const latens_crf_data *data)
{
    size_t n_rows = latens_crf_data_describe(data).n_rows;
    double log_z, *probs = calloc(n_rows * latens_crf_describe(model).n_labels + 1, sizeof *probs);
    ran(latens_crf_marginals(model, data, probs, &log_z, &fuzz_error));
    ran(latens_crf_loglik(model, data, &log_z, NULL, &fuzz_error));
    free(probs);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const uint8_t *divide = memchr(bytes, '\f', size);
    size_t start = divide ? (size_t)(divide - bytes) + 1 : 0;
    latens_crf *model = read_model(bytes, divide ? start - 1 : size);
    latens_crf_data *data;
    if (accepted(latens_crf_data_read(file_of(bytes + start, size - start), &data, &fuzz_error))) {
        if (model)
            tag(model, data);
        latens_crf_data_destroy(data);
    }
    latens_crf_destroy(model);
    return 0;
}
