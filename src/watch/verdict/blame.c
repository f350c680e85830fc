/*
 * Structure counts before words: victims are many and alike, and the culprit is the odd one out.
 * The first of these that exists is to blame:
 *
 *   1. a rank that still ran, if the others had timed out before anything else went wrong
 *   2. the first rank with an error of its own, or a clearly earlier one that exited without a word
 *   3. a rank that left with 0 before the others missed it
 *   4. a rank that had raised an exception, and then hung or lost a peer itself
 *   5. a rank that still ran, or whose collectives lag behind, or that the others name,
 *      or that came late
 *
 * Otherwise the evidence does not decide. A wrong name costs a user more than no name.
 */
#include "watch/verdict/blame.h"

#include <stdlib.h>

#include "watch/output/cause.h"

/* Exits that are closer than this may have come in either order. */
#define CLEAR_LEAD_MS 500
/* A rank closes its sockets before it prints and exits, so its victims may be this much sooner. */
#define UNWIND_MS 5000
/* A rank that is waiting for a peer notices its exit well within this time. */
#define NOTICE_MS 3000

#define FAILURES (ROLE_BIT(ROLE_FAILED) | ROLE_BIT(ROLE_SILENT))

static bool has_role(const struct verdict *verdict, size_t i, unsigned roles)
{
    return ROLE_BIT(verdict->roles.of[i]) & roles;
}

/* A tie goes to the lower rank, so that the order of arrival never matters. */
static bool is_earlier(const struct event *event, const struct event *other)
{
    return !other || event->onset < other->onset ||
           (event->onset == other->onset && event->rank < other->rank);
}

const struct event *blame_earliest(const struct verdict *verdict, unsigned roles)
{
    const struct event *events = verdict->history->events;
    const struct event *found = NULL;

    for (size_t i = 0; i < verdict->history->count; i++)
        if (has_role(verdict, i, roles) && is_earlier(&events[i], found))
            found = &events[i];
    return found;
}

void blame_role(struct verdict *verdict, enum role role)
{
    for (size_t i = 0; i < verdict->history->count; i++)
        if (verdict->roles.of[i] == role)
            roles_set(&verdict->roles, i, ROLE_CULPRIT);
}

static void blame_one(struct verdict *verdict, const struct event *event)
{
    roles_set(&verdict->roles, (size_t)(event - verdict->history->events), ROLE_CULPRIT);
}

static bool conclude(struct verdict *verdict, enum finding finding, const struct event *witness)
{
    verdict->finding = finding;
    verdict->witness = witness;
    verdict->cause = witness->cause;
    return true;
}

/* Empty causes are never alike, but the same crash is. */
static bool are_alike(const struct event *a, const struct event *b)
{
    if (a == b)
        return true;
    if ((a->flags ^ b->flags) & ENDING_NO_MEMORY)
        return false;
    if (*a->cause || *b->cause)
        return *a->cause && *b->cause && a->shape == b->shape;
    return event_crash_signal(a) && event_crash_signal(a) == event_crash_signal(b);
}

static bool is_unknown_error(const struct verdict *verdict, size_t i)
{
    const struct event *event = &verdict->history->events[i];

    return verdict->roles.of[i] == ROLE_FAILED && !(event->flags & ENDING_NO_MEMORY) &&
           (event->role == CAUSE_UNSURE || event->role == CAUSE_LIKE_VICTIM);
}

/* The earliest of the errors that we do not know and that most failed ranks share, or NULL. */
static const struct event *find_common_error(const struct verdict *verdict, size_t *count)
{
    const struct history *history = verdict->history;
    const struct event *common = NULL;
    const struct event *first = NULL;
    size_t votes = 0;

    /* Boyer and Moore's vote finds the majority, if there is one. */
    for (size_t i = 0; i < history->count; i++) {
        if (!is_unknown_error(verdict, i))
            continue;
        if (!votes)
            common = &history->events[i];
        if (are_alike(common, &history->events[i]))
            votes++;
        else
            votes--;
    }
    *count = 0;
    for (size_t i = 0; common && i < history->count; i++) {
        if (!is_unknown_error(verdict, i) || !are_alike(common, &history->events[i]))
            continue;
        ++*count;
        if (is_earlier(&history->events[i], first))
            first = &history->events[i];
    }
    size_t failed = verdict->roles.counts[ROLE_FAILED] + verdict->roles.counts[ROLE_SILENT];
    if (*count > 1 && 2 * *count > failed)
        return first;
    return NULL;
}

