/* latens: inference of what is hidden behind data. This header includes every part. */
#ifndef LATENS_LATENS_H
#define LATENS_LATENS_H

#include <latens/bayes.h>
#include <latens/chain.h>
#include <latens/checkpoint.h>
#include <latens/core.h>
#include <latens/crf.h>
#include <latens/diagnostics.h>
#include <latens/files.h>
#include <latens/graph.h>
#include <latens/graph_fit.h>
#include <latens/hmm.h>
#include <latens/hmm_checking.h>
#include <latens/hmm_posterior.h>
#include <latens/labels.h>
#include <latens/order.h>
#include <latens/plot.h>
#include <latens/ssm.h>
#include <latens/ssm_fit.h>
#include <latens/table.h>
#include <latens/tracks.h>
#include <latens/workers.h>

#endif
