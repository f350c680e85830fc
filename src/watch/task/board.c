#include "watch/task/board.h"

#include "util/clock.h"
#include "util/futex.h"

#define ANSWER_MS 5000
#define RETRY_MS 20

_Static_assert(sizeof(struct slot) <= SHARED_WATCH_BYTES, "a slot must fit its part of the memory");

struct board_head *board_head(const struct node *node)
{
    return (void *)node->shared.watch;
}

struct slot *board_slot(const struct node *node, uint32_t local_rank)
{
    return (void *)(node->shared.watch + (local_rank + 1) * SHARED_WATCH_BYTES);
}

bool board_is_running(const struct slot *slot)
{
    return slot->program && !slot->has_ended && kill(slot->supervisor, 0) == 0;
}

void board_wake_watcher(const struct node *node)
{
    pid_t watcher = shared_link_owner(&node->shared);

    if (watcher > 0)
        kill(watcher, BOARD_WAKE_SIGNAL);
}

void board_await_watcher(const struct node *node, struct slot *slot)
{
    unsigned question = ++slot->questions;
    int64_t deadline = clock_now() + ANSWER_MS;

    /* A watcher that has yet to start looks at every slot when it does. */
    board_wake_watcher(node);
    for (unsigned answer; (answer = slot->answers) != question && clock_now() < deadline;) {
        if (board_head(node)->watcher_state != WATCHER_STARTING &&
            !shared_link_owner(&node->shared))
            return;
        futex_sleep_while(&slot->answers, answer, RETRY_MS);
    }
}
