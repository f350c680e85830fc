#include "watch/verdict/words.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "watch/verdict/blame.h"

#define FAILED_LATER (ROLE_BIT(ROLE_FAILED) | ROLE_BIT(ROLE_SILENT))
#define FOLLOWERS                                                                                  \
    (ROLE_BIT(ROLE_FOLLOWED) | ROLE_BIT(ROLE_STILL_RAN) | ROLE_BIT(ROLE_RAISED) |                  \
     ROLE_BIT(ROLE_CANCELLED))

/* Under a launcher, Slurm's tasks are not PyTorch's ranks. */
static const char *noun_of(const struct verdict *verdict)
{
    if (verdict->has_launcher)
        return "task";
    return "rank";
}

/* Returns how many ranks it wrote. With none, it does not write `before` either. */
static size_t write_ranks(struct buf *out, const struct verdict *verdict, const char *before,
                          unsigned roles, bool with_nodes)
{
    struct group group = verdict_gather(verdict, roles);

    if (group.count) {
        buf_puts(out, before);
        group_write_subject(out, &group, noun_of(verdict), with_nodes);
    }
    free((void *)group.first);
    return group.count;
}

static void write_culprits(struct buf *out, const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    const struct event *first = blame_earliest(verdict, ROLE_BIT(ROLE_CULPRIT));
    size_t count = verdict->roles.counts[ROLE_CULPRIT];

    if (count > 1 && count == history->world_size)
        buf_printf(out, "all %zu %ss", count, noun_of(verdict));
    else if (count == 1 && first->worker)
        buf_printf(out, "rank %u (a worker of task %u) on %s", first->worker - 1, first->rank,
                   history->nodes[first->node].name);
    else
        write_ranks(out, verdict, "", ROLE_BIT(ROLE_CULPRIT), true);
}

static void write_followers(struct buf *out, const struct verdict *verdict)
{
    if (write_ranks(out, verdict, "; ", FAILED_LATER, false))
        buf_puts(out, " failed later");
    if (write_ranks(out, verdict, "; ", FOLLOWERS, false))
        buf_puts(out, " followed");
}

void words_write_ending(struct buf *out, const struct event *event)
{
    if (event->kind == ENDED_TERMINATED)
        buf_puts(out, "still ran");
    else
        buf_printf(out, "%s %u", event->kind == ENDED_SIGNAL ? "signal" : "exit", event->code);
}

void words_write_cause(struct buf *out, const struct verdict *verdict)
{
    const struct event *witness = verdict->witness;
    bool is_culprits = verdict->finding == FOUND_OWN_ERROR || verdict->finding == FOUND_FIRST_EXIT;

    if (witness && is_culprits && witness->flags & ENDING_NO_MEMORY)
        buf_printf(out, "out of memory%s%s", *verdict->cause ? ", " : "", verdict->cause);
    else if (!witness || !is_culprits || *verdict->cause)
        buf_puts(out, verdict->cause);
    else if (witness->kind == ENDED_SIGNAL)
        buf_puts(out, strsignal(witness->code));
    else if (event_crash_signal(witness))
        buf_puts(out, strsignal(event_crash_signal(witness)));
}

/* Appends ": CAUSE (exit 1)". */
static void write_cause_and_ending(struct buf *out, const struct verdict *verdict)
{
    struct buf cause = {0};

    words_write_cause(&cause, verdict);
    if (cause.len)
        buf_printf(out, ": %s", cause.data);
    buf_puts(out, " (");
    if (verdict->witness->kind == ENDED_TERMINATED)
        buf_puts(out, "it never exited");
    else
        words_write_ending(out, verdict->witness);
    buf_puts(out, ")");
    buf_free(&cause);
}

static void write_failure(struct buf *out, const struct verdict *verdict)
{
    write_culprits(out, verdict);
    if (verdict->roles.counts[ROLE_CULPRIT] > 1)
        buf_puts(out, " failed alike");
    else
        buf_puts(out, verdict->history->world_size > 1 ? " failed first" : " failed");
    write_cause_and_ending(out, verdict);
    if (verdict->lead)
        buf_printf(out, ", %u.%u s before the others", (unsigned)(verdict->lead / 1000),
                   (unsigned)(verdict->lead % 1000 / 100));
    write_followers(out, verdict);
}

