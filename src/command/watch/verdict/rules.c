/*
 * The table is at the end of this file. A rule reads the records and changes none. It writes to the
 * verdict only once it knows that it fits. A wrong name costs a user more than no name, so a rule
 * that blames ranks for being different asks that they be the minority.
 */
#include "watch/verdict/rules.h"

#include <signal.h>

#include "util/text.h"
#include "watch/output/cause.h"

/* Exits that are closer than this may have come in either order. */
#define CLEAR_LEAD_MS 500
/* A rank closes its sockets before it prints and exits, so its victims may be this much sooner. */
#define UNWIND_MS 5000
/* A rank that is waiting for a peer notices its exit well within this time. */
#define NOTICE_MS 3000

/* The earliest rank of each sort, which several rules ask for. Any of them may be NULL. */
struct firsts {
    const struct rank *ending;   /* with a bad exit */
    const struct rank *victim;   /* that blames another rank */
    const struct rank *time_out; /* that waited for another in vain */
    const struct rank *error;    /* with an error of its own, or a crash */
    const struct rank *silent;   /* with an exit code and no error */
};

typedef bool rank_test(const struct rank *rank, const struct rank *other);

static bool has_bad_exit(const struct rank *rank, const struct rank *unused)
{
    (void)unused;
    bool has_error =
        rank->state == RANK_FOLLOWED || rank->state == RANK_FAILED || rank->state == RANK_SILENT;

    return has_error && rank_ended_badly(rank);
}

static bool is_victim(const struct rank *rank, const struct rank *unused)
{
    (void)unused;
    return rank->state == RANK_FOLLOWED;
}

static bool has_waited(const struct rank *rank, const struct rank *unused)
{
    return is_victim(rank, unused) &&
           (rank->meaning == MEANS_TIMED_OUT || rank->meaning == MEANS_LIKE_VICTIM);
}

static bool is_silent(const struct rank *rank, const struct rank *except)
{
    return rank->state == RANK_SILENT && rank != except;
}

static bool has_finished(const struct rank *rank, const struct rank *unused)
{
    (void)unused;
    return rank->state == RANK_FINISHED;
}

/* A rank that never exited counts if it raised at the time of the first bad exit. */
static bool has_error(const struct rank *rank, const struct rank *first_ending)
{
    if (rank->state == RANK_RAISED && first_ending)
        return rank->cause_flags & CAUSE_FATAL && rank->onset >= first_ending->onset - UNWIND_MS;
    return rank->state == RANK_FAILED;
}

static bool has_hardware_error(const struct rank *rank, const struct rank *first_ending)
{
    return rank->kind == FAULT_HARDWARE && has_error(rank, first_ending);
}

static bool fails_like(const struct rank *rank, const struct rank *other)
{
    return (rank->state == RANK_FAILED || rank->state == RANK_RAISED) &&
           ranks_are_alike(rank, other);
}

static bool is_same(const struct rank *rank, const struct rank *other)
{
    return rank == other;
}

bool rules_doubt_error(const struct rank *rank)
{
    if (rank->state != RANK_FAILED || rank->flags & ENDING_NO_MEMORY)
        return false;
    return rank->meaning == MEANS_LIKE_VICTIM ||
           (rank->meaning == MEANS_UNSURE && rank->has_common_error);
}

/* An error that may be a victim's gives way to any other that comes soon after it. */
static int64_t turn_of(const struct rank *rank)
{
    if (rules_doubt_error(rank))
        return rank->onset + UNWIND_MS;
    return rank->onset;
}

/* A tie goes to the lower rank, so that the order of arrival never matters. */
static const struct rank *earliest(const struct verdict *verdict, rank_test *test,
                                   const struct rank *other)
{
    const struct rank *found = NULL;

    FOR_EACH_RANK (rank, verdict->evidence)
        if (test(rank, other) && (!found || turn_of(rank) < turn_of(found)))
            found = rank;
    return found;
}

static uint32_t count(const struct verdict *verdict, rank_test *test, const struct rank *other)
{
    uint32_t found = 0;

    FOR_EACH_RANK (rank, verdict->evidence)
        found += test(rank, other);
    return found;
}

static bool is_minority(const struct verdict *verdict, size_t ranks)
{
    return ranks && 2 * ranks <= verdict->evidence->world_size;
}

