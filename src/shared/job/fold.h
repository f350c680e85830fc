/* Many ranks or nodes in few characters. Both sort their array, and cut a long result short. */
#ifndef IDR_JOB_FOLD_H
#define IDR_JOB_FOLD_H

#include <stdint.h>

#include "util/buf.h"

/* Appends "0-1,3". */
void fold_ranks(struct buf *out, uint32_t *ranks, size_t count);

/* Appends "a,n[01-04,07]". A name counts once. `limit` is in bytes; 0 is none. */
void fold_names(struct buf *out, const char **names, size_t count, size_t limit);

#define FOLD_BYTES 100U

#endif
