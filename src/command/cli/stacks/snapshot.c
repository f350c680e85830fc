#include "cli/stacks/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_frames(cJSON *json, const char *frames)
{
    char frame[512];

    for (const char *at = frames; *at; at += strcspn(at, "\n") + 1) {
        snprintf(frame, sizeof frame, "%.*s", (int)strcspn(at, "\n"), at);
        if (json)
            json_set_text(json, NULL, frame);
        else
            printf("    %s\n", frame);
    }
}

static void write_json_group(cJSON *json, const struct group *group)
{
    group_write_json(json, group);
    json_set_text(json, "place", group->first->place);
    print_frames(json_set_array(json, "frames"), group->first->frames);
    if (group->first->is_unranked)
        json_set_flag(json, "workers", true);
}

static void print_groups(struct position *positions, size_t count, cJSON *json)
{
    size_t group_count;
    struct group *groups = groups_make(positions, count, &group_count);

    for (size_t i = 0; i < group_count; i++) {
        struct buf line = {0};
        if (json) {
            write_json_group(json_set_object(json, NULL), &groups[i]);
            continue;
        }
        group_write(&line, &groups[i], true);
        puts(buf_text(&line));
        print_frames(NULL, groups[i].first->frames);
        buf_free(&line);
    }
    free(groups);
}

void snapshot_print(cJSON *json, const struct answer *answers, size_t count,
                    struct stacks_format format, bool reached_all)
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
    print_groups(positions, total, json_set_array(json, "groups"));
    free(positions);
}
