/* Finding profiles: by name in the user's, the site's and the shipped folder, or by path. */
#ifndef IDR_CONFIG_PROFILE_DIRS_H
#define IDR_CONFIG_PROFILE_DIRS_H

#include <limits.h>

#include "config/settings.h"
#include "plan/rules.h"

enum { PROFILES_USER, PROFILES_SITE, PROFILES_OLD_SITE, PROFILES_SHIPPED, PROFILE_DIRS };

struct profile_dirs {
    char folders[PROFILE_DIRS][PATH_MAX]; /* "" where there is none */
    char home[PATH_MAX];
    const char *submit_dir; /* where a path that sbatch or salloc was given starts; may be NULL */
};

/* The installed folders, and the calling user's according to `env`. NULL leaves the user out. */
void profile_dirs_init(struct profile_dirs *dirs, char *const *env);

/* Appends the rules of every profile that `settings` names. `warnings` may be NULL. */
int profile_dirs_load(const struct profile_dirs *dirs, const struct settings *settings,
                      struct rules *rules, struct buf *warnings, struct error *err);

/* Rewrites `err` if `word`, which is no setting, is a profile's name or path. */
void profile_dirs_suggest(char *const *env, const char *word, struct error *err);

/* Visits every profile, in search order and then by name. */
typedef void profile_visitor(void *arg, const char *name, const char *path, int folder);
void profile_dirs_each(const struct profile_dirs *dirs, profile_visitor *visit, void *arg);

#endif
