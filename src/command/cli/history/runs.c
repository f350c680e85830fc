#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/history/views.h"

struct span {
    const struct row *first;
    size_t count;
};

static int by_start(const void *a, const void *b)
{
    const struct row *left = ((const struct span *)a)->first;
    const struct row *right = ((const struct span *)b)->first;

    if (left->entry.start != right->entry.start)
        return left->entry.start < right->entry.start ? -1 : 1;
    return (left > right) - (left < right);
}

static void add_spent(struct buf *out, struct spent spent)
{
    buf_printf(out, ", \"seconds_ran\": %lld, \"seconds_lost\": %lld, \"seconds_waited\": %lld",
               (long long)spent.ran, (long long)spent.lost, (long long)spent.waited);
}

static void add_attempt(struct buf *out, const struct account *account, const struct row *row,
                        size_t index)
{
    struct buf left_out = {0};

    buf_printf(out, "%s{\"attempt\": %u, \"requeues\": %u", index ? ", " : "", row->attempt,
               row->requeues);
    if (row->step == NO_STEP)
        json_add_member(out, "step", NULL);
    else
        buf_printf(out, ", \"step\": %u", row->step);
    json_add_date(out, "start", (time_t)row->entry.start);
    json_add_date(out, "end", (time_t)row->entry.end);
    json_add_member(out, "outcome", outcome_names[row->entry.outcome]);
    json_add_member(out, "reason", reason_names[row->entry.reason]);
    json_add_member(out, "headline", row->entry.headline);
    account_write_left_out(&left_out, account, index, 0);
    json_add_member(out, "left_out", buf_text(&left_out));
    json_add_member(out, "next", sequel_names[row->entry.next]);
    json_add_member(out, "first_progress", *row->entry.progress ? row->entry.first_progress : NULL);
    json_add_member(out, "progress", *row->entry.progress ? row->entry.progress : NULL);
    add_spent(out, account_spent(account, index));
    buf_puts(out, "}");
    buf_free(&left_out);
}

static void add_run(struct buf *out, const struct account *account, const struct row *rows)
{
    buf_printf(out, "  {\"job\": %u", rows->job);
    json_add_member(out, "array", strchr(account->job, '_') ? account->job : NULL);
    json_add_member(out, "command", account->command);
    json_add_member(out, "run", rows->run);
    json_add_member(out, "user", rows->user);
    json_add_member(out, "job_name", rows->job_name);
    json_add_member(out, "state", account_state(account));
    json_add_date(out, "start", (time_t)rows->entry.start);
    json_add_date(out, "end", (time_t)rows[account->count - 1].entry.end);
    add_spent(out, account_total(account));
    if (account_share(account) < 0)
        json_add_member(out, "running_percent", NULL);
    else
        buf_printf(out, ", \"running_percent\": %.1f", account_share(account));
    buf_puts(out, ", \"attempts\": [");
    for (size_t i = 0; i < account->count; i++)
        add_attempt(out, account, &rows[i], i);
    buf_puts(out, "]}");
}

bool view_runs(const struct rows *rows, bool as_json)
{
    struct span *runs = calloc(rows->count + 1, sizeof *runs);
    struct account_entry *entries = calloc(rows->count + 1, sizeof *entries);
    struct buf out = {.failed = !runs || !entries};
    size_t count = 0;

    for (size_t i = 0; !out.failed && i < rows->count; i++) {
        if (!i || !row_continues(&rows->items[i], &rows->items[i - 1]))
            runs[count++].first = &rows->items[i];
        runs[count - 1].count++;
    }
    if (count)
        qsort(runs, count, sizeof *runs, by_start);
    fputs(as_json ? "[" : "", stdout);
    for (size_t i = 0; i < count; i++) {
        const struct row *first = runs[i].first;
        const struct account account = {first->slurm_name, first->job_name, first->command,
                                        entries,           runs[i].count,   NULL};
        for (size_t k = 0; k < account.count; k++)
            entries[k] = first[k].entry;
        buf_truncate(&out, 0);
        if (as_json) {
            buf_puts(&out, i ? ",\n" : "\n");
            add_run(&out, &account, first);
        } else {
            account_write(&out, &account, 0);
        }
        fputs(buf_text(&out), stdout);
    }
    fputs(as_json ? "\n]\n" : "", stdout);
    bool is_whole = !out.failed;
    buf_free(&out);
    free(entries);
    free(runs);
    return is_whole;
}
