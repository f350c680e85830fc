/*
 * What watch adds to a task. A fork of slurmstepd holds root's memory until it execs, so each
 * process that stays becomes "idr-torch" at once.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hooks.h"
#include "util/clock.h"
#include "util/log.h"

int watch_start_node(struct node *node, const struct node_brief *brief, char *const *env,
                     struct error *err)
{
    /* As our own child it would become an orphan, and the PID 1 of a container may reap none. */
    const struct helper_place place = {.root = node->host_root,
                                       .sibling = &node->shared.data->watcher};
    struct channel channel;
    struct buf frame = {0};

    if (helper_start(&channel, ROLE_WATCHER, place, err) < 0)
        return -1;
    helper_put(&frame, FRAME_BRIEF, brief, sizeof *brief, env);
    /* It is ready a second time once it has noted how the node's ports are at the start. */
    bool is_ready =
        channel_send_with(&channel, &frame, (int[]){node->shared.fd, node->link.fd}, 2) &&
        helper_await(&channel);
    channel_close(&channel);
    if (!is_ready)
        return error_set(err, "the node's watcher did not start; check the step's memory and "
                              "'ulimit -n', or use watch=off");
    return 0;
}

/* The supervisor answers with the pipes or terminals through which it reads our output. */
static bool meet_supervisor(int socket, const struct node *node, const struct node_brief *brief,
                            char *const *env)
{
    struct channel channel = {.fd = socket};
    struct streams streams;
    struct buf out = {0};
    struct frame frame;

    helper_put(&out, FRAME_BRIEF, brief, sizeof *brief, env);
    if (!channel_send_with(&channel, &out, &node->shared.fd, 1) || !helper_await(&channel) ||
        !channel_receive(&channel, &frame, clock_now() + HELPER_START_MS) ||
        !helper_get(&streams, sizeof streams, &frame, FRAME_STREAMS))
        return false;
    for (int i = 0; i < 2; i++)
        if (streams.is_replaced[i])
            dup2(channel_take_descriptor(&channel), STDOUT_FILENO + i);
    channel_close(&channel);
    return true;
}

static void become_program(const struct node *node, pid_t supervisor, pid_t slurmstepd)
{
    /* Slurm's kill may reach only the supervisor. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Yama then admits the step's own processes, and so the watcher's stack readers. */
    prctl(PR_SET_PTRACER, slurmstepd);
    if (getppid() != supervisor)
        _exit(EXIT_FAILURE);
    /*
     * A wrapper's "kill -9 0" would take the supervisor too, and then look like scancel. That must
     * not end a run.
     */
    if (node->handoff.tag)
        setpgid(0, 0);
}

static _Noreturn void fail(const struct node_brief *brief, const char *cause)
{
    log_line(LOG_ERROR,
             "%.64s: rank %u has no supervisor (%s); raise 'ulimit -n -u', or use watch=off",
             brief->name, brief->rank, cause);
    log_linger();
    _exit(EXIT_FAILURE);
}

void watch_start_task(const struct node *node, struct node_brief *brief, char *const *env)
{
    pid_t slurmstepd = getppid();
    pid_t supervisor = getpid();
    pid_t child = -1;
    int ends[2];
    sigset_t all;
    sigset_t before;

    /* The supervisor keeps this mask, and the signals that are pending, across its exec. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
        child = fork();
    if (child > 0)
        helper_become(ROLE_SUPERVISOR, ends[1], node->host_root);
    if (child != 0)
        fail(brief, strerror(errno));
    close(ends[1]);
    become_program(node, supervisor, slurmstepd);
    brief->program = getpid();
    if (!meet_supervisor(ends[0], node, brief, env))
        fail(brief, "it gave no answer");
    sigprocmask(SIG_SETMASK, &before, NULL);
}
