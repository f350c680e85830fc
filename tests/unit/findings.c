/*
 * What a step wastes, and the healthy steps that look alike. Looks are made up, and no time passes.
 */
#include <stdlib.h>

#include "unit.h"
#include "watch/look/growth.h"
#include "watch/step/looks.h"

#define MINUTE_MS 60000LL
#define NODES 2

/* Changes the look of a healthy node, which has four busy GPUs and uses its fabric. */
typedef void story(struct look *look, uint32_t node, uint32_t minute);

static struct look make_healthy(void)
{
    struct look look = {.node = {.cpus = 8,
                                 .run_percent = 300,
                                 .wait_percent = 5,
                                 .fabric = FABRIC_IN_USE,
                                 .memory_mb = 20000,
                                 .limit_mb = 102400},
                        .gpus.count = 4};

    for (uint32_t i = 0; i < look.gpus.count; i++)
        look.gpus.items[i] = (struct gpu_use){.number = i,
                                              .known = KNOWS_BUSY | KNOWS_MEMORY | KNOWS_ENERGY,
                                              .busy = 94,
                                              .used_mb = 61000,
                                              .total_mb = 81920,
                                              .megahertz = 1830};
    return look;
}

static void idle(struct look *look, uint32_t first, uint32_t used_mb)
{
    for (uint32_t i = first; i < look->gpus.count; i++) {
        look->gpus.items[i].busy = 0;
        look->gpus.items[i].used_mb = used_mb;
    }
}

static void starve(struct look *look)
{
    look->node.cpus = 1;
    look->node.run_percent = 99;
    look->node.wait_percent = 400;
}

/* clang-format off */
#define STORY(name, change) \
    static void name(struct look *look, uint32_t node, uint32_t minute) { (void)look; (void)node; (void)minute; change; }

STORY(uses_one_gpu, idle(look, 1, 3))
STORY(trains_on_cpu, idle(look, 0, 0); look->node.training = TRAINING_HAS_BEGUN)
STORY(has_hot_gpu, if (node) { look->gpus.items[3].reasons = 0x44; look->gpus.items[3].megahertz = 345; })
STORY(has_one_cpu, starve(look))
STORY(falls_back_to_tcp, look->node.fabric = FABRIC_UNUSED)
STORY(leaks, look->node.memory_mb += node * 512 * minute + minute % 2 * 100)

STORY(is_healthy, (void)0)
STORY(prepares_its_data, if (minute < 40) { idle(look, 0, 0); starve(look); look->node.fabric = FABRIC_UNUSED; })
STORY(compiles, look->node.training = minute < 40 ? TRAINING_HAS_NOT_BEGUN : TRAINING_HAS_BEGUN;
      if (minute < 40) { idle(look, 1, 0); starve(look); look->node.memory_mb += 512 * minute; })
STORY(evaluates_on_one_gpu, if (minute > 5) idle(look, node ? 0 : 1, 61000))
STORY(uses_one_gpu_now_and_then, if (minute % 10) idle(look, 1, 0))
STORY(meets_its_power_cap, look->gpus.items[0].reasons = 0x4 | 0x1; look->gpus.items[0].megahertz = 1200)
STORY(is_hot_for_a_while, if (minute % 20 < 9) look->gpus.items[0].reasons = 0x20)
STORY(shares_its_cpus_with_others, starve(look); look->node.run_percent = 20)
STORY(runs_gloo_on_cpus, look->gpus.count = 0; look->node.fabric = FABRIC_UNUSED)
STORY(runs_gloo_on_gpus, look->node.fabric = FABRIC_NOT_NEEDED)
STORY(has_a_node_with_no_port, look->node.fabric = node ? FABRIC_ABSENT : FABRIC_UNUSED)
STORY(has_an_old_driver, idle(look, 1, 0); look->gpus.items[1].known = look->gpus.items[2].known = KNOWS_MEMORY;
      look->gpus.items[3].known = KNOWS_BUSY)
STORY(levels_off, look->node.memory_mb = 70000 - 200000 / (minute + 4))
STORY(warms_a_cache, look->node.memory_mb += 4000 * (minute < 8 ? minute : 8))
STORY(grows_in_two_steps, look->node.memory_mb += minute / 25 * 30000)
STORY(saws, look->node.memory_mb += minute % 8 * 3000)
STORY(creeps_too_slowly, look->node.memory_mb += 40 * minute)
/* clang-format on */

