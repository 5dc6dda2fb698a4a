/* For a reader that has parsed its dates already. */
#ifndef LT_DATA_ORDER_H
#define LT_DATA_ORDER_H

#include "data/dates.h"

/* Adds the next times of a sequence as one way reads them (see lt_date). Returns how many came
 * before that way was ruled out: `count` if it still stands. */
size_t lt_order_scan(latens_order *order, size_t way, const double *times, size_t count);

#endif
