/* Numbers as people show them. This is for telling that text stands for one, not for storing it. */
#ifndef RM_BASE_AMOUNT_H
#define RM_BASE_AMOUNT_H

#include "base/bytes.h"

/* A finite number, perhaps with grouped thousands, a currency's sign or a per cent sign. */
bool rm_parse_amount(rowmill_bytes text, char point, double *amount);

#endif
