#include "watch/task/board.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/futex.h"
#include "util/log.h"
#include "util/text.h"

#define ANSWER_MS 5000
#define RETRY_MS 20
/* The watcher may read the health, wait for the ruling on it, and kill what is left. */
#define END_MS (HEALTH_COMMAND_MS + HEALTH_MARGIN_MS + SWEEP_MS)

_Static_assert(sizeof(struct slot) <= SHARED_WATCH_BYTES, "a slot must fit its part of the memory");

bool board_open(struct node_part *node, struct channel *plugin)
{
    struct node_brief *brief = &node->brief;
    char folder[PATH_MAX];

    if (!brief_receive(plugin, brief, sizeof *brief) ||
        !shared_map(&node->shared, channel_take_descriptor(plugin), brief->tasks))
        return false;
    node->link.fd = channel_take_descriptor(plugin);
    /* These pointed into the plugin's memory. */
    brief->step_gpus.kind = brief->own_gpus.kind = "";
    /*
     * An image's working folder may not exist on the host, and the plugin has then left it for "/".
     */
    if (getcwd(folder, sizeof folder) && strcmp(folder, "/") == 0 &&
        chdir(env_get_or(environ, "SLURM_SUBMIT_DIR", "/")) < 0)
        log_line(LOG_VERBOSE, "node-check= runs in /, since this node lacks the job's folder");
    log_set_levels(brief->handoff.settings.quiet, false);
    return true;
}

bool board_read_bulletin(struct bulletin *bulletin, pid_t supervisor)
{
    struct proc_list files = proc_list_descriptors(supervisor);
    char path[PROC_PATH_SIZE];
    bool is_read = false;

    for (size_t i = 0; i < files.count && !is_read; i++) {
        proc_name_descriptor(path, sizeof path, supervisor, files.items[i]);
        if (!text_starts_with(path, "/memfd:idr-torch "))
            continue;
        int fd = open(proc_path(path, supervisor, "fd/%d", files.items[i]), O_RDONLY | O_CLOEXEC);
        is_read = pread(fd, bulletin, sizeof *bulletin, 0) == sizeof *bulletin &&
                  strncmp(bulletin->release, PACKAGE_VERSION, sizeof bulletin->release) == 0;
        close(fd);
    }
    free(files.items);
    bulletin->progress.last[PROGRESS_LINE_SIZE - 1] = '\0';
    return is_read;
}

struct board_head *board_head(const struct node_part *node)
{
    return (void *)node->shared.watch;
}

struct slot *board_slot(const struct node_part *node, uint32_t local_rank)
{
    return (void *)(node->shared.watch + (local_rank + 1) * SHARED_WATCH_BYTES);
}

bool board_is_running(const struct slot *slot)
{
    return slot->program && !slot->has_ended && kill(slot->supervisor, 0) == 0;
}

bool board_has_work(const struct node_part *node)
{
    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        if (!slot->is_done && (!slot->supervisor || kill(slot->supervisor, 0) == 0))
            return true;
    }
    return false;
}

bool board_shares_file(const struct node_part *node, uint32_t local_rank, int stream)
{
    uint64_t file = board_slot(node, local_rank)->files[stream];

    for (uint32_t i = 0; file && i < node->shared.tasks; i++) {
        const uint64_t *files = board_slot(node, i)->files;
        if (i != local_rank && (files[STREAM_OUT] == file || files[STREAM_ERR] == file))
            return true;
    }
    return false;
}

void board_wake_watcher(const struct node_part *node)
{
    pid_t watcher = shared_link_owner(&node->shared);

    if (watcher > 0)
        kill(watcher, BOARD_WAKE_SIGNAL);
}

void board_await_watcher(const struct node_part *node, struct slot *slot)
{
    unsigned question = ++slot->questions;
    int64_t deadline = clock_now() + ANSWER_MS;

    board_wake_watcher(node);
    for (unsigned answer; (answer = slot->answers) != question && clock_now() < deadline;) {
        if (!shared_link_owner(&node->shared))
            return;
        futex_sleep_while(&slot->answers, answer, RETRY_MS);
    }
}

void board_await_end(const struct node_part *node)
{
    atomic_uint *state = &board_head(node)->watcher_state;
    int64_t deadline = clock_now() + END_MS;

    board_wake_watcher(node);
    while (*state == WATCHER_RUNS && shared_link_owner(&node->shared) && clock_now() < deadline)
        futex_sleep_while(state, WATCHER_RUNS, RETRY_MS);
}
