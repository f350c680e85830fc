#include "watch/verdict/states.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/verdict/stops.h"

/* A rank may hang after its error until the others time out, which takes Gloo half an hour. */
#define LONGEST_WAIT_MS 2100000

static bool is_after_our_signal(const struct evidence *evidence, int64_t time)
{
    return evidence->terminated && time > evidence->terminated;
}

static bool ran_until_ended(const struct evidence *evidence, const struct rank *rank)
{
    return rank->ending == ENDED_TERMINATED || is_after_our_signal(evidence, rank->time) ||
           rank->flags & ENDING_LOST_SRUN;
}

static bool has_own_exception(const struct rank *rank)
{
    return rank->cause_flags & CAUSE_EXCEPTION &&
           (rank->meaning == MEANS_OWN || rank->meaning == MEANS_UNSURE);
}

/* When Slurm's signal or kill came that explains a bad exit, or 0. */
static int64_t find_stop(const struct evidence *evidence, const struct rank *rank)
{
    uint32_t signal = stops_signal_before(evidence, rank->time);
    int64_t sent = evidence->signals[signal];
    int crash = rank_crash_signal(rank);

    if (rank->flags & (ENDING_NO_MEMORY | ENDING_MPI_ABORT))
        return 0;
    if (rank->flags & ENDING_WITH_SUPERVISOR && evidence->slurm_killed &&
        rank->time >= evidence->slurm_killed)
        return evidence->slurm_killed;
    /* The rank took the signal, and then something went wrong, such as its checkpoint. */
    if ((has_own_exception(rank) || rank->meaning == MEANS_TIMED_OUT) &&
        rank->onset + STAMP_MS >= sent)
        return 0;
    /* A launcher that is told to stop kills the workers that take too long. */
    if (crash == SIGKILL && (signal == SIGTERM || signal == SIGINT))
        return sent;
    if (crash && crash != (int)signal)
        return 0;
    return sent;
}

static bool is_failure(const struct evidence *evidence, const struct rank *rank, bool despite_stop)
{
    return rank_ended_badly(rank) && !ran_until_ended(evidence, rank) &&
           (despite_stop || !find_stop(evidence, rank));
}

static int64_t find_first_failure(const struct evidence *evidence, bool despite_stop)
{
    int64_t first = 0;

    FOR_EACH_RANK (rank, evidence)
        if (is_failure(evidence, rank, despite_stop) && (!first || rank->time < first))
            first = rank->time;
    return first;
}

static enum rank_state state_of_failure(const struct rank *rank)
{
    if (rank->flags & ENDING_NO_MEMORY)
        return RANK_FAILED;
    if (cause_is_victims(rank->meaning))
        return RANK_FOLLOWED;
    if (*rank->cause || rank_crash_signal(rank))
        return RANK_FAILED;
    return RANK_SILENT;
}

static enum rank_state state_of_survivor(const struct evidence *evidence, const struct rank *rank)
{
    int64_t trouble = evidence->first_failure ? evidence->first_failure : evidence->end;

    if (is_after_our_signal(evidence, rank->onset) || rank->onset < trouble - LONGEST_WAIT_MS)
        return RANK_RUNNING;
    if (cause_is_victims(rank->meaning))
        return RANK_FOLLOWED;
    /* A rank that has gone on to a collective has survived its error. */
    if (has_own_exception(rank) && !(rank->flags & ENDING_AWAITS_PEERS))
        return RANK_RAISED;
    return RANK_RUNNING;
}

static enum rank_state state_of(const struct evidence *evidence, const struct rank *rank,
                                bool despite_stop)
{
    if (!rank->time)
        return RANK_UNHEARD;
    if (is_failure(evidence, rank, despite_stop))
        return state_of_failure(rank);
    if (ran_until_ended(evidence, rank))
        return state_of_survivor(evidence, rank);
    if (!rank->code && evidence->first_failure && cause_is_victims(rank->meaning))
        return RANK_FOLLOWED;
    if (!rank->code)
        return RANK_FINISHED;
    /* Under -K Slurm stops the step at the first exit, which need not be the culprit's. */
    if (evidence->first_failure && find_stop(evidence, rank) + STAMP_MS >= evidence->first_failure)
        return state_of_survivor(evidence, rank);
    return RANK_CANCELLED;
}

/*
 * After a kill for memory srun exits with 1, where any other kill gives 137. A site's OOMKillStep
 * takes the supervisors too, so that code is all that we get to see.
 */
static void find_memory_kills(struct evidence *evidence)
{
    bool is_known = evidence->saw_memory_kill;

    FOR_EACH_RANK (rank, evidence)
        is_known |= (rank->flags & (ENDING_NO_MEMORY | ENDING_MPI_ABORT)) != 0;
    for (uint32_t i = 0; !is_known && evidence->slurm_code == 1 && i < evidence->world_size; i++)
        if (evidence->ranks[i].flags & ENDING_WITH_SUPERVISOR)
            evidence->ranks[i].flags |= ENDING_NO_MEMORY;
}

