#include "watch/look/reader.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/tcp.h"
#include "health/infiniband.h"
#include "util/clock.h"
#include "util/text.h"
#include "watch/task/memory.h"
#include "watch/task/workers.h"

static int by_id(const void *a, const void *b)
{
    return ((const struct thread_time *)a)->id - ((const struct thread_time *)b)->id;
}

static int by_binding(const void *a, const void *b)
{
    uint32_t left = ((const struct thread_time *)a)->binding;
    uint32_t right = ((const struct thread_time *)b)->binding;

    return (left > right) - (left < right);
}

/* A process that may use every CPU of the node is left out, since more could not be had. */
static void add_threads(struct thread_times *times, pid_t pid)
{
    cpu_set_t cpus;

    if (sched_getaffinity(pid, sizeof cpus, &cpus) < 0 ||
        CPU_COUNT(&cpus) >= sysconf(_SC_NPROCESSORS_ONLN))
        return;
    struct proc_list threads = proc_list_threads(pid);
    for (size_t i = 0; i < threads.count; i++) {
        const struct cpu_times spent = proc_read_times(pid, threads.items[i]);
        struct thread_time *items = array_grow(times->items, times->count, sizeof *items);
        if (!items)
            break;
        times->items = items;
        items[times->count++] =
            (struct thread_time){.id = threads.items[i],
                                 .binding = text_hash((const char *)&cpus, sizeof cpus),
                                 .cpus = (uint32_t)CPU_COUNT(&cpus),
                                 .run_ns = spent.run,
                                 .wait_ns = spent.wait};
    }
    free(threads.items);
}

void reader_begin(struct thread_times *before, const struct tree *processes)
{
    before->time = clock_now();
    for (size_t i = 0; i < processes->count; i++)
        add_threads(before, processes->items[i].pid);
    if (before->count)
        qsort(before->items, before->count, sizeof *before->items, by_id);
}

static void read_cpus(struct node_use *use, const struct thread_times *before,
                      const struct tree *processes)
{
    struct thread_times after = {0};
    uint64_t run_ns = 0;
    uint64_t wait_ns = 0;

    reader_begin(&after, processes);
    uint64_t percent_ns = (uint64_t)(after.time - before->time + 1) * 10000;
    if (after.count)
        qsort(after.items, after.count, sizeof *after.items, by_binding);
    for (size_t i = 0; before->count && i < after.count; i++) {
        const struct thread_time *now = &after.items[i];
        const struct thread_time *then =
            bsearch(now, before->items, before->count, sizeof *now, by_id);
        if (then && then->run_ns <= now->run_ns) {
            run_ns += now->run_ns - then->run_ns;
            wait_ns += now->wait_ns - then->wait_ns;
        }
        if (i + 1 < after.count && now[1].binding == now->binding)
            continue;
        if (wait_ns / percent_ns > use->wait_percent) {
            use->cpus = now->cpus;
            use->run_percent = (uint32_t)(run_ns / percent_ns);
            use->wait_percent = (uint32_t)(wait_ns / percent_ns);
        }
        run_ns = wait_ns = 0;
    }
    free(after.items);
}

static enum fabric find_open_device(pid_t pid)
{
    /* InfiniBand, RoCE and EFA; Omni-Path; Slingshot; and NVLink between nodes. */
    static const char *const devices[] = {"/infiniband/uverbs", "/dev/hfi1", "/dev/cxi",
                                          "-imex-channels/", NULL};
    struct proc_list files = proc_list_descriptors(pid);
    enum fabric fabric = files.is_forbidden ? FABRIC_UNKNOWN : FABRIC_UNUSED;
    char name[256];

    for (size_t i = 0; i < files.count && fabric == FABRIC_UNUSED; i++)
        if (text_has_any(proc_name_descriptor(name, sizeof name, pid, files.items[i]), devices))
            fabric = FABRIC_IN_USE;
    free(files.items);
    return fabric;
}

/* A collective sends about as much as it receives, which neither a download nor an upload does. */
static bool nccl_uses_tcp(const struct tree *processes)
{
    const uint64_t much = 128 * KIB * KIB;
    struct sockets sockets = {0};

    for (size_t i = 0; i < processes->count; i++)
        if (workers_find_backends(processes->items[i].pid) & BACKEND_NCCL)
            sockets_add_process(&sockets, processes->items[i].pid);
    const struct tcp_traffic traffic = tcp_read_traffic(&sockets, 0);
    return traffic.sent > much && traffic.received > much && traffic.sent < 4 * traffic.received &&
           traffic.received < 4 * traffic.sent;
}

static enum fabric read_fabric(const struct tree *processes)
{
    static struct infiniband ports;
    enum fabric fabric = FABRIC_UNUSED;

    infiniband_find_active(&ports, INFINIBAND_FOLDER);
    if (!ports.count)
        return FABRIC_ABSENT;
    for (size_t i = 0; i < processes->count && fabric != FABRIC_IN_USE; i++) {
        enum fabric own = find_open_device(processes->items[i].pid);
        if (own != FABRIC_UNUSED)
            fabric = own;
    }
    if (fabric == FABRIC_UNUSED && !nccl_uses_tcp(processes))
        return FABRIC_NOT_NEEDED;
    return fabric;
}

void reader_finish(struct node_use *use, struct thread_times *before, const struct tree *processes,
                   const char *host_groups)
{
    struct buf text = {0};

    *use = (struct node_use){0};
    read_cpus(use, before, processes);
    free(before->items);
    if (!processes->count)
        return;
    use->fabric = read_fabric(processes);
    memory_read_use_of(&use->memory_mb, &use->limit_mb, processes->items->pid, host_groups);
    for (size_t i = 0; i < processes->count; i++) {
        const char *status = proc_read(&text, processes->items[i].pid, "status");
        uint32_t peak = (uint32_t)(text_number_after(status, "\nVmHWM:") / KIB);
        if (peak > use->rank_peak_mb)
            use->rank_peak_mb = peak;
    }
    buf_free(&text);
}
