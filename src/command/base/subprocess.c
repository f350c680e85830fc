#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "util/clock.h"
#include "util/text.h"

#define POLL_MS 100
#define READ_BYTES 65536
/* A process that is stuck in a driver does not die when we kill it. */
#define KILLED_MS 200

static bool (*wait_through)(int fd, int milliseconds);

void subprocess_set_waiter(bool (*waiter)(int fd, int milliseconds))
{
    wait_through = waiter;
}

pid_t subprocess_fork_helper(void)
{
    pid_t child = fork();

    if (child == 0) {
        wait_through = NULL;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return child;
}

pid_t subprocess_fork(struct subprocess *child)
{
    static const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *child = (struct subprocess){.pid = subprocess_fork_helper(), .output = ends[0]};
    if (child->pid == 0) {
        setpgid(0, 0);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        process_close_others(streams, COUNT_OF(streams));
        return 0;
    }
    close(ends[1]);
    if (child->pid < 0) {
        close(ends[0]);
        return -1;
    }
    setpgid(child->pid, child->pid);
    fcntl(child->output, F_SETFL, O_NONBLOCK);
    return child->pid;
}

void subprocess_exec(const char *const *argv, char *const *env)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    environ = (char **)env;
    execvp(argv[0], (char *const *)argv);
    _exit(PROCESS_NOT_FOUND);
}

bool subprocess_work(struct subprocess *child, struct buf *output, size_t limit)
{
    static char bytes[READ_BYTES];

    if (child->has_ended)
        return true;
    child->has_ended = waitpid(child->pid, &child->status, WNOHANG) != 0;
    /* A pipe may hold far more than one read takes. A writer that never stops must not keep us. */
    ssize_t got = 1;
    for (int left = fcntl(child->output, F_GETPIPE_SZ); got > 0 && left > 0; left -= (int)got) {
        got = read(child->output, bytes, sizeof bytes);
        if (got > 0 && output->len < limit)
            buf_add(output, bytes, (size_t)got);
    }
    /* A daemon that it has left behind may keep the pipe open, and is not waited for. */
    if ((got == 0 || child->has_ended) && child->output >= 0) {
        close(child->output);
        child->output = -1;
    }
    return child->has_ended;
}

void subprocess_kill(const struct subprocess *child)
{
    kill(-child->pid, SIGKILL);
}

bool subprocess_pause(int fd)
{
    /* Once a child's output has ended, the child is about to. */
    int milliseconds = fd < 0 ? 1 : POLL_MS;

    if (wait_through)
        return wait_through(fd, milliseconds);
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);
    return true;
}

static bool await_end(struct subprocess *child, struct buf *output, size_t limit, int milliseconds)
{
    struct stopwatch watch = stopwatch_start();

    while (!subprocess_work(child, output, limit))
        if (stopwatch_read(&watch) >= milliseconds || !subprocess_pause(child->output))
            return false;
    return true;
}

int subprocess_finish(struct subprocess *child, struct buf *output, size_t limit, int milliseconds)
{
    if (await_end(child, output, limit, milliseconds))
        return process_exit_code(child->status);
    subprocess_kill(child);
    for (int waited = 0; waited < KILLED_MS && !subprocess_work(child, output, limit); waited++)
        poll(NULL, 0, 1);
    if (child->output >= 0)
        close(child->output);
    return PROCESS_TIMED_OUT;
}

int subprocess_call(struct buf *output, int (*function)(const void *arg), const void *arg,
                    int milliseconds)
{
    struct subprocess child;
    pid_t pid = subprocess_fork(&child);

    if (pid == 0)
        _exit(function(arg));
    if (pid < 0)
        return PROCESS_TIMED_OUT;
    return subprocess_finish(&child, output, SIZE_MAX, milliseconds);
}

int subprocess_run(struct buf *output, size_t limit, const char *const *argv, char *const *env,
                   int milliseconds)
{
    struct subprocess child;
    pid_t pid = subprocess_fork(&child);

    if (pid == 0)
        subprocess_exec(argv, env);
    if (pid < 0)
        return PROCESS_TIMED_OUT;
    return subprocess_finish(&child, output, limit, milliseconds);
}
