/*
 * From records to the entries of an account. Users can edit their records, so nothing is trusted.
 */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/account.h"
#include "util/text.h"

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *account_keep_text(void **texts, const char *text)
{
    if (!*text)
        return "";
    char *copy = strdup(text);
    if (copy)
        text_sanitize(copy);
    char **kept = copy ? tsearch(copy, texts, by_text) : NULL;
    if (!kept || *kept != copy)
        free(copy);
    return kept ? *kept : "";
}

void account_free_texts(void *texts)
{
    tdestroy(texts, free);
}

/* The length of the text before it says how some other ranks have fared. */
static size_t measure_clause(const char *text)
{
    static const char *const rests[] = {"; rank", "; task", "; all ", "; no progress"};
    size_t len = strlen(text);

    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        const char *rest = strstr(text, rests[i]);
        if (rest && (size_t)(rest - text) < len)
            len = (size_t)(rest - text);
    }
    return len;
}

/* The first part of a verdict, or else the cause. A stall's first part says nothing of where. */
static const char *read_headline(void **texts, const cJSON *record)
{
    const char *text = json_get_text(record, "verdict");
    struct buf headline = {0};

    if (!*text)
        text = json_get_text(record, "cause");
    /* A semicolon in the program's own words ends nothing. */
    const char *cause = json_get_text(record, "cause");
    const char *quoted = *cause ? strstr(text, cause) : NULL;
    size_t len = measure_clause(text);
    if (quoted && (size_t)(quoted - text) < len && !text_starts_with(text, "no progress for")) {
        len = (size_t)(quoted - text) + strlen(cause);
        len += measure_clause(text + len);
    }
    if (text_starts_with(text, "no progress for") && text[len]) {
        buf_add(&headline, text, strcspn(text, ",;"));
        text += len;
        len = 1 + measure_clause(text + 1);
    }
    buf_add(&headline, text, len);
    if (headline.len >= HEADLINE_SIZE) {
        len = HEADLINE_SIZE - sizeof "...";
        while (len && (headline.data[len] & 0xc0) == 0x80)
            len--;
        buf_truncate(&headline, len);
        buf_puts(&headline, "...");
    }
    const char *kept = account_keep_text(texts, buf_text(&headline));
    buf_free(&headline);
    return kept;
}

/* Records from before release 1.5.0 have steps only in the lines of progress=. */
static struct step_span read_steps(const cJSON *record)
{
    struct step_number first;
    struct step_number last;

    if (!*json_get_text(record, "progress") || json_get(record, "steps") ||
        !step_number_read(&first, json_get_text(record, "first_progress")) ||
        !step_number_read(&last, json_get_text(record, "progress")) ||
        first.series != last.series || first.epoch || last.step < first.step)
        return record_get_steps(record);
    return (struct step_span){.series = first.series,
                              .first = first.step,
                              .last = last.step,
                              .seconds = (uint32_t)(json_get_date(record, "progress_at") -
                                                    json_get_date(record, "first_progress_at"))};
}

bool account_read_entry(struct account_entry *entry, void **texts, const cJSON *record)
{
    *entry = (struct account_entry){
        .start = json_get_date(record, "start"),
        .end = json_get_date(record, "end"),
        .failed_at = json_get_date(record, "failed_at"),
        .first_progress_at = json_get_date(record, "first_progress_at"),
        .progress_at = json_get_date(record, "progress_at"),
        .saved_at = json_get_date(record, "saved_at"),
        .has_checkpoint = *json_get_text(record, "checkpoint"),
        .steps = read_steps(record),
        .outcome = json_get_choice(record, "outcome", outcome_names, OUTCOMES, OUTCOME_FAILED),
        .reason = json_get_choice(record, "reason", reason_names, REASONS, REASON_NONE),
        .next = json_get_choice(record, "next", sequel_names, SEQUELS, SEQUEL_NONE),
        .headline = read_headline(texts, record),
        .left_out = account_keep_text(texts, json_get_text(record, "left_out")),
        .first_progress = account_keep_text(texts, json_get_text(record, "first_progress")),
        .progress = account_keep_text(texts, json_get_text(record, "progress"))};
    return json_get_number(record, "job", 0) && entry->start > 0 && entry->end > 0;
}

const char *account_read_job(void **texts, const cJSON *record)
{
    const char *array = json_get_text(record, "array");
    char number[16];

    snprintf(number, sizeof number, "%u", json_get_number(record, "job", 0));
    return account_keep_text(texts, *array ? array : number);
}

bool account_add_record(struct account *account, const cJSON *record)
{
    struct account_entry *entries = array_grow(account->entries, account->count, sizeof *entries);

    if (entries)
        account->entries = entries;
    if (!entries || !account_read_entry(&entries[account->count], &account->texts, record))
        return false;
    account->count++;
    account->job = account_read_job(&account->texts, record);
    account->job_name = account_keep_text(&account->texts, json_get_text(record, "job_name"));
    account->command = account_keep_text(&account->texts, json_get_text(record, "command"));
    return true;
}

void account_free(struct account *account)
{
    account_free_texts(account->texts);
    free(account->entries);
}
