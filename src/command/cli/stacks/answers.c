#include "cli/stacks/answers.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

static bool next_number(char **line, uint32_t *value)
{
    return text_to_u32(strsep(line, " "), 0, UINT32_MAX, value) && *line;
}

static int by_step_and_rank(const void *a, const void *b)
{
    const struct answer *left = a;
    const struct answer *right = b;

    if (left->step != right->step)
        return left->step < right->step ? -1 : 1;
    if (left->position.rank != right->position.rank)
        return left->position.rank < right->position.rank ? -1 : 1;
    return (left->worker > right->worker) - (left->worker < right->worker);
}

static bool read_label(struct answer *answer, char **line)
{
    return next_number(line, &answer->step) && next_number(line, &answer->position.rank) &&
           next_number(line, &answer->worker);
}

static void read_rank(struct answers *answers, const char *node, char *line)
{
    struct answer answer = {0};
    uint32_t flags;
    uint32_t awaits_peers;

    if (!read_label(&answer, &line) || !next_number(&line, &answer.world_size) ||
        !next_number(&line, &flags) || !next_number(&line, &awaits_peers))
        return;
    answer.position.node = node;
    answer.position.place = line;
    answer.position.is_unranked = flags & PLACE_UNRANKED;
    answer.position.awaits_peers = awaits_peers;
    answers->place_flags |= flags;
    struct answer *items = array_grow(answers->items, answers->count, sizeof *items);
    if (items) {
        answers->items = items;
        items[answers->count++] = answer;
    }
}

/* A line of frames or of samples. */
static void read_detail(const struct answers *answers, char *line)
{
    bool is_frame = strcmp(strsep(&line, " "), "frame") == 0;
    struct answer key = {0};
    uint32_t samples;
    uint32_t waits;

    if (!answers->count || !read_label(&key, &line))
        return;
    struct answer *answer =
        bsearch(&key, answers->items, answers->count, sizeof key, by_step_and_rank);
    if (answer && is_frame)
        buf_printf(&answer->frames, "%s\n", line);
    else if (answer && next_number(&line, &samples) && next_number(&line, &waits))
        spots_add(&answer->spots, line, waits, samples);
}

void answers_add(struct answers *answers, const struct node_line *line)
{
    if (strcmp(line->word, "rank") == 0)
        read_rank(answers, line->node, line->text);
    else if (text_is_one_of(line->word, "frame samples"))
        buf_printf(&answers->details, "%s %s\n", line->word, line->text);
}

void answers_finish(struct answers *answers)
{
    if (answers->count)
        qsort(answers->items, answers->count, sizeof *answers->items, by_step_and_rank);
    for (char *rest = answers->details.data; rest && *rest;)
        read_detail(answers, strsep(&rest, "\n"));
    buf_free(&answers->details);
}

void answers_free(struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        buf_free(&answers->items[i].frames);
        spots_free(&answers->items[i].spots);
    }
    free(answers->items);
    *answers = (struct answers){0};
}