static bool stands_out(const struct verdict *verdict, size_t i, const struct event *common,
                       bool common_is_most)
{
    const struct event *event = &verdict->history->events[i];
    bool speaks_of_peers = common->role == CAUSE_LIKE_VICTIM;
    bool is_close = event->onset <= common->onset + UNWIND_MS;

    switch (verdict->roles.of[i]) {
    case ROLE_FAILED:
        return is_close && event->role != CAUSE_LIKE_VICTIM && !are_alike(common, event);
    case ROLE_RAISED:
        return is_close && !are_alike(common, event) &&
               (speaks_of_peers || event->onset >= common->onset - UNWIND_MS);
    case ROLE_SILENT:
        if (speaks_of_peers)
            return is_close;
        return event->onset <= common->onset;
    case ROLE_STILL_RAN:
    case ROLE_FINISHED:
        return speaks_of_peers && common_is_most && !(event->flags & ENDING_AWAITS_PEERS);
    default:
        return false;
    }
}

/* This is what makes a framework that we have never seen come out right. */
static void find_unknown_victims(struct verdict *verdict)
{
    const struct history *history = verdict->history;
    size_t count;
    const struct event *common = find_common_error(verdict, &count);
    bool has_odd_one = false;

    for (size_t i = 0; common && i < history->count; i++)
        has_odd_one |= stands_out(verdict, i, common, 2 * count > history->world_size);
    for (size_t i = 0; has_odd_one && i < history->count; i++)
        if (is_unknown_error(verdict, i) && are_alike(common, &history->events[i]))
            roles_set(&verdict->roles, i, ROLE_FOLLOWED);
}

static const struct event *first_time_out(const struct verdict *verdict)
{
    const struct event *events = verdict->history->events;
    const struct event *found = NULL;

    for (size_t i = 0; i < verdict->history->count; i++) {
        bool waited = events[i].role == CAUSE_TIMED_OUT || events[i].role == CAUSE_LIKE_VICTIM;
        if (verdict->roles.of[i] == ROLE_FOLLOWED && waited && is_earlier(&events[i], found))
            found = &events[i];
    }
    return found;
}

/* Those that still ran may include victims whose own time-out had not come. Their stacks tell. */
static bool blame_hung(struct verdict *verdict, const struct event *time_out)
{
    const struct history *history = verdict->history;
    size_t running = verdict->roles.counts[ROLE_STILL_RAN];
    size_t elsewhere = 0;

    for (size_t i = 0; i < history->count; i++)
        elsewhere += verdict->roles.of[i] == ROLE_STILL_RAN &&
                     !(history->events[i].flags & ENDING_AWAITS_PEERS);
    if (!time_out || (!elsewhere && running != 1) || 2 * elsewhere > history->world_size)
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (verdict->roles.of[i] == ROLE_STILL_RAN &&
            (!elsewhere || !(history->events[i].flags & ENDING_AWAITS_PEERS)))
            roles_set(&verdict->roles, i, ROLE_CULPRIT);
    return conclude(verdict, FOUND_LATE_RANK, time_out);
}

/* Every rank repeats the error of the one that it names. Returns that one's event, or NULL. */
static const struct event *find_named(const struct verdict *verdict, const struct event *first)
{
    const struct history *history = verdict->history;

    for (size_t i = 0; first->named_rank && i < history->count; i++) {
        const struct event *event = &history->events[i];
        uint32_t rank = verdict->has_launcher ? event->worker : event->rank + 1;
        if (rank == first->named_rank && are_alike(first, event))
            return event;
    }
    return NULL;
}

