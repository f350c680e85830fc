#include "config/profile_dirs.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "config/profile.h"
#include "util/env.h"
#include "util/text.h"

#define SUFFIX ".profile"
#define FILE_PATH_SIZE (PATH_MAX + NAME_MAX + 2)

static void find_user_folder(char *folder, char *const *env)
{
    const char *config = env_get_or(env, "XDG_CONFIG_HOME", "");
    const char *home = env_get_or(env, "HOME", "");
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];

    folder[0] = '\0';
    if (config[0] == '/') {
        snprintf(folder, PATH_MAX, "%s/idr-torch/profiles", config);
        return;
    }
    /* An srun inside a step with --export=NONE has no HOME. */
    if (!*home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &found) == 0 && found)
        home = found->pw_dir;
    if (*home)
        snprintf(folder, PATH_MAX, "%s/.config/idr-torch/profiles", home);
}

void library_init(struct library *library, char *const *env)
{
    find_user_folder(library->folders[LIBRARY_USER], env);
    TEXT_COPY(library->folders[LIBRARY_SITE], SITE_PROFILE_DIR);
    TEXT_COPY(library->folders[LIBRARY_SHIPPED], SHIPPED_PROFILE_DIR);
}

static int is_profile(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && dot && strcmp(dot, SUFFIX) == 0 &&
           dot - entry->d_name < PROFILE_NAME_SIZE;
}

void library_each(const struct library *library, library_visitor *visit, void *arg)
{
    char path[FILE_PATH_SIZE];

    for (int folder = 0; folder < LIBRARY_FOLDERS; folder++) {
        struct dirent **entries = NULL;
        int count = scandir(library->folders[folder], &entries, is_profile, alphasort);
        for (int i = 0; i < count; i++) {
            char *name = entries[i]->d_name;
            snprintf(path, sizeof path, "%s/%s", library->folders[folder], name);
            name[strlen(name) - strlen(SUFFIX)] = '\0';
            visit(arg, name, path, folder);
            free(entries[i]);
        }
        free(entries);
    }
}

/* Returns 1 if the profile was read, 0 if no folder has it, or -1. */
static int load_exact(const struct library *library, const char *name, struct rules *rules,
                      struct error *err)
{
    char path[FILE_PATH_SIZE];

    for (int folder = 0; folder < LIBRARY_FOLDERS; folder++) {
        const char *dir = library->folders[folder];
        /* A folder that this user may not enter, such as another's HOME, hides nothing. */
        if (access(dir, X_OK) < 0)
            continue;
        snprintf(path, sizeof path, "%s/%s" SUFFIX, dir, name);
        if (profile_read(rules, name, path, err) == 0)
            return 1;
        if (errno != ENOENT)
            return -1;
    }
    return 0;
}

static void offer(void *nearest, const char *name, const char *path, int folder)
{
    (void)path;
    (void)folder;
    nearest_offer(nearest, name);
}

static int load_one(const struct library *library, const char *name, struct rules *rules,
                    struct error *err)
{
    struct nearest nearest = {.wanted = name};
    int found = load_exact(library, name, rules, err);

    if (found == 0)
        library_each(library, offer, &nearest);
    if (found == 0 && strcasecmp(nearest.name, name) == 0)
        found = load_exact(library, nearest.name, rules, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    return error_set(err, "'profile=%s': no %s" SUFFIX " in %.160s, %.160s or %.160s; %s%s", name,
                     name, library->folders[LIBRARY_USER], library->folders[LIBRARY_SITE],
                     library->folders[LIBRARY_SHIPPED],
                     nearest.name[0] ? "the nearest is " : "create it", nearest.name);
}

int library_load(const struct library *library, const struct settings *settings,
                 struct rules *rules, struct error *err)
{
    for (unsigned i = 0; i < settings->profile_count; i++)
        if (load_one(library, settings->profiles[i], rules, err) < 0)
            return -1;
    return 0;
}
