#include "record/account.h"

#include <string.h>

#include "job/fold.h"
#include "util/text.h"

/* Where attempts are skipped, this many of the first ones stay. */
#define FIRST_SHOWN 3U

const char *account_state(const struct account *account)
{
    const struct account_entry *last = &account->entries[account->count - 1];

    if (last->next == SEQUEL_RESTART || (last->next == SEQUEL_REQUEUE && account->runs_now))
        return "running";
    if (last->next == SEQUEL_REQUEUE)
        return "requeued";
    if (last->reason == REASON_TIME_LIMIT)
        return "out of time";
    if (last->reason != REASON_NONE)
        return reason_names[last->reason];
    return outcome_names[last->outcome];
}

void account_write_left_out(struct buf *out, const struct account *account, size_t index,
                            size_t limit)
{
    const char *before = index ? account->entries[index - 1].left_out : "";
    struct node_set added = {0};
    struct node_set old = {0};

    if (strcmp(before, account->entries[index].left_out) == 0)
        return;
    node_set_add_list(&added, account->entries[index].left_out);
    node_set_add_list(&old, before);
    node_set_remove_all(&added, &old);
    node_set_write(out, &added, limit);
    node_set_free(&added);
    node_set_free(&old);
}

static const char *describe(const struct account_entry *entry)
{
    static const char *const reasons[REASONS] = {
        NULL, "time limit", "preempted", "requeued by request", "cancelled", "stopped"};

    if (*entry->headline)
        return entry->headline;
    if (entry->reason != REASON_NONE)
        return reasons[entry->reason];
    return outcome_names[entry->outcome];
}

static void write_repeated(struct buf *out, struct repeated repeated)
{
    if (repeated.steps > 0) {
        buf_printf(out, "repeated %lld step%s, ", (long long)repeated.steps,
                   text_plural((size_t)repeated.steps));
    } else if (repeated.seconds > 0) {
        buf_puts(out, "repeated ");
        text_add_duration(out, repeated.seconds);
        buf_puts(out, " of work, ");
    }
}

static void write_sequel(struct buf *out, const struct account *account, size_t index)
{
    const struct account_entry *entry = &account->entries[index];
    const struct spent spent = account_spent(account, index);
    bool has_next = index + 1 < account->count;
    struct buf nodes = {0};

    write_repeated(out, account_repeated(account, index));
    account_write_left_out(&nodes, account, index, FOLD_BYTES);
    if (nodes.len)
        buf_printf(out, "left %s out, ", nodes.data);
    else if (entry->next == SEQUEL_RESTART)
        buf_puts(out, "restarted, ");
    if (*entry->headline && entry->reason == REASON_TIME_LIMIT)
        buf_puts(out, "time limit, ");
    if (entry->next == SEQUEL_REQUEUE || (has_next && entry->next == SEQUEL_NONE))
        buf_puts(out, "requeued, ");
    if (spent.lost || (has_next && entry->next == SEQUEL_RESTART)) {
        text_add_duration(out, spent.lost);
        buf_puts(out, " lost, ");
    }
    if (has_next && entry->next != SEQUEL_RESTART) {
        buf_puts(out, "waited ");
        text_add_duration(out, spent.waited);
        buf_puts(out, ", ");
    }
    if (out->len)
        buf_truncate(out, out->len - strlen(", "));
    buf_free(&nodes);
}

/* In characters, which for most text is also columns. */
static int width_of(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void write_entry(struct buf *out, const struct account *account, size_t index, int width)
{
    const struct account_entry *entry = &account->entries[index];
    struct buf ran = {0};
    struct buf sequel = {0};

    text_add_duration(&ran, account_spent(account, index).ran);
    write_sequel(&sequel, account, index);
    text_add_date(out, "  %a %H:%M", (time_t)entry->start);
    buf_printf(out, "  ran %11s  %s", buf_text(&ran), describe(entry));
    if (sequel.len)
        buf_printf(out, "%*s  %s", width - width_of(describe(entry)), "", sequel.data);
    buf_puts(out, "\n");
    buf_free(&ran);
    buf_free(&sequel);
}

/* The widest description among the attempts from `first` on, and before `end`. */
static int find_width(const struct account *account, size_t first, size_t end)
{
    int width = 0;

    for (size_t i = first; i < end && i < account->count; i++)
        if (width_of(describe(&account->entries[i])) > width)
            width = width_of(describe(&account->entries[i]));
    return width;
}

void account_write_last(struct buf *out, const struct account *account, size_t count)
{
    size_t first = account->count > count ? account->count - count : 0;
    int width = find_width(account, first, account->count);

    for (size_t i = first; i < account->count; i++)
        write_entry(out, account, i, width);
}

static void write_attempts(struct buf *out, const struct account *account, size_t limit)
{
    const struct account_entry *entries = account->entries;
    size_t count = account->count;
    size_t skipped = limit && count >= limit ? count - (limit - 2) : 0;
    int first_width = find_width(account, 0, FIRST_SHOWN);
    int last_width = find_width(account, FIRST_SHOWN + skipped, count);
    int width = first_width > last_width ? first_width : last_width;

    for (size_t i = 0; i < count; i++) {
        if (skipped && i == FIRST_SHOWN) {
            buf_printf(out, "  %zu more attempts\n", skipped);
            i += skipped;
        }
        write_entry(out, account, i, width);
        if (!limit && *entries[i].progress)
            buf_printf(out, "%13sfrom \"%s\" to \"%s\"\n", "", entries[i].first_progress,
                       entries[i].progress);
    }
}

void account_write_heading(struct buf *out, const struct account *account)
{
    const struct account_entry *last = &account->entries[account->count - 1];
    double share = account_share(account);

    buf_printf(out, "job %s", account->job);
    if (*account->job_name)
        buf_printf(out, " (%s)", account->job_name);
    /* The job may have been cancelled since, which leaves no record. */
    buf_printf(out, ": %s after ",
               last->next == SEQUEL_NONE || account->is_live ? account_state(account)
                                                             : "no record of its end");
    text_add_duration(out, last->end - account->entries->start);
    buf_printf(out, "; %zu attempt%s", account->count, text_plural(account->count));
    if (share >= 0)
        buf_printf(out, "; running %.1f%% of the time that it had nodes", share);
    text_add_date(out, "; began on %F", (time_t)account->entries->start);
    if (*account->command)
        buf_printf(out, "; %s", account->command);
    buf_puts(out, "\n");
}

void account_write(struct buf *out, const struct account *account, size_t limit)
{
    account_write_heading(out, account);
    write_attempts(out, account, limit);
}
