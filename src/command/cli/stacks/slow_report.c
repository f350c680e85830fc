#include "cli/stacks/slow_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/stacks/slow.h"
#include "util/text.h"

#define FUNCTIONS_SHOWN 6U
#define LEAST_SHOWN 0.01

static size_t count_shown(const struct timing *timing)
{
    size_t count = 0;

    while (count < timing->function_count && count < FUNCTIONS_SHOWN &&
           timing->functions[count].mean >= LEAST_SHOWN)
        count++;
    return count;
}

static void print_slow(const struct timing *timing)
{
    const char *others = timing->others_frame;
    struct buf subject = {0};

    group_write_subject(&subject, &(struct group){timing->slow, timing->slow_count}, "rank", true);
    if (timing->slow_count > 1)
        printf("%s are slow: %.0f%% of their time", buf_text(&subject), 100 * timing->slow_share);
    else
        printf("%s is slow: %.0f%% of its time", buf_text(&subject), 100 * timing->slow_share);
    printf(" in %s, against %.0f%% in the others", timing->slow_frame, 100 * timing->others_share);
    if (others && timing->others_wait)
        printf(", which wait in %.*s", (int)strcspn(others, " "), others);
    else if (others)
        printf(", which spend more in %s", others);
    putchar('\n');
    buf_free(&subject);
}

static void print_lines(const struct timing *timing, uint32_t seconds)
{
    printf("where %zu rank%s spent %u s, on average:\n", timing->ranks, text_plural(timing->ranks),
           seconds);
    for (size_t i = 0; i < count_shown(timing); i++)
        printf("  %3.0f%%  %s\n", 100 * timing->functions[i].mean, timing->functions[i].frame);
    if (timing->slow_count)
        print_slow(timing);
    else
        puts("no rank stands out");
}

static void write_json(cJSON *json, const struct timing *timing, uint32_t seconds)
{
    json_set_number(json, "seconds", seconds);
    json_set_number(json, "sampled", (int64_t)timing->ranks);
    cJSON *places = json_set_array(json, "places");
    for (size_t i = 0; i < count_shown(timing); i++) {
        cJSON *place = json_set_object(places, NULL);
        json_set_text(place, "place", timing->functions[i].frame);
        json_set_decimal(place, "share", timing->functions[i].mean, 3);
        json_set_flag(place, "waits", timing->functions[i].waits);
    }
    if (!timing->slow_count) {
        json_set_text(json, "slow", NULL);
        return;
    }
    cJSON *slow = json_set_object(json, "slow");
    group_write_json(slow, &(struct group){timing->slow, timing->slow_count});
    json_set_text(slow, "place", timing->slow_frame);
    json_set_decimal(slow, "share", timing->slow_share, 3);
    json_set_decimal(slow, "others_share", timing->others_share, 3);
    json_set_text(slow, "others_place", timing->others_frame);
}

bool slow_report_print(cJSON *json, const struct answer *answers, size_t count,
                       struct stacks_format format)
{
    struct timing timing;

    timing_make(&timing, answers, count);
    if (json)
        write_json(json, &timing, format.seconds);
    else if (timing.ranks)
        print_lines(&timing, format.seconds);
    timing_free(&timing);
    return timing.ranks;
}
