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
#include "util/spelling.h"
#include "util/text.h"

#define SUFFIX ".profile"
#define FILE_PATH_SIZE (PATH_MAX + PROFILE_PATH_SIZE + 16)

static void find_user(struct profile_dirs *dirs, char *const *env)
{
    const char *config = env_get_or(env, "XDG_CONFIG_HOME", "");
    const char *home = env_get_or(env, "HOME", "");
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];

    /* An srun inside a step with --export=NONE has no HOME. */
    if (!*home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &found) == 0 && found)
        home = found->pw_dir;
    TEXT_COPY(dirs->home, home);
    if (config[0] == '/')
        snprintf(dirs->folders[PROFILES_USER], PATH_MAX, "%s/idr-torch/profiles", config);
    else if (*home)
        snprintf(dirs->folders[PROFILES_USER], PATH_MAX, "%s/.config/idr-torch/profiles", home);
}

void profile_dirs_init(struct profile_dirs *dirs, char *const *env)
{
    *dirs = (struct profile_dirs){.submit_dir = env_get(env, "SLURM_SUBMIT_DIR")};
    if (env)
        find_user(dirs, env);
    TEXT_COPY(dirs->folders[PROFILES_SITE], SITE_PROFILE_DIR);
    TEXT_COPY(dirs->folders[PROFILES_OLD_SITE], OLD_SITE_PROFILE_DIR);
    TEXT_COPY(dirs->folders[PROFILES_SHIPPED], SHIPPED_PROFILE_DIR);
}

static int is_profile(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && dot && strcmp(dot, SUFFIX) == 0 &&
           dot - entry->d_name < PROFILE_NAME_SIZE;
}

void profile_dirs_each(const struct profile_dirs *dirs, profile_visitor *visit, void *arg)
{
    char path[FILE_PATH_SIZE];

    for (int folder = 0; folder < PROFILE_DIRS; folder++) {
        struct dirent **entries = NULL;
        int count = scandir(dirs->folders[folder], &entries, is_profile, alphasort);
        for (int i = 0; i < count; i++) {
            char *name = entries[i]->d_name;
            snprintf(path, sizeof path, "%s/%s", dirs->folders[folder], name);
            name[strlen(name) - strlen(SUFFIX)] = '\0';
            visit(arg, name, path, folder);
            free(entries[i]);
        }
        free(entries);
    }
}

static bool find_in(char *path, const struct profile_dirs *dirs, int folder, const char *name)
{
    snprintf(path, FILE_PATH_SIZE, "%s/%s" SUFFIX, dirs->folders[folder], name);
    /* A folder that this user may not enter, such as another's HOME, holds nothing. */
    return dirs->folders[folder][0] && access(path, F_OK) == 0;
}

/*
 * The site's ?= rule runs first, and would set the variable before the user's own ?= rule could.
 * So it is dropped.
 */
static void drop_replaced_defaults(struct rules *rules, size_t first, size_t users)
{
    for (size_t i = users; i-- > first;) {
        bool replaced = false;
        for (size_t k = users; rules->items[i].op == RULE_DEFAULT && k < rules->count; k++)
            replaced |= rules->items[k].op == RULE_DEFAULT &&
                        strcmp(rules->items[k].name, rules->items[i].name) == 0;
        if (replaced) {
            rules_remove(rules, i);
            users--;
        }
    }
}

/* Returns 1 if the profile was read, 0 if no folder has it, or -1. */
static int load_exact(const struct profile_dirs *dirs, const struct profile_reader *reader,
                      const char *name, enum origin origin, struct error *err)
{
    char own[FILE_PATH_SIZE];
    char base[FILE_PATH_SIZE];
    char label[PROFILE_NAME_SIZE];
    size_t first = reader->rules->count;
    bool has_own = find_in(own, dirs, PROFILES_USER, name);
    /* A user's file replaces a shipped one, but never what the site has chosen. */
    bool has_base =
        find_in(base, dirs, PROFILES_SITE, name) || find_in(base, dirs, PROFILES_OLD_SITE, name) ||
        ((!has_own || origin == FROM_SITE) && find_in(base, dirs, PROFILES_SHIPPED, name));

    snprintf(label, sizeof label, has_own ? "site-%.59s" : "%.64s", name);
    if (has_base && profile_read(reader, label, base, err) < 0)
        return -1;
    size_t users = reader->rules->count;
    if (has_own && profile_read(reader, name, own, err) < 0)
        return -1;
    drop_replaced_defaults(reader->rules, first, users);
    return has_own || has_base;
}

