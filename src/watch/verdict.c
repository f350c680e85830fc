/*
 * The first of these that exists is the culprit:
 *
 *   1. a rank that failed by itself, and among those the one whose cause came first
 *   2. nobody, if the step was cancelled or nothing went wrong
 *   3. a node that died, or ranks that ended with no report
 *   4. a rank that raised an exception just before the others stopped, and never exited
 *   5. a rank that left with 0 before the others lost a peer
 *
 * Otherwise the verdict says what was seen, and that it does not decide.
 */
#include "watch/verdict.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "util/text.h"
#include "watch/groups.h"

/* How far apart two things may be, and still be one failure. */
#define RELATED_MS 60000
/* A rank closes its sockets before it has exited, and its peers may report first. */
#define EXIT_LAG_MS 2000

enum role { FINISHED, FAILED, RAISED, FOLLOWED, STILL_RAN, CANCELLED, ALIKE, ROLES };

struct inquiry {
    const struct history *history;
    uint8_t *roles;
    size_t counts[ROLES];
    int64_t first_trouble;
    struct buf *out;
};

bool event_is_failure(const struct event *event)
{
    return event->kind != ENDED_TERMINATED && event->code && !(event->flags & ENDING_CANCELLED);
}

static enum role role_of(const struct event *event, int64_t first_trouble)
{
    bool lost_peer = event->flags & ENDING_LOST_PEER;

    if (event->flags & ENDING_CANCELLED)
        return CANCELLED;
    if (event->kind != ENDED_TERMINATED)
        return lost_peer ? FOLLOWED : event->code ? FAILED : FINISHED;
    if (!(event->flags & ENDING_EXCEPTION) || event->onset < first_trouble - RELATED_MS)
        return STILL_RAN;
    return lost_peer ? FOLLOWED : RAISED;
}

static void set_role(struct inquiry *inquiry, size_t i, enum role role)
{
    inquiry->counts[inquiry->roles[i]]--;
    inquiry->roles[i] = (uint8_t)role;
    inquiry->counts[role]++;
}

/* A program may end of Slurm's signal before its supervisor gets the same one. */
static void extend_cancel(struct inquiry *inquiry)
{
    const struct history *history = inquiry->history;
    const struct event *cancelled = NULL;

    for (size_t i = 0; !cancelled && i < history->count; i++)
        if (inquiry->roles[i] == CANCELLED)
            cancelled = &history->events[i];
    for (size_t i = 0; cancelled && i < history->count; i++) {
        const struct event *event = &history->events[i];
        if (inquiry->roles[i] == FAILED && event->kind == cancelled->kind &&
            event->code == cancelled->code && !(event->flags & ENDING_EXCEPTION) &&
            event->time + EXIT_LAG_MS >= cancelled->time)
            set_role(inquiry, i, CANCELLED);
    }
}

static void assign_roles(struct inquiry *inquiry)
{
    const struct history *history = inquiry->history;
    int64_t terminated = INT64_MAX;

    inquiry->first_trouble = history->stall ? history->stall_began : history->end;
    inquiry->counts[FINISHED] = history->count;
    for (const struct event *event = history->events; event < history->events + history->count;
         event++) {
        if (event_is_failure(event) && event->onset < inquiry->first_trouble)
            inquiry->first_trouble = event->onset;
        if (event->kind == ENDED_TERMINATED && event->time < terminated)
            terminated = event->time;
    }
    for (size_t i = 0; i < history->count; i++) {
        const struct event *event = &history->events[i];
        /* Our signal reaches some nodes before others. */
        bool after_signal = event->kind != ENDED_TERMINATED && event->onset > terminated;
        set_role(inquiry, i, after_signal ? STILL_RAN : role_of(event, inquiry->first_trouble));
    }
}

/* `roles` has a bit for each. Returns how many ranks it wrote. */
static size_t write_ranks(const struct inquiry *inquiry, const char *before, unsigned roles,
                          bool with_nodes)
{
    const struct history *history = inquiry->history;
    struct position *positions = calloc(history->count + 1, sizeof *positions);
    struct group group = {positions, 0};

    for (size_t i = 0; positions && i < history->count; i++)
        if (roles >> inquiry->roles[i] & 1)
            positions[group.count++] = (struct position){
                history->events[i].rank, history->nodes[history->events[i].node].name, "", ""};
    if (group.count) {
        buf_puts(inquiry->out, before);
        group_write_subject(inquiry->out, &group, with_nodes);
    }
    free(positions);
    return group.count;
}

static void write_followers(const struct inquiry *inquiry)
{
    if (write_ranks(inquiry, "; ", 1U << FAILED, false))
        buf_puts(inquiry->out, " failed later");
    if (write_ranks(inquiry, "; ",
                    1U << FOLLOWED | 1U << STILL_RAN | 1U << RAISED | 1U << CANCELLED, false))
        buf_puts(inquiry->out, " followed");
}

static const struct event *earliest(const struct inquiry *inquiry, enum role role)
{
    const struct event *found = NULL;

    for (size_t i = 0; i < inquiry->history->count; i++)
        if (inquiry->roles[i] == role &&
            (!found || inquiry->history->events[i].onset < found->onset))
            found = &inquiry->history->events[i];
    return found;
}

/* Causes that differ only in their numbers, such as a rank or an address, are one. */
static bool are_alike(const struct event *a, const struct event *b)
{
    const char *left = a->cause;
    const char *right = b->cause;

    while (*left && *left == *right && !strchr(TEXT_DIGITS, *left)) {
        left += 1 + strspn(left + 1, TEXT_DIGITS);
        right += 1 + strspn(right + 1, TEXT_DIGITS);
    }
    return a->kind == b->kind && a->code == b->code && strcmp(left, right) == 0;
}

