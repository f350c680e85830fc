#include "cli/stacks/slow_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/quote.h"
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

static void print_json(const struct timing *timing, uint32_t seconds)
{
    struct buf members = {0};

    printf("\"seconds\": %u, \"sampled\": %zu, \"places\": [", seconds, timing->ranks);
    for (size_t i = 0; i < count_shown(timing); i++) {
        printf("%s\n    {\"place\": ", i ? "," : "");
        quote_for_json(timing->functions[i].frame);
        printf(", \"share\": %.3f, \"waits\": %s}", timing->functions[i].mean,
               timing->functions[i].waits ? "true" : "false");
    }
    fputs("\n  ], \"slow\": ", stdout);
    if (!timing->slow_count) {
        fputs("null", stdout);
        return;
    }
    group_write_json(&members, &(struct group){timing->slow, timing->slow_count});
    printf("{%s, \"place\": ", buf_text(&members));
    quote_for_json(timing->slow_frame);
    printf(", \"share\": %.3f, \"others_share\": %.3f, \"others_place\": ", timing->slow_share,
           timing->others_share);
    quote_for_json(timing->others_frame);
    putchar('}');
    buf_free(&members);
}

bool slow_report_print(const struct answer *answers, size_t count, struct stacks_format format)
{
    struct timing timing;

    timing_make(&timing, answers, count);
    if (format.json)
        print_json(&timing, format.seconds);
    else if (timing.ranks)
        print_lines(&timing, format.seconds);
    timing_free(&timing);
    return timing.ranks;
}
