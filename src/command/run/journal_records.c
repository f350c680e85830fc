/* From a journal's lines to records, also for the attempts whose runs have died. */
#include "run/journal_line.h"

/* Where the job ended with no run to see it, the host of its script has died. */
static void close_orphan(struct journal *journal, cJSON *line, enum sequel next)
{
    bool lost_host =
        next == SEQUEL_REQUEUE && !journal_find_end(journal, line_allocation(line)).was_witnessed;
    time_t last_sign = journal->access.state.last_sign;

    record_close(json_get(line, "record"),
                 &(struct abandonment){.end = last_sign,
                                       .lost_host = lost_host ? json_get_text(line, "host") : NULL,
                                       .reason = wish_reasons[line_wish(line)],
                                       .next = next});
    if (json_get_number(json_get(line, "record"), "step", NO_STEP) != NO_STEP) {
        json_set_number(line, "starts", json_get_number(line, "starts", 0) + 1LL);
        json_set_number(line, "died_at", last_sign * 1000LL);
    }
    line_set_stage(line, STAGE_CLOSED);
    if (line_wish(line) == WISH_RESTART)
        json_set_number(line, "restarts", json_get_number(line, "restarts", 0) + 1LL);
    journal_append(journal, line);
}

void journal_close_orphans(struct journal *journal)
{
    FOR_EACH_ATTEMPT (line, journal)
        if (line_stage(line) != STAGE_CLOSED && line_allocation(line) < journal->allocation)
            close_orphan(journal, line, SEQUEL_REQUEUE);
}

static bool lacks_record(const cJSON *line)
{
    return line_stage(line) == STAGE_CLOSED && json_get(line, "record") &&
           cJSON_GetArraySize(json_get(line, "files"));
}

/*
 * Returns copies of the lines whose records are ours to write. The other runs then leave them
 * alone. A run that has ended since we last read the file may have written its own.
 */
static cJSON *claim_records(struct journal *journal)
{
    bool is_current = journal_lock(journal, JOURNAL_WAIT_BRIEFLY);
    cJSON *claimed = cJSON_CreateArray();

    FOR_EACH_ATTEMPT (line, journal) {
        if (!lacks_record(line))
            continue;
        if (is_current && !line_owner_lives(line, journal->allocation)) {
            line_take_over(line);
            json_set_number(line, "owned_in", journal->allocation);
            journal_append(journal, line);
        }
        if (line_is_ours(line))
            json_set(claimed, NULL, cJSON_Duplicate(line, true));
    }
    journal_unlock(journal);
    return claimed;
}

void journal_write_records(struct journal *journal, enum report_try try)
{
    bool has_work = false;

    FOR_EACH_ATTEMPT (line, journal)
        has_work |= lacks_record(line);
    /* The policy has no say during a write, so one that may hang is put off if it can be. */
    bool may_hang = journal->access.is_late || journal->has_met_hang;
    if (!has_work || (may_hang && try == REPORT_TRY_EARLY))
        return;
    cJSON *claimed = claim_records(journal);
    for (cJSON *line; (line = cJSON_DetachItemFromArray(claimed, 0));) {
        if (!reports_write(json_get(line, "files"), json_get(line, "record"), try))
            journal->has_met_hang = true;
        journal_lock(journal, JOURNAL_WAIT_BRIEFLY);
        journal_put_line(journal, line);
        journal_unlock(journal);
    }
    cJSON_Delete(claimed);
}

static bool is_in_use(const struct journal *journal)
{
    FOR_EACH_ATTEMPT (line, journal) {
        bool has_work =
            line_stage(line) != STAGE_CLOSED || (lacks_record(line) && !line_is_ours(line));
        if (has_work && line_owner_lives(line, journal->allocation))
            return true;
    }
    return false;
}

void journal_finish(struct journal *journal)
{
    /* It is too late for the journal's faults to matter. */
    journal->has_said_unwritable = true;
    bool is_last = journal_lock(journal, JOURNAL_WAIT_LONG) && !is_in_use(journal);
    FOR_EACH_ATTEMPT (line, journal)
        if (is_last && line_stage(line) != STAGE_CLOSED)
            close_orphan(journal, line, SEQUEL_NONE);
    journal_unlock(journal);
    journal_write_records(journal, REPORT_TRY_LAST);
    if (journal_lock(journal, JOURNAL_WAIT_LONG) && !is_in_use(journal))
        journal_access_remove(&journal->access);
    journal_unlock(journal);
}
