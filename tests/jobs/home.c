/* The worker that keeps a journal, without its process. In some jobs the home often hangs. */
#include <stdlib.h>

#include "base/worker.h"
#include "util/text.h"
#include "world.h"

/* A hang ends before a run would give its journal up. */
#define HANG_SECONDS 15
#define PERIOD_SECONDS 40
#define POLL_MS 100

/* One for each line, and one for the keeper. */
static struct queue {
    const struct worker *worker;
    worker_server *serve;
    void *state;
    struct buf requests;
    struct buf answers;
    size_t handled; /* leading bytes of `answers` */
} queues[RUNS_MAX + 1];

static struct queue *find_queue(const struct worker *worker)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        if (queues[i].worker == worker)
            return &queues[i];
    violate("every worker is stopped");
}

/* Only a line that lives can wait. So what a killed one has queued is written at once. */
static bool home_hangs(void)
{
    return world.has_slow_home && world.current && world.current->lives &&
           today() % PERIOD_SECONDS < HANG_SECONDS;
}

static void work(struct queue *queue)
{
    struct frame request;

    while (queue->requests.len && !home_hangs()) {
        long size = frame_find(&request, queue->requests.data, queue->requests.len, SIZE_MAX);
        queue->serve(queue->state, &request, &queue->answers);
        buf_consume(&queue->requests, (size_t)size);
    }
}

static void await_home(struct queue *queue, int milliseconds)
{
    for (int waited = 0; queue->requests.len && home_hangs() && waited < milliseconds;
         waited += POLL_MS)
        sleep_for(POLL_MS, false);
    work(queue);
}

bool worker_start(struct worker *worker, worker_server *serve, void *state)
{
    *find_queue(NULL) = (struct queue){.worker = worker, .serve = serve, .state = state};
    worker->lives = true;
    return true;
}

void worker_send(struct worker *worker, struct buf *request)
{
    struct queue *queue = find_queue(worker);

    buf_add(&queue->requests, request->data, request->len);
    buf_free(request);
    work(queue);
}

bool worker_receive(struct worker *worker, struct frame *answer, int milliseconds)
{
    struct queue *queue = find_queue(worker);

    buf_consume(&queue->answers, queue->handled);
    await_home(queue, milliseconds);
    queue->handled = (size_t)frame_find(answer, queue->answers.data, queue->answers.len, SIZE_MAX);
    seen.late_answers += milliseconds && !queue->handled;
    return queue->handled;
}

void worker_stop(struct worker *worker, int milliseconds)
{
    if (!worker->lives)
        return;
    struct queue *queue = find_queue(worker);
    await_home(queue, milliseconds);
    if (queue->requests.len)
        violate("a journal is not given up for a short hang");
    journal_file_close(queue->state);
    buf_free(&queue->answers);
    queue->worker = NULL;
    worker->lives = false;
}
