/* The words and the environment with which this process was started. */
#ifndef IDR_COMMON_SRUN_WORDS_H
#define IDR_COMMON_SRUN_WORDS_H

#include "util/buf.h"

/*
 * A list of NUL-terminated texts from /proc/self, such as "cmdline" or "environ". Start from {0}.
 */
struct words {
    struct buf bytes;
    char **items; /* ends with NULL */
    size_t count;
};

/* Both files show the process as it was started, whatever it has changed since. */
int words_read_own(struct words *words, const char *file, struct error *err);
void words_free(struct words *words);

#endif
