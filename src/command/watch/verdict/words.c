#include "watch/verdict/words.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "watch/verdict/rules.h"

#define FAILURES (STATE_BIT(RANK_FAILED) | STATE_BIT(RANK_SILENT))
#define FOLLOWERS                                                                                  \
    (STATE_BIT(RANK_FOLLOWED) | STATE_BIT(RANK_RUNNING) | STATE_BIT(RANK_RAISED) |                 \
     STATE_BIT(RANK_CANCELLED))

const char *words_noun(const struct evidence *evidence)
{
    if (evidence->has_launcher)
        return "task";
    return "rank";
}

/* Writes those of the ranks that pass the test, with the texts around them, or else nothing. */
static void write_ranks(struct buf *out, const struct verdict *verdict, const char *before,
                        bool (*test)(const struct verdict *, const struct rank *), unsigned states,
                        const char *after)
{
    const struct group all = verdict_gather(verdict, states);
    struct position *kept = (struct position *)all.first;
    size_t count = 0;

    for (size_t i = 0; i < all.count; i++)
        if (!test || test(verdict, all.first[i].source))
            kept[count++] = all.first[i];
    if (count) {
        buf_puts(out, before);
        if (count > 1 && count == verdict->evidence->world_size)
            buf_printf(out, "all %zu %ss", count, words_noun(verdict->evidence));
        else
            group_write_subject(out, &(struct group){kept, count}, words_noun(verdict->evidence),
                                states == CULPRITS);
        buf_puts(out, after);
    }
    free(kept);
}

static const struct rank *first_culprit(const struct verdict *verdict)
{
    FOR_EACH_RANK (rank, verdict->evidence)
        if (verdict->is_culprit[rank->number])
            return rank;
    return verdict->witness;
}

static void write_culprits(struct buf *out, const struct verdict *verdict, const char *after)
{
    const struct rank *first = first_culprit(verdict);

    if (verdict->culprit_count == 1 && first->worker != NO_RANK)
        buf_printf(out, "rank %u (a worker of task %u) on %s%s", first->worker, first->number,
                   verdict->evidence->nodes[first->node].name, after);
    else
        write_ranks(out, verdict, "", NULL, CULPRITS, after);
}

/* A rank that only repeats the culprit's error has followed it too. */
static bool has_followed(const struct verdict *verdict, const struct rank *rank)
{
    if (STATE_BIT(rank->state) & FOLLOWERS || rules_doubt_error(rank))
        return true;
    return rank->state == RANK_FAILED && verdict->witness &&
           ranks_are_alike(rank, verdict->witness);
}

static bool has_failed_later(const struct verdict *verdict, const struct rank *rank)
{
    return !has_followed(verdict, rank);
}

static void write_others(struct buf *out, const struct verdict *verdict)
{
    write_ranks(out, verdict, "; ", has_failed_later, FAILURES, " failed later");
    write_ranks(out, verdict, "; ", has_followed, FAILURES | FOLLOWERS, " followed");
}

void words_write_ending(struct buf *out, const struct rank *rank)
{
    if (rank->ending == ENDED_TERMINATED)
        buf_puts(out, "still ran");
    else
        buf_printf(out, "%s %u", rank->ending == ENDED_SIGNAL ? "signal" : "exit", rank->code);
}

void words_write_cause(struct buf *out, const struct verdict *verdict)
{
    const struct rank *culprit = verdict->wording == SAYS_FAILED_FIRST ? verdict->witness : NULL;

    if (culprit && culprit->flags & ENDING_NO_MEMORY)
        buf_printf(out, "out of memory%s%s", *verdict->cause ? ", " : "", verdict->cause);
    else if (!culprit || *verdict->cause)
        buf_puts(out, verdict->cause);
    else if (culprit->ending == ENDED_SIGNAL)
        buf_puts(out, strsignal(culprit->code));
    else if (rank_crash_signal(culprit))
        buf_puts(out, strsignal(rank_crash_signal(culprit)));
    if (culprit && *culprit->sequel && verdict->cause == culprit->cause)
        buf_printf(out, "%s%s", *culprit->cause ? ", and then " : "", culprit->sequel);
}