static bool blame_alike(struct verdict *verdict, const struct event *first)
{
    const struct history *history = verdict->history;
    const struct event *named = find_named(verdict, first);

    for (size_t i = 0; i < history->count; i++) {
        const struct event *event = &history->events[i];
        if (has_role(verdict, i, ROLE_BIT(ROLE_FAILED) | ROLE_BIT(ROLE_RAISED)) &&
            are_alike(first, event))
            roles_set(&verdict->roles, i, named && named != event ? ROLE_FOLLOWED : ROLE_CULPRIT);
    }
    return conclude(verdict, FOUND_OWN_ERROR, named ? named : first);
}

static bool blame_first_exit(struct verdict *verdict, const struct event *first)
{
    blame_one(verdict, first);
    const struct event *second = blame_earliest(verdict, ROLE_BIT(ROLE_SILENT));
    if (second && second->time - first->time < CLEAR_LEAD_MS) {
        roles_set(&verdict->roles, (size_t)(first - verdict->history->events), ROLE_SILENT);
        return conclude(verdict, FOUND_ONLY_EXITS, first);
    }
    if (second)
        verdict->lead = second->time - first->time;
    else
        verdict->lead = 0;
    return conclude(verdict, FOUND_FIRST_EXIT, first);
}

/* The first error of a rank's own. One that still ran counts only if it raised at that time. */
static const struct event *first_own_error(const struct verdict *verdict, int64_t first_failure)
{
    const struct event *events = verdict->history->events;
    const struct event *found = NULL;
    const struct event *hardware = NULL;

    for (size_t i = 0; i < verdict->history->count; i++) {
        const struct event *event = &events[i];
        bool is_recent =
            event->onset >= first_failure - UNWIND_MS && event->cause_flags & CAUSE_FATAL;
        if (verdict->roles.of[i] != ROLE_FAILED &&
            !(verdict->roles.of[i] == ROLE_RAISED && is_recent))
            continue;
        if (is_earlier(event, found))
            found = event;
        if (event->fault == FAULT_HARDWARE && is_earlier(event, hardware))
            hardware = event;
    }
    /* No other rank can have caused a hardware fault, though its effects may be printed sooner. */
    if (hardware && hardware->onset <= found->onset + UNWIND_MS)
        return hardware;
    return found;
}

static bool blame_failure(struct verdict *verdict, const struct event *time_out)
{
    const struct event *failure = blame_earliest(verdict, FAILURES);
    const struct event *silent = blame_earliest(verdict, ROLE_BIT(ROLE_SILENT));

    if (!failure)
        return false;
    if (time_out && time_out->onset <= failure->onset && failure->fault != FAULT_HARDWARE &&
        blame_hung(verdict, time_out))
        return true;
    const struct event *own = first_own_error(verdict, failure->onset);
    if (silent && (!own || silent->time + CLEAR_LEAD_MS <= own->onset))
        return blame_first_exit(verdict, silent);
    return own && blame_alike(verdict, own);
}

static bool blame_leavers(struct verdict *verdict, const struct event *victim)
{
    const struct event *first = blame_earliest(verdict, ROLE_BIT(ROLE_FINISHED));

    /* With no rank that still ran, a late leaver is the only one that did not lose a peer. */
    if (!first ||
        (verdict->roles.counts[ROLE_STILL_RAN] && first->time > victim->onset + UNWIND_MS))
        return false;
    blame_role(verdict, ROLE_FINISHED);
    conclude(verdict, FOUND_EARLY_EXIT, victim);
    verdict->cause = "";
    return true;
}

static bool blame_raised(struct verdict *verdict)
{
    const struct event *first = blame_earliest(verdict, ROLE_BIT(ROLE_RAISED));
    const struct history *history = verdict->history;

    /* An error that the victims have printed too was harmless. */
    for (size_t i = 0; first && i < history->count; i++)
        if (*history->events[i].earlier && cause_shape(history->events[i].earlier) == first->shape)
            return false;
    return first && blame_alike(verdict, first);
}

