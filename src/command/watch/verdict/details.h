/* The members of a report= line that only the verdict knows. The manual fixes their names. */
#ifndef IDR_WATCH_VERDICT_DETAILS_H
#define IDR_WATCH_VERDICT_DETAILS_H

#include "watch/verdict/verdict.h"

/* Appends "ranks", "groups" and "health", with commas between. */
void details_write(cJSON *out, const struct verdict *verdict);

#endif
