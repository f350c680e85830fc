/*
 * restarts= in srun. The plugin only replaces srun with the idr-torch command, which decides what
 * follows and becomes srun again. The process keeps its id, so "wait" and signals still find it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spank/hooks.h"
#include "util/env.h"
#include "util/log.h"
#include "util/process.h"
#include "util/stop_signals.h"
#include "util/text.h"

#define INHERITED_MAX 256

/* The process as it was before srun changed it, which is how the next srun must find it. */
static struct {
    bool is_known;
    char path[PATH_MAX];
    sigset_t mask;
    struct rlimit open_files;
    off_t input_offset; /* negative unless the input is a file */
    int descriptors[INHERITED_MAX + 1];
    int flags[INHERITED_MAX];
    size_t count;
} first;

static void remember_process(void)
{
    first.is_known = true;
    if (!realpath("/proc/self/exe", first.path))
        TEXT_COPY(first.path, program_invocation_name);
    sigprocmask(SIG_BLOCK, NULL, &first.mask);
    getrlimit(RLIMIT_NOFILE, &first.open_files);
    first.input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    for (int fd = 0; fd < INHERITED_MAX; fd++) {
        if (fcntl(fd, F_GETFD) != 0)
            continue;
        first.flags[first.count] = fcntl(fd, F_GETFL);
        first.descriptors[first.count++] = fd;
    }
}

static void restore_process(int kept)
{
    sigset_t mask = first.mask;

    fflush(NULL);
    alarm(0);
    /*
     * srun marks its input close-on-exec. If it were closed, the next srun would get a socket as
     * descriptor 0, and read that socket as its input.
     */
    for (size_t i = 0; i < first.count; i++) {
        fcntl(first.descriptors[i], F_SETFD, 0);
        fcntl(first.descriptors[i], F_SETFL, first.flags[i]);
    }
    if (first.input_offset >= 0)
        lseek(STDIN_FILENO, first.input_offset, SEEK_SET);
    first.descriptors[first.count] = kept;
    process_close_on_exec(first.descriptors, first.count + 1);
    setrlimit(RLIMIT_NOFILE, &first.open_files);
    stop_signals_add(&mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

/* Returns only if it fails. `file` stays open, and may be -1. */
static void become_command(const char *mode, int file, struct error *err)
{
    struct words command = {0};
    struct words env = {0};
    struct buf leading = {0};

    buf_printf(&leading, "idr-torch%crestart%c%s%c%s%c", '\0', '\0', mode, '\0', first.path, '\0');
    if (words_read_own(&command, "cmdline", err) == 0 &&
        words_read_own(&env, "environ", err) == 0) {
        char **argv = env_in_front(command.items, &leading);
        restore_process(file);
        if (argv)
            execve(COMMAND_PATH, argv, env.items);
        error_format(err,
                     "restarts= cannot run " COMMAND_PATH
                     " (%s); ask an admin to install it on this host",
                     strerror(errno));
        free(argv);
    }
    words_free(&command);
    words_free(&env);
    buf_free(&leading);
}

static bool has_job(void)
{
    struct words command = {0};
    struct error unused;

    words_read_own(&command, "cmdline", &unused);
    bool found = getenv("SLURM_JOB_ID") ||
                 srun_find_option(command.items, command.count, '\0', "jobid", true);
    words_free(&command);
    return found;
}

void restart_prepare(struct handoff *handoff)
{
    const char *past = getenv(ATTEMPT_VARIABLE);
    struct error err;

    if (first.is_known)
        return;
    /* Each attempt would queue as a job of its own. */
    if (!has_job())
        request_stop(&(struct error){
            "'restarts=' needs a job that outlives the step; run srun inside sbatch or salloc"});
    if (access(COMMAND_PATH, X_OK) < 0)
        request_stop(&(struct error){"'restarts=' needs " COMMAND_PATH
                                     "; ask an admin to install it on this host"});
    remember_process();
    if (!past && strcmp(env_get_or(environ, "SLURM_RESTART_COUNT", "0"), "0") != 0) {
        become_command("requeued", -1, &err);
        request_stop(&err);
    }
    if (past) {
        handoff->attempt = (uint32_t)text_number_after(past, "");
        handoff->left_nodes_out = text_number_after(past, " ") != 0;
    }
    unsetenv(ATTEMPT_VARIABLE);
}

/* An empty pipe does not count, because ssh gives one to every command. */
static bool has_piped_input(void)
{
    struct stat input;
    int waiting = 0;

    return fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode) &&
           ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;
}

void restart_check_launch(const struct watch_launch *launch)
{
    char **words = launch->command->items;
    size_t count = launch->command->count - launch->program_words;

    if (srun_find_option(words, count, '\0', "pty", false))
        request_stop(&(struct error){"'restarts=' cannot hand a terminal on to the next attempt; "
                                     "drop --pty, or add restarts=0"});
    if (launch->attempt == 0 && has_piped_input() &&
        !srun_find_option(words, count, 'i', "input", true))
        request_stop(&(struct error){
            "'restarts=' cannot give piped input to a later attempt; put it in a file and write "
            "'srun ... < FILE', or add --input=none if the program needs none"});
}

void restart_after(const struct attempt *attempt, const struct buf *record)
{
    int file = memfd_create("idr-torch-attempt", 0);
    struct buf frames = {0};
    struct error err;
    char number[16];

    message_put(&frames, &attempt_message, attempt);
    frame_put_text(&frames, FRAME_RECORD, buf_text(record));
    snprintf(number, sizeof number, "%d", file);
    if (file >= 0 && !frames.failed && write(file, frames.data, frames.len) == (ssize_t)frames.len)
        become_command(number, file, &err);
    else
        error_format(&err, "restarts= cannot hand the verdict on (%s); check this host's limits",
                     strerror(errno));
    log_line(LOG_ERROR, "%s", err.text);
    buf_free(&frames);
}