/* A rank raised, waited in its teardown, and went down with the others, as under JAX. */
static bool blame_earlier_error(struct verdict *verdict)
{
    const struct history *history = verdict->history;
    const struct event *found = NULL;
    size_t count = 0;

    for (size_t i = 0; i < history->count; i++) {
        if (*history->events[i].earlier) {
            found = &history->events[i];
            count++;
        }
    }
    if (count != 1)
        return false;
    blame_one(verdict, found);
    conclude(verdict, FOUND_OWN_ERROR, found);
    verdict->cause = found->earlier;
    return true;
}

static uint32_t last_enqueued(const struct event *event)
{
    if (event->collective.enqueued)
        return event->collective.enqueued;
    return event->collective.awaited;
}

/* Most ranks waited for a collective that a few had never started. */
static bool blame_lagging(struct verdict *verdict)
{
    const struct history *history = verdict->history;
    const struct event *ahead = NULL;
    size_t waiting = 0;
    size_t lagging = 0;

    for (const struct event *event = history->events; event != history_end(history); event++)
        if (!ahead || event->collective.awaited > ahead->collective.awaited ||
            (event->collective.awaited == ahead->collective.awaited && is_earlier(event, ahead)))
            ahead = event;
    for (size_t i = 0; ahead && i < history->count; i++) {
        const struct event *event = &history->events[i];
        /* Each process group counts for itself. */
        if (last_enqueued(event) && event->collective.group != ahead->collective.group)
            return false;
        waiting += event->collective.awaited == ahead->collective.awaited;
        lagging += last_enqueued(event) && last_enqueued(event) < ahead->collective.awaited;
    }
    if (!lagging || waiting <= lagging)
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (last_enqueued(&history->events[i]) &&
            last_enqueued(&history->events[i]) < ahead->collective.awaited)
            roles_set(&verdict->roles, i, ROLE_CULPRIT);
    return conclude(verdict, FOUND_LATE_RANK, ahead);
}

/* Most ranks say whom they waited for. That one may have gone down with them, as under JAX. */
static bool blame_awaited(struct verdict *verdict, const struct event *time_out)
{
    const struct history *history = verdict->history;
    const struct event *awaited = NULL;
    size_t votes = 0;

    for (size_t i = 0; time_out && time_out->named_rank && i < history->count; i++) {
        const struct event *event = &history->events[i];
        votes += event->role == CAUSE_TIMED_OUT && event->named_rank == time_out->named_rank;
        if (event->rank + 1 == time_out->named_rank)
            awaited = event;
    }
    if (!awaited || 2 * votes <= history->world_size)
        return false;
    blame_one(verdict, awaited);
    return conclude(verdict, FOUND_LATE_RANK, time_out);
}

/* One rank reached the collective only after the others had given up and gone. */
static bool blame_latecomer(struct verdict *verdict, const struct event *time_out)
{
    const struct history *history = verdict->history;
    const struct event *last = NULL;

    for (size_t i = 0; i < history->count; i++)
        if (!last || !is_earlier(&history->events[i], last))
            last = &history->events[i];
    if (!time_out || !last || last->role != CAUSE_LOST_PEER)
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (&history->events[i] != last && history->events[i].time + NOTICE_MS > last->onset)
            return false;
    blame_one(verdict, last);
    return conclude(verdict, FOUND_LATE_RANK, time_out);
}

void blame_ranks(struct verdict *verdict)
{
    find_unknown_victims(verdict);
    const struct event *time_out = first_time_out(verdict);
    const struct event *victim = blame_earliest(verdict, ROLE_BIT(ROLE_FOLLOWED));

    if (blame_failure(verdict, time_out) || !victim)
        return;
    if (blame_leavers(verdict, victim) || blame_raised(verdict))
        return;
    for (size_t i = 0; i < verdict->history->count; i++)
        if (verdict->roles.of[i] == ROLE_RAISED)
            roles_set(&verdict->roles, i, ROLE_STILL_RAN);
    if (blame_hung(verdict, time_out) || blame_earlier_error(verdict) || blame_lagging(verdict) ||
        blame_awaited(verdict, time_out) || blame_latecomer(verdict, time_out))
        return;
    conclude(verdict, FOUND_ONLY_VICTIMS, victim);
}
