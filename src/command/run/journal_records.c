/* From a journal's lines to records, also for the attempts whose runs have died. */
#include "run/journal_line.h"

/* Where the job ended with no run to see it, the host of its script has died. */
static void close_orphan(struct journal *journal, cJSON *line, enum sequel next)
{
    bool lost_host =
        next == SEQUEL_REQUEUE && !journal_find_end(journal, line_allocation(line)).was_witnessed;

    record_close(json_get(line, "record"),
                 &(struct abandonment){.end = journal->file.last_sign,
                                       .lost_host = lost_host ? json_get_text(line, "host") : NULL,
                                       .reason = wish_reasons[line_wish(line)],
                                       .next = next});
    if (json_get_number(json_get(line, "record"), "step", NO_STEP) != NO_STEP) {
        json_set_number(line, "starts", json_get_number(line, "starts", 0) + 1LL);
        json_set_number(line, "died_at", journal->file.last_sign * 1000LL);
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
 * alone.
 */
static cJSON *claim_records(struct journal *journal)
{
    cJSON *claimed = cJSON_CreateArray();

    FOR_EACH_ATTEMPT (line, journal) {
        if (!lacks_record(line))
            continue;
        if (!line_owner_lives(line, journal->allocation)) {
            line_take_over(line);
            json_set_number(line, "owned_in", journal->allocation);
            journal_append(journal, line);
        }
        if (line_is_ours(line))
            json_set(claimed, NULL, cJSON_Duplicate(line, true));
    }
    return claimed;
}

void journal_write_records(struct journal *journal, enum report_try try)
{
    bool has_work = false;

    FOR_EACH_ATTEMPT (line, journal)
        has_work |= lacks_record(line);
    if (!has_work)
        return;
    journal_lock(journal);
    cJSON *claimed = claim_records(journal);
    journal_unlock(journal);
    for (cJSON *line; (line = cJSON_DetachItemFromArray(claimed, 0));) {
        reports_write(json_get(line, "files"), json_get(line, "record"), try);
        journal_lock(journal);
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
    journal_lock(journal);
    bool has_others = is_in_use(journal);
    FOR_EACH_ATTEMPT (line, journal)
        if (!has_others && line_stage(line) != STAGE_CLOSED)
            close_orphan(journal, line, SEQUEL_NONE);
    journal_unlock(journal);
    journal_write_records(journal, REPORT_TRY_LAST);
    journal_lock(journal);
    if (!is_in_use(journal))
        journal_file_remove(&journal->file);
    journal_file_unlock(&journal->file);
}