static void write_late_rank(struct buf *out, const struct verdict *verdict)
{
    const struct event *first = blame_earliest(verdict, ROLE_BIT(ROLE_CULPRIT));

    write_culprits(out, verdict);
    buf_puts(out, " kept the others waiting");
    if (*first->place)
        buf_printf(out, ", %s", first->place);
    write_followers(out, verdict);
    buf_printf(out, ": %s", verdict->cause);
}

static void write_undecided(struct buf *out, const struct verdict *verdict)
{
    const size_t *counts = verdict->roles.counts;

    buf_puts(out, "the evidence does not say which rank failed first: ");
    if (verdict->finding == FOUND_ONLY_EXITS) {
        write_ranks(out, verdict, "", ROLE_BIT(ROLE_SILENT), false);
        buf_puts(out, " ended with no error that we could read, and none clearly first");
    } else {
        write_ranks(out, verdict, "", ROLE_BIT(ROLE_FOLLOWED), false);
        buf_puts(out, verdict->witness->role == CAUSE_TIMED_OUT ? " timed out" : " lost a peer");
    }
    write_cause_and_ending(out, verdict);
    /* Where most ranks still ran, they only waited, and naming them would mislead. */
    if (verdict->finding == FOUND_ONLY_VICTIMS && counts[ROLE_STILL_RAN] <= counts[ROLE_FOLLOWED] &&
        write_ranks(out, verdict, "; ", ROLE_BIT(ROLE_STILL_RAN), true))
        buf_puts(out, " still ran, and may have hung");
}

void words_write_standstill(struct buf *out, const struct standstill *standstill)
{
    size_t count;
    struct group *groups = groups_make(standstill->positions, standstill->count, &count);

    groups_write_line(out, groups, count);
    free(groups);
    if (standstill->unheard)
        buf_printf(out, "; %zu rank%s no answer", standstill->unheard,
                   standstill->unheard > 1 ? "s give" : " gives");
}

const char *words_stack_advice(uint32_t place_flags)
{
    if (place_flags & PLACE_NO_READER)
        return "no stack reader is in PATH on the nodes; install py-spy or pystack to see Python's "
               "stacks";
    if (place_flags & PLACE_FORBIDDEN)
        return "ptrace is forbidden on the nodes, so some stacks cannot be read; ask an admin for "
               "kernel.yama.ptrace_scope=0";
    return NULL;
}

void words_write_verdict(struct buf *out, const struct verdict *verdict)
{
    const struct standstill *standstill = &verdict->history->standstill;

    switch (verdict->finding) {
    case FOUND_NOTHING:
        break;
    case FOUND_OWN_ERROR:
    case FOUND_FIRST_EXIT:
        write_failure(out, verdict);
        break;
    case FOUND_LATE_RANK:
        write_late_rank(out, verdict);
        break;
    case FOUND_EARLY_EXIT:
        write_culprits(out, verdict);
        buf_printf(out, " left with exit 0 while the others still needed %s",
                   verdict->roles.counts[ROLE_CULPRIT] > 1 ? "them" : "it");
        write_followers(out, verdict);
        break;
    case FOUND_LOST_NODE:
        verdict_write_nodes(out, verdict, FOLD_BYTES);
        buf_puts(out, " was lost: it died, or was cut off from srun");
        if (write_ranks(out, verdict, "; ", FAILED_LATER | FOLLOWERS, false))
            buf_puts(out, " followed");
        break;
    case FOUND_STALL:
        buf_printf(out, "no progress for %u s, so stall-limit= ended the step; ",
                   standstill->seconds);
        words_write_standstill(out, standstill);
        break;
    case FOUND_ONLY_VICTIMS:
    case FOUND_ONLY_EXITS:
        write_undecided(out, verdict);
        break;
    }
}
