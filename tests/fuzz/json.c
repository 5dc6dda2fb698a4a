/* The JSON files of hidden Markov models, priors and log-linear models. */
#include "support/fuzzing.h"

#include <string.h>

/* Reads the text as a model of TYPE, which must then read back as it is written. */
#define READ_BACK(TYPE, model, text, size)                                                         \
    if (accepted(TYPE##_from_json(text, size, &(model), &fuzz_error))) {                           \
        __typeof__(model) again;                                                                   \
        char *first, *second;                                                                      \
        must(TYPE##_to_json(model, &first, &fuzz_error));                                          \
        must(TYPE##_from_json(first, strlen(first), &again, &fuzz_error));                         \
        must(TYPE##_to_json(again, &second, &fuzz_error));                                         \
        require_same_text(first, second);                                                          \
        TYPE##_destroy(again);                                                                     \
    }

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *text = (const char *)bytes;
    latens_hmm *hmm = NULL;
    latens_prior *prior = NULL;
    latens_loglinear *loglinear = NULL;
    READ_BACK(latens_hmm, hmm, text, size)
    READ_BACK(latens_prior, prior, text, size)
    READ_BACK(latens_loglinear, loglinear, text, size)
    char *summary;
    if (hmm && ran(latens_hmm_summary(hmm, &summary, &fuzz_error)))
        latens_free(summary);
    latens_hmm_destroy(hmm);
    latens_prior_destroy(prior);
    latens_loglinear_destroy(loglinear);
    return 0;
}
