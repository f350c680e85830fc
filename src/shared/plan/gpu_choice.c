/*
 * First find the set of real GPUs behind each task's list. Then match tasks to GPUs: a task takes
 * a free one, or else moves earlier tasks aside. Tasks that are left take the least used.
 */
#include "plan/gpu_choice.h"

#include <stdlib.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

#define SET_SIZE 64U
#define NOBODY UINT32_MAX

static uint64_t first_bits(uint32_t count)
{
    if (count >= SET_SIZE)
        return UINT64_MAX;
    return (UINT64_C(1) << count) - 1;
}

static uint32_t size_of(uint64_t set)
{
    return (uint32_t)__builtin_popcountll(set);
}

/* Reads "A,B*2,C", which starts over for further tasks. */
static uint64_t list_entry(const char *list, int base, uint32_t index)
{
    for (int pass = 0; pass < 2; pass++) {
        uint64_t total = 0;
        char *end = NULL;
        for (const char *at = list; at; at = *end == ',' ? end + 1 : NULL) {
            uint64_t value = strtoull(at, &end, base);
            total += *end == '*' ? (uint16_t)strtoul(end + 1, &end, 10) : 1;
            if (index < total)
                return value;
        }
        if (total)
            index = (uint32_t)(index % total);
        else
            index = 0;
    }
    return 0;
}

static const char *after(const char *text, const char *key)
{
    const char *found = strcasestr(text, key);

    if (found)
        return found + strlen(key);
    return NULL;
}

uint64_t gpu_binding(char *const *env, uint32_t local_rank, uint32_t step_gpus)
{
    const char *text = env_get_or(env, "SLURMD_TRES_BIND", "");
    const char *mask = after(text, "mask_gpu:");
    const char *map = after(text, "map_gpu:");
    const char *single = after(text, "single:");
    uint32_t sharers = single ? (uint16_t)strtoul(single, NULL, 10) : 0;

    if (mask)
        return list_entry(mask, 16, local_rank);
    if (map)
        return UINT64_C(1) << list_entry(map, 0, local_rank) % SET_SIZE;
    if (sharers && step_gpus)
        return UINT64_C(1) << local_rank / sharers % step_gpus % SET_SIZE;
    return 0;
}

struct gpu_choice gpu_choice_renumbered(uint32_t count, uint64_t bound)
{
    return (struct gpu_choice){
        .count = count, .seen = first_bits(count), .bound = size_of(bound) == count ? bound : 0};
}

struct gpu_choice gpu_choice_of(const struct gpus *own, const struct gpus *step, uint64_t bound)
{
    struct gpu_choice choice = gpu_choice_renumbered(own->count, bound);
    uint64_t seen = 0;
    char id[GPU_ID_SIZE];

    for (uint32_t i = 0; i < own->count && i < SET_SIZE; i++) {
        gpus_get_id(id, sizeof id, own, i);
        int position = gpus_find(step, id);
        if (position >= 0 && position < (int)SET_SIZE)
            seen |= UINT64_C(1) << position;
    }
    if (size_of(seen) == own->count)
        choice.seen = seen;
    return choice;
}

/* Rewrites `seen` as real GPUs. Returns false if they cannot be known. */
static bool undo_renumbering(struct gpu_choice *tasks, uint32_t count, uint32_t step_gpus)
{
    bool all_bound = true;
    bool all_see_all = true;
    uint64_t total = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (tasks[i].seen != first_bits(tasks[i].count))
            return true;
        all_bound &= tasks[i].bound || !tasks[i].count;
        all_see_all &= tasks[i].count >= step_gpus || !tasks[i].count;
        total += tasks[i].count;
    }
    if (all_see_all)
        return true;
    /* Where the node has a GPU for each task, Slurm's other bindings give each task its own. */
    bool disjoint = total <= step_gpus && total <= SET_SIZE;
    for (uint32_t i = 0, taken = 0; (all_bound || disjoint) && i < count; i++) {
        if (all_bound)
            tasks[i].seen = tasks[i].bound;
        else
            tasks[i].seen = tasks[i].seen << taken % SET_SIZE;
        taken += tasks[i].count;
    }
    return all_bound || disjoint;
}

/* A breadth-first search for a chain of tasks that can each move to the next GPU. */
static void match(uint32_t *owner, const struct gpu_choice *tasks, uint32_t task)
{
    uint32_t queue[SET_SIZE + 1] = {NOBODY}; /* GPUs whose owners might move; first `task` itself */
    uint32_t came_from[SET_SIZE];
    uint64_t visited = 0;

    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        uint32_t from = queue[head];
        uint64_t next = tasks[from == NOBODY ? task : owner[from]].seen & ~visited;
        for (visited |= next; next; next &= next - 1) {
            uint32_t gpu = (uint32_t)__builtin_ctzll(next);
            came_from[gpu] = from;
            queue[tail++] = gpu;
            if (owner[gpu] != NOBODY)
                continue;
            for (; came_from[gpu] != NOBODY; gpu = came_from[gpu])
                owner[gpu] = owner[came_from[gpu]];
            owner[gpu] = task;
            return;
        }
    }
}

static void take(struct gpu_choice *task, uint32_t gpu, uint32_t *load)
{
    task->position = size_of(task->seen & first_bits(gpu));
    load[gpu]++;
}

static void take_least_used(struct gpu_choice *task, uint32_t *load)
{
    uint32_t best = (uint32_t)__builtin_ctzll(task->seen);

    for (uint32_t gpu = best; gpu < SET_SIZE; gpu++)
        if (task->seen >> gpu & 1 && load[gpu] < load[best])
            best = gpu;
    take(task, best, load);
}

struct gpu_usage gpu_choose(struct gpu_choice *tasks, uint32_t count, uint32_t step_gpus)
{
    struct gpu_usage usage = {.unsure = !undo_renumbering(tasks, count, step_gpus)};
    uint32_t owner[SET_SIZE];
    uint32_t load[SET_SIZE] = {0};

    memset(owner, 0xff, sizeof owner);
    for (uint32_t i = 0; i < count; i++) {
        if (tasks[i].seen)
            tasks[i].position = NOBODY;
        else
            tasks[i].position = 0;
        usage.tasks += tasks[i].count > 0;
        match(owner, tasks, i);
    }
    for (uint32_t gpu = 0; gpu < SET_SIZE; gpu++) {
        if (owner[gpu] != NOBODY)
            take(&tasks[owner[gpu]], gpu, load);
        usage.used += load[gpu];
    }
    for (uint32_t i = 0; i < count; i++) {
        if (tasks[i].position == NOBODY)
            take_least_used(&tasks[i], load);
        /* There are more GPUs than a set has bits, so the tasks take them in turn. */
        if (tasks[i].count > SET_SIZE) {
            tasks[i].position = i % tasks[i].count;
            if (tasks[i].count < count)
                usage.used = tasks[i].count;
            else
                usage.used = count;
        }
    }
    return usage;
}
