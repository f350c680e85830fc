/* Finding profiles by name: the user's, then the site's, then the shipped ones. */
#ifndef IDR_CONFIG_PROFILE_DIRS_H
#define IDR_CONFIG_PROFILE_DIRS_H

#include <limits.h>

#include "config/settings.h"
#include "plan/rules.h"

enum { LIBRARY_USER, LIBRARY_SITE, LIBRARY_SHIPPED, LIBRARY_FOLDERS };

struct library {
    char folders[LIBRARY_FOLDERS][PATH_MAX]; /* "" where there is none */
};

/* The installed folders, and the calling user's according to `env`. */
void library_init(struct library *library, char *const *env);

/* Appends the rules of every profile that `settings` names. */
int library_load(const struct library *library, const struct settings *settings,
                 struct rules *rules, struct error *err);

/* Visits every profile, in search order and then by name. */
typedef void library_visitor(void *arg, const char *name, const char *path, int folder);
void library_each(const struct library *library, library_visitor *visit, void *arg);

#endif
