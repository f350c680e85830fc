#include "cli/status/step_state.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "job/fold.h"
#include "util/text.h"

/* A GPU whose use is this many points from the average is named. */
#define ODD_PERCENT 30

bool step_state_begin(struct step_state *step)
{
    step->nodes = calloc(step->names.count + 1, sizeof *step->nodes);
    for (size_t i = 0; step->nodes && i < step->names.count; i++)
        step->nodes[i].name = step->names.names[i];
    step->still = step->unmatched = UINT32_MAX;
    return step->nodes;
}

void step_state_free(struct step_state *step)
{
    node_set_free(&step->names);
    answers_free(&step->ranks);
    free(step->nodes);
}

static void read_numbers(void *numbers, size_t size, char **text)
{
    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        text_to_u32(strsep(text, " "), 0, UINT32_MAX, &((uint32_t *)numbers)[i]);
}

static int by_name(const void *name, const void *node)
{
    return strverscmp(name, ((const struct seen_node *)node)->name);
}

static void add_stillness(struct step_state *step, char *text)
{
    enum { STILL, UNMATCHED, LONG_TIME, NUMBERS };
    uint32_t numbers[NUMBERS] = {0};

    read_numbers(numbers, sizeof numbers, &text);
    step->is_watched = true;
    step->long_time = numbers[LONG_TIME];
    if (numbers[STILL] < step->still)
        step->still = numbers[STILL];
    if (numbers[UNMATCHED] < step->unmatched)
        step->unmatched = numbers[UNMATCHED];
}

static void keep_newer(struct aged_line *line, char *text)
{
    uint32_t age = 0;

    read_numbers(&age, sizeof age, &text);
    if (text && (!line->text || age < line->age))
        *line = (struct aged_line){text, age};
}

void step_state_add(struct step_state *step, const struct node_line *line)
{
    struct seen_node *node =
        bsearch(line->node, step->nodes, step->names.count, sizeof *node, by_name);
    char *text = strchr(line->text, ' ');

    if (!node || !text || text_number_after(line->text, "") != step->id)
        return;
    struct gpu_uses *gpus = &node->look.gpus;
    text++;
    if (strcmp(line->word, "use") == 0) {
        node->is_seen = true;
        read_numbers(&node->look.node, sizeof node->look.node, &text);
    } else if (strcmp(line->word, "gpu") == 0 && gpus->count < GPU_USES_MAX) {
        read_numbers(&gpus->items[gpus->count++], sizeof *gpus->items, &text);
    } else if (strcmp(line->word, "still") == 0) {
        add_stillness(step, text);
    } else if (strcmp(line->word, "progress") == 0) {
        keep_newer(&step->progress, text);
    } else if (strcmp(line->word, "step") == 0) {
        keep_newer(&step->last_step, text);
    } else if (strcmp(line->word, "command") == 0) {
        step->command = step->command || !*text ? step->command : text;
    } else {
        answers_add(&step->ranks, line);
    }
}

static void write_progress(struct buf *lines, cJSON *json, const struct step_state *step)
{
    const struct aged_line *shown = step->progress.text ? &step->progress : &step->last_step;

    json_set_text(json, "progress", shown->text);
    json_set_figure(json, "progress_seconds_ago", shown->text, shown->age);
    if (!shown->text)
        return;
    buf_puts(lines, "last progress, ");
    text_add_duration(lines, shown->age);
    buf_printf(lines, " ago: %s\n", shown->text);
}

/* Once the lines of progress= have begun, nothing else counts as progress. */
static void write_standstill(struct buf *lines, cJSON *json, struct step_state *step)
{
    uint32_t seconds = step->progress.text ? step->unmatched : step->still;
    struct position *positions = calloc(step->ranks.count + 1, sizeof *positions);
    struct buf places = {0};
    size_t count;

    answers_finish(&step->ranks);
    for (size_t i = 0; positions && i < step->ranks.count; i++)
        positions[i] = step->ranks.items[i].position;
    struct group *groups = groups_make(positions, positions ? step->ranks.count : 0, &count);
    groups_write_line(&places, groups, count);
    bool stands_still = step->is_watched && seconds >= step->long_time;
    json_set_figure(json, "still_seconds", stands_still, seconds);
    json_set_text(json, "places", stands_still ? buf_text(&places) : NULL);
    if (stands_still) {
        buf_puts(lines, "no progress for ");
        text_add_duration(lines, seconds);
        buf_printf(lines, "%s%s\n", places.len ? "; " : "", buf_text(&places));
    }
    buf_free(&places);
    free(groups);
    free(positions);
}

/*
 * Names the nodes that have a GPU which is far less busy than the others, unless it is a finding.
 */
static void write_odd_nodes(struct buf *lines, const struct overview *all)
{
    const char **names = calloc(all->count + 1, sizeof *names);
    uint32_t average = (uint32_t)(all->busy / all->busy_count);
    uint32_t least = average;
    size_t count = 0;

    for (size_t i = 0; names && i < all->count; i++) {
        const struct gpu_uses *gpus = &all->nodes[i].look.gpus;
        for (uint32_t k = 0; k < gpus->count && !findings_has(all, i, WASTE_UNUSED_GPU); k++) {
            if (!(gpus->items[k].known & KNOWS_BUSY) || gpus->items[k].busy + ODD_PERCENT > average)
                continue;
            if (!count || names[count - 1] != all->nodes[i].name)
                names[count++] = all->nodes[i].name;
            if (gpus->items[k].busy < least)
                least = gpus->items[k].busy;
        }
    }
    if (count) {
        buf_printf(lines, "; as little as %u%% on ", least);
        fold_names(lines, names, count, FOLD_BYTES);
    }
    free(names);
}

static void write_gpus(struct buf *lines, cJSON *json, const struct overview *all)
{
    if (!all->busy_count || !all->memory_count) {
        json_set_text(json, "gpus", NULL);
        return;
    }
    unsigned busy = (unsigned)(all->busy / all->busy_count);
    unsigned used_mb = (unsigned)(all->used_mb / all->memory_count);
    unsigned total_mb = (unsigned)(all->total_mb / all->memory_count);
    cJSON *gpus = json_set_object(json, "gpus");
    json_set_number(gpus, "count", all->gpus);
    json_set_number(gpus, "busy_percent", busy);
    json_set_number(gpus, "used_mb", used_mb);
    json_set_number(gpus, "total_mb", total_mb);
    buf_printf(lines, "%u GPU%s: %u%% busy, with %.0f of %.0f GB in use", all->gpus,
               text_plural(all->gpus), busy, used_mb / 1024.0, total_mb / 1024.0);
    write_odd_nodes(lines, all);
    buf_puts(lines, "\n");
}

static void write_findings(struct buf *lines, cJSON *json, const struct overview *all)
{
    bool *chosen = calloc(all->count + 1, sizeof *chosen);
    cJSON *found = json_set_array(json, "findings");

    for (int waste = 0; chosen && waste < WASTES; waste++) {
        for (size_t i = 0; i < all->count; i++)
            chosen[i] = findings_has(all, i, waste);
        findings_write(lines, found, all, chosen, waste);
    }
    free(chosen);
}

void step_state_write(struct buf *lines, cJSON *json, struct step_state *step, int64_t seconds_left)
{
    const struct overview all = overview_make(step->nodes, step->names.count, seconds_left);

    json_set_flag(json, "watched", step->is_watched);
    write_progress(lines, json, step);
    write_standstill(lines, json, step);
    write_gpus(lines, json, &all);
    write_findings(lines, json, &all);
}
