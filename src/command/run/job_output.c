#include "run/job_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "slurm/commands.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

/* They are found once, since the script may have gone by the time that they are needed. */
static struct copy {
    char path[PATH_MAX];
    bool is_slurms;
    int from;
    int to;
} copies[4];
static size_t count;

/* Slurm opens its files for appending even where it empties them first. A shell's > does not. */
static void add_file(pid_t pid, int fd, bool may_be_slurms)
{
    struct copy *copy = &copies[count];
    struct buf info = {0};
    struct stat file;
    char link[PROC_PATH_SIZE];

    const char *flags =
        strstr(file_read_kernel(&info, "%s", proc_path(link, pid, "fdinfo/%d", fd)), "flags:");
    copy->is_slurms = flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_APPEND;
    buf_free(&info);
    if (!realpath(proc_path(link, pid, "fd/%d", fd), copy->path) || stat(copy->path, &file) < 0 ||
        !S_ISREG(file.st_mode) || (copy->is_slurms && !may_be_slurms))
        return;
    for (size_t i = 0; i < count; i++)
        if (strcmp(copies[i].path, copy->path) == 0)
            return;
    count++;
}

void job_output_find(pid_t script)
{
    for (int fd = STDOUT_FILENO; script && fd <= STDERR_FILENO; fd++) {
        add_file(script, fd, true);
        add_file(getpid(), fd, false);
    }
}

static bool slurm_appends(void)
{
    const char *mode = getenv("SLURM_OPEN_MODE");
    struct buf config = {0};
    char value[8];

    if (mode)
        return *mode == 'a';
    slurm_ask_config(&config, SLURM_ANSWER_MS);
    parser_get_setting(value, sizeof value, buf_text(&config), "JobFileAppend");
    buf_free(&config);
    return *value && strchr("1Yy", *value);
}

static void begin_copy(struct copy *copy, size_t number)
{
    const char *remedy = copy->is_slurms ? "sbatch --open-mode=append" : "'>>'";
    char name[PATH_MAX + 32];
    struct stat file = {0};

    copy->from = open(copy->path, O_RDONLY | O_CLOEXEC);
    fstat(copy->from, &file);
    /* Another srun of the job may have kept a copy under our number. */
    do {
        snprintf(name, sizeof name, "%.4000s.attempt-%zu", copy->path, number++);
        copy->to = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.st_mode & 0666);
    } while (copy->to < 0 && errno == EEXIST);
    if (copy->from < 0 || copy->to < 0)
        log_line(LOG_ERROR, "the job's output cannot be kept in %.400s (%s); use %s", name,
                 strerror(errno), remedy);
    else
        log_line(LOG_NOTICE, "the job's output so far is kept in %.400s; %s keeps it in one file",
                 name, remedy);
}

void job_output_keep(size_t number)
{
    static bool has_begun;
    bool appends = !has_begun && count && slurm_appends();

    for (struct copy *copy = copies; !has_begun && copy < copies + count; copy++) {
        copy->from = -1;
        if (!copy->is_slurms || !appends)
            begin_copy(copy, number);
    }
    has_begun = true;
    for (const struct copy *copy = copies; copy < copies + count; copy++)
        while (copy->from >= 0 && sendfile(copy->to, copy->from, NULL, INT_MAX) > 0)
            continue;
}
