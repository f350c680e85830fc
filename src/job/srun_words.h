/* srun's own command line. SPANK shows none of its options. */
#ifndef IDR_JOB_SRUN_WORDS_H
#define IDR_JOB_SRUN_WORDS_H

#include "util/buf.h"

/* A list of NUL-terminated texts from /proc/self, such as "cmdline" or "environ". Start from {0}.
 */
struct words {
    struct buf bytes;
    char **items; /* ends with NULL */
    size_t count;
};

/* Both files show the process as it was started, whatever it has changed since. */
int words_read_own(struct words *words, const char *file, struct error *err);
void words_free(struct words *words);

/*
 * Looks for an option among the first `count` words. Returns what follows it in its word, which
 * may be "", or else NULL. With `has_value`, the next word stands in for that "". The last one
 * counts.
 */
const char *srun_find_option(char *const *words, size_t count, char letter, const char *name,
                             bool has_value);

#endif
