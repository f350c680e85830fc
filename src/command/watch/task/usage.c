/*
 * A hung step is not idle. NCCL's threads spin, a main thread may poll, and a metrics logger writes
 * a line every few seconds. So CPU time in a rank counts only where its main thread also waits, as
 * a training loop does, and anything outside the main threads must pass a rate.
 */
#include "watch/task/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"
#include "util/clock.h"
#include "util/limits.h"
#include "util/text.h"

/*
 * Each is a rate for a second, and the least that counts however short the time was. A main thread
 * that polls every millisecond takes 1% of a CPU. One in a loop of small collectives takes 17%, and
 * 5% on a crowded node.
 */
static const struct threshold {
    uint64_t rate;
    uint64_t least;
} bytes_moved = {256 * KIB, 128 * KIB}, child_cpu_ms = {100, 30}, main_cpu_ms = {40, 30},
  main_waits = {5, 3};

static uint64_t ticks_to_ms(uint64_t ticks)
{
    return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* The last two cover a file that is mapped into memory, libaio and io_uring. */
static uint64_t count_bytes(const char *io)
{
    return text_number_after(io, "rchar:") + text_number_after(io, "wchar:") +
           text_number_after(io, "read_bytes:") + text_number_after(io, "\nwrite_bytes:");
}

static void add_main_thread(struct usage *usage, pid_t pid, struct buf *text)
{
    usage->identity += (uint64_t)pid;
    usage->main_threads++;
    usage->main_bytes += count_bytes(proc_read_thread(text, pid, pid, "io"));
    usage->main_cpu_ms += proc_read_times(pid, pid).run / 1000000;
    usage->main_waits +=
        text_number_after(proc_read(text, pid, "status"), "\nvoluntary_ctxt_switches:");
}

/*
 * Every rank polls PyTorch's store, also while it hangs. In a large step that keeps the store's
 * thread busy, so its share is taken out again.
 */
static void subtract_store(struct usage *usage, pid_t pid, bool is_rank, struct buf *text)
{
    struct proc_list threads = proc_list_threads(pid);

    for (size_t i = 0; i < threads.count; i++) {
        pid_t thread = threads.items[i];
        if (!text_starts_with(proc_read_thread(text, pid, thread, "comm"), "pt_tcpstore"))
            continue;
        usage->bytes -= count_bytes(proc_read_thread(text, pid, thread, "io"));
        if (!is_rank)
            usage->store_cpu_ms += proc_read_times(pid, thread).run / 1000000;
    }
    free(threads.items);
}

struct usage usage_read(const struct tree *tree, const struct workers *workers)
{
    struct usage usage = {.time = clock_now()};
    struct buf text = {0};

    for (const struct process *at = tree->items; at < tree->items + tree->count; at++) {
        bool is_rank = workers_have(workers, at->pid);
        /* These include its threads, and the children that it has waited for. */
        const char *io = proc_read(&text, at->pid, "io");
        usage.bytes += count_bytes(io);
        usage.child_cpu_ms += ticks_to_ms(at->stat.child_ticks + (is_rank ? 0 : at->stat.ticks));
        subtract_store(&usage, at->pid, is_rank, &text);
        if (is_rank)
            add_main_thread(&usage, at->pid, &text);
    }
    /* The task's own script may be all that works, between short commands. */
    if (tree->count && tree->items->is_wrapper) {
        pid_t pid = tree->items->pid;
        usage.script_bytes = count_bytes(proc_read_thread(&text, pid, pid, "io"));
    }
    buf_free(&text);
    return usage;
}

static bool passes(uint64_t before, uint64_t after, struct threshold threshold,
                   int64_t milliseconds)
{
    uint64_t growth = after > before ? after - before : 0;

    return growth >= threshold.least && growth * 1000 >= threshold.rate * (uint64_t)milliseconds;
}

bool usage_shows_work(const struct usage *before, const struct usage *after)
{
    int64_t span = after->time - before->time;
    int64_t thread_span = span * (int64_t)after->main_threads;

    /* With nothing to compare, nobody can say that the task has stood still. */
    if (!before->time || after->script_bytes != before->script_bytes)
        return true;
    if (after->identity == before->identity) {
        bool computes_and_waits =
            passes(before->main_cpu_ms, after->main_cpu_ms, main_cpu_ms, thread_span) &&
            passes(before->main_waits, after->main_waits, main_waits, thread_span);
        if (after->main_bytes != before->main_bytes || computes_and_waits)
            return true;
    }
    return passes(before->bytes, after->bytes, bytes_moved, span) ||
           passes(before->child_cpu_ms + after->store_cpu_ms,
                  after->child_cpu_ms + before->store_cpu_ms, child_cpu_ms, span);
}
