/* Waiting on a word of memory that processes share. */
#ifndef IDR_UTIL_FUTEX_H
#define IDR_UTIL_FUTEX_H

#include <stdatomic.h>

void futex_wake_all(atomic_uint *word);

/* Returns when the word is no longer `value`, when somebody wakes it, or after `milliseconds`. */
void futex_sleep_while(atomic_uint *word, unsigned value, int milliseconds);

#endif
