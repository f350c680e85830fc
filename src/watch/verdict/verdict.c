#include "watch/verdict/verdict.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "watch/verdict/blame.h"

/* Under -K, Slurm's signal follows the first bad exit within this time. */
#define REACTION_MS 3000

static bool is_reaction(const struct verdict *verdict, int64_t time)
{
    int64_t failure = verdict->roles.first_failure;

    return verdict->history->kills_on_bad_exit && failure && llabs(time - failure) <= REACTION_MS;
}

static bool was_stopped(const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    int64_t killed = verdict->roles.slurm_killed;
    bool signal_is_recent = history->signalled && history->end - history->signalled <= SAVING_MS;

    for (const struct event *event = history->events; event != history_end(history); event++)
        if (event->signalled && !is_reaction(verdict, event->signalled))
            return true;
    /* The kill of -K comes KillWait after its SIGTERM. */
    if (signal_is_recent)
        return !is_reaction(verdict, history->signalled);
    return history->killed_while_terminating || (killed && !is_reaction(verdict, killed));
}

static bool was_told_to_end(const struct history *history)
{
    return history->signalled && history->end - history->signalled <= SAVING_MS &&
           (history_has_signal(history, SIGTERM) || history_has_signal(history, SIGINT));
}

/* Returns false if no node is lost, or if a rank has failed sooner, or in a way that no loss
 * explains. */
static bool blame_lost_nodes(struct verdict *verdict)
{
    const struct history *history = verdict->history;
    const struct event *failure =
        blame_earliest(verdict, ROLE_BIT(ROLE_FAILED) | ROLE_BIT(ROLE_SILENT));
    int64_t first = 0;

    for (uint32_t i = 0; i < history->node_count; i++)
        if (history->nodes[i].lost && (!first || history->nodes[i].lost < first))
            first = history->nodes[i].lost;
    if (!first || (failure && (failure->onset < first || failure->role == CAUSE_OWN)))
        return false;
    verdict->outcome = OUTCOME_NODE_LOST;
    verdict->finding = FOUND_LOST_NODE;
    verdict->exit_code = EXIT_FAILURE;
    for (size_t i = 0; i < history->count; i++)
        if (history->nodes[history->events[i].node].lost && verdict->roles.of[i] != ROLE_FINISHED)
            roles_set(&verdict->roles, i, ROLE_CULPRIT);
    return true;
}

static void blame_stall(struct verdict *verdict)
{
    const struct standstill *standstill = &verdict->history->standstill;
    bool some_finished = verdict->roles.counts[ROLE_FINISHED];
    bool all_wait = !standstill->unheard;

    for (size_t i = 0; i < standstill->count; i++)
        all_wait &= standstill->positions[i].has_exited || standstill->positions[i].awaits_peers;
    verdict->outcome = OUTCOME_STALLED;
    if (some_finished)
        verdict->exit_code = EXIT_FAILURE;
    else
        verdict->exit_code = 128 + SIGTERM;
    if (some_finished && all_wait) {
        verdict->finding = FOUND_EARLY_EXIT;
        blame_role(verdict, ROLE_FINISHED);
        return;
    }
    verdict->finding = FOUND_STALL;
    verdict->stall_groups =
        groups_make(standstill->positions, standstill->count, &verdict->stall_group_count);
    if (verdict->stall_groups && verdict->stall_groups->first->error_is_own) {
        verdict->cause = verdict->stall_groups->first->error;
        verdict->kind = verdict->stall_groups->first->fault;
    }
}

static void blame_failure(struct verdict *verdict)
{
    blame_ranks(verdict);
    const struct event *witness = verdict->witness;

    verdict->outcome = OUTCOME_FAILED;
    verdict->exit_code = EXIT_FAILURE;
    if (!witness || verdict->finding == FOUND_EARLY_EXIT)
        return;
    /* A signal of Slurm's or of ours is not the culprit's own code. */
    bool was_ended = witness->kind == ENDED_SIGNAL && witness->code == SIGTERM && *witness->cause;
    if (event_is_bad_exit(witness) && !was_ended)
        verdict->exit_code = event_exit_code(witness);
    if (verdict->cause == witness->cause)
        verdict->kind = witness->fault;
    if (verdict->finding == FOUND_OWN_ERROR && witness->flags & ENDING_NO_MEMORY)
        verdict->kind = FAULT_MEMORY;
}

static void decide(struct verdict *verdict)
{
    const struct history *history = verdict->history;
    bool some_ended_badly = false;

    for (size_t i = 0; i < history->count; i++)
        some_ended_badly |= event_is_bad_exit(&history->events[i]);
    /* Slurm has seen every task exit with 0, also those behind a link of ours that was cut. */
    if (!some_ended_badly && history->end_reason == END_NOT_BY_US && !history->slurm_code &&
        !was_told_to_end(history))
        return;
    if (blame_lost_nodes(verdict))
        return;
    if (verdict->roles.first_failure) {
        blame_failure(verdict);
    } else if (history->end_reason == END_FOR_STALL) {
        blame_stall(verdict);
    } else {
        if (verdict->was_stopped)
            verdict->outcome = OUTCOME_CANCELLED;
        else
            verdict->outcome = OUTCOME_FAILED;
        /* At the second Ctrl-C srun sends SIGINT, and kills a supervisor that is passing it on. */
        if (history->slurm_code == 128 + SIGKILL && history_has_signal(history, SIGINT))
            verdict->exit_code = 128 + SIGINT;
    }
}

void verdict_make(struct verdict *verdict, const struct history *history)
{
    *verdict = (struct verdict){.history = history, .cause = "", .exit_code = history->slurm_code};
    if (!roles_assign(&verdict->roles, history)) {
        if (history->slurm_code)
            verdict->outcome = OUTCOME_FAILED;
        else
            verdict->outcome = OUTCOME_COMPLETED;
        return;
    }
    for (size_t i = 0; i < history->count; i++)
        verdict->has_launcher |= (history->events[i].flags & ENDING_LAUNCHER) != 0;
    verdict->was_stopped = was_stopped(verdict);
    decide(verdict);
    if (verdict->finding == FOUND_EARLY_EXIT)
        verdict->kind = FAULT_PROGRAM;
}

void verdict_free(struct verdict *verdict)
{
    roles_free(&verdict->roles);
    free(verdict->stall_groups);
}

struct group verdict_gather(const struct verdict *verdict, unsigned roles)
{
    const struct history *history = verdict->history;
    struct position *positions = calloc(history->count + 1, sizeof *positions);
    struct group group = {positions, 0};
    size_t unused;

    for (size_t i = 0; positions && verdict->roles.of && i < history->count; i++) {
        const struct event *event = &history->events[i];
        if (ROLE_BIT(verdict->roles.of[i]) & roles)
            positions[group.count++] = (struct position){
                .rank = event->rank, .node = history->nodes[event->node].name, .source = event};
    }
    /* For the order of ranks. */
    free(groups_make(positions, group.count, &unused));
    return group;
}

void verdict_write_nodes(struct buf *out, const struct verdict *verdict, size_t limit)
{
    const struct history *history = verdict->history;

    if (verdict->finding == FOUND_STALL) {
        if (groups_have_odd_one(verdict->stall_groups, verdict->stall_group_count))
            group_write_nodes(out, verdict->stall_groups, limit);
    } else if (verdict->finding == FOUND_LOST_NODE) {
        history_write_lost_nodes(out, history, limit);
    } else {
        struct group culprits = verdict_gather(verdict, ROLE_BIT(ROLE_CULPRIT));
        group_write_nodes(out, &culprits, limit);
        free((void *)culprits.first);
    }
}
