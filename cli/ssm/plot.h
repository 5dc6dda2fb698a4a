/* --plot of filters, smoothers and forecasts. */
#ifndef CLI_SSM_PLOT_H
#define CLI_SSM_PLOT_H

#include "ssm/report.h"

/* Draws a result whose summary came from ssm_new_summary, and then takes the band's quantiles out
 * of that summary. `ess` is NULL for a forecast. Does nothing without --plot. */
latens_status ssm_plot(const ssm_report *report, latens_ssm_summary *summary, const double *ess,
                       const char *estimate, bool exact, latens_error *error) LATENS_MUST_CHECK;

/* With --plot, the summary's probabilities with those of the band after them. */
void ssm_add_band(const ssm_request *request, latens_ssm_summary *summary);

#endif
