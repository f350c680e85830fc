/* Reading and writing a journal's lines. journal_runs.c has what they mean. */
#include "run/journal_line.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

/* A script may have thousands of srun lines, so the journal keeps only its last finished runs. */
#define KEPT_ATTEMPTS 8

/* A new line is most often about the last attempt, so the search goes backwards. */
static cJSON *find_same_attempt(const struct journal *journal, const cJSON *other)
{
    const cJSON *first = journal->attempts->child;

    for (cJSON *line = first ? first->prev : NULL; line; line = line == first ? NULL : line->prev)
        if (json_get_number(line, "number", 0) == json_get_number(other, "number", 0) &&
            line_is_of_run(line, json_get_text(other, "run")))
            return line;
    return NULL;
}

static void take_nodes(struct node_set *to, struct node_set *from, const char *list)
{
    node_set_add_list(to, list);
    node_set_remove_all(from, to);
}

/* Takes over `line`. */
static void take_line(struct journal *journal, cJSON *line)
{
    if (*json_get_text(line, "run")) {
        cJSON *older = find_same_attempt(journal, line);
        if (older)
            cJSON_ReplaceItemViaPointer(journal->attempts, older, line);
        else
            cJSON_AddItemToArray(journal->attempts, line);
        return;
    }
    take_nodes(&journal->left_out, &journal->given_back, json_get_text(line, "bad"));
    take_nodes(&journal->given_back, &journal->left_out, json_get_text(line, "given_back"));
    cJSON_Delete(line);
}

/* A file that is read anew from its start may still lack the lines that we have written last. */
static bool is_outdated(const struct journal *journal, const cJSON *line)
{
    const cJSON *known = find_same_attempt(journal, line);

    return known && line_is_ours(known) && line_stage(known) == STAGE_CLOSED;
}

/* A damaged line may have told of a requeue, so its allocation is no longer trusted. */
static void take_lines(struct journal *journal, struct buf *lines, bool is_read_anew)
{
    uint32_t allocation = 0;

    if (!journal->attempts)
        journal->attempts = cJSON_CreateArray();
    for (size_t at = 0; at < lines->len;) {
        size_t len = strcspn(lines->data + at, "\n");
        cJSON *line = cJSON_ParseWithLength(lines->data + at, len);
        at += len + 1;
        if (!cJSON_IsObject(line) && len) {
            cJSON_Delete(line);
            line = cJSON_CreateObject();
            json_set_text(line, "run", "damaged");
            json_set_number(line, "number", allocation);
            json_set_number(line, "allocation", allocation);
            journal->is_damaged = true;
        }
        if (line_allocation(line) > allocation)
            allocation = line_allocation(line);
        if (is_read_anew && is_outdated(journal, line))
            cJSON_Delete(line);
        else
            take_line(journal, line);
    }
    buf_free(lines);
}

/* Job ids come round again. Slurm gives a job a new SubmitTime only when it is requeued. */
static bool is_of_another_job(const struct journal *journal, const struct buf *lines)
{
    return !journal->allocation && lines->len &&
           text_number_after(lines->data, "\"submitted\":") != (uint64_t)journal->submitted;
}

void journal_peek(struct journal *journal, const char *cluster, const struct job *job)
{
    struct journal_file file;
    struct buf lines = {0};

    *journal = (struct journal){.allocation = job->requeues, .submitted = job->submitted};
    journal_file_locate(&file, cluster, job->id);
    journal_file_peek(&file, &lines);
    if (is_of_another_job(journal, &lines))
        buf_free(&lines);
    take_lines(journal, &lines, false);
}

/*
 * Another run has removed the journal, and may have closed these attempts first. A run that still
 * lives writes its own open attempt again.
 */
static void forget_open_attempts(struct journal *journal)
{
    for (cJSON *line = journal->attempts->child, *next; line; line = next) {
        next = line->next;
        if (line_stage(line) != STAGE_CLOSED)
            cJSON_Delete(cJSON_DetachItemViaPointer(journal->attempts, line));
    }
}

bool journal_lock(struct journal *journal, enum journal_wait wait)
{
    struct buf lines = {0};
    bool is_current = journal_access_lock(&journal->access, &lines, wait);
    bool is_read_anew = journal->attempts && journal->access.state.was_replaced;

    if (!journal->attempts && is_of_another_job(journal, &lines)) {
        journal_access_replace(&journal->access, "");
        buf_free(&lines);
    }
    if (is_read_anew)
        forget_open_attempts(journal);
    take_lines(journal, &lines, is_read_anew);
    return is_current;
}

void journal_unlock(struct journal *journal)
{
    int error = journal->access.state.error;

    journal_access_unlock(&journal->access);
    if (!error || journal->has_said_unwritable)
        return;
    journal->has_said_unwritable = true;
    reports_keep_quiet_about_state_folder();
    log_line(LOG_ERROR,
             "%.400s cannot be written (%s), so each requeue counts against restarts= and "
             "continue=, and the job's runs do not wait for each other; set XDG_STATE_HOME to a "
             "folder that all nodes share",
             journal->access.file.path,
             error == ETIMEDOUT ? "its file system does not answer" : strerror(error));
}