/*
 * NCCL's "Last error:" is its last warning of any age, and may be one that the rank has survived.
 */
static void doubt_old_port_errors(struct evidence *evidence)
{
    for (struct rank *rank = evidence->ranks; rank < evidence->ranks + evidence->world_size;
         rank++) {
        if (rank->kind == FAULT_HARDWARE && evidence_refutes(evidence, rank->node, rank->cause)) {
            rank->kind = FAULT_NETWORK;
            rank->meaning = MEANS_LIKE_VICTIM;
        }
        if (rank->earlier_kind == FAULT_HARDWARE &&
            evidence_refutes(evidence, rank->node, rank->earlier))
            rank->earlier = "";
    }
}

/* A line that need not be an error is one where every rank has exited with it. */
static void find_common_last_words(struct evidence *evidence)
{
    uint32_t shape = cause_shape(text_or_empty(evidence->ranks->sequel));

    FOR_EACH_RANK (rank, evidence)
        if (!shape || !rank->time || *rank->cause || cause_shape(rank->sequel) != shape)
            return;
    for (struct rank *rank = evidence->ranks; rank < evidence->ranks + evidence->world_size;
         rank++) {
        /* The two texts are neighbours in one allocation, which starts at the cause. */
        memmove((char *)rank->cause, rank->sequel, strlen(rank->sequel) + 1);
        rank->sequel = "";
        rank->shape = shape;
        rank->meaning = MEANS_UNSURE;
    }
}

/* GPUs that only a few nodes cannot use are those nodes' fault. Otherwise it is the job's. */
static void settle_setup_errors(struct evidence *evidence)
{
    bool *has_error = calloc(evidence->node_count + 1, sizeof *has_error);
    uint32_t nodes = 0;

    FOR_EACH_RANK (rank, evidence) {
        if (has_error && rank->kind == FAULT_SETUP && !has_error[rank->node]) {
            has_error[rank->node] = true;
            nodes++;
        }
    }
    free(has_error);
    bool is_few = nodes && 2 * nodes <= evidence->node_count;
    for (uint32_t i = 0; i < evidence->world_size; i++)
        if (evidence->ranks[i].kind == FAULT_SETUP)
            evidence->ranks[i].kind = is_few ? FAULT_HARDWARE : FAULT_PROGRAM;
}

/*
 * Victims are many and alike. If most ranks but not all have one error that speaks of peers, they
 * have followed another rank. That makes a framework come out right whose words we do not know.
 */
static void find_common_error(struct evidence *evidence)
{
    const struct rank *common = NULL;
    uint32_t votes = 0;
    uint32_t count = 0;

    /* Boyer and Moore's vote finds the majority, if there is one. */
    FOR_EACH_RANK (rank, evidence) {
        if (rank->state != RANK_FAILED)
            continue;
        if (!votes)
            common = rank;
        if (ranks_are_alike(common, rank))
            votes++;
        else
            votes--;
    }
    FOR_EACH_RANK (rank, evidence)
        count += common && rank->state == RANK_FAILED && ranks_are_alike(common, rank);
    if (count < 2 || 2 * count <= evidence->world_size)
        return;
    for (struct rank *rank = evidence->ranks; rank < evidence->ranks + evidence->world_size;
         rank++) {
        rank->has_common_error = rank->state == RANK_FAILED && ranks_are_alike(common, rank);
        if (rank->has_common_error && rank->meaning == MEANS_LIKE_VICTIM &&
            count < evidence->world_size)
            rank->state = RANK_FOLLOWED;
    }
}

void states_assign(struct evidence *evidence)
{
    evidence_weigh_health(evidence);
    find_memory_kills(evidence);
    find_common_last_words(evidence);
    doubt_old_port_errors(evidence);
    settle_setup_errors(evidence);
    stops_find(evidence);
    evidence->first_failure = find_first_failure(evidence, false);
    /* Some ranks obeyed a signal, and the others still ran ten minutes later. */
    bool despite_stop = !evidence->first_failure && evidence->end_reason == END_FOR_FAILURE;
    if (despite_stop)
        evidence->first_failure = find_first_failure(evidence, true);
    for (uint32_t i = 0; i < evidence->world_size; i++) {
        evidence->ranks[i].number = i;
        evidence->ranks[i].state = state_of(evidence, &evidence->ranks[i], despite_stop);
    }
    find_common_error(evidence);
    FOR_EACH_RANK (rank, evidence)
        evidence->counts[rank->state]++;
}
