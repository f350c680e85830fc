#include "run/journal.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/report_file.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

static const char *const stage_names[STAGES] = {"runs", "ended", "waits", "closed"};
static const char *const wish_names[WISHES] = {"", "restart", "time-limit", "preempted"};
static const char *const report_names[] = {"report", "site_report"};

struct member {
    const char *name;
    size_t offset;
};

static const struct member run_numbers[] = {
    {"restarts", offsetof(struct run, restarts)},
    {"quick_failures", offsetof(struct run, quick_failures)},
    {"early_error", offsetof(struct run, early_error)},
    {"tried_fault", offsetof(struct run, tried_fault)},
    {"programs_fault", offsetof(struct run, programs_fault)},
};

static const struct member run_nodes[] = {
    {"erring", offsetof(struct run, erring)},
    {"suspects", offsetof(struct run, suspects)},
    {"tried", offsetof(struct run, tried)},
};

#define FOR_EACH_ATTEMPT(line, journal)                                                            \
    for (cJSON * (line) = (journal)->attempts ? (journal)->attempts->child : NULL; (line);         \
         (line) = (line)->next)

static enum stage stage_of(const cJSON *line)
{
    return json_get_choice(line, "stage", stage_names, STAGES, STAGE_CLOSED);
}

static enum wish wish_of(const cJSON *line)
{
    return json_get_choice(line, "wish", wish_names, WISHES, WISH_NONE);
}

static uint32_t allocation_of(const cJSON *line)
{
    return json_get_number(line, "allocation", 0);
}

static bool is_of_run(const cJSON *line, const char *run)
{
    return strcmp(json_get_text(line, "run"), run) == 0;
}

static bool is_live(const struct journal *journal, const cJSON *line)
{
    return stage_of(line) != STAGE_CLOSED && allocation_of(line) == journal->allocation &&
           child_peer_lives(json_get_text(line, "host"), (pid_t)json_get_number(line, "pid", 0));
}

/* Reading */

static cJSON *find_same_attempt(const struct journal *journal, const cJSON *other)
{
    FOR_EACH_ATTEMPT(line, journal)
    if (json_get_number(line, "number", 0) == json_get_number(other, "number", 0) &&
        is_of_run(line, json_get_text(other, "run")))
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

/* A damaged line may have told of a requeue, so its allocation is no longer trusted. */
static void take_lines(struct journal *journal, struct buf *lines)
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
        if (allocation_of(line) > allocation)
            allocation = allocation_of(line);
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
    struct buf lines = {0};

    *journal = (struct journal){.allocation = job->requeues, .submitted = job->submitted};
    journal_file_locate(&journal->file, cluster, job->id);
    journal_file_peek(&journal->file, &lines);
    if (is_of_another_job(journal, &lines))
        buf_free(&lines);
    take_lines(journal, &lines);
}

/* Whoever has removed the journal may have closed them since. A run that lives writes its own anew.
 */
static void forget_open_attempts(struct journal *journal)
{
    for (cJSON *line = journal->attempts->child, *next; line; line = next) {
        next = line->next;
        if (stage_of(line) != STAGE_CLOSED)
            cJSON_Delete(cJSON_DetachItemViaPointer(journal->attempts, line));
    }
}

void journal_lock(struct journal *journal)
{
    struct buf lines = {0};

    journal_file_lock(&journal->file, &lines);
    if (!journal->attempts && is_of_another_job(journal, &lines)) {
        journal_file_empty(&journal->file);
        buf_free(&lines);
    }
    if (journal->attempts && journal->file.was_replaced)
        forget_open_attempts(journal);
    take_lines(journal, &lines);
}

void journal_unlock(struct journal *journal)
{
    journal_file_unlock(&journal->file);
    if (!journal->file.error || journal->has_said_unwritable)
        return;
    journal->has_said_unwritable = true;
    log_line(LOG_ERROR,
             "%.400s cannot be written (%s), so each requeue counts against restarts= and "
             "continue=, and the job's runs do not wait for each other; set XDG_STATE_HOME to a "
             "folder that all nodes share",
             journal->file.path, strerror(journal->file.error));
}

void journal_free(struct journal *journal)
{
    cJSON_Delete(journal->attempts);
    journal->attempts = NULL;
    node_set_free(&journal->left_out);
    node_set_free(&journal->given_back);
}

/* What one allocation's lines say about its end. */
struct allocation_end {
    bool is_seen;
    bool is_damaged;
    bool was_witnessed; /* some run lived to see the requeue */
    bool wishes[WISHES];
};

static struct allocation_end find_end(const struct journal *journal, uint32_t allocation)
{
    struct allocation_end end = {0};