void journal_free(struct journal *journal)
{
    journal_access_close(&journal->access);
    cJSON_Delete(journal->attempts);
    journal->attempts = NULL;
    node_set_free(&journal->left_out);
    node_set_free(&journal->given_back);
}

static void write_heading(struct buf *lines, const struct journal *journal)
{
    cJSON *heading = cJSON_CreateObject();

    json_set_number(heading, "submitted", journal->submitted);
    json_set_nodes(heading, "bad", &journal->left_out);
    json_set_nodes(heading, "given_back", &journal->given_back);
    json_write(lines, heading);
    cJSON_Delete(heading);
}

void journal_append(struct journal *journal, const cJSON *line)
{
    struct buf *unwritten = &journal->access.unwritten;

    if (!unwritten->len)
        write_heading(unwritten, journal);
    json_write(unwritten, line);
}

void journal_put_line(struct journal *journal, cJSON *line)
{
    if (!cJSON_Compare(line, find_same_attempt(journal, line), true))
        journal_append(journal, line);
    take_line(journal, line);
}

void journal_put_attempt(struct journal *journal, const struct journal_entry *entry)
{
    if (entry->stage == STAGE_CLOSED)
        journal->has_met_hang = false;
    journal_put_line(journal, line_make(entry, journal->allocation));
}

static bool has_all(const struct node_set *set, const struct node_set *part)
{
    for (size_t i = 0; i < part->count; i++)
        if (!node_set_has(set, part->names[i]))
            return false;
    return true;
}

void journal_put_nodes(struct journal *journal, const struct node_set *bad,
                       const struct node_set *given_back)
{
    if (has_all(&journal->left_out, bad) && has_all(&journal->given_back, given_back))
        return;
    cJSON *line = cJSON_CreateObject();
    json_set_nodes(line, "bad", bad);
    json_set_nodes(line, "given_back", given_back);
    journal_append(journal, line);
    take_line(journal, line);
}

struct allocation_end journal_find_end(const struct journal *journal, uint32_t allocation)
{
    struct allocation_end end = {0};

    FOR_EACH_ATTEMPT (line, journal) {
        if (line_allocation(line) != allocation)
            continue;
        end.is_seen = true;
        end.is_damaged |= line_is_of_run(line, "damaged");
        end.wishes[line_wish(line)] = true;
        end.was_witnessed |=
            line_wish(line) != WISH_NONE || json_get_number(line, "saw_requeue", 0);
    }
    return end;
}

/* Whether a run has finished, has all its records written, and has had no part in a requeue. */
static bool is_forgettable(const struct journal *journal, const char *run)
{
    bool has_ended = false;

    FOR_EACH_ATTEMPT (line, journal) {
        if (!line_is_of_run(line, run))
            continue;
        bool ends_allocation = !line->next || line_allocation(line->next) != line_allocation(line);
        if (ends_allocation || line_wish(line) != WISH_NONE ||
            cJSON_GetArraySize(json_get(line, "files")))
            return false;
        has_ended |= json_get_number(line, "ends_run", 0);
    }
    return has_ended;
}

static void forget_finished_runs(struct journal *journal)
{
    int count = cJSON_GetArraySize(journal->attempts);
    struct buf lines = {0};
    int forgotten = 0;

    for (cJSON *line = journal->attempts->child, *next;
         count >= 2 * KEPT_ATTEMPTS && count - forgotten > KEPT_ATTEMPTS && line; line = next) {
        next = line->next;
        if (is_forgettable(journal, json_get_text(line, "run"))) {
            cJSON_Delete(cJSON_DetachItemViaPointer(journal->attempts, line));
            forgotten++;
        }
    }
    if (!forgotten || journal->is_damaged)
        return;
    write_heading(&lines, journal);
    FOR_EACH_ATTEMPT (line, journal)
        json_write(&lines, line);
    if (!lines.failed)
        journal_access_replace(&journal->access, lines.data);
    buf_free(&lines);
}

void journal_open(struct journal *journal, const struct job *job, bool tells_faults)
{
    *journal = (struct journal){.allocation = job->requeues,
                                .submitted = job->submitted,
                                .has_said_unwritable = !job->may_requeue || !tells_faults};
    journal_access_open(&journal->access, env_get_or(environ, "SLURM_CLUSTER_NAME", ""), job->id);
    journal_lock(journal, JOURNAL_WAIT_LONG);
    if (journal->is_damaged && tells_faults)
        log_line(LOG_ERROR,
                 "%.400s is damaged, so the requeues that it no longer explains count against "
                 "restarts= and continue=",
                 journal->access.file.path);
    forget_finished_runs(journal);
}
