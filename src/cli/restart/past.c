#include "cli/restart/past.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/env.h"
#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"

/*
 * No step knows that it is its job's last, so a file stays until a later requeue finds it this old.
 */
#define KEPT_SECONDS (90L * 24 * 3600)

void past_read(struct past *past, const char *text)
{
    uint32_t *const numbers[] = {&past->attempt, &past->avoids_nodes, &past->has_stale_step,
                                 &past->added_words, &past->early_error};
    char *copy = strdup(text_or_empty(text));
    char *rest = copy;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        text_to_u32(strsep(&rest, " "), 0, UINT32_MAX, numbers[i]);
    if (rest)
        node_set_add_list(&past->blamed, strsep(&rest, " "));
    if (rest)
        node_set_add_list(&past->left_out, strsep(&rest, " "));
    free(copy);
}

void past_write(struct buf *out, const struct past *past)
{
    buf_printf(out, "%u %u %u %u %u ", past->attempt, past->avoids_nodes, past->has_stale_step,
               past->added_words, past->early_error);
    node_set_write(out, &past->blamed, 0);
    buf_puts(out, " ");
    node_set_write(out, &past->left_out, 0);
}

/* Several clusters may share one home, and each has its own job ids. */
static void locate(char *path, uint32_t job_id)
{
    const char *state = env_get_or(environ, "XDG_STATE_HOME", "");
    const char *cluster = env_get_or(environ, "SLURM_CLUSTER_NAME", "");

    if (*state == '/')
        snprintf(path, PATH_MAX, "%s/idr-torch/restarts/%s.%u", state, cluster, job_id);
    else
        snprintf(path, PATH_MAX, "%s/.local/state/idr-torch/restarts/%s.%u",
                 env_get_or(environ, "HOME", "."), cluster, job_id);
}

static void remove_old_files(const char *folder)
{
    DIR *list = opendir(folder);
    struct stat file;

    for (const struct dirent *entry; list && (entry = readdir(list));)
        if (fstatat(dirfd(list), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
            time(NULL) - file.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(list), entry->d_name, 0);
    if (list)
        closedir(list);
}

static void prepare_folder(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        if (!strchr(slash + 1, '/'))
            remove_old_files(path);
        *slash = '/';
    }
}

int past_save(const struct past *past, uint32_t job_id, struct error *err)
{
    char path[PATH_MAX];
    struct buf text = {0};

    locate(path, job_id);
    prepare_folder(path);
    past_write(&text, past);
    FILE *file = fopen(path, "we");
    bool saved = file && fputs(buf_text(&text), file) >= 0;
    if (file && fclose(file) != 0)
        saved = false;
    buf_free(&text);
    if (saved)
        return 0;
    return error_set(err, "%.300s cannot be written (%s)", path, strerror(errno));
}

void past_load(struct past *past, uint32_t job_id)
{
    char path[PATH_MAX];
    struct buf text = {0};
    struct error unused;

    locate(path, job_id);
    if (file_read(&text, path, KIB * KIB, &unused) == 0)
        past_read(past, buf_text(&text));
    buf_free(&text);
}

void past_free(struct past *past)
{
    node_set_free(&past->blamed);
    node_set_free(&past->left_out);
}
