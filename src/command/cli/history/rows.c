#include "cli/history/rows.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Job ids come round again, but a requeued job does not wait this long. */
#define LONGEST_WAIT_SECONDS (30L * 24 * 3600)

static int by_run_and_time(const void *a, const void *b)
{
    const struct row *left = a;
    const struct row *right = b;
    const int64_t keys[][2] = {{left->job, right->job},
                               {strcmp(left->run, right->run), 0},
                               {left->requeues, right->requeues},
                               {left->entry.start, right->entry.start},
                               {left->attempt, right->attempt},
                               {left->step, right->step},
                               {left->entry.end, right->entry.end}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* Whether a sorted row is another attempt of the run of the row before it. */
static bool row_continues(const struct row *row, const struct row *before)
{
    if (row->job != before->job || strcmp(row->run, before->run) != 0)
        return false;
    if (*row->run)
        return true;
    if (row->entry.start - before->entry.end > LONGEST_WAIT_SECONDS)
        return false;
    /* Release 1.2.0 names no run. Step ids begin anew when a job is requeued. */
    return before->entry.next != SEQUEL_NONE ||
           (row->step <= before->step && row->entry.start >= before->entry.end);
}

static void forgive(struct rows *rows, struct row *row, const struct node_set *given_back)
{
    for (int kind = 0; kind < NODE_FAULTS; kind++) {
        struct node_set nodes = {0};
        struct buf list = {0};
        node_set_add_list(&nodes, row->faults[kind]);
        node_set_remove_all(&nodes, given_back);
        node_set_write(&list, &nodes, 0);
        row->faults[kind] = account_keep_text(&rows->texts, buf_text(&list));
        node_set_free(&nodes);
        buf_free(&list);
    }
}

/* A run gives a node back when its fault has followed the rank to another node. */
static void forgive_given_back(struct rows *rows, size_t index)
{
    const struct row *row = &rows->items[index];
    struct node_set given_back = {0};
    struct node_set still_out = {0};

    if (!*row[-1].entry.left_out || row[-1].entry.left_out == row->entry.left_out)
        return;
    node_set_add_list(&given_back, row[-1].entry.left_out);
    node_set_add_list(&still_out, row->entry.left_out);
    node_set_remove_all(&given_back, &still_out);
    for (; given_back.count && index && row_continues(&rows->items[index], &rows->items[index - 1]);
         index--)
        forgive(rows, &rows->items[index - 1], &given_back);
    node_set_free(&given_back);
    node_set_free(&still_out);
}

void rows_sort(struct rows *rows)
{
    size_t kept = 0;

    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, by_run_and_time);
    for (size_t i = 0; i < rows->count; i++)
        if (!kept || by_run_and_time(&rows->items[kept - 1], &rows->items[i]) != 0)
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
    for (size_t i = 1; i < rows->count; i++)
        forgive_given_back(rows, i);
}

size_t rows_count_run(const struct rows *rows, const struct row *first)
{
    size_t count = 1;

    while (first + count < rows->items + rows->count &&
           row_continues(&first[count], &first[count - 1]))
        count++;
    return count;
}

struct account rows_make_account(struct account_entry *entries, const struct row *first,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        entries[i] = first[i].entry;
    return (struct account){.job = first->slurm_name,
                            .job_name = first->job_name,
                            .command = first->command,
                            .entries = entries,
                            .count = count};
}

void rows_free(struct rows *rows)
{
    account_free_texts(rows->texts);
    free(rows->items);
}
