#include "cli/stacks/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/quote.h"

static void print_frames(const char *frames, bool json)
{
    char frame[512];

    for (const char *at = frames; *at; at += strcspn(at, "\n") + 1) {
        snprintf(frame, sizeof frame, "%.*s", (int)strcspn(at, "\n"), at);
        if (json) {
            fputs(at == frames ? "" : ", ", stdout);
            quote_for_json(frame);
        } else {
            printf("    %s\n", frame);
        }
    }
}

static void print_json_group(const struct group *group, bool first)
{
    struct buf members = {0};

    group_write_json(&members, group);
    printf("%s\n    {%s, \"place\": ", first ? "" : ",", buf_text(&members));
    quote_for_json(group->first->place);
    fputs(", \"frames\": [", stdout);
    print_frames(group->first->frames, true);
    fputs(group->first->is_unranked ? "], \"workers\": true}" : "]}", stdout);
    buf_free(&members);
}

static void print_groups(struct position *positions, size_t count, bool json)
{
    size_t group_count;
    struct group *groups = groups_make(positions, count, &group_count);

    for (size_t i = 0; i < group_count; i++) {
        struct buf line = {0};
        if (json) {
            print_json_group(&groups[i], i == 0);
            continue;
        }
        group_write(&line, &groups[i], true);
        puts(buf_text(&line));
        print_frames(groups[i].first->frames, false);
        buf_free(&line);
    }
    free(groups);
}

void snapshot_print(const struct answer *answers, size_t count, struct stacks_format format,
                    bool reached_all)
{
    uint32_t world_size = answers->world_size <= TASKS_MAX ? answers->world_size : 0;
    struct position *positions = calloc(count + world_size, sizeof *positions);
    struct position missing = {.place = "exited", .frames = "", .has_exited = true};
    size_t total = count;

    if (!positions)
        return;
    if (!reached_all)
        missing.place = "given no answer";
    for (size_t i = 0; i < count; i++) {
        positions[i] = answers[i].position;
        if (format.all)
            positions[i].frames = buf_text(&answers[i].frames);
        else
            positions[i].frames = "";
    }
    for (size_t at = 0; missing.rank < world_size; missing.rank++) {
        while (at < count && answers[at].position.rank < missing.rank)
            at++;
        if (at == count || answers[at].position.rank != missing.rank)
            positions[total++] = missing;
    }
    fputs(format.json ? "\"groups\": [" : "", stdout);
    print_groups(positions, total, format.json);
    fputs(format.json ? "\n  ]" : "", stdout);
    free(positions);
}
