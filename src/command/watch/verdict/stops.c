#include "watch/verdict/stops.h"

#include <signal.h>
#include <stdlib.h>

#include "util/text.h"

/* What Slurm sends to a step reaches every node within this time. */
#define SPREAD_MS 5000
/* Slurm reacts to a task's exit within this time. */
#define REACTION_MS 3000
/* Two things that have one cause come no further apart than this. */
#define TOGETHER_MS 1000

static uint64_t bit_of(uint32_t number)
{
    return UINT64_C(1) << number;
}

static bool is_near(int64_t time, int64_t other, int64_t within)
{
    return other && llabs(time - other) <= within;
}

/*
 * Slurm sends SIGCONT along with the warning of --signal, and with the SIGTERM that ends a job.
 * "scancel --signal" does not, and so the pair tells a warning from a person's nudge.
 */
void stops_add_signal(struct evidence *evidence, uint32_t number, int64_t now)
{
    int64_t *signals = evidence->signals;

    if (!number || number >= SIGNAL_NUMBERS)
        return;
    /* A repeat must not take away the explanation of a rank that has ended since the first. */
    bool is_repeat = is_near(now, signals[number], SPREAD_MS) || evidence->has_bad_ending;
    if (!signals[number] || !is_repeat || number == SIGCONT)
        signals[number] = now;
    for (uint32_t other = 1; other < SIGNAL_NUMBERS && signals[SIGCONT]; other++)
        if (other != SIGCONT && signals[other] + LATE_SIGCONT_MS > signals[SIGCONT] &&
            is_near(signals[other], signals[SIGCONT], REACTION_MS))
            evidence->paired_signals |= bit_of(other);
}

void stops_add_reception(struct evidence *evidence, uint32_t number, enum reception reception)
{
    if (number < SIGNAL_NUMBERS && reception != SIGNAL_MISSED)
        evidence->arrived_signals |= bit_of(number);
    if (number < SIGNAL_NUMBERS && reception == SIGNAL_TAKEN)
        evidence->taken_signals |= bit_of(number);
}

bool stops_is_request(const struct evidence *evidence, uint32_t number)
{
    if (!evidence->signals[number])
        return false;
    return number == SIGTERM || number == SIGINT || evidence->paired_signals & bit_of(number);
}

/* Any other signal was harmless, unless a rank died by it, or all of them gave up at once. */
static bool has_ended_ranks(const struct evidence *evidence, uint32_t number)
{
    int64_t sent = evidence->signals[number];
    uint32_t at_once = 0;

    FOR_EACH_RANK (rank, evidence) {
        if (!rank_ended_badly(rank))
            continue;
        if (rank_exit_code(rank) == 128 + (int)number)
            return true;
        at_once += rank->time >= sent && is_near(rank->time, sent, TOGETHER_MS);
    }
    return at_once == evidence->world_size;
}

static bool was_killed_by_others(const struct evidence *evidence, const struct rank *rank)
{
    return rank->supervisor_was_killed && (!evidence->aborted || rank->exited < evidence->aborted);
}

/*
 * Slurm's SIGKILL, as from "scancel JOB.STEP", takes every task of the step with its supervisor.
 * Any other takes at most those of one node. So it was Slurm's if it emptied most of the nodes that
 * still ran.
 */
static int64_t find_slurms_kill(const struct evidence *evidence)
{
    enum { WAS_KILLED = 1, OUTLIVED_IT = 2, ENDED_MEANWHILE = 4 };
    int64_t last = 0;
    size_t running = 0;
    size_t emptied = 0;

    FOR_EACH_RANK (rank, evidence)
        if (was_killed_by_others(evidence, rank) && rank->exited > last)
            last = rank->exited;
    int64_t began = last;
    FOR_EACH_RANK (rank, evidence)
        if (was_killed_by_others(evidence, rank) && is_near(rank->exited, last, SPREAD_MS) &&
            rank->exited < began)
            began = rank->exited;
    uint8_t *nodes = began ? calloc(evidence->node_count + 1, 1) : NULL;
    if (!nodes)
        return 0;
    FOR_EACH_RANK (rank, evidence) {
        if (rank->exited < began)
            continue;
        if (was_killed_by_others(evidence, rank))
            nodes[rank->node] |= WAS_KILLED;
        else if (rank->exited > began + TOGETHER_MS)
            nodes[rank->node] |= OUTLIVED_IT;
        else if (rank->time > began)
            nodes[rank->node] |= ENDED_MEANWHILE;
    }
    for (uint32_t i = 0; i < evidence->node_count; i++) {
        running += nodes[i] != 0;
        emptied += nodes[i] & WAS_KILLED && !(nodes[i] & OUTLIVED_IT);
    }
    free(nodes);
    if (2 * emptied > running)
        return began;
    return 0;
}