static void offer(void *nearest, const char *name, const char *path, int folder)
{
    (void)path;
    (void)folder;
    nearest_offer(nearest, name);
}

static int load_name(const struct profile_dirs *dirs, const struct profile_reader *reader,
                     const struct profile_choice *choice, struct error *err)
{
    const char *name = choice->name;
    struct nearest nearest = {.wanted = name};
    int found = load_exact(dirs, reader, name, choice->origin, err);

    if (found == 0)
        profile_dirs_each(dirs, offer, &nearest);
    if (found == 0 && strcasecmp(nearest.name, name) == 0)
        found = load_exact(dirs, reader, nearest.name, choice->origin, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (strstr(name, SUFFIX) && access(name, F_OK) == 0)
        return error_set(err,
                         "'profile=%.64s' is a name, since it has no slash; write profile=./%.64s",
                         name, name);
    char users[168] = "";
    char fix[PROFILE_NAME_SIZE + 16] = "create it";
    if (dirs->folders[PROFILES_USER][0])
        snprintf(users, sizeof users, "%.160s, ", dirs->folders[PROFILES_USER]);
    if (nearest_is_close(&nearest))
        snprintf(fix, sizeof fix, "the nearest is %.64s", nearest.name);
    return error_set(err, "'profile=%.64s': no %.64s" SUFFIX " in %s%.160s or %.160s; %s", name,
                     name, users, dirs->folders[PROFILES_SITE], dirs->folders[PROFILES_SHIPPED],
                     fix);
}

static int load_path(const struct profile_dirs *dirs, const struct profile_reader *reader,
                     const struct profile_choice *choice, struct error *err)
{
    const char *name = choice->name;
    char path[FILE_PATH_SIZE];
    char label[PROFILE_NAME_SIZE];

    /* A shell leaves a ~ inside an option, and a batch script may change its folder. */
    if (text_starts_with(name, "~/"))
        snprintf(path, sizeof path, "%s%s", dirs->home, name + 1);
    else if (name[0] != '/' && choice->origin == FROM_JOB && dirs->submit_dir)
        snprintf(path, sizeof path, "%.*s/%s", PATH_MAX, dirs->submit_dir, name);
    else
        TEXT_COPY(path, name);
    TEXT_COPY(label, text_base_name(name));
    for (char *c = label; *c; c++)
        *c = (char)(strchr(TEXT_ALNUM ".-_", *c) ? *c : '_');
    return profile_read(reader, label, path, err);
}

int profile_dirs_load(const struct profile_dirs *dirs, const struct settings *settings,
                      struct rules *rules, struct buf *warnings, struct error *err)
{
    const struct profile_reader reader = {rules, dirs->home, warnings};

    for (unsigned i = 0; i < settings->profile_count; i++) {
        const struct profile_choice *choice = &settings->profiles[i];
        if ((strchr(choice->name, '/') ? load_path : load_name)(dirs, &reader, choice, err) < 0)
            return -1;
    }
    return 0;
}

void profile_dirs_suggest(char *const *env, const char *word, struct error *err)
{
    struct profile_dirs dirs;
    struct nearest nearest = {.wanted = word};

    if (!*word || strchr(word, '='))
        return;
    profile_dirs_init(&dirs, env);
    profile_dirs_each(&dirs, offer, &nearest);
    if (strchr(word, '/') || strcasecmp(nearest.name, word) == 0)
        error_format(err, "'%.80s' is not a setting; write profile=%.200s", word, word);
}
