#include "watch/verdict/verdict.h"

#include <signal.h>
#include <stdlib.h>

#include "job/fold.h"
#include "watch/verdict/rules.h"
#include "watch/verdict/states.h"

static enum outcome find_outcome(const struct verdict *verdict)
{
    const struct evidence *evidence = verdict->evidence;

    if (verdict->wording == SAYS_LOST_NODE)
        return OUTCOME_NODE_LOST;
    if (evidence->first_failure)
        return OUTCOME_FAILED;
    if (evidence->end_reason == END_FOR_STALL)
        return OUTCOME_STALLED;
    return verdict->outcome;
}

static int find_exit_code(const struct verdict *verdict)
{
    const struct evidence *evidence = verdict->evidence;
    const struct rank *witness = verdict->witness;

    if (verdict->wording == SAYS_NOTHING) {
        /* At the second Ctrl-C srun sends SIGINT, and kills a supervisor that is passing it on. */
        if (evidence->slurm_code == 128 + SIGKILL && evidence->signals[SIGINT])
            return 128 + SIGINT;
        return evidence->slurm_code;
    }
    if (verdict->outcome == OUTCOME_STALLED && !evidence->counts[RANK_FINISHED])
        return 128 + SIGTERM;
    if (!witness || verdict->wording == SAYS_LEFT_EARLY || !rank_ended_badly(witness))
        return EXIT_FAILURE;
    /* A signal of Slurm's or of ours is not the culprit's own code. */
    if (witness->ending == ENDED_SIGNAL && witness->code == SIGTERM && *witness->cause)
        return EXIT_FAILURE;
    return rank_exit_code(witness);
}

/* An error that could be anything is the hardware's if the culprit's own node says that it is. */
static enum fault_kind find_kind(const struct verdict *verdict)
{
    const struct rank *witness = verdict->witness;

    if (verdict->wording != SAYS_FAILED_FIRST)
        return verdict->kind;
    if (witness->flags & ENDING_NO_MEMORY)
        return FAULT_MEMORY;
    if ((verdict->kind == FAULT_UNKNOWN || verdict->kind == FAULT_NETWORK) &&
        health_is_hardware(evidence_find_fault(verdict->evidence, witness->node)))
        return FAULT_HARDWARE;
    return verdict->kind;
}

void verdict_make(struct verdict *verdict, struct evidence *evidence)
{
    *verdict = (struct verdict){
        .evidence = evidence,
        .is_culprit = calloc(evidence->world_size + evidence->node_count + 1, sizeof(bool)),
        .cause = "",
        .outcome = evidence->slurm_code ? OUTCOME_FAILED : OUTCOME_COMPLETED,
        .exit_code = evidence->slurm_code};
    if (!verdict->is_culprit)
        return;
    verdict->is_blamed = verdict->is_culprit + evidence->world_size;
    states_assign(evidence);
    verdict->stop = stops_judge(evidence);
    verdict->stall_groups = groups_make(evidence->standstill.positions, evidence->standstill.count,
                                        &verdict->stall_group_count);
    rules_apply(verdict);
    verdict->outcome = find_outcome(verdict);
    verdict->exit_code = find_exit_code(verdict);
    verdict->kind = find_kind(verdict);
}

void verdict_free(struct verdict *verdict)
{
    free(verdict->is_culprit);
    free(verdict->stall_groups);
}

struct group verdict_gather(const struct verdict *verdict, unsigned states)
{
    const struct evidence *evidence = verdict->evidence;
    struct position *positions = calloc(evidence->world_size + 1, sizeof *positions);
    struct group group = {positions, 0};

    FOR_EACH_RANK (rank, evidence) {
        if (!positions || !verdict->is_culprit)
            break;
        unsigned bit = verdict->is_culprit[rank->number] ? CULPRITS : STATE_BIT(rank->state);
        if (bit & states)
            positions[group.count++] = (struct position){
                .rank = rank->number, .node = evidence->nodes[rank->node].name, .source = rank};
    }
    return group;
}

size_t verdict_write_nodes(struct buf *out, const struct verdict *verdict, node_test *test,
                           size_t limit)
{
    const struct evidence *evidence = verdict->evidence;
    const char **names = calloc(evidence->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < evidence->node_count; i++)
        if (test(verdict, i))
            names[count++] = evidence->nodes[i].name;
    fold_names(out, names, count, limit);
    free(names);
    return count;
}

bool node_is_blamed(const struct verdict *verdict, uint32_t node)
{
    return verdict->is_blamed && verdict->is_blamed[node];
}

bool node_is_lost(const struct verdict *verdict, uint32_t node)
{
    return verdict->evidence->nodes[node].lost;
}

bool node_is_bad(const struct verdict *verdict, uint32_t node)
{
    return evidence_find_fault(verdict->evidence, node) != HEALTH_SOURCES;
}
