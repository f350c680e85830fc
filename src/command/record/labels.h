/* Whose attempt it is, and where its record goes. */
#ifndef IDR_RECORD_LABELS_H
#define IDR_RECORD_LABELS_H

#include "watch/attempt.h"

/* The attempt's job id must be known. */
void labels_read(struct attempt *attempt, const struct settings *settings);

#endif
