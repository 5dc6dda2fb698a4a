/* Chain conditional random fields, on files in CRFsuite's text format. */
#ifndef CLI_CRF_FAMILY_H
#define CLI_CRF_FAMILY_H

#include "tables/output.h"

#include <latens/crf.h>

#define CRF_DATA_HELP                                                                              \
    "DATA has a line for each row: its label and then its features, with tabs\n"                   \
    "between them. A feature is NAME or NAME:VALUE. A blank line ends a sequence."

extern const cli_command crf_fit, crf_decode, crf_marginals, crf_loglik, crf_evaluate;

#endif
