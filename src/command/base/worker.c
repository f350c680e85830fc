#include "base/worker.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "util/clock.h"

#define WORKER_NAME "idr-torch-work"
#define SEND_MS 2000
#define IDLE_MS 3600000

static _Noreturn void work(int socket, worker_server *serve, void *state)
{
    struct channel parent = {.fd = socket};
    struct frame request;

    prctl(PR_SET_NAME, WORKER_NAME);
    process_detach(&socket, 1);
    while (parent.fd >= 0) {
        struct buf answer = {0};
        if (channel_receive(&parent, &request, clock_now() + IDLE_MS))
            serve(state, &request, &answer);
        channel_send(&parent, &answer);
    }
    _exit(EXIT_SUCCESS);
}

bool worker_start(struct worker *worker, worker_server *serve, void *state)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return false;
    pid_t pid = subprocess_fork_helper();
    if (pid == 0)
        work(ends[1], serve, state);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    setpgid(pid, pid);
    *worker = (struct worker){
        .lives = true, .process = {.pid = pid, .output = -1}, .channel = {.fd = ends[0]}};
    return true;
}

void worker_send(struct worker *worker, struct buf *request)
{
    if (worker->lives && io_send(worker->channel.fd, request, clock_now() + SEND_MS) < 0)
        worker_stop(worker, 0);
    buf_free(request);
}

bool worker_receive(struct worker *worker, struct frame *answer, int milliseconds)
{
    struct stopwatch watch = stopwatch_start();

    while (worker->lives) {
        if (channel_receive(&worker->channel, answer, 0))
            return true;
        if (worker->channel.fd < 0)
            worker_stop(worker, 0);
        else if (stopwatch_read(&watch) >= milliseconds || !subprocess_pause(worker->channel.fd))
            break;
    }
    return false;
}

void worker_stop(struct worker *worker, int milliseconds)
{
    struct buf unused = {0};

    if (!worker->lives)
        return;
    /* A close() would not reach the worker while another child of ours has a copy of our end. */
    shutdown(worker->channel.fd, SHUT_WR);
    subprocess_finish(&worker->process, &unused, 0, milliseconds);
    channel_close(&worker->channel);
    worker->lives = false;
}