/* Programs that have all left with 0 did not do so for a signal that none of them got. */
static void forget_missed_signals(struct evidence *evidence)
{
    FOR_EACH_RANK (rank, evidence)
        if (!rank->time || rank->ending != ENDED_EXIT || rank->code)
            return;
    evidence->paired_signals &= evidence->arrived_signals;
    for (uint32_t number = 1; number < SIGNAL_NUMBERS; number++)
        if (!(evidence->arrived_signals & bit_of(number)))
            evidence->signals[number] = 0;
}

void stops_find(struct evidence *evidence)
{
    forget_missed_signals(evidence);
    evidence->stop_signals = 0;
    for (uint32_t number = 1; number < SIGNAL_NUMBERS; number++)
        if (number != SIGCONT && evidence->signals[number] &&
            (stops_is_request(evidence, number) || has_ended_ranks(evidence, number)))
            evidence->stop_signals |= bit_of(number);
    evidence->slurm_killed = find_slurms_kill(evidence);
}

uint32_t stops_signal_before(const struct evidence *evidence, int64_t time)
{
    uint32_t found = 0;

    for (uint32_t number = 1; evidence->stop_signals && number < SIGNAL_NUMBERS; number++) {
        int64_t sent = evidence->signals[number];
        if (evidence->stop_signals & bit_of(number) && sent <= time && time - sent <= SAVING_MS &&
            sent >= evidence->signals[found])
            found = number;
    }
    return found;
}

/* Whether a failure made Slurm end the step at this time, with no person involved. */
static bool is_reaction(const struct evidence *evidence, int64_t time)
{
    const struct slurm_policy *slurm = &evidence->slurm;
    int64_t first_exit = INT64_MAX;
    int64_t first_bad_exit = INT64_MAX;

    /* srun gives the step up when a slurmstepd dies. */
    for (uint32_t i = 0; i < evidence->node_count; i++)
        if (evidence->nodes[i].hung_up && is_near(time, evidence->nodes[i].lost, REACTION_MS))
            return true;
    if (!evidence->first_failure)
        return false;
    FOR_EACH_RANK (rank, evidence) {
        if (rank->flags & (ENDING_NO_MEMORY | ENDING_MPI_ABORT) &&
            is_near(time, rank->time, REACTION_MS))
            return true;
        /* The exits that the kill itself has caused are not what Slurm reacted to. */
        if (!rank->exited || (rank->supervisor_was_killed && rank->exited >= time))
            continue;
        if (rank->exited < first_exit)
            first_exit = rank->exited;
        if (rank_ended_badly(rank) && rank->exited < first_bad_exit)
            first_bad_exit = rank->exited;
    }
    if (slurm->has_mpi && is_near(time, evidence->first_failure, TOGETHER_MS))
        return true;
    if (slurm->kills_on_bad_exit && is_near(time, first_bad_exit, REACTION_MS))
        return true;
    return slurm->wait_seconds &&
           is_near(time - slurm->wait_seconds * 1000LL, first_exit, REACTION_MS);
}

static bool is_news(const struct evidence *evidence, uint32_t number)
{
    int64_t sent = evidence->signals[number];

    return sent && number != SIGCONT && (number != SIGTERM || !is_reaction(evidence, sent));
}

uint32_t stops_last_signal(const struct evidence *evidence)
{
    uint32_t found = 0;

    for (uint32_t number = 1; number < SIGNAL_NUMBERS; number++) {
        bool stops = evidence->stop_signals & bit_of(number);
        bool found_stops = evidence->stop_signals & bit_of(found);
        bool is_later = evidence->signals[number] >= evidence->signals[found];
        if (is_news(evidence, number) && (stops == found_stops ? is_later : stops))
            found = number;
    }
    return found;
}

static bool has_unexplained_kill(const struct evidence *evidence)
{
    int64_t killed = evidence->slurm_killed;
    int64_t told = evidence->signals[SIGTERM];

    /* srun does not give up on a silent node by itself, so somebody has ended the step. */
    for (uint32_t i = 0; i < evidence->node_count && !evidence->aborted && !killed; i++)
        if (evidence->nodes[i].is_silent && !evidence->nodes[i].hung_up)
            return true;
    if (!killed || is_reaction(evidence, killed))
        return false;
    /* Slurm's own SIGKILL follows its SIGTERM after KillWait. */
    return !is_near(killed - evidence->slurm.kill_wait * 1000LL, told, REACTION_MS);
}

enum stop stops_judge(const struct evidence *evidence)
{
    static const uint32_t orders[] = {SIGTERM, SIGINT};

    if (has_unexplained_kill(evidence))
        return STOP_KILL;
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (is_news(evidence, orders[i]) &&
            is_near(evidence->end, evidence->signals[orders[i]], SAVING_MS))
            return STOP_SIGNAL;
    if (evidence->counts[RANK_CANCELLED] && !evidence->first_failure && !evidence->slurm_killed)
        return STOP_SIGNAL;
    return STOP_NONE;
}
