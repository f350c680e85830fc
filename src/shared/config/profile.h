/* The syntax of a profile file; see idr-torch-profile(5). */
#ifndef IDR_CONFIG_PROFILE_H
#define IDR_CONFIG_PROFILE_H

#include "plan/rules.h"

struct profile_reader {
    struct rules *rules;
    const char *home;     /* what ~ stands for; NULL or "" leaves it */
    struct buf *warnings; /* gets a line for each rule that loads but looks wrong; may be NULL */
};

/* Appends the rules of a file's bytes. Origins use `name`; messages start with "PATH:LINE: ". */
int profile_parse(const struct profile_reader *reader, const char *name, const char *path,
                  const char *bytes, size_t len, struct error *err);

/* The same for a file. On failure errno is ENOENT only if there is no such file. */
int profile_read(const struct profile_reader *reader, const char *name, const char *path,
                 struct error *err);

/* Prints each line of `warnings` as a notice. */
void profile_log_warnings(const struct buf *warnings);

#endif
