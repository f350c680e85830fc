/* Slurm loads every plugstack line, and calls the option's callback in each copy of the plugin. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "hooks.h"

static const char anchor;

const char *copies_own_path(void)
{
    Dl_info info;

    if (dladdr(&anchor, &info) && info.dli_fname)
        return info.dli_fname;
    return "";
}

/* Returns non-zero at our own file, which ends the list. */
static int add_path(struct dl_phdr_info *info, size_t size, void *paths)
{
    (void)size;
    if (strcmp(info->dlpi_name, copies_own_path()) == 0)
        return 1;
    if (info->dlpi_name[0] == '/')
        buf_add(paths, info->dlpi_name, strlen(info->dlpi_name) + 1);
    return 0;
}

static bool is_copy(const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    bool is_spank = handle && dlsym(handle, "slurm_spank_task_init");
    const char *name = is_spank ? dlsym(handle, "plugin_name") : NULL;
    const unsigned *version = is_spank ? dlsym(handle, "plugin_version") : NULL;
    /* Slurm drops a copy that is built for another release, but it stays mapped. */
    bool copy = name && version && strcmp(name, "idr_torch") == 0 &&
                *version >> 8 == SLURM_VERSION_NUMBER >> 8;

    if (handle)
        dlclose(handle);
    return copy;
}

bool copies_have_earlier(void)
{
    struct buf paths = {0};
    bool found = false;

    dl_iterate_phdr(add_path, &paths);
    for (size_t at = 0; !found && at < paths.len; at += strlen(paths.data + at) + 1)
        found = is_copy(paths.data + at);
    dlerror();
    buf_free(&paths);
    return found;
}