static void blame(struct verdict *verdict, const struct rank *rank)
{
    verdict->is_culprit[rank->number] = true;
    verdict->culprit_count++;
    if (rank->state != RANK_UNHEARD)
        verdict->is_blamed[rank->node] = true;
}

static bool give_error(struct verdict *verdict, const struct rank *witness)
{
    verdict->witness = witness;
    verdict->cause = witness->cause;
    verdict->kind = witness->kind;
    return true;
}

/* Blames the ranks that pass the test, and gives the witness's error as the cause. */
static bool decide(struct verdict *verdict, rank_test *test, const struct rank *other,
                   const struct rank *witness)
{
    FOR_EACH_RANK (rank, verdict->evidence)
        if (test(rank, other))
            blame(verdict, rank);
    return give_error(verdict, witness);
}

/* What goes wrong after the others have timed out may only be a result of that. */
static bool came_before_time_out(const struct rank *rank, const struct firsts *first)
{
    if (!rank || !first->time_out)
        return rank;
    if (first->time_out->meaning == MEANS_LIKE_VICTIM)
        return rank->onset <= first->time_out->onset + UNWIND_MS;
    return rank->onset < first->time_out->onset;
}

static bool is_stalled(const struct verdict *verdict)
{
    return verdict->evidence->end_reason == END_FOR_STALL && !verdict->evidence->first_failure;
}

/* Slurm has seen every task exit with 0, also those behind a link of ours that was cut. */
static bool completed(struct verdict *verdict, const struct firsts *first)
{
    const struct evidence *evidence = verdict->evidence;
    uint32_t signal = stops_signal_before(evidence, evidence->end);

    (void)first;
    return !evidence->has_bad_ending && !evidence->slurm_code &&
           evidence->end_reason == END_NOT_BY_US && signal != SIGTERM && signal != SIGINT;
}

/* It does not fit if a rank has failed sooner, or in a way that no loss explains. */
static bool lost_node(struct verdict *verdict, const struct firsts *first)
{
    const struct evidence *evidence = verdict->evidence;
    int64_t lost = INT64_MAX;

    for (uint32_t i = 0; i < evidence->node_count; i++)
        if (evidence->nodes[i].lost && evidence->nodes[i].lost < lost)
            lost = evidence->nodes[i].lost;
    if (lost == INT64_MAX || (first->silent && first->silent->onset < lost))
        return false;
    if (first->error && (first->error->onset < lost || first->error->meaning == MEANS_OWN))
        return false;
    FOR_EACH_RANK (rank, evidence)
        if (rank->state == RANK_UNHEARD ||
            (rank->state != RANK_FINISHED && node_is_lost(verdict, rank->node)))
            blame(verdict, rank);
    for (uint32_t i = 0; i < evidence->node_count; i++)
        verdict->is_blamed[i] = node_is_lost(verdict, i);
    return true;
}

static bool cancelled(struct verdict *verdict, const struct firsts *first)
{
    if (first->ending || is_stalled(verdict) || verdict->stop == STOP_NONE)
        return false;
    verdict->outcome = OUTCOME_CANCELLED;
    return true;
}

/* srun has failed, and no rank has. */
static bool no_evidence(struct verdict *verdict, const struct firsts *first)
{
    if (first->ending || is_stalled(verdict))
        return false;
    verdict->outcome = OUTCOME_FAILED;
    return true;
}

/* No other rank can have caused a hardware fault, though its effects may be printed sooner. */
static bool hardware_error(struct verdict *verdict, const struct firsts *first)
{
    const struct rank *rank = earliest(verdict, has_hardware_error, first->ending);

    if (!rank || rank->onset > first->error->onset + UNWIND_MS)
        return false;
    return decide(verdict, fails_like, rank, rank);
}

static bool exit_came_first(const struct firsts *first)
{
    if (!came_before_time_out(first->silent, first))
        return false;
    if (!first->error)
        return true;
    if (first->error->meaning == MEANS_LIKE_VICTIM)
        return first->silent->time <= turn_of(first->error);
    if (rules_doubt_error(first->error))
        return first->silent->time <= first->error->onset;
    return first->silent->time + CLEAR_LEAD_MS <= first->error->onset;
}

