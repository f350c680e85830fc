/* The syntax of a profile file; see idr-torch-profile(5). */
#ifndef IDR_CONFIG_PROFILE_H
#define IDR_CONFIG_PROFILE_H

#include "plan/rules.h"

/* Appends the rules of a file's bytes. Origins use `name`; errors start with "PATH:LINE: ". */
int profile_parse(struct rules *rules, const char *name, const char *path, const char *bytes,
                  size_t len, struct error *err);

/* The same for a file. On failure errno is ENOENT only if there is no such file. */
int profile_read(struct rules *rules, const char *name, const char *path, struct error *err);

#endif