/* Appends ": CAUSE (exit 1)". */
static void write_cause_and_ending(struct buf *out, const struct verdict *verdict)
{
    struct buf cause = {0};

    words_write_cause(&cause, verdict);
    if (cause.len)
        buf_printf(out, ": %s", cause.data);
    buf_puts(out, " (");
    if (verdict->witness->ending == ENDED_TERMINATED)
        buf_puts(out, "it never exited");
    else
        words_write_ending(out, verdict->witness);
    buf_puts(out, ")");
    buf_free(&cause);
}

static void write_failure(struct buf *out, const struct verdict *verdict)
{
    if (verdict->culprit_count > 1)
        write_culprits(out, verdict, " failed alike");
    else if (verdict->evidence->world_size > 1)
        write_culprits(out, verdict, " failed first");
    else
        write_culprits(out, verdict, " failed");
    write_cause_and_ending(out, verdict);
    if (verdict->lead)
        buf_printf(out, ", %u.%u s before the others", (unsigned)(verdict->lead / 1000),
                   (unsigned)(verdict->lead % 1000 / 100));
    write_others(out, verdict);
}

static void write_kept_waiting(struct buf *out, const struct verdict *verdict)
{
    write_culprits(out, verdict, " kept the others waiting");
    if (*first_culprit(verdict)->place)
        buf_printf(out, ", %s", first_culprit(verdict)->place);
    write_others(out, verdict);
    buf_printf(out, ": %s", verdict->cause);
}

static bool ends_like_witness(const struct verdict *verdict, const struct rank *rank)
{
    return rank->state == verdict->witness->state;
}

/* Appends "ranks 0-3 timed out", for the ranks that ended as the witness did. */
static void write_symptom(struct buf *out, const struct verdict *verdict)
{
    const struct rank *witness = verdict->witness;
    const char *symptom = " failed";

    if (witness->state == RANK_SILENT)
        symptom = " ended with no error that we could read";
    else if (witness->meaning == MEANS_TIMED_OUT)
        symptom = " timed out";
    else if (witness->state == RANK_FOLLOWED)
        symptom = " lost a peer";
    write_ranks(out, verdict, "", ends_like_witness, CULPRITS | STATE_BIT(witness->state), symptom);
}

static void write_bad_node(struct buf *out, const struct verdict *verdict)
{
    bool is_plural = verdict_write_nodes(out, verdict, node_is_blamed, FOLD_BYTES) > 1;

    if (verdict->kind == FAULT_HARDWARE)
        buf_printf(out, " %s a hardware fault", is_plural ? "have" : "has");
    else
        buf_printf(out, " failed %s check", is_plural ? "their" : "its");
    buf_printf(out, ": %s; ", verdict->cause);
    if (verdict->witness)
        write_symptom(out, verdict);
    else
        buf_printf(out, "no progress for %u s", verdict->evidence->standstill.seconds);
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
    const struct standstill *standstill = &verdict->evidence->standstill;

    switch (verdict->wording) {
    case SAYS_NOTHING:
        break;
    case SAYS_FAILED_FIRST:
        write_failure(out, verdict);
        break;
    case SAYS_KEPT_WAITING:
        write_kept_waiting(out, verdict);
        break;
    case SAYS_LEFT_EARLY:
        write_culprits(out, verdict, " left with exit 0 while the others still needed ");
        buf_puts(out, verdict->culprit_count > 1 ? "them" : "it");
        write_others(out, verdict);
        break;
    case SAYS_WAITED_ALONE:
        write_culprits(out, verdict, " waited in a collective after the others had finished");
        buf_printf(out, ": %s", verdict->cause);
        break;
    case SAYS_LOST_NODE:
        verdict_write_nodes(out, verdict, node_is_lost, FOLD_BYTES);
        buf_puts(out, " was lost: it died, or was cut off from srun");
        write_ranks(out, verdict, "; ", NULL, FAILURES | FOLLOWERS, " followed");
        break;
    case SAYS_BAD_NODE:
        write_bad_node(out, verdict);
        break;
    case SAYS_STALL:
        buf_printf(out, "no progress for %u s, so stall-limit= ended the step; ",
                   standstill->seconds);
        words_write_standstill(out, standstill);
        break;
    case SAYS_UNDECIDED:
        buf_puts(out, "the evidence does not say which rank failed first: ");
        write_symptom(out, verdict);
        if (verdict->witness->state == RANK_SILENT)
            buf_puts(out, ", and none clearly first");
        write_cause_and_ending(out, verdict);
        break;
    }
}