/* A rank exited with no error that we could read, clearly before any other. */
static bool first_exit(struct verdict *verdict, const struct firsts *first)
{
    const struct rank *second = earliest(verdict, is_silent, first->silent);

    if (!exit_came_first(first) || (second && second->time - first->silent->time < CLEAR_LEAD_MS))
        return false;
    if (second)
        verdict->lead = second->time - first->silent->time;
    return decide(verdict, is_same, first->silent, first->silent);
}

/* Whether the ranks alone show what went wrong, whatever the nodes say. */
static bool error_settles_it(const struct verdict *verdict, const struct firsts *first)
{
    const struct rank *error = first->error;

    if (is_stalled(verdict))
        return verdict->stall_groups && verdict->stall_groups->first->error_is_own &&
               verdict->stall_groups->first->fault == FAULT_PROGRAM;
    if (!came_before_time_out(error, first) || error->meaning == MEANS_LIKE_VICTIM)
        return false;
    return error->kind == FAULT_PROGRAM || error->kind == FAULT_MEMORY || !error->has_common_error;
}

static bool bad_node(struct verdict *verdict, const struct firsts *first)
{
    const struct evidence *evidence = verdict->evidence;
    bool is_found = false;

    if (error_settles_it(verdict, first))
        return false;
    for (uint32_t i = 0; i < evidence->node_count; i++) {
        enum health_source source = evidence_find_fault(evidence, i);
        if (source == HEALTH_SOURCES)
            continue;
        /* One sentence names them all, so they must have the same sort of fault. */
        enum fault_kind kind = health_is_hardware(source) ? FAULT_HARDWARE : FAULT_UNKNOWN;
        if (!is_found) {
            verdict->cause = evidence->nodes[i].health.answers[source].text;
            verdict->kind = kind;
            verdict->witness = first->ending;
        }
        verdict->is_blamed[i] = kind == verdict->kind;
        is_found = true;
    }
    FOR_EACH_RANK (rank, evidence)
        if (rank->state != RANK_UNHEARD && verdict->is_blamed[rank->node])
            blame(verdict, rank);
    return is_found;
}

static bool exits_together(struct verdict *verdict, const struct firsts *first)
{
    return exit_came_first(first) && give_error(verdict, first->silent);
}

/* Distributed checkpointing raises one rank's error in every rank, and says whose it is. */
static bool named_rank(struct verdict *verdict, const struct firsts *first)
{
    if (!came_before_time_out(first->error, first) || first->error->named_rank == NO_RANK)
        return false;
    FOR_EACH_RANK (rank, verdict->evidence) {
        uint32_t number = verdict->evidence->has_launcher ? rank->worker : rank->number;
        if (number == first->error->named_rank && fails_like(rank, first->error))
            return decide(verdict, is_same, rank, rank);
    }
    return false;
}

static bool first_error(struct verdict *verdict, const struct firsts *first)
{
    if (!came_before_time_out(first->error, first))
        return false;
    return decide(verdict, fails_like, first->error, first->error);
}

static bool all_others_wait(const struct standstill *standstill)
{
    for (size_t i = 0; i < standstill->count; i++)
        if (!standstill->positions[i].has_exited && !standstill->positions[i].awaits_peers)
            return false;
    return !standstill->unheard;
}

/* A few ranks left with 0, and the others then missed them. */
static bool early_exit(struct verdict *verdict, const struct firsts *first)
{
    const struct evidence *evidence = verdict->evidence;
    const struct rank *leaver = earliest(verdict, has_finished, NULL);

    if (!leaver || !is_minority(verdict, evidence->counts[RANK_FINISHED]))
        return false;
    if (is_stalled(verdict) ? !all_others_wait(&evidence->standstill) : !first->victim)
        return false;
    /* With no rank that still ran, a late leaver is the only one that did not lose a peer. */
    if (!is_stalled(verdict) && evidence->counts[RANK_RUNNING] &&
        leaver->time > first->victim->onset + UNWIND_MS)
        return false;
    decide(verdict, has_finished, NULL, leaver);
    verdict->kind = FAULT_PROGRAM;
    return true;
}

/* Most ranks finished, and the others then missed them, so those had one collective too many. */
static bool extra_collective(struct verdict *verdict, const struct firsts *first)
{
    const size_t *counts = verdict->evidence->counts;

    if (!first->victim ||
        counts[RANK_FINISHED] + counts[RANK_FOLLOWED] < verdict->evidence->world_size ||
        !is_minority(verdict, counts[RANK_FOLLOWED]))
        return false;
    FOR_EACH_RANK (rank, verdict->evidence)
        if (rank->state == RANK_FINISHED && rank->time > first->victim->onset + UNWIND_MS)
            return false;
    decide(verdict, is_victim, NULL, first->victim);
    verdict->kind = FAULT_PROGRAM;
    return true;
}

