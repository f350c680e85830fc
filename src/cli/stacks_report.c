#include "cli/stacks_report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/quote.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/task/stack.h"
#include "watch/verdict/groups.h"

struct entry {
    uint32_t step;
    uint32_t world_size;
    uint32_t status;
    struct position position;
    struct buf frames;
};

struct entries {
    struct entry *items;
    size_t count;
};

static bool next_number(char **line, uint32_t *value)
{
    return text_to_u32(strsep(line, " "), 0, UINT32_MAX, value) && *line;
}

static void read_line(struct entries *entries, char *line)
{
    const char *kind = strsep(&line, " ");
    struct entry entry = {0};

    if (!next_number(&line, &entry.step) || !next_number(&line, &entry.position.rank))
        return;
    text_sanitize(line);
    /* Lines of other nodes may stand between a rank and its frames. */
    for (size_t i = entries->count; strcmp(kind, "frame") == 0 && i-- > 0;) {
        if (entries->items[i].step == entry.step &&
            entries->items[i].position.rank == entry.position.rank) {
            buf_printf(&entries->items[i].frames, "%s\n", line);
            return;
        }
    }
    if (strcmp(kind, "rank") != 0 || !next_number(&line, &entry.world_size) ||
        !next_number(&line, &entry.status))
        return;
    entry.position.node = strsep(&line, " ");
    entry.position.place = line;
    struct entry *items = line ? array_grow(entries->items, entries->count, sizeof *items) : NULL;
    if (items) {
        entries->items = items;
        items[entries->count++] = entry;
    }
}

static int by_step_and_rank(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;

    if (left->step != right->step)
        return left->step < right->step ? -1 : 1;
    return (left->position.rank > right->position.rank) -
           (left->position.rank < right->position.rank);
}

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
    struct buf nodes = {0};

    printf("%s\n    {\"ranks\": [", first ? "" : ",");
    for (size_t i = 0; i < group->count; i++)
        printf("%s%u", i ? ", " : "", group->first[i].rank);
    group_write_nodes(&nodes, group, 0);
    fputs("], \"nodes\": ", stdout);
    quote_for_json(buf_text(&nodes));
    fputs(", \"place\": ", stdout);
    quote_for_json(group->first->place);
    fputs(", \"frames\": [", stdout);
    print_frames(group->first->frames, true);
    fputs("]}", stdout);
    buf_free(&nodes);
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

/* `entries` are those of one step, in rank order. The ranks that they lack have exited. */
static void print_step(const struct entry *entries, size_t count, struct stacks_format format)
{
    uint32_t world_size = entries->world_size <= TASKS_MAX ? entries->world_size : 0;
    struct position *positions = calloc(count + world_size, sizeof *positions);
    size_t total = count;

    if (!positions)
        return;
    for (size_t i = 0; i < count; i++) {
        positions[i] = entries[i].position;
        positions[i].frames = format.all ? buf_text(&entries[i].frames) : "";
    }
    for (size_t rank = 0, at = 0; rank < world_size; rank++) {
        while (at < count && entries[at].position.rank < rank)
            at++;
        if (at == count || entries[at].position.rank != rank)
            positions[total++] = (struct position){
                .rank = (uint32_t)rank, .place = "exited", .frames = "", .has_exited = true};
    }
    print_groups(positions, total, format.json);
    free(positions);
}

static void advise(const struct entries *entries)
{
    bool has[STACK_UNREADABLE + 1] = {false};

    for (size_t i = 0; i < entries->count; i++)
        has[entries->items[i].status % COUNT_OF(has)] = true;
    fflush(stdout);
    if (has[STACK_NO_READER])
        log_line(
            LOG_ERROR,
            "no stack reader is in PATH on the nodes; install py-spy or pystack to see stacks");
    if (has[STACK_FORBIDDEN])
        log_line(LOG_ERROR,
                 "ptrace is forbidden on the nodes, so stacks cannot be read; ask an admin for "
                 "kernel.yama.ptrace_scope=0, or use watch, whose stall report is allowed at 1");
}

size_t stacks_report(char *output, const char *job, struct stacks_format format)
{
    struct entries entries = {0};

    while (output)
        read_line(&entries, strsep(&output, "\n"));
    if (!entries.count)
        return 0;
    qsort(entries.items, entries.count, sizeof *entries.items, by_step_and_rank);
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        uint32_t step = entries.items[first].step;
        while (end < entries.count && entries.items[end].step == step)
            end++;
        if (format.json)
            printf("%s\n  {\"step\": \"%s.%u\", \"groups\": [", first ? "," : "[", job, step);
        else if (first || end < entries.count)
            printf("step %s.%u:\n", job, step);
        print_step(entries.items + first, end - first, format);
        if (format.json)
            printf("\n  ]}%s", end < entries.count ? "" : "\n]\n");
    }
    advise(&entries);
    for (size_t i = 0; i < entries.count; i++)
        buf_free(&entries.items[i].frames);
    free(entries.items);
    return entries.count;
}
