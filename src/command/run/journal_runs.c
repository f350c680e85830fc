/* What a journal's lines say about the job's runs. */
#include <string.h>

#include "run/journal_line.h"

/*
 * An allocation that has left no line was requeued by somebody else, before its first srun. That is
 * certain only if every node sees this journal. Where we do not know that, we believe it once.
 */
struct requeues journal_count_requeues(const struct journal *journal)
{
    uint32_t believed = journal->access.state.is_shared ? UINT32_MAX : 1;
    struct requeues counts = {0};

    for (uint32_t allocation = 0; allocation < journal->allocation; allocation++) {
        const struct allocation_end end = journal_find_end(journal, allocation);
        if (!end.is_seen && !journal->access.state.error && believed) {
            believed--;
            continue;
        }
        bool is_unexplained = !end.is_seen || end.is_damaged;
        counts.unexplained += is_unexplained;
        counts.for_time += is_unexplained || end.wishes[WISH_TIME_LIMIT];
        counts.for_restart += is_unexplained || end.wishes[WISH_RESTART];
    }
    return counts;
}

struct peers journal_find_peers(const struct journal *journal, const struct run *run)
{
    struct peers peers = {0};
    bool is_before_ours = true;

    FOR_EACH_ATTEMPT (line, journal) {
        if (line_is_of_run(line, run->id)) {
            is_before_ours &= line_stage(line) == STAGE_CLOSED;
            continue;
        }
        if (line_allocation(line) == journal->allocation && line_wish(line) != WISH_NONE)
            peers.wish = line_wish(line);
        if (line_stage(line) == STAGE_CLOSED || !line_owner_lives(line, journal->allocation))
            continue;
        peers.are_busy |= line_stage(line) != STAGE_WAITS;
        peers.are_saving |= line_stage(line) == STAGE_RUNS && json_get_number(line, "is_saving", 0);
        peers.want_requeue |= line_wish(line) != WISH_NONE;
        peers.ask_first |= line_wish(line) != WISH_NONE && is_before_ours;
    }
    return peers;
}

static bool is_last_of_run(const cJSON *line)
{
    for (const cJSON *later = line->next; later; later = later->next)
        if (line_is_of_run(later, json_get_text(line, "run")))
            return false;
    return true;
}

/* How many runs of the same command this allocation has had. */
static uint32_t find_place(const struct journal *journal, const struct run *run)
{
    uint32_t place = 0;

    FOR_EACH_ATTEMPT (line, journal)
        if (line_allocation(line) == journal->allocation &&
            json_get_number(line, "command", 0) == run->command &&
            json_get_number(line, "place", 0) >= place)
            place = json_get_number(line, "place", 0) + 1;
    return place;
}

/*
 * The line with which an earlier allocation has finished a run of this very line in this place, or
 * NULL.
 */
static const cJSON *find_finished(const struct journal *journal, const struct run *run)
{
    const cJSON *found = NULL;

    FOR_EACH_ATTEMPT (line, journal)
        if (json_get_number(line, "line", 0) == run->line &&
            json_get_number(line, "place", 0) == run->place && json_get_number(line, "ends_run", 0))
            found = line;
    return found;
}

/*
 * A script may give its srun other words after a requeue, such as "--resume step-1200", and it may
 * skip a stage that is done. So a run is known by its whole line, or else by its command together
 * with its place among the runs of that command.
 */
void journal_resume(const struct journal *journal, struct run *run)
{
    const cJSON *by_line = NULL;
    const cJSON *by_place = NULL;

    run->place = find_place(journal, run);
    FOR_EACH_ATTEMPT (line, journal) {
        if (line_allocation(line) >= journal->allocation || json_get_number(line, "ends_run", 0) ||
            !is_last_of_run(line))
            continue;
        bool has_place = json_get_number(line, "place", 0) == run->place;
        if (json_get_number(line, "line", 0) == run->line &&
            (has_place || (!by_line && !find_finished(journal, run))))
            by_line = line;
        if (json_get_number(line, "command", 0) == run->command && has_place)
            by_place = line;
    }
    if (by_line || by_place) {
        line_read_run(run, by_line ? by_line : by_place);
        return;
    }
    record_make_run_id(run->id);
    /* A stage that runs again must not take itself for new, and overwrite what it has made. */
    run->starts = json_get_number(find_finished(journal, run), "starts", 0) +
                  journal_count_requeues(journal).unexplained;
}

void journal_make_account(struct account *account, const struct journal *journal, const char *run)
{
    *account = (struct account){0};
    FOR_EACH_ATTEMPT (line, journal)
        if (line_is_of_run(line, run) && line_stage(line) == STAGE_CLOSED)
            account_add_record(account, json_get(line, "record"));
}

const cJSON *journal_find_step(const struct journal *journal, uint32_t step)
{
    const cJSON *found = NULL;

    FOR_EACH_ATTEMPT (line, journal) {
        const cJSON *record = json_get(line, "record");
        bool is_step = line_allocation(line) == journal->allocation &&
                       json_get_number(record, "step", NO_STEP) == step;
        if (record && (is_step || step == NO_STEP))
            found = line;
    }
    return found;
}
