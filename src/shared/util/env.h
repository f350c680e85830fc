/* Reading a NULL-terminated array of "NAME=value". The caller says whose; it is untrusted. */
#ifndef IDR_UTIL_ENV_H
#define IDR_UTIL_ENV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buf.h"

/* NULL if unset. */
const char *env_get(char *const *env, const char *name);
const char *env_get_or(char *const *env, const char *name, const char *fallback);

/* A variable that the launcher must have set to a number within [low, high]. */
int env_get_u32(char *const *env, const char *name, uint32_t low, uint32_t high, uint32_t *value,
                struct error *err);

/*
 * An array of the NUL-terminated `entries` and then `env`. It borrows both. Free it; may be NULL.
 */
char **env_in_front(char *const *env, const struct buf *entries);

/* Whether Slurm and the kernel carry a variable of this size. */
bool env_fits(const char *name, size_t value_len);

#endif
