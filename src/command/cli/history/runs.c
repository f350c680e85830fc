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

static void add_spent(cJSON *json, struct spent spent)
{
    json_set_number(json, "seconds_ran", spent.ran);
    json_set_number(json, "seconds_lost", spent.lost);
    json_set_number(json, "seconds_waited", spent.waited);
}

static void add_attempt(cJSON *out, const struct account *account, const struct row *row,
                        size_t index)
{
    struct buf left_out = {0};

    json_set_number(out, "attempt", row->attempt);
    json_set_number(out, "requeues", row->requeues);
    json_set_figure(out, "step", row->step != NO_STEP, row->step);
    json_set_date(out, "start", row->entry.start);
    json_set_date(out, "end", row->entry.end);
    json_set_text(out, "outcome", outcome_names[row->entry.outcome]);
    json_set_text(out, "reason", reason_names[row->entry.reason]);
    json_set_text(out, "headline", row->entry.headline);
    account_write_left_out(&left_out, account, index, 0);
    json_set_text(out, "left_out", buf_text(&left_out));
    json_set_text(out, "next", sequel_names[row->entry.next]);
    json_set_text(out, "first_progress", *row->entry.progress ? row->entry.first_progress : NULL);
    json_set_text(out, "progress", *row->entry.progress ? row->entry.progress : NULL);
    add_spent(out, account_spent(account, index));
    buf_free(&left_out);
}

static cJSON *make_run(const struct account *account, const struct row *rows)
{
    cJSON *out = cJSON_CreateObject();

    json_set_number(out, "job", rows->job);
    json_set_text(out, "array", strchr(account->job, '_') ? account->job : NULL);
    json_set_text(out, "command", account->command);
    json_set_text(out, "run", rows->run);
    json_set_text(out, "user", rows->user);
    json_set_text(out, "job_name", rows->job_name);
    json_set_text(out, "state", account_state(account));
    json_set_date(out, "start", rows->entry.start);
    json_set_date(out, "end", rows[account->count - 1].entry.end);
    add_spent(out, account_total(account));
    if (account_share(account) < 0)
        json_set_text(out, "running_percent", NULL);
    else
        json_set_decimal(out, "running_percent", account_share(account), 1);
    cJSON *attempts = json_set_array(out, "attempts");
    for (size_t i = 0; i < account->count; i++)
        add_attempt(json_set_object(attempts, NULL), account, &rows[i], i);
    return out;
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
    for (size_t i = 0; i < count; i++) {
        const struct row *first = runs[i].first;
        const struct account account = {first->slurm_name, first->job_name, first->command,
                                        entries,           runs[i].count,   NULL};
        for (size_t k = 0; k < account.count; k++)
            entries[k] = first[k].entry;
        buf_truncate(&out, 0);
        if (as_json)
            json_print_element(make_run(&account, first), i);
        else
            account_write(&out, &account, 0);
        fputs(buf_text(&out), stdout);
    }
    if (as_json)
        json_end_array(count);
    bool is_whole = !out.failed;
    buf_free(&out);
    free(entries);
    free(runs);
    return is_whole;
}
