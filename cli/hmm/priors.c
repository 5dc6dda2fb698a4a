#include "hmm/priors.h"

#include "bayes/job.h"

#include <string.h>

latens_status hmm_priors_read(cli_run *run, hmm_priors *priors, latens_error *error)
{
    const cli_list texts = priors->texts;
    priors->parsed = LT_ZEROED(&run->arena, latens_prior *, texts.count);
    priors->prior.emissions = (const latens_prior *const *)priors->parsed;
    latens_status status = priors->parsed ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < texts.count && !status; i++) {
        if (strcmp(texts.items[i], "default") == 0)
            continue;
        status = bayes_read_prior(texts.items[i], &priors->parsed[i], error);
        priors->prior.n_emissions = texts.count;
    }
    return status;
}

void hmm_priors_free(hmm_priors *priors)
{
    for (size_t i = 0; priors->parsed && i < priors->texts.count; i++)
        latens_prior_destroy(priors->parsed[i]);
}
