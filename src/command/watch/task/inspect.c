#include "watch/task/inspect.h"

#include "base/proc.h"
#include "util/text.h"

#define SPAWN_FILE "/torch/multiprocessing/spawn.py"
#define LOADER_FILE "/torch/utils/data/dataloader.py"
#define LOADER_WORKER_FILE "/torch/utils/data/_utils/worker.py"

static bool has(const struct stack *stack, const char *function, const char *file)
{
    return stack_has_frame(buf_text(&stack->frames), function, file);
}

static bool is_pythons_child(const struct process *process, pid_t parent)
{
    return process->is_python && process->stat.parent == parent;
}

/* The parent of mp.spawn only waits. Its workers take its place. */
static void replace_spawner(struct inspection *inspection, const struct tree *tree,
                            char *const *env)
{
    struct workers *workers = &inspection->workers;
    const struct worker parent = workers->items[0];
    struct stack stack = {0};
    uint32_t count = 0;

    for (size_t i = 0; i < tree->count && count < WORKERS_MAX; i++) {
        if (!is_pythons_child(&tree->items[i], parent.pid))
            continue;
        stack_read(&stack, tree->items[i].pid, env);
        if (!has(&stack, "_wrap", SPAWN_FILE))
            continue;
        workers->items[count] = (struct worker){
            .pid = tree->items[i].pid, .rank = parent.rank, .is_unranked = true, .is_python = true};
        buf_free(&inspection->stacks[count].frames);
        inspection->stacks[count++] = stack;
        stack = (struct stack){0};
    }
    if (count)
        workers->count = count;
    buf_free(&stack.frames);
}

/* A rank that waits for a batch says little. The worker that should deliver it says why. */
static bool write_loader(struct buf *out, const struct tree *tree, pid_t pid, char *const *env)
{
    struct stack stack = {0};
    bool found = false;

    for (size_t i = 0; i < tree->count && !found; i++) {
        if (!is_pythons_child(&tree->items[i], pid))
            continue;
        stack_read(&stack, tree->items[i].pid, env);
        found = has(&stack, "_worker_loop", LOADER_WORKER_FILE) &&
                !has(&stack, "get", "/multiprocessing/queues.py");
    }
    if (found) {
        buf_puts(out, "waiting for a data loader, whose worker is in ");
        stack_write_short(out, buf_text(&stack.frames));
    }
    buf_free(&stack.frames);
    return found;
}

static const char *state_name(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "waiting for I/O";
    case 'T':
    case 't':
        return "stopped";
    case 'S':
        return "sleeping";
    default:
        return "ending";
    }
}

static void find_place(struct worker_place *place, const struct worker *worker,
                       const struct stack *stack, const struct tree *tree, char *const *env)
{
    struct process_stat stat;
    struct buf text = {0};

    *place = (struct worker_place){.rank = worker->rank,
                                   .awaits_peers = stack_awaits_peers(buf_text(&stack->frames)),
                                   .flags = worker->is_unranked ? PLACE_UNRANKED : 0};
    if (stack->status == STACK_NO_READER)
        place->flags |= PLACE_NO_READER;
    if (stack->status == STACK_FORBIDDEN)
        place->flags |= PLACE_FORBIDDEN;
    if (stack->status == STACK_READ)
        place->flags |= PLACE_FROM_STACK;
    proc_read_stat(&stat, worker->pid);
    if (stack->status != STACK_READ) {
        buf_printf(&text, "%s (%s)", state_name(stat.state), stat.name);
    } else if (!has(stack, "_try_get_data", LOADER_FILE) ||
               !write_loader(&text, tree, worker->pid, env)) {
        buf_puts(&text, stat.state == 'T' ? "stopped in " : "in ");
        stack_write_short(&text, buf_text(&stack->frames));
    }
    TEXT_COPY(place->place, buf_text(&text));
    text_sanitize(place->place);
    buf_free(&text);
}

void inspect_task(struct inspection *inspection, const struct tree *tree, uint32_t rank,
                  char *const *env)
{
    struct workers *workers = &inspection->workers;
    bool has_reader = stack_has_reader(env);

    *inspection = (struct inspection){0};
    workers_find(workers, tree, rank);
    for (uint32_t i = 0; i < workers->count; i++) {
        if (has_reader)
            inspection->stacks[i].status = STACK_UNREADABLE;
        else
            inspection->stacks[i].status = STACK_NO_READER;
        if (has_reader && workers->items[i].is_python)
            stack_read(&inspection->stacks[i], workers->items[i].pid, env);
    }
    if (workers->count == 1 && has(inspection->stacks, "join", SPAWN_FILE))
        replace_spawner(inspection, tree, env);
    for (uint32_t i = 0; i < workers->count; i++)
        find_place(&inspection->places[i], &workers->items[i], &inspection->stacks[i], tree, env);
}

void inspection_free(struct inspection *inspection)
{
    for (uint32_t i = 0; i < WORKERS_MAX; i++)
        buf_free(&inspection->stacks[i].frames);
}
