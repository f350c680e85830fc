#include "watch/verdict/roles.h"

#include <signal.h>
#include <stdlib.h>

#include "util/text.h"
#include "watch/output/cause.h"

/* Slurm's kill reaches every node within this time. */
#define KILL_SPREAD_MS 5000
/* The time of a printed line is known no better than this. */
#define STAMP_MS 200
/* A rank may hang after its error until the others time out, which takes Gloo half an hour. */
#define LONGEST_WAIT_MS 2100000

int event_crash_signal(const struct event *event)
{
    static const int crashes[] = {SIGSEGV, SIGKILL, SIGBUS, SIGILL, SIGFPE};

    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        if (event_is_bad_exit(event) && event_exit_code(event) == 128 + crashes[i])
            return crashes[i];
    return 0;
}

static bool is_after_our_signal(const struct history *history, int64_t time)
{
    return history->end_reason != END_NOT_BY_US && time > history->terminated;
}

static bool died_with_supervisor(const struct history *history, const struct event *event)
{
    return event->flags & ENDING_WITH_SUPERVISOR && !is_after_our_signal(history, event->time);
}

/* When the last burst of such deaths began, or 0. */
static int64_t find_last_kills(const struct history *history)
{
    const struct event *end = history_end(history);
    int64_t last = 0;

    for (const struct event *event = history->events; event != end; event++)
        if (died_with_supervisor(history, event) && event->time > last)
            last = event->time;
    int64_t first = last;
    for (const struct event *event = history->events; event != end; event++)
        if (died_with_supervisor(history, event) && event->time >= last - KILL_SPREAD_MS &&
            event->time < first)
            first = event->time;
    return first;
}

/*
 * Nobody can see who sent a SIGKILL. Slurm's, as from "scancel JOB.STEP", takes every task of the
 * step with its supervisor. A "kill -9 0", or a kill for memory, takes those of one node. So the
 * kill was Slurm's if it emptied most of the nodes that still ran.
 */
static int64_t find_slurms_kill(const struct history *history)
{
    enum { WAS_KILLED = 1, OUTLIVED_IT = 2 };
    int64_t began = find_last_kills(history);
    uint8_t *nodes = began ? calloc(history->node_count + 1, 1) : NULL;
    size_t running = 0;
    size_t emptied = 0;

    for (size_t i = 0; nodes && i < history->count; i++) {
        const struct event *event = &history->events[i];
        if (event->time < began)
            continue;
        if (died_with_supervisor(history, event))
            nodes[event->node] |= WAS_KILLED;
        else
            nodes[event->node] |= OUTLIVED_IT;
    }
    for (uint32_t i = 0; nodes && i < history->node_count; i++) {
        running += nodes[i] != 0;
        emptied += nodes[i] == WAS_KILLED;
    }
    free(nodes);
    if (2 * emptied > running)
        return began;
    return 0;
}

static bool has_own_exception(const struct event *event)
{
    return event->cause_flags & CAUSE_EXCEPTION &&
           (event->role == CAUSE_OWN || event->role == CAUSE_UNSURE);
}

/* Whether Slurm's signal or kill explains a bad exit. */
static bool was_stopped(const struct roles *roles, const struct history *history,
                        const struct event *event)
{
    int crash = event_crash_signal(event);

    if (event->flags & ENDING_WITH_SUPERVISOR)
        return roles->slurm_killed && event->time >= roles->slurm_killed;
    if (!event->signalled || event->flags & ENDING_NO_MEMORY)
        return false;
    /* The rank took the signal, and then something went wrong, such as its checkpoint. */
    bool has_news = has_own_exception(event) || event->role == CAUSE_TIMED_OUT;
    if (has_news && event->onset + STAMP_MS >= event->signalled)
        return false;
    return !crash || crash == SIGKILL || history_has_signal(history, (unsigned)crash);
}

static enum role role_of_survivor(const struct roles *roles, const struct history *history,
                                  const struct event *event)
{
    int64_t trouble = roles->first_failure ? roles->first_failure : history->end;

    if (is_after_our_signal(history, event->onset) || event->onset < trouble - LONGEST_WAIT_MS)
        return ROLE_STILL_RAN;
    if (cause_is_victims(event->role))
        return ROLE_FOLLOWED;
    /* A rank that has gone on to a collective has survived its error. */
    if (has_own_exception(event) && !(event->flags & ENDING_AWAITS_PEERS))
        return ROLE_RAISED;
    return ROLE_STILL_RAN;
}

static enum role role_of_failure(const struct event *event)
{
    if (event->flags & ENDING_NO_MEMORY)
        return ROLE_FAILED;
    if (cause_is_victims(event->role))
        return ROLE_FOLLOWED;
    if (*event->cause || event_crash_signal(event))
        return ROLE_FAILED;
    return ROLE_SILENT;
}

static bool ran_until_ended(const struct history *history, const struct event *event)
{
    return event->kind == ENDED_TERMINATED || is_after_our_signal(history, event->time) ||
           event->flags & ENDING_LOST_SRUN;
}

static bool is_failure(const struct roles *roles, const struct history *history,
                       const struct event *event, bool despite_signal)
{
    return event_is_bad_exit(event) && !ran_until_ended(history, event) &&
           (despite_signal || !was_stopped(roles, history, event));
}

static int64_t find_first_failure(const struct roles *roles, const struct history *history,
                                  bool despite_signal)
{
    int64_t first = 0;

    for (const struct event *event = history->events; event != history_end(history); event++)
        if (is_failure(roles, history, event, despite_signal) && (!first || event->time < first))
            first = event->time;
    return first;
}

static enum role role_of(const struct roles *roles, const struct history *history,
                         const struct event *event, bool despite_signal)
{
    if (is_failure(roles, history, event, despite_signal))
        return role_of_failure(event);
    if (ran_until_ended(history, event))
        return role_of_survivor(roles, history, event);
    if (!event->code)
        return roles->first_failure && cause_is_victims(event->role) ? ROLE_FOLLOWED
                                                                     : ROLE_FINISHED;
    /* Under -K Slurm stops the step at the first exit, which need not be the culprit's. */
    int64_t stopped = event->flags & ENDING_WITH_SUPERVISOR ? event->time : event->signalled;
    if (roles->first_failure && stopped + STAMP_MS >= roles->first_failure)
        return role_of_survivor(roles, history, event);
    return ROLE_CANCELLED;
}

bool roles_assign(struct roles *roles, const struct history *history)
{
    *roles = (struct roles){.of = calloc(history->count + 1, 1)};
    if (!roles->of)
        return false;
    roles->slurm_killed = find_slurms_kill(history);
    roles->first_failure = find_first_failure(roles, history, false);
    /* Some ranks obeyed a signal, and the others still ran ten minutes later. */
    bool despite_signal = !roles->first_failure && history->end_reason == END_FOR_FAILURE;
    if (despite_signal)
        roles->first_failure = find_first_failure(roles, history, true);
    for (size_t i = 0; i < history->count; i++) {
        roles->of[i] = (uint8_t)role_of(roles, history, &history->events[i], despite_signal);
        roles->counts[roles->of[i]]++;
    }
    return true;
}

void roles_set(struct roles *roles, size_t event, enum role role)
{
    roles->counts[roles->of[event]]--;
    roles->of[event] = (uint8_t)role;
    roles->counts[role]++;
}

void roles_free(struct roles *roles)
{
    free(roles->of);
    roles->of = NULL;
}
