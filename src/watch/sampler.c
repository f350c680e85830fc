#include "watch/sampler.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"
#include "watch/tree.h"

/* Python needs about a second to unload PyTorch. */
#define STUCK_AFTER_MS 3000
#define BUSY_PERCENT 5
#define BUSY_SWITCHES 10

/* How often the main thread has waited for something. */
static unsigned long count_switches(pid_t pid)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    struct buf bytes = {0};
    const char *found = strstr(file_read_kernel(&bytes, "/proc/%d/status", pid), key);
    unsigned long count = found ? strtoul(found + strlen(key), NULL, 10) : 0;

    buf_free(&bytes);
    return count;
}

bool sampler_take(struct sampler *sampler, struct stack_report *report)
{
    struct worker workers[WORKERS_MAX];
    struct sampler before = *sampler;
    struct stack stack = {0};
    struct process_stat stat;

    report->count =
        (uint32_t)tree_find_workers(workers, WORKERS_MAX, sampler->program, sampler->rank);
    sampler->stacks = 0;
    sampler->switches = sampler->ticks = 0;
    for (uint32_t i = 0; i < report->count; i++) {
        pid_t pid = workers[i].pid;
        stack_read(&stack, pid, sampler->env);
        report->workers[i].rank = workers[i].rank;
        report->workers[i].awaits_peers = stack_awaits_peers(&stack);
        stack_place(report->workers[i].place, &stack, pid);
        process_read_stat(&stat, pid);
        sampler->stacks += text_hash(buf_text(&stack.frames), stack.frames.len) ^ (uint32_t)pid;
        sampler->switches += count_switches(pid);
        sampler->ticks += stat.ticks;
    }
    buf_free(&stack.frames);
    sampler->time = clock_now();
    /* A loop may spend nearly all its time on one line. It differs from a spin in that it waits. */
    int64_t busy_ms = (int64_t)(sampler->ticks - before.ticks) * 1000 / sysconf(_SC_CLK_TCK);
    return sampler->stacks != before.stacks ||
           (sampler->switches - before.switches >= BUSY_SWITCHES &&
            busy_ms * 100 >= BUSY_PERCENT * (sampler->time - before.time));
}

static bool waits_for_a_thread(pid_t pid)
{
    struct buf bytes = {0};
    bool waits = strstr(file_read_kernel(&bytes, "/proc/%d/wchan", pid), "futex");

    buf_free(&bytes);
    return waits;
}

bool sampler_is_stuck(struct sampler *sampler, const struct cause_reader *reader, int64_t now)
{
    const struct cause_line *exception = &reader->exception;
    struct worker worker;
    struct stack stack = {0};

    /* A launcher may restart the worker that raised. */
    if (!exception->text[0] || reader->is_agent || exception->time == sampler->examined ||
        now - exception->time < STUCK_AFTER_MS)
        return false;
    sampler->examined = exception->time;
    tree_find_workers(&worker, 1, sampler->program, sampler->rank);
    if (worker.world_size || !waits_for_a_thread(worker.pid))
        return false;
    stack_read(&stack, worker.pid, sampler->env);
    /* With no stack, take the word of PyTorch's hook. */
    bool stuck = stack.status == STACK_READ
                     ? stack_is_shutting_down(&stack) && exception->ended_main
                     : exception->uncaught && worker.pid == sampler->program;
    buf_free(&stack.frames);
    return stuck;
}
