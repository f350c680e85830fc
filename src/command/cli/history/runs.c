#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/history/views.h"
#include "cli/inquiry.h"
#include "util/clock.h"
#include "util/text.h"

#define RECENT_RUNS 20U
/* Job ids come round again, so an older record says nothing about a job in the queue. */
#define LIVE_SECONDS (30L * 24 * 3600)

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
    const struct repeated repeated = account_repeated(account, index);
    json_set_figure(out, "steps_repeated", repeated.steps >= 0, repeated.steps);
    json_set_figure(out, "seconds_repeated", repeated.seconds >= 0, repeated.seconds);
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

/* Only Slurm knows whether a run that has no last record still goes on. It is asked once. */
static void ask_whether_live(struct account *account, struct buf *jobs)
{
    const struct account_entry *last = &account->entries[account->count - 1];
    struct listed_job job;
    uint32_t last_id = 0;

    if (last->next == SEQUEL_NONE || clock_date() - last->end > LIVE_SECONDS)
        return;
    if (!jobs->data && !jobs_list_own(jobs, NULL))
        buf_truncate(jobs, 0);
    buf_puts(jobs, jobs->len ? "" : "\n");
    char *copy = strdup(buf_text(jobs));
    for (char *rest = copy; inquiry_next_job(&rest, &job, &last_id);) {
        if (strcmp(job.name, account->job) != 0)
            continue;
        account->is_live = true;
        account->runs_now = strcmp(job.state, "RUNNING") == 0;
    }
    free(copy);
}

bool view_runs(const struct rows *rows, bool as_json, bool only_recent)
{
    struct span *runs = calloc(rows->count + 1, sizeof *runs);
    struct account_entry *entries = calloc(rows->count + 1, sizeof *entries);
    struct buf out = {.failed = !runs || !entries};
    struct buf jobs = {0};
    size_t count = 0;

    for (size_t i = 0; !out.failed && i < rows->count; i += runs[count++].count)
        runs[count] = (struct span){&rows->items[i], rows_count_run(rows, &rows->items[i])};
    if (count)
        qsort(runs, count, sizeof *runs, by_start);
    size_t skipped = only_recent && count > RECENT_RUNS ? count - RECENT_RUNS : 0;
    if (skipped)
        printf("%zu earlier run%s; name a job, or give --since\n", skipped, text_plural(skipped));
    for (size_t i = skipped; i < count; i++) {
        struct account account = rows_make_account(entries, runs[i].first, runs[i].count);
        ask_whether_live(&account, &jobs);
        buf_truncate(&out, 0);
        if (as_json)
            json_print_element(make_run(&account, runs[i].first), i);
        else if (only_recent)
            account_write_heading(&out, &account);
        else
            account_write(&out, &account, 0);
        fputs(buf_text(&out), stdout);
    }
    if (as_json)
        json_end_array(count);
    bool is_whole = !out.failed;
    buf_free(&out);
    buf_free(&jobs);
    free(entries);
    free(runs);
    return is_whole;
}