static uint32_t node_of(const struct verdict *verdict, const struct position *position)
{
    return (uint32_t)((const struct watched_node *)position->source - verdict->evidence->nodes);
}

static bool stall(struct verdict *verdict, const struct firsts *first)
{
    const struct group *odd = verdict->stall_groups;

    (void)first;
    if (!is_stalled(verdict))
        return false;
    if (!groups_have_odd_one(odd, verdict->stall_group_count))
        return true;
    if (odd->first->error_is_own &&
        evidence_refutes(verdict->evidence, node_of(verdict, odd->first), odd->first->error))
        return true;
    for (size_t i = 0; i < odd->count; i++)
        verdict->is_blamed[node_of(verdict, &odd->first[i])] = true;
    if (odd->first->error_is_own) {
        verdict->cause = odd->first->error;
        verdict->kind = odd->first->fault;
    }
    return true;
}

static const char *earlier_error_of(const struct rank *rank)
{
    if (rank->state == RANK_RAISED)
        return rank->cause;
    return text_or_empty(rank->earlier);
}

static bool has_earlier_error(const struct rank *rank, const struct rank *like)
{
    uint32_t shape = cause_shape(earlier_error_of(rank));

    return shape && (!like || shape == cause_shape(earlier_error_of(like)));
}

static bool has_raised(const struct rank *rank, const struct rank *unused)
{
    (void)unused;
    return rank->state == RANK_RAISED;
}

/*
 * A rank raised and hung in its teardown, or its port went down, and much later the others timed
 * out. An error that most ranks have printed was harmless.
 */
static bool earlier_error(struct verdict *verdict, const struct firsts *first)
{
    const struct rank *rank = earliest(verdict, has_raised, NULL);

    (void)first;
    if (!rank)
        rank = earliest(verdict, has_earlier_error, NULL);
    if (!rank || !is_minority(verdict, count(verdict, has_earlier_error, rank)))
        return false;
    decide(verdict, has_earlier_error, rank, rank);
    if (rank->state != RANK_RAISED) {
        verdict->cause = rank->earlier;
        verdict->kind = rank->earlier_kind;
    }
    return true;
}

static bool still_ran(const struct rank *rank, const struct rank *unused)
{
    return rank->state == RANK_RUNNING || has_raised(rank, unused);
}

static bool ran_elsewhere(const struct rank *rank, const struct rank *unused)
{
    return still_ran(rank, unused) && !(rank->flags & ENDING_AWAITS_PEERS);
}

/* Those that still ran may include victims whose own time-out had not come. Their stacks tell. */
static bool hung_rank(struct verdict *verdict, const struct firsts *first)
{
    if (!first->time_out)
        return false;
    if (is_minority(verdict, count(verdict, ran_elsewhere, NULL)))
        return decide(verdict, ran_elsewhere, NULL, first->time_out);
    if (count(verdict, still_ran, NULL) == 1)
        return decide(verdict, still_ran, NULL, first->time_out);
    return false;
}

static uint32_t last_enqueued(const struct rank *rank)
{
    if (rank->collective.enqueued)
        return rank->collective.enqueued;
    return rank->collective.awaited;
}

static bool lags_behind(const struct rank *rank, const struct rank *ahead)
{
    return last_enqueued(rank) && last_enqueued(rank) < ahead->collective.awaited;
}

/* Most ranks waited for a collective that a few had never started. */
static bool lagging_collective(struct verdict *verdict, const struct firsts *first)
{
    const struct rank *ahead = first->time_out;
    uint32_t waiting = 0;

    if (!ahead)
        return false;
    FOR_EACH_RANK (rank, verdict->evidence)
        if (rank->collective.awaited > ahead->collective.awaited)
            ahead = rank;
    FOR_EACH_RANK (rank, verdict->evidence) {
        /* Each process group counts for itself. */
        if (last_enqueued(rank) && rank->collective.group != ahead->collective.group)
            return false;
        waiting += rank->collective.awaited == ahead->collective.awaited;
    }
    uint32_t lagging = count(verdict, lags_behind, ahead);
    return lagging && lagging < waiting && decide(verdict, lags_behind, ahead, ahead);
}

