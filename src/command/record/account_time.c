/* How a run's time was spent: on training, on faults and repeated work, or in the queue. */
#include "record/account.h"

#define START_UP_SECONDS 300
/* An attempt is compared with so many before it. */
#define EARLIER_ATTEMPTS 8U

static int64_t time_between(int64_t from, int64_t to)
{
    if (to > from)
        return to - from;
    return 0;
}

/*
 * An attempt that has failed this soon, with no step and no line of progress=, may never have
 * trained.
 */
static bool may_not_have_trained(const struct account_entry *entry)
{
    return entry->failed_at && !entry->progress_at && !entry->steps.series &&
           entry->failed_at - entry->start < START_UP_SECONDS;
}

/*
 * A short attempt with no sign of training has not trained, if another attempt has shown such
 * signs.
 */
static bool has_not_trained(const struct account *account, const struct account_entry *entry)
{
    bool is_short =
        (entry->failed_at ? entry->failed_at : entry->end) - entry->start < START_UP_SECONDS;

    for (size_t i = 0;
         is_short && !entry->progress_at && !entry->steps.series && i < account->count; i++)
        if (account->entries[i].progress_at || account->entries[i].steps.series)
            return true;
    return false;
}

/* Under progress=, the start-up after a fault belongs to the time that the fault has cost. */
static int64_t find_start_of_work(const struct account *account, size_t index)
{
    const struct account_entry *entry = &account->entries[index];

    if (index && entry[-1].failed_at && entry->first_progress_at)
        return entry->first_progress_at;
    return entry->start;
}

static int64_t find_end_of_work(const struct account *account, size_t index)
{
    const struct account_entry *entry = &account->entries[index];

    if (!entry->failed_at)
        return entry->end;
    if (entry->progress_at)
        return entry->progress_at;
    return has_not_trained(account, entry) ? entry->start : entry->failed_at;
}

static int64_t find_work(const struct account *account, size_t index)
{
    return time_between(find_start_of_work(account, index), find_end_of_work(account, index));
}

static int64_t count_repeated_steps(const struct account *account, size_t index)
{
    int64_t most = -1;

    for (size_t back = 1; back <= index && back <= EARLIER_ATTEMPTS; back++) {
        int64_t steps = step_span_repeated(&account->entries[index].steps,
                                           &account->entries[index - back].steps);
        most = steps > most ? steps : most;
    }
    return most;
}

/*
 * The steps tell best. Without them, what an attempt did after its last save is taken to be done
 * again.
 */
struct repeated account_repeated(const struct account *account, size_t index)
{
    const struct account_entry *entry = &account->entries[index];
    struct repeated repeated = {count_repeated_steps(account, index), -1};
    int64_t length = step_span_length(&entry->steps);
    size_t earlier = index;

    while (earlier && has_not_trained(account, &account->entries[earlier - 1]))
        earlier--;
    if (!earlier || has_not_trained(account, entry))
        return (struct repeated){0, 0};
    const struct account_entry *before = &account->entries[earlier - 1];
    if (repeated.steps >= 0)
        repeated.seconds =
            length > 0
                ? (int64_t)((double)repeated.steps * entry->steps.seconds / (double)length + 0.5)
                : 0;
    else if (entry->has_checkpoint)
        repeated.seconds = time_between(before->saved_at ? before->saved_at : before->start,
                                        find_end_of_work(account, earlier - 1));
    if (repeated.seconds > find_work(account, index))
        repeated.seconds = find_work(account, index);
    return repeated;
}

struct spent account_spent(const struct account *account, size_t index)
{
    const struct account_entry *entry = &account->entries[index];
    int64_t began = find_start_of_work(account, index);
    int64_t repeated = account_repeated(account, index).seconds;
    struct spent spent = {.ran = find_work(account, index) - (repeated > 0 ? repeated : 0)};

    spent.lost = time_between(began + spent.ran, entry->end);
    if (index + 1 == account->count)
        return spent;
    spent.lost += time_between(entry[1].start, find_start_of_work(account, index + 1));
    if (entry->next == SEQUEL_RESTART)
        spent.lost += time_between(entry->end, entry[1].start);
    else
        spent.waited = time_between(entry->end, entry[1].start);
    return spent;
}

struct spent account_total(const struct account *account)
{
    struct spent total = {0};

    for (size_t i = 0; i < account->count; i++) {
        const struct spent spent = account_spent(account, i);
        total.ran += spent.ran;
        total.lost += spent.lost;
        total.waited += spent.waited;
    }
    return total;
}

double account_share(const struct account *account)
{
    const struct spent total = account_total(account);
    bool has_trained = false;

    for (size_t i = 0; i < account->count; i++) {
        if (account_repeated(account, i).seconds < 0)
            return -1;
        has_trained |= !may_not_have_trained(&account->entries[i]);
    }
    if (!has_trained)
        return -1;
    if (!total.lost)
        return 100;
    return 100.0 * (double)total.ran / (double)(total.ran + total.lost);
}