    FOR_EACH_ATTEMPT(line, journal)
    {
        if (allocation_of(line) != allocation)
            continue;
        end.is_seen = true;
        end.is_damaged |= is_of_run(line, "damaged");
        end.wishes[wish_of(line)] = true;
        end.was_witnessed |= wish_of(line) != WISH_NONE || json_get_number(line, "saw_requeue", 0);
    }
    return end;
}

struct requeues journal_count_requeues(const struct journal *journal)
{
    struct requeues counts = {0};

    for (uint32_t allocation = 0; allocation < journal->allocation; allocation++) {
        const struct allocation_end end = find_end(journal, allocation);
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

    FOR_EACH_ATTEMPT(line, journal)
    {
        if (!is_live(journal, line))
            continue;
        if (is_of_run(line, run->id)) {
            is_before_ours = false;
            continue;
        }
        peers.are_busy |= stage_of(line) != STAGE_WAITS;
        peers.want_requeue |= wish_of(line) != WISH_NONE;
        peers.ask_first |= wish_of(line) != WISH_NONE && is_before_ours;
    }
    return peers;
}

static bool is_last_of_run(const cJSON *line)
{
    for (const cJSON *later = line->next; later; later = later->next)
        if (is_of_run(later, json_get_text(line, "run")))
            return false;
    return true;
}

/* The last attempt of a run that an earlier allocation left unfinished, or else of a finished one.
 */
static const cJSON *find_run(const struct journal *journal, const char *name, uint32_t hash)
{
    const cJSON *finished = NULL;

    FOR_EACH_ATTEMPT(line, journal)
    {
        if (json_get_number(line, name, 0) != hash || allocation_of(line) >= journal->allocation ||
            !is_last_of_run(line))
            continue;
        if (!json_get_number(line, "ends_run", 0))
            return line;
        finished = line;
    }
    return finished;
}

/* A script may give its srun other words after a requeue, such as "--resume step-1200". */
void journal_resume(const struct journal *journal, struct run *run)
{
    const cJSON *line = find_run(journal, "line", run->line);

    if (!line)
        line = find_run(journal, "command", run->command);
    if (!line || json_get_number(line, "ends_run", 0)) {
        record_make_run_id(run->id);
        return;
    }
    TEXT_COPY(run->id, json_get_text(line, "run"));
    run->attempts = json_get_number(line, "number", 0) + 1;
    for (const struct member *at = run_numbers; at < run_numbers + COUNT_OF(run_numbers); at++)
        *(uint32_t *)(void *)((char *)run + at->offset) = json_get_number(line, at->name, 0);
    for (const struct member *at = run_nodes; at < run_nodes + COUNT_OF(run_nodes); at++)
        node_set_add_list((void *)((char *)run + at->offset), json_get_text(line, at->name));
}

void journal_make_account(struct account *account, const struct journal *journal, const char *run)
{
    *account = (struct account){0};
    FOR_EACH_ATTEMPT(line, journal)
    {
        if (!is_of_run(line, run) || stage_of(line) != STAGE_CLOSED)
            continue;
        cJSON *record = cJSON_Parse(json_get_text(line, "record"));
        account_add_record(account, record);
        cJSON_Delete(record);
    }
}

const cJSON *journal_find_step(const struct journal *journal, uint32_t step)
{
    const cJSON *found = NULL;

    FOR_EACH_ATTEMPT(line, journal)
    {
        bool is_step = allocation_of(line) == journal->allocation &&
                       json_get_number(line, "step", NO_STEP) == step;
        if (*json_get_text(line, "record") && (is_step || step == NO_STEP))
            found = line;
    }
    return found;
}

/* Writing */

static void append(struct journal *journal, const cJSON *line)
{
    char *text = cJSON_PrintUnformatted(line);
    char heading[64];

    snprintf(heading, sizeof heading, "{\"submitted\":%lld}", (long long)journal->submitted);
    if (!journal->file.offset)
        journal_file_append(&journal->file, heading);
    if (text)
        journal_file_append(&journal->file, text);
    free(text);
}

static void set_nodes(cJSON *line, const char *name, const struct node_set *nodes)
{
    struct buf list = {0};

    node_set_write(&list, nodes, 0);
    json_set_text(line, name, buf_text(&list));
    buf_free(&list);
}

static void set_record(cJSON *line, const struct record *record)
{
    struct buf text = {0};

    record_write(&text, record);
    json_set_number(line, "step", record->attempt->step_id);
    json_set_number(line, "saw_requeue", record->next == SEQUEL_REQUEUE);
    json_set_text(line, "record", buf_text(&text));
    json_set_text(line, report_names[0], record->attempt->report);
    json_set_text(line, report_names[1], record->attempt->site_report);
    buf_free(&text);
}

void journal_put_attempt(struct journal *journal, const struct journal_entry *entry)
{
    const char *run = (const char *)entry->run;
    cJSON *line = cJSON_CreateObject();
    char host[HOST_SIZE];
    pid_t pid;

    child_name_self(host, sizeof host, &pid);
    json_set_text(line, "run", entry->run->id);
    json_set_number(line, "number", entry->number);
    json_set_number(line, "allocation", journal->allocation);
    json_set_text(line, "stage", stage_names[entry->stage]);
    json_set_text(line, "wish", wish_names[entry->wish]);
    json_set_number(line, "ends_run", entry->ends_run);
    json_set_text(line, "host", host);
    json_set_number(line, "pid", (uint32_t)pid);
    json_set_number(line, "line", entry->run->line);
    json_set_number(line, "command", entry->run->command);
    json_set_number(line, "restarts_allowed", entry->restarts_allowed);
    for (const struct member *at = run_numbers; at < run_numbers + COUNT_OF(run_numbers); at++)
        json_set_number(line, at->name, *(const uint32_t *)(const void *)(run + at->offset));
    for (const struct member *at = run_nodes; at < run_nodes + COUNT_OF(run_nodes); at++)
        set_nodes(line, at->name, (const void *)(run + at->offset));
    if (entry->record)
        set_record(line, entry->record);
    if (!cJSON_Compare(line, find_same_attempt(journal, line), true))
        append(journal, line);
    take_line(journal, line);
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
    set_nodes(line, "bad", bad);
    set_nodes(line, "given_back", given_back);
    append(journal, line);
    take_line(journal, line);
}

void journal_write_records(struct journal *journal, bool is_last_try)
{
    FOR_EACH_ATTEMPT(line, journal)
    {
        bool has_written = false;
        for (size_t i = 0; stage_of(line) == STAGE_CLOSED && i < COUNT_OF(report_names); i++) {
            const char *path = json_get_text(line, report_names[i]);
            if (!*path || !report_file_append(path, json_get_text(line, "record"), is_last_try))
                continue;
            json_set_text(line, report_names[i], "");
            has_written = true;
        }
        if (has_written)
            append(journal, line);
    }
}

/* Closes an attempt whose run has died. Where the job ended with no run to see it, its host died.
 */
static void close_orphan(struct journal *journal, cJSON *line, enum sequel next)
{
    static const enum reason reasons[WISHES] = {
        [WISH_TIME_LIMIT] = REASON_TIME_LIMIT, [WISH_PREEMPTED] = REASON_PREEMPTED};
    bool lost_host =
        next == SEQUEL_REQUEUE && !find_end(journal, allocation_of(line)).was_witnessed;
    char *record = record_close(
        json_get_text(line, "record"),
        &(struct abandonment){.end = journal->file.last_sign,
                              .lost_host = lost_host ? json_get_text(line, "host") : NULL,
                              .reason = reasons[wish_of(line)],
                              .next = next});

    json_set_text(line, "stage", stage_names[STAGE_CLOSED]);
    json_set_text(line, "record", text_or_empty(record));
    for (size_t i = 0; !record && i < COUNT_OF(report_names); i++)
        json_set_text(line, report_names[i], "");
    if (wish_of(line) == WISH_RESTART)
        json_set_number(line, "restarts", json_get_number(line, "restarts", 0) + 1);
    append(journal, line);
    free(record);
}

void journal_open(struct journal *journal, const struct job *job)
{
    *journal = (struct journal){.allocation = job->requeues,
                                .submitted = job->submitted,
                                .has_said_unwritable = !job->may_requeue};
    journal_file_locate(&journal->file, env_get_or(environ, "SLURM_CLUSTER_NAME", ""), job->id);
    journal_file_prepare(&journal->file);
    journal_lock(journal);
    if (journal->is_damaged)
        log_line(LOG_ERROR,
                 "%.400s is damaged, so the requeues that it no longer explains count against "
                 "restarts= and continue=",
                 journal->file.path);
    FOR_EACH_ATTEMPT(line, journal)
    if (stage_of(line) != STAGE_CLOSED && allocation_of(line) < journal->allocation)
        close_orphan(journal, line, SEQUEL_REQUEUE);
    journal_write_records(journal, false);
}

void journal_finish(struct journal *journal)
{
    bool is_in_use = false;

    journal_lock(journal);
    FOR_EACH_ATTEMPT(line, journal)
    is_in_use |= is_live(journal, line);
    FOR_EACH_ATTEMPT(line, journal)
    if (!is_in_use && stage_of(line) != STAGE_CLOSED)
        close_orphan(journal, line, SEQUEL_NONE);
    journal_write_records(journal, false);
    if (!is_in_use)
        journal_file_remove(&journal->file);
    journal_file_unlock(&journal->file);
}