static bool waited_for_same(const struct rank *rank, const struct rank *other)
{
    return rank->meaning == MEANS_TIMED_OUT && rank->named_rank == other->named_rank;
}

/* Most ranks say whom they waited for. That one may have gone down with them, as under JAX. */
static bool awaited_rank(struct verdict *verdict, const struct firsts *first)
{
    const struct evidence *evidence = verdict->evidence;

    if (!first->time_out || first->time_out->named_rank >= evidence->world_size)
        return false;
    const struct rank *awaited = &evidence->ranks[first->time_out->named_rank];
    if (!awaited->time ||
        2 * count(verdict, waited_for_same, first->time_out) <= evidence->world_size)
        return false;
    return decide(verdict, is_same, awaited, first->time_out);
}

static bool had_gone_before(const struct rank *rank, const struct rank *last)
{
    return rank->time && rank->time + NOTICE_MS <= last->onset;
}

/* One rank reached the collective only after all the others had given up and gone. */
static bool latecomer(struct verdict *verdict, const struct firsts *first)
{
    const struct rank *last = first->time_out;

    if (!last)
        return false;
    FOR_EACH_RANK (rank, verdict->evidence)
        if (rank->onset > last->onset)
            last = rank;
    if (last->meaning != MEANS_LOST_PEER ||
        count(verdict, had_gone_before, last) + 1 < verdict->evidence->world_size)
        return false;
    return decide(verdict, is_same, last, first->time_out);
}

/* After the time-outs, and with nobody else to blame, an error of a rank's own is the best lead. */
static bool late_error(struct verdict *verdict, const struct firsts *first)
{
    return first->error && decide(verdict, fails_like, first->error, first->error);
}

static bool undecided(struct verdict *verdict, const struct firsts *first)
{
    return give_error(verdict, first->victim ? first->victim : first->ending);
}

static const struct {
    const char *name;
    bool (*fits)(struct verdict *verdict, const struct firsts *first);
    enum wording wording;
} rules[] = {
    {"completed", completed, SAYS_NOTHING},
    {"lost-node", lost_node, SAYS_LOST_NODE},
    {"cancelled", cancelled, SAYS_NOTHING},
    {"no-evidence", no_evidence, SAYS_NOTHING},
    /* Something went wrong by itself, before any rank had timed out. */
    {"hardware-error", hardware_error, SAYS_FAILED_FIRST},
    {"first-exit", first_exit, SAYS_FAILED_FIRST},
    {"bad-node", bad_node, SAYS_BAD_NODE},
    {"exits-together", exits_together, SAYS_UNDECIDED},
    {"named-rank", named_rank, SAYS_FAILED_FIRST},
    {"first-error", first_error, SAYS_FAILED_FIRST},
    /* The ranks that failed or stood still were only waiting, so we look for the odd one out. */
    {"early-exit", early_exit, SAYS_LEFT_EARLY},
    {"extra-collective", extra_collective, SAYS_WAITED_ALONE},
    {"stall", stall, SAYS_STALL},
    {"earlier-error", earlier_error, SAYS_FAILED_FIRST},
    {"hung-rank", hung_rank, SAYS_KEPT_WAITING},
    {"lagging-collective", lagging_collective, SAYS_KEPT_WAITING},
    {"awaited-rank", awaited_rank, SAYS_KEPT_WAITING},
    {"latecomer", latecomer, SAYS_KEPT_WAITING},
    {"late-error", late_error, SAYS_FAILED_FIRST},
    {"undecided", undecided, SAYS_UNDECIDED},
};

void rules_apply(struct verdict *verdict)
{
    struct firsts first = {.ending = earliest(verdict, has_bad_exit, NULL),
                           .victim = earliest(verdict, is_victim, NULL),
                           .time_out = earliest(verdict, has_waited, NULL),
                           .silent = earliest(verdict, is_silent, NULL)};
    size_t row = 0;

    /* A victim that was then ended has a bad exit too, but it is no failure. */
    if (!verdict->evidence->first_failure)
        first.ending = NULL;
    first.error = earliest(verdict, has_error, first.ending);
    while (!rules[row].fits(verdict, &first))
        row++;
    verdict->rule = rules[row].name;
    verdict->wording = rules[row].wording;
}
