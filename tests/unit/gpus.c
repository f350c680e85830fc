#include <stdio.h>

#include "plan/gpu_choice.h"
#include "unit.h"

enum { GPUS_MAX = 8, TASKS = 9 };

/* By Hall's theorem: the tasks, less the worst shortage of any subset of them. */
static uint32_t most_distinct(const uint32_t *masks, uint32_t count)
{
    int shortage = 0;

    for (uint32_t subset = 0; subset < 1U << count; subset++) {
        uint32_t reach = 0;
        for (uint32_t i = 0; i < count; i++)
            reach |= subset >> i & 1 ? masks[i] : 0;
        int lack = __builtin_popcount(subset) - __builtin_popcount(reach);
        shortage = lack > shortage ? lack : shortage;
    }
    return count - (uint32_t)shortage;
}

static struct gpus as_seen(uint32_t mask, bool renumbered)
{
    struct gpus gpus = gpus_numbered((uint32_t)__builtin_popcount(mask));
    int len = 0;

    for (int gpu = 0; !renumbered && gpu < GPUS_MAX; gpu++)
        if (mask >> gpu & 1)
            len += snprintf(gpus.ids + len, sizeof gpus.ids - (size_t)len, "%s%d", len ? "," : "",
                            gpu);
    return gpus;
}

static uint32_t real_gpu(uint32_t mask, uint32_t position)
{
    while (position--)
        mask &= mask - 1;
    ck_assert_uint_ne(mask, 0);
    return mask & -mask;
}

START_TEST(tasks_share_a_gpu_only_when_they_must)
{
    uint64_t seed = (uint64_t)_i;

    for (int trial = 0; trial < 200; trial++) {
        const struct gpus step = gpus_numbered(1 + random_below(&seed, GPUS_MAX));
        uint32_t count = 1 + random_below(&seed, TASKS);
        uint32_t listed = 1 + random_below(&seed, count);
        struct gpu_choice choices[TASKS];
        uint32_t masks[TASKS];
        struct buf binding = {0};
        uint32_t taken = 0;

        buf_puts(&binding, "SLURMD_TRES_BIND=gres/gpu:verbose,mask_gpu:");
        ck_assert(listed > 0);
        for (uint32_t i = 0; i < count; i++) {
            masks[i] =
                i < listed ? 1 + random_below(&seed, (1U << step.count) - 1) : masks[i % listed];
            if (i < listed)
                buf_printf(&binding, "%s0x%x", i ? "," : "", masks[i]);
        }
        for (uint32_t i = 0; i < count; i++) {
            const struct gpus own = as_seen(masks[i], trial % 2);
            choices[i] = gpu_choice_of(&own, &step,
                                       gpu_binding((char *[]){binding.data, NULL}, i, step.count));
        }
        struct gpu_usage usage = gpu_choose(choices, count, step.count);
        for (uint32_t i = 0; i < count; i++)
            taken |= real_gpu(masks[i], choices[i].position);
        ck_assert_msg((uint32_t)__builtin_popcount(taken) == most_distinct(masks, count) &&
                          usage.used == most_distinct(masks, count) && usage.tasks == count &&
                          !usage.unsure,
                      "seed %d, trial %d: %s", _i, trial, binding.data);
        buf_free(&binding);
    }
}
END_TEST

START_TEST(a_binding_that_hides_its_sets_is_called_unsure)
{
    struct gpu_choice choices[4];

    for (size_t i = 0; i < COUNT_OF(choices); i++)
        choices[i] = gpu_choice_renumbered(2, 0);
    ck_assert(gpu_choose(choices, 4, 4).unsure);
    ck_assert(!gpu_choose(choices, 2, 4).unsure && choices[0].position == 0 &&
              choices[1].position == 0);
}
END_TEST

START_TEST(repeated_entries)
{
    char *env[] = {"SLURMD_TRES_BIND=gpu:map_gpu:3*2,0x1", NULL};
    const uint64_t expected[] = {8, 8, 2, 8};

    for (uint32_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_uint_eq(gpu_binding(env, i, 4), expected[i]);
}
END_TEST

void add_gpus_tests(TCase *tests)
{
    tcase_add_loop_test(tests, tasks_share_a_gpu_only_when_they_must, 0, 20);
    tcase_add_test(tests, a_binding_that_hides_its_sets_is_called_unsure);
    tcase_add_test(tests, repeated_entries);
}
