#include "cli/history/rows.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Job ids come round again, but a requeued job does not wait this long. */
#define LONGEST_WAIT_SECONDS (30L * 24 * 3600)

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *rows_keep_text(struct rows *rows, const char *text)
{
    if (!*text)
        return "";
    char *copy = strdup(text);
    if (copy)
        text_sanitize(copy);
    char **kept = copy ? tsearch(copy, &rows->texts, by_text) : NULL;
    if (!kept || *kept != copy)
        free(copy);
    return kept ? *kept : "";
}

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

void rows_sort(struct rows *rows)
{
    size_t kept = 0;

    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, by_run_and_time);
    for (size_t i = 0; i < rows->count; i++)
        if (!kept || by_run_and_time(&rows->items[kept - 1], &rows->items[i]) != 0)
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}

bool row_continues(const struct row *row, const struct row *before)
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

void rows_free(struct rows *rows)
{
    tdestroy(rows->texts, free);
    free(rows->items);
}
