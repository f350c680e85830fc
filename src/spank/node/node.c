#include "node/node.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "proto/task_exit.h"
#include "util/log.h"
#include "util/text.h"
#include "util/thread.h"

#define REPORTER_MS 5000
#define CLOSE_SECONDS 1

void node_init(struct node *node, uint32_t tasks)
{
    *node =
        (struct node){.link.fd = -1, .host_root = -1, .port_holder = {-1, -1}, .gpus.kind = "cpu"};
    if (shared_open(&node->shared, tasks, &node->failure) == 0 &&
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, node->port_holder) < 0)
        error_format(&node->failure,
                     "cannot share memory between tasks (%s); check the node's limits",
                     strerror(errno));
    node->shared.tasks = tasks;
}

void node_expect_watcher(struct node *node)
{
    if (reaper_start(&node->reaper) < 0)
        error_format(&node->failure, "watch cannot start (%s); check the node's limits",
                     strerror(errno));
}

void node_connect(struct node *node, const struct ticket *ticket, uid_t user)
{
    struct hello hello = {
        .tasks = node->shared.tasks, .protocol = PROTOCOL, .release = PACKAGE_VERSION};

    TEXT_COPY(hello.token, ticket->token);
    TEXT_COPY(hello.host, node->name);
    if (link_open(&node->link, node->host.srun_addr, ticket->port, &hello, user,
                  &node->link_failure) == 0)
        node->mode = NODE_LINKED;
}

static void *close_sockets(void *arg)
{
    struct node *node = arg;

    for (int end = HOLDER_KEEPS; end <= HOLDER_TAKES; end++)
        if (node->port_holder[end] >= 0)
            close(node->port_holder[end]);
    link_close(&node->link);
    return NULL;
}

/*
 * The user's processes have had these sockets too. With SO_LINGER they can make our close() wait
 * for as long as they like, so a thread does it, which the end of slurmstepd cuts short.
 */
void node_free(struct node *node)
{
    struct timespec deadline;
    pthread_t closer;

    shared_close(&node->shared);
    host_free(&node->host);
    free(node->handoff_text);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_SECONDS;
    if (thread_start(&closer, close_sockets, node) == 0)
        pthread_timedjoin_np(closer, NULL, &deadline);
}

void node_record(struct node *node, const struct world *world)
{
    if (world)
        log_line(LOG_RECORD, "release=" PACKAGE_VERSION " %s master=%s port=%u", node->step,
                 world->master_addr, world->master_port);
    else
        log_line(LOG_RECORD, "release=" PACKAGE_VERSION " %s master=none port=none", node->step);
}

static void record_failure(struct node *node, const char *text, bool has_world)
{
    if (!has_world)
        node_record(node, NULL);
    log_line(LOG_RECORD, "%s failed: %s", node->step, text);
}

static void tell_user(struct node *node, const struct error *err)
{
    struct error line;

    error_format(&line, "%.64s: %s", node->name, err->text);
    if (link_report(&node->link, line.text))
        return;
    log_line(LOG_ERROR, "%s", line.text);
    log_linger();
}

int node_fail(struct node *node, uint32_t local_rank, const struct error *err, bool user_knows)
{
    struct shared *shared = &node->shared;
    bool reports = shared->data ? shared_claim_report(shared) : local_rank == 0;
    enum shared_state state = shared->data ? shared_state(shared) : SHARED_WAITING;

    if (reports && state != SHARED_TASK_DIED)
        record_failure(node, err->text, state == SHARED_READY);
    if (reports && !user_knows)
        tell_user(node, err);
    if (reports && shared->data)
        shared_finish(shared, SHARED_FAILED);
    /*
     * Slurm may kill the other tasks as soon as one exits, so we wait until the error has been
     * reported.
     */
    if (!reports && shared->data)
        shared_await_state(shared, REPORTER_MS);
    link_close(&node->link);
    return -1;
}

static void pass_on_exit(struct node *node, uint32_t local_rank, int status)
{
    struct task_exit report = node->shared.for_root[local_rank];
    struct buf frame = {0};

    report.status = (uint32_t)status;
    report.abort_line[sizeof report.abort_line - 1] = '\0';
    message_put(&frame, &task_exit_message, &report);
    if (!frame.failed)
        io_send_whole(node->link.fd, frame.data, frame.len);
    buf_free(&frame);
}

/* The user may have changed the number, so we kill only the holder of our own lock. */
static void reap_watcher(struct node *node)
{
    pid_t watcher = node->shared.data->watcher;

    if (watcher <= 0 || !node->handoff.watch)
        return;
    /* In a run it has a process group of its own, and still has processes to kill. */
    if (!node->handoff.tag && shared_link_owner(&node->shared) == watcher)
        kill(watcher, SIGKILL);
    reaper_reap(&node->reaper, watcher);
}

void node_end_task(struct node *node, uint32_t local_rank, int status)
{
    struct shared *shared = &node->shared;

    if (!shared->data || local_rank >= shared->tasks)
        return;
    if (shared_finish(shared, SHARED_TASK_DIED)) {
        pass_on_exit(node, local_rank, status);
        shutdown(node->link.fd, SHUT_RDWR);
        record_failure(node, "a task ended during the start-up", false);
    } else if (shared->data->answer.watch) {
        pass_on_exit(node, local_rank, status);
    }
    if (++node->exits != shared->tasks)
        return;
    reap_watcher(node);
    if (shared->data->fault[0])
        log_line(LOG_RECORD, "%s found this node bad: %.*s", node->step, CAUSE_SIZE - 1,
                 shared->data->fault);
}
