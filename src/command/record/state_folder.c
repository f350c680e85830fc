#include "record/state_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/env.h"
#include "util/text.h"

#define KEPT_SECONDS (90L * 24 * 3600)

void state_folder_locate(char path[PATH_MAX], const char *name)
{
    const char *state = env_get_or(environ, "XDG_STATE_HOME", "");
    const char *below = "";

    if (*state != '/') {
        state = env_get_or(environ, "HOME", ".");
        below = "/.local/state";
    }
    snprintf(path, PATH_MAX, "%.3000s%s/idr-torch/%s", state, below, name);
}

int state_folder_prepare(const char *file)
{
    char folder[PATH_MAX];
    struct stat found;

    text_copy(folder, (size_t)(text_base_name(file) - file) + 1, file);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) < 0 && mkdir(folder, 0700) < 0 && errno != EEXIST)
            return errno;
        *slash = '/';
    }
    DIR *list = opendir(folder);
    for (const struct dirent *entry; list && (entry = readdir(list));)
        if (fstatat(dirfd(list), entry->d_name, &found, 0) == 0 && S_ISREG(found.st_mode) &&
            time(NULL) - found.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(list), entry->d_name, 0);
    if (list)
        closedir(list);
    return 0;
}
