#include "run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "run/resume.h"
#include "util/log.h"

static struct {
    const char *path; /* NULL if srun is our parent */
    char **words;
    pid_t pid;
    /* What srun had, and so what the next one gets. We change both for ourselves. */
    sigset_t mask;
    struct rlimit open_files;
    bool has_terminal;
} srun;

void child_init(const char *path, char **words, const sigset_t *mask)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    srun.path = path;
    srun.words = words;
    srun.mask = *mask;
    getrlimit(RLIMIT_NOFILE, &srun.open_files);
    srun.has_terminal = terminal >= 0;
    if (terminal >= 0)
        close(terminal);
}

void child_adopt_parent(void)
{
    srun.pid = getppid();
}

static _Noreturn void become_srun(pid_t controller, int socket, int input,
                                  struct resumption resumption)
{
    char number[16];

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != controller)
        _exit(EXIT_FAILURE);
    /*
     * proctrack/pgid sends the job's SIGTERM to the script's whole group. srun would answer it by
     * killing the ranks, which have just been told to save. At a terminal it must stay in the
     * foreground.
     */
    if (!srun.has_terminal)
        setpgid(0, 0);
    if (input >= 0)
        dup2(input, STDIN_FILENO);
    fcntl(socket, F_SETFD, 0);
    snprintf(number, sizeof number, "%d", socket);
    setenv(RUN_VARIABLE, number, 1);
    unsetenv(CHECKPOINT_VARIABLE);
    if (*resumption.checkpoint) {
        setenv(CHECKPOINT_VARIABLE, resumption.checkpoint, 1);
        srun.words = resume_add_words(srun.words, resumption.words, resumption.checkpoint);
    }
    setrlimit(RLIMIT_NOFILE, &srun.open_files);
    sigprocmask(SIG_SETMASK, &srun.mask, NULL);
    if (srun.words)
        execv(srun.path, srun.words);
    log_line(LOG_ERROR, "cannot run '%.200s' again (%s); see that Slurm is still installed there",
             srun.path, strerror(errno));
    _exit(EXIT_FAILURE);
}

struct channel child_start(const struct attempt_plan *plan, int input, struct resumption resumption)
{
    int ends[2] = {-1, -1};
    struct buf frame = {0};
    pid_t controller = getpid();

    srun.pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0)
        srun.pid = fork();
    if (srun.pid == 0)
        become_srun(controller, ends[1], input, resumption);
    if (srun.pid < 0)
        log_line(LOG_ERROR, "cannot start srun (%s); raise 'ulimit -n -u'", strerror(errno));
    close(ends[1]);
    const struct channel channel = {.fd = ends[0]};
    message_put(&frame, &attempt_plan_message, plan);
    channel_send(&channel, &frame);
    return channel;
}

bool child_shares_terminal(void)
{
    return srun.has_terminal;
}

void child_signal(int number)
{
    if (srun.pid > 0 && (srun.path || getppid() == srun.pid))
        kill(srun.pid, number);
}

bool child_has_exited(int *code)
{
    int status = W_EXITCODE(EXIT_FAILURE, 0);

    if (srun.pid > 0 && waitpid(srun.pid, &status, WNOHANG) == 0)
        return false;
    srun.pid = 0;
    *code = process_exit_code(status);
    return true;
}
