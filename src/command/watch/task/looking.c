#include "watch/task/looking.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "util/clock.h"
#include "watch/look/reader.h"

#define FIRST_MS 5000
#define GPU_READER_NAME "idr-torch-gpus"

int64_t looking_first_ms(void)
{
    return look_period_ms() < FIRST_MS ? look_period_ms() : FIRST_MS;
}

static int span_ms(void)
{
    return look_period_ms() < 2 * LOOK_SPAN_MS ? (int)look_period_ms() / 2 : LOOK_SPAN_MS;
}

/* The child keeps nothing but the shared memory. */
static pid_t fork_reader(void)
{
    pid_t child = subprocess_fork_helper();

    if (child == 0)
        process_detach(NULL, 0);
    return child;
}

/*
 * Opening NVML costs far more than asking it, so the child stays. The first task's reads all GPUs
 * of the step. Another task needs its own only where a device cgroup hides its GPUs from the first.
 */
void looking_start_gpus(const struct node_part *node)
{
    const struct node_brief *brief = &node->brief;
    const struct gpus *gpus = brief->local_rank ? &brief->own_gpus : &brief->step_gpus;
    struct slot *slot = board_slot(node, brief->local_rank);
    struct slowdowns slowdowns = {0};
    struct gpu_uses uses;
    struct nvml nvml;

    if (!gpus->count || (brief->local_rank && gpus->count >= brief->step_gpus.count) ||
        fork_reader() != 0)
        return;
    prctl(PR_SET_NAME, GPU_READER_NAME);
    if (nvml_open(&nvml, environ) != NVML_SUCCESS ||
        (brief->local_rank && nvml.count > gpus->count))
        _exit(EXIT_SUCCESS);
    for (;;) {
        gpu_uses_read(&uses, &slowdowns, &nvml, gpus, span_ms());
        slot->gpus = uses;
        slot->gpus_read_at = clock_now();
        poll(NULL, 0, (int)look_period_ms() - span_ms());
    }
}

static _Noreturn void read_processes(const struct node_part *node)
{
    struct tree all = tree_read_node();
    struct thread_times before = {0};
    struct tree processes = {0};

    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        struct tree tree =
            board_is_running(slot) ? tree_below(&all, slot->program) : (struct tree){0};
        tree_add_all(&processes, &tree);
        tree_free(&tree);
    }
    reader_begin(&before, &processes);
    poll(NULL, 0, span_ms());
    reader_finish(&board_head(node)->read_use, &before, &processes, node->brief.cgroups);
    _exit(processes.count ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Several tasks may share one GPU. */
static void add_gpus(struct gpu_uses *all, const struct gpu_uses *some)
{
    for (uint32_t i = 0; i < some->count && i < GPU_USES_MAX; i++) {
        const struct gpu_use *gpu = &some->items[i];
        bool is_new = gpu->known || gpu->reasons;
        for (uint32_t k = 0; k < all->count; k++)
            is_new &= all->items[k].number != gpu->number || all->items[k].address != gpu->address;
        if (is_new && all->count < GPU_USES_MAX)
            all->items[all->count++] = *gpu;
    }
}

static void send_look(struct looking *looking, const struct node_part *node, struct outbox *outbox)
{
    struct board_head *head = board_head(node);
    struct look look = {.node = head->read_use};

    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        const struct slot *slot = board_slot(node, i);
        if (slot->gpus_read_at && clock_now() - slot->gpus_read_at < 2 * look_period_ms())
            add_gpus(&look.gpus, &slot->gpus);
    }
    for (uint32_t i = 0; i < look.gpus.count; i++)
        looking->has_worked |= look.gpus.items[i].busy != 0;
    look.node.has_worked = looking->has_worked;
    look.node.training = head->bulletin.use.training;
    look.node.growth_mb = growth_add(&looking->growth, looking->last_began, &look.node);
    head->bulletin.use = look.node;
    head->bulletin.gpus = look.gpus;
    if (!outbox_is_busy(outbox))
        outbox_add(outbox, &look_message, &look);
}

void looking_work(struct looking *looking, const struct node_part *node, struct outbox *outbox,
                  int64_t now)
{
    /* The supervisors start their readers at a tick, and those then need one span. */
    int64_t due = looking->last_began ? looking->last_began + look_period_ms()
                                      : looking_first_ms() + span_ms();
    int status = 0;

    if (looking->reader && waitpid(looking->reader, &status, WNOHANG) != 0) {
        looking->reader = 0;
        if (status == 0)
            send_look(looking, node, outbox);
    }
    if (looking->reader || now < due)
        return;
    looking->last_began = now;
    pid_t reader = fork_reader();
    if (reader == 0)
        read_processes(node);
    if (reader > 0)
        looking->reader = reader;
}

void looking_stop(struct looking *looking)
{
    if (looking->reader)
        kill(looking->reader, SIGKILL);
}
