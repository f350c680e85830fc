#include "watch/verdict/evidence.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "watch/output/cause.h"
#include "watch/output/messages.h"

/* Past this, only the first rank with each error keeps its quoted lines. */
#define QUOTE_BYTES_MAX (KIB * KIB)

bool evidence_init(struct evidence *evidence, uint32_t world_size, uint32_t node_count)
{
    *evidence = (struct evidence){.ranks = calloc(world_size + 1, sizeof *evidence->ranks),
                                  .nodes = calloc(node_count + 1, sizeof *evidence->nodes)};
    if (!evidence->ranks || !evidence->nodes)
        return false;
    evidence->world_size = world_size;
    evidence->node_count = node_count;
    return true;
}

void evidence_free(struct evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->world_size; i++)
        free((char *)evidence->ranks[i].cause);
    free(evidence->ranks);
    free(evidence->nodes);
}

static bool keeps_quote(struct evidence *evidence, uint32_t shape)
{
    uint8_t *byte = &evidence->quoted_shapes[(shape >> 4) % sizeof evidence->quoted_shapes];
    uint8_t bit = (uint8_t)(1U << (shape >> 1) % 8);
    bool is_new = !(*byte & bit);

    *byte |= bit;
    return is_new || evidence->quote_bytes < QUOTE_BYTES_MAX;
}

/* A rank's texts share one allocation, which starts at its cause. */
static bool copy_texts(struct evidence *evidence, struct rank *rank, const struct ending *ending)
{
    const struct cause *cause = &ending->cause;
    uint32_t lines = keeps_quote(evidence, cause_shape(cause->text)) ? cause->quote_count : 0;
    struct buf all = {0};

    buf_printf(&all, "%s%c%s%c%s%c%s%c", cause->text, '\0', cause->sequel, '\0', cause->earlier,
               '\0', ending->place, '\0');
    size_t quote = all.len;
    for (uint32_t i = 0; i < lines; i++)
        buf_printf(&all, "%s\n", cause->quote[i].text);
    evidence->quote_bytes += all.len - quote;
    char *copy = all.failed ? NULL : malloc(all.len + 1);
    if (copy) {
        rank->cause = memcpy(copy, all.data, all.len + 1);
        rank->sequel = copy + strlen(copy) + 1;
        rank->earlier = rank->sequel + strlen(rank->sequel) + 1;
        rank->place = rank->earlier + strlen(rank->earlier) + 1;
        rank->quote = copy + quote;
    }
    buf_free(&all);
    return copy;
}

void evidence_add_ending(struct evidence *evidence, uint32_t node, const struct ending *ending,
                         int64_t now)
{
    const struct cause *cause = &ending->cause;
    struct rank *rank = &evidence->ranks[ending->rank];

    if (rank->time || !copy_texts(evidence, rank, ending))
        return;
    rank->number = ending->rank;
    rank->node = node;
    rank->time = now;
    rank->onset = now - cause->age;
    rank->flags = (uint16_t)ending->flags;
    rank->ending = (uint8_t)ending->kind;
    rank->code = (uint8_t)ending->code;
    rank->meaning = (uint8_t)cause->meaning;
    /* A later release may know more kinds. */
    if (cause->kind < FAULT_KINDS)
        rank->kind = (uint8_t)cause->kind;
    if (cause->earlier_kind < FAULT_SETUP)
        rank->earlier_kind = (uint8_t)cause->earlier_kind;
    rank->cause_flags = (uint8_t)cause->flags;
    rank->shape = cause_shape(cause->text);
    rank->worker = cause->flags & CAUSE_HAS_WORKER ? cause->worker : NO_RANK;
    rank->named_rank = cause->flags & CAUSE_NAMES_RANK ? cause->named_rank : NO_RANK;
    rank->collective = cause->collective;
    evidence->ended_count++;
    evidence->has_bad_ending |= rank_ended_badly(rank);
    evidence->has_launcher |= (ending->flags & ENDING_LAUNCHER) != 0;
}

/* What fails on most nodes is a broken check, a switch or a file server, and no node's fault. */
void evidence_weigh_health(struct evidence *evidence)
{
    for (int source = 0; source < HEALTH_SOURCES; source++) {
        uint32_t bad = 0;
        for (uint32_t i = 0; i < evidence->node_count; i++)
            bad += evidence->nodes[i].health.answers[source].state == HEALTH_BAD;
        evidence->fails_everywhere[source] = bad > 1 && 2 * bad > evidence->node_count;
    }
}

enum health_source evidence_find_fault(const struct evidence *evidence, uint32_t node)
{
    const struct health_answer *answers = evidence->nodes[node].health.answers;

    for (int source = 0; source < HEALTH_SOURCES; source++)
        if (answers[source].state == HEALTH_BAD && !evidence->fails_everywhere[source])
            return source;
    return HEALTH_SOURCES;
}

bool evidence_refutes(const struct evidence *evidence, uint32_t node, const char *error)
{
    uint32_t ports = evidence->nodes[node].health.answers[HEALTH_PORT].state;

    return (ports == HEALTH_GOOD || ports == HEALTH_NOTE) && messages_tell_of_port(error);
}

time_t evidence_date(const struct evidence *evidence, int64_t time)
{
    return evidence->end_date - (time_t)((evidence->end - time) / 1000);
}

bool rank_ended_badly(const struct rank *rank)
{
    return rank->ending != ENDED_TERMINATED && rank->code;
}

int rank_exit_code(const struct rank *rank)
{
    if (rank->ending == ENDED_SIGNAL)
        return 128 + rank->code % 128;
    return rank->code;
}

int rank_crash_signal(const struct rank *rank)
{
    static const int crashes[] = {SIGSEGV, SIGKILL, SIGBUS, SIGILL, SIGFPE};

    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        if (rank_ended_badly(rank) && rank_exit_code(rank) == 128 + crashes[i])
            return crashes[i];
    return 0;
}

bool ranks_are_alike(const struct rank *a, const struct rank *b)
{
    if (a == b)
        return true;
    if ((a->flags ^ b->flags) & ENDING_NO_MEMORY)
        return false;
    if (a->shape || b->shape)
        return a->shape == b->shape;
    return rank_crash_signal(a) && rank_crash_signal(a) == rank_crash_signal(b);
}