static int write_cause(struct buf *out, const struct event *event)
{
    const char *cause = event->cause;

    if (event->flags & ENDING_NO_MEMORY && (event->code == SIGKILL || event->kind == ENDED_EXIT))
        buf_printf(out, ": out of memory%s%s", *cause ? ", " : "", cause);
    else if (*cause || event->kind == ENDED_SIGNAL)
        buf_printf(out, ": %s", *cause ? cause : strsignal(event->code));
    if (event->kind == ENDED_EXIT || event->kind == ENDED_SIGNAL)
        buf_printf(out, " (%s %u)", event->kind == ENDED_EXIT ? "exit" : "signal", event->code);
    else
        buf_puts(out, event->kind == ENDED_STUCK ? " (a thread kept it from exiting)"
                                                 : " (it never exited)");
    return event->kind == ENDED_SIGNAL ? 128 + event->code
           : event->code               ? event->code
                                       : EXIT_FAILURE;
}

static int blame_failure(struct inquiry *inquiry, enum role role)
{
    const struct history *history = inquiry->history;
    const struct event *first = earliest(inquiry, role);
    struct buf *out = inquiry->out;

    for (size_t i = 0; i < history->count; i++)
        if (inquiry->roles[i] == role && are_alike(first, &history->events[i]))
            set_role(inquiry, i, ALIKE);
    size_t alike = inquiry->counts[ALIKE];
    if (alike > 1 && alike == history->world_size)
        buf_printf(out, "all %zu ranks", alike);
    else
        write_ranks(inquiry, "", 1U << ALIKE, true);
    if (first->flags & ENDING_AGENT)
        buf_puts(out, alike > 1 ? " (launcher agents)" : " (a launcher's agent)");
    buf_puts(out, alike > 1                 ? " failed alike"
                  : history->world_size > 1 ? " failed first"
                                            : " failed");
    int code = write_cause(out, first);
    write_followers(inquiry);
    return code;
}

static bool is_lost(const struct inquiry *inquiry, const struct watched_node *node,
                    bool only_broken)
{
    return node->events < node->tasks &&
           (!only_broken || (node->broken && node->broken >= inquiry->first_trouble - RELATED_MS));
}

/* Returns false if there is no such node, or so many that somebody has killed the step. */
static bool blame_nodes(const struct inquiry *inquiry, bool only_broken)
{
    const struct history *history = inquiry->history;
    const char **names = calloc(history->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < history->node_count; i++)
        if (is_lost(inquiry, &history->nodes[i], only_broken))
            names[count++] = history->nodes[i].name;
    bool blames = count && (only_broken || count == 1 || count <= history->node_count / 2);
    if (blames) {
        fold_names(inquiry->out, names, count, FOLD_BYTES);
        buf_puts(inquiry->out,
                 only_broken
                     ? " was lost: it died, or was cut off from srun"
                     : " gave no report of some ranks: they were killed, or the node was lost");
        write_followers(inquiry);
    }
    free(names);
    return blames;
}

/* Returns false if no rank left in time to be the cause. */
static bool blame_leavers(struct inquiry *inquiry)
{
    const struct history *history = inquiry->history;
    const struct event *first = earliest(inquiry, FINISHED);

    /* With no rank that still ran, a late leaver is the only one that did not lose a peer. */
    if (!first || (inquiry->counts[STILL_RAN] && !history->stall &&
                   first->time > inquiry->first_trouble + EXIT_LAG_MS))
        return false;
    write_ranks(inquiry, "", 1U << FINISHED, true);
    buf_printf(inquiry->out, " left with exit 0 while the others still needed %s",
               inquiry->counts[FINISHED] > 1 ? "them" : "it");
    write_followers(inquiry);
    return true;
}

static int leave_undecided(const struct inquiry *inquiry)
{
    buf_puts(inquiry->out, "the evidence does not say which rank failed first: ");
    write_ranks(inquiry, "", 1U << FOLLOWED, false);
    buf_puts(inquiry->out, " lost a peer");
    int code = write_cause(inquiry->out, earliest(inquiry, FOLLOWED));
    if (write_ranks(inquiry, "; ", 1U << STILL_RAN, true))
        buf_puts(inquiry->out, " still ran, and may have hung");
    return code;
}

static bool has_failure(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (event_is_failure(&history->events[i]))
            return true;
    return false;
}

static int decide(struct inquiry *inquiry)
{
    const struct history *history = inquiry->history;
    const size_t *counts = inquiry->counts;
    bool failed = has_failure(history);

    if (counts[FAILED])
        return blame_failure(inquiry, FAILED);
    if ((failed || history->slurm_failed) && blame_nodes(inquiry, true))
        return EXIT_FAILURE;
    if (counts[CANCELLED] || (!failed && !history->stall))
        return 0;
    if (!history->stall && history->count < history->world_size)
        return blame_nodes(inquiry, false) ? EXIT_FAILURE : 0;
    if (counts[RAISED])
        return blame_failure(inquiry, RAISED);
    if ((!history->stall || history->all_awaited_peers) && blame_leavers(inquiry))
        return EXIT_FAILURE;
    if (!history->stall)
        return counts[FOLLOWED] ? leave_undecided(inquiry) : 0;
    buf_puts(inquiry->out, history->stall);
    return counts[FINISHED] ? EXIT_FAILURE : 128 + SIGTERM;
}

int verdict_write(struct buf *out, const struct history *history)
{
    struct inquiry inquiry = {
        .history = history, .roles = calloc(history->count + 1, 1), .out = out};
    int code = 0;

    if (inquiry.roles) {
        assign_roles(&inquiry);
        extend_cancel(&inquiry);
        code = decide(&inquiry);
    }
    free(inquiry.roles);
    return code;
}
