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

static void read_rank(struct answers *answers, char *line)
{
    struct answer answer = {0};
    uint32_t flags;
    uint32_t awaits_peers;

    if (!read_label(&answer, &line) || !next_number(&line, &answer.world_size) ||
        !next_number(&line, &flags) || !next_number(&line, &awaits_peers))
        return;
    answer.position.node = strsep(&line, " ");
    answer.position.place = line;
    answer.position.is_unranked = flags & PLACE_UNRANKED;
    answer.position.awaits_peers = awaits_peers;
    answers->place_flags |= flags;
    struct answer *items = line ? array_grow(answers->items, answers->count, sizeof *items) : NULL;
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

void answers_read(struct answers *answers, char *output)
{
    struct buf reached = {0};
    struct buf finished = {0};
    struct buf details = {0};

    /* The nodes' lines are mixed, so the details wait until the ranks can be searched. */
    while (output) {
        char *line = strsep(&output, "\n");
        text_sanitize(line);
        if (text_starts_with(line, "node "))
            buf_puts(&reached, strchr(line, ' '));
        else if (text_starts_with(line, "done "))
            buf_puts(&finished, strchr(line, ' '));
        else if (text_starts_with(line, "rank "))
            read_rank(answers, strchr(line, ' ') + 1);
        else if (text_starts_with(line, "frame ") || text_starts_with(line, "samples "))
            buf_printf(&details, "%s\n", line);
    }
    if (answers->count)
        qsort(answers->items, answers->count, sizeof *answers->items, by_step_and_rank);
    for (char *rest = details.data; rest && *rest;)
        read_detail(answers, strsep(&rest, "\n"));
    node_set_add_list(&answers->reached, buf_text(&reached));
    node_set_add_list(&answers->finished, buf_text(&finished));
    buf_free(&reached);
    buf_free(&finished);
    buf_free(&details);
}

void answers_free(struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        buf_free(&answers->items[i].frames);
        spots_free(&answers->items[i].spots);
    }
    free(answers->items);
    node_set_free(&answers->reached);
    node_set_free(&answers->finished);
    *answers = (struct answers){0};
}