static const struct {
    story *tell;
    uint32_t minute; /* in which the line comes */
    const char *line;
} stories[] = {
    {uses_one_gpu, 11,
     "n[1-2]: GPUs 1-3 are unused, with no work and next to no memory; start a rank"},
    {trains_on_cpu, 11, "n[1-2]: GPUs 0-3 are unused"},
    {has_hot_gpu, 11,
     "n2: GPU 3 is slowed by heat, to 345 MHz against 1830 in the others; tell an admin"},
    {has_one_cpu, 11,
     "n[1-2]: the ranks lack CPUs: they wait 80% of their time for the 1 that they are bound to; "
     "give"},
    {falls_back_to_tcp, 11, "n[1-2]: the fabric is unused"},
    {leaks, 11,
     "n2: memory will run out: it grows by 30.0 GB an hour, and at that rate meets its limit of "
     "100.0 GB in 2 h 29 min"},
    {is_healthy},
    {prepares_its_data},
    {compiles},
    {evaluates_on_one_gpu},
    {uses_one_gpu_now_and_then},
    {meets_its_power_cap},
    {is_hot_for_a_while},
    {shares_its_cpus_with_others},
    {runs_gloo_on_cpus},
    {runs_gloo_on_gpus},
    {has_a_node_with_no_port},
    {has_an_old_driver},
    {levels_off},
    {warms_a_cache},
    {grows_in_two_steps},
    {saws},
    {creeps_too_slowly},
};

/* Plays one hour of a job that has ten left. Returns the minute of the last line. */
static uint32_t play(struct looks *looks, struct buf *lines, story *tell, uint32_t nodes)
{
    static const char *const names[] = {"n1", "n2", "n3", "n4", "n5"};
    struct growth growths[COUNT_OF(names)] = {{0}};
    uint32_t told_in = 0;

    ck_assert(looks_init(looks, nodes, MINUTE_MS));
    for (uint32_t minute = 1; minute <= 60; minute++) {
        size_t len = lines->len;
        for (uint32_t node = 0; node < nodes; node++) {
            struct look look = make_healthy();
            tell(&look, node, minute);
            look.gpus.items[0].joules = 30000 * minute;
            look.node.growth_mb = growth_add(&growths[node], minute * MINUTE_MS, &look.node);
            looks_take(looks, node, names[node], &look, minute * MINUTE_MS);
        }
        if (looks_need_job_end(looks, minute * MINUTE_MS))
            looks->job_ends_at = 600 * MINUTE_MS;
        looks_judge(looks, lines, minute * MINUTE_MS);
        if (lines->len > len)
            told_in = minute;
    }
    return told_in;
}

START_TEST(a_finding_is_told_once_after_ten_minutes_and_a_look_alike_never)
{
    struct looks looks;
    struct buf lines = {0};
    uint32_t minute = play(&looks, &lines, stories[_i].tell, NODES);

    ck_assert_msg(minute == stories[_i].minute, "in minute %u: %s", minute, buf_text(&lines));
    if (minute) {
        ck_assert_msg(text_starts_with(lines.data, stories[_i].line), "%s", lines.data);
        ck_assert_ptr_eq(strchr(lines.data, '\n'), lines.data + lines.len - 1);
    }
    looks_free(&looks);
    buf_free(&lines);
}
END_TEST

START_TEST(a_step_on_one_node_needs_no_fabric)
{
    struct looks looks;
    struct buf lines = {0};

    ck_assert_uint_eq(play(&looks, &lines, falls_back_to_tcp, 1), 0);
    looks_free(&looks);
}
END_TEST

START_TEST(many_nodes_share_one_line_and_the_record_has_the_usage)
{
    struct looks looks;
    struct buf lines = {0};

    play(&looks, &lines, leaks, 5);
    ck_assert_msg(text_starts_with(lines.data, "n[2-5]: memory will run out; for example on n2, "),
                  "%s", lines.data);
    buf_truncate(&lines, 0);
    cJSON *record = cJSON_CreateObject();
    looks_write_json(record, &looks);
    json_write(&lines, record);
    cJSON_Delete(record);
    assert_has(lines.data, "{\"gpu_busy_percent\":94,\"gpu_peak_mb\":61000,\"gpu_joules\":8850000,"
                           "\"rank_peak_mb\":null}");
    assert_has(lines.data, "\"findings\":[{\"kind\":\"memory-grows\",\"text\":\"n[2-5]: memory");
    looks_free(&looks);
    buf_free(&lines);
}
END_TEST

void add_findings_tests(TCase *tests)
{
    add_table_test(tests, a_finding_is_told_once_after_ten_minutes_and_a_look_alike_never, stories);
    tcase_add_test(tests, a_step_on_one_node_needs_no_fabric);
    tcase_add_test(tests, many_nodes_share_one_line_and_the_record_has_the_usage);
}
