#include "watch/task/delivery.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/text.h"
#include "watch/frames.h"
#include "watch/task/takers.h"

/*
 * A launcher ends by itself once its workers have, unless it restarts them or waits for its peers.
 */
#define LAUNCHER_MS 5000
/* Slurm sends SIGCONT within this time of its warning. */
#define PAIR_MS 3000

static struct recipient *find_or_add(struct delivery *delivery, pid_t pid)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->items[i].pid == pid)
            return &delivery->items[i];
    struct recipient *items = array_grow(delivery->items, delivery->count, sizeof *items);
    if (!items)
        abort();
    delivery->items = items;
    items[delivery->count] = (struct recipient){.pid = pid};
    return &items[delivery->count++];
}

/* A process that carries the program's output, or serves it in another thread, must run on. */
static bool may_be_held(const struct process *process)
{
    struct buf text = {0};
    const char *place = proc_read(&text, process->pid, "wchan");
    bool only_waits = process->stat.threads == 1 && strcmp(place, "do_wait") == 0;
    bool may = process->is_shell ? !strstr(place, "pipe_") : only_waits;

    buf_free(&text);
    return may;
}

static bool is_above_taker(const bool *takes, const struct tree *tree, size_t index)
{
    for (size_t i = index + 1; i < tree->count; i++)
        if (takes[i] && tree_is_above(tree, index, i))
            return true;
    return false;
}

static void pay(struct recipient *recipient)
{
    for (int number = 1; number < NSIG - 1; number++)
        if (recipient->owed & SIGNAL_BIT(number))
            kill(recipient->pid, number);
    if (recipient->is_held)
        kill(recipient->pid, SIGCONT);
    recipient->owed = 0;
    recipient->is_held = false;
}

bool delivery_send(struct delivery *delivery, const struct tree *tree, int number)
{
    bool *takes = calloc(tree->count + 1, sizeof *takes);
    bool is_taken = takes && takers_find(takes, tree, number);

    for (size_t i = 0; is_taken && i < tree->count; i++) {
        const struct process *process = &tree->items[i];
        if (!takes[i] && !is_above_taker(takes, tree, i))
            continue;
        struct recipient *recipient = find_or_add(delivery, process->pid);
        recipient->owed |= SIGNAL_BIT(number);
        recipient->is_launcher = process_is_launcher(process);
        /* A parent comes before its children, so it is held before they can end. */
        if (takes[i])
            pay(recipient);
        else if (may_be_held(process))
            recipient->is_held = kill(process->pid, SIGSTOP) == 0;
    }
    if (is_taken) {
        delivery->sent_at = clock_now();
        delivery->is_final |= number == SIGTERM || number == SIGINT ||
                              delivery->sent_at - delivery->continued_at < PAIR_MS;
    }
    free(takes);
    return is_taken;
}

/* A process whose first thread has gone looks like a zombie, while its others run. */
static void forget_ended(struct delivery *delivery)
{
    struct process_stat stat;
    size_t kept = 0;

    for (struct recipient *at = delivery->items; at < delivery->items + delivery->count; at++) {
        if (!proc_read_stat(&stat, at->pid) || (stat.state == 'Z' && stat.threads <= 1))
            continue;
        /* Slurm wakes all of a job's processes when it resumes the job. */
        if (at->is_held && stat.state != 'T')
            kill(at->pid, SIGSTOP);
        at->parent = stat.parent;
        delivery->items[kept++] = *at;
    }
    delivery->count = kept;
}

static bool has_child(const struct delivery *delivery, pid_t pid)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->items[i].parent == pid)
            return true;
    return false;
}

void delivery_work(struct delivery *delivery)
{
    int64_t now = clock_now();
    /* The program has taken a person's signal and trains on, so its wrappers may run on too. */
    bool was_nudge = !delivery->is_final && now - delivery->sent_at > SAVING_MS;
    bool owes_any = false;

    forget_ended(delivery);
    for (struct recipient *at = delivery->items; at < delivery->items + delivery->count; at++) {
        if (!at->alone_since && !has_child(delivery, at->pid))
            at->alone_since = now;
        if (was_nudge)
            at->owed = 0;
        if (was_nudge ||
            (at->alone_since && (!at->is_launcher || now - at->alone_since >= LAUNCHER_MS)))
            pay(at);
        owes_any |= at->owed != 0;
    }
    if (!owes_any)
        delivery_finish(delivery);
}

bool delivery_continue(struct delivery *delivery)
{
    delivery->continued_at = clock_now();
    delivery->is_final |= delivery->count && delivery->continued_at - delivery->sent_at < PAIR_MS;
    for (size_t i = 0; i < delivery->count; i++)
        if (!delivery->items[i].is_held)
            kill(delivery->items[i].pid, SIGCONT);
    return delivery->count;
}

void delivery_finish(struct delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        pay(&delivery->items[i]);
    free(delivery->items);
    *delivery = (struct delivery){.continued_at = delivery->continued_at};
}
