#include "record/record.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "net/io.h"
#include "util/text.h"
#include "watch/verdict/verdict.h"

const char *const outcome_names[OUTCOMES] = {[OUTCOME_COMPLETED] = "completed",
                                             [OUTCOME_FAILED] = "failed",
                                             [OUTCOME_STALLED] = "stalled",
                                             [OUTCOME_NODE_LOST] = "node-lost",
                                             [OUTCOME_CANCELLED] = "cancelled"};

const char *const kind_names[FAULT_KINDS] = {
    [FAULT_UNKNOWN] = "unknown", [FAULT_HARDWARE] = "hardware", [FAULT_NETWORK] = "network",
    [FAULT_MEMORY] = "memory",   [FAULT_PROGRAM] = "program",   [FAULT_SETUP] = "unknown"};

const char *const reason_names[REASONS] = {NULL,       "time-limit", "preempted",
                                           "requeued", "cancelled",  "stopped"};
const char *const sequel_names[SEQUELS] = {NULL, "restart", "requeue"};

void record_set_steps(cJSON *record, const struct step_span *steps)
{
    if (!steps->series) {
        json_set_text(record, "steps", NULL);
        return;
    }
    cJSON *json = json_set_object(record, "steps");
    json_set_number(json, "first", steps->first);
    json_set_number(json, "last", steps->last);
    json_set_figure(json, "first_epoch", steps->first_epoch, steps->first_epoch - 1);
    json_set_figure(json, "last_epoch", steps->last_epoch, steps->last_epoch - 1);
    json_set_figure(json, "total", steps->total, steps->total);
    json_set_figure(json, "epoch_length", steps->epoch_length, steps->epoch_length);
    json_set_number(json, "seconds", steps->seconds);
    json_set_number(json, "counter", steps->series);
}

struct step_span record_get_steps(const cJSON *record)
{
    const cJSON *json = json_get(record, "steps");

    return (struct step_span){.series = json_get_number(json, "counter", 0),
                              .first = json_get_number(json, "first", 0),
                              .last = json_get_number(json, "last", 0),
                              .first_epoch = json_get_number(json, "first_epoch", UINT32_MAX) + 1,
                              .last_epoch = json_get_number(json, "last_epoch", UINT32_MAX) + 1,
                              .total = json_get_number(json, "total", 0),
                              .epoch_length = json_get_number(json, "epoch_length", 0),
                              .seconds = json_get_number(json, "seconds", 0)};
}

void record_make_run_id(char id[RUN_ID_SIZE])
{
    char token[TOKEN_LEN + 1] = "";

    io_make_token(token);
    text_copy(id, RUN_ID_SIZE, token);
}

bool record_is_in_array(const struct record *record)
{
    return record->slurm_name && strchr(record->slurm_name, '_');
}

/* An attempt with no verdict has these members too, so that all records look alike. */
static void set_details(cJSON *json, const cJSON *details)
{
    static const char *const arrays[] = {"ranks", "groups", "health", "findings"};
    static const char *const others[] = {"first_progress", "first_progress_at", "progress",
                                         "progress_at", "usage"};
    const cJSON *member;

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        json_set_array(json, arrays[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        json_set_text(json, others[i], NULL);
    cJSON_ArrayForEach (member, details)
        json_set(json, member->string, cJSON_Duplicate(member, true));
}

cJSON *record_make(const struct record *record)
{
    const struct labels *labels = record->labels;
    const struct attempt *attempt = record->attempt;
    cJSON *json = cJSON_CreateObject();

    json_set_number(json, "job", labels->job_id);
    json_set_figure(json, "step", attempt->step_id != NO_STEP, attempt->step_id);
    json_set_number(json, "attempt", record->restarts);
    json_set_number(json, "requeues", record->requeues);
    json_set_text(json, "run", record->run);
    json_set_text(json, "user", labels->user);
    json_set_text(json, "job_name", labels->job_name);
    json_set_text(json, "array", record_is_in_array(record) ? record->slurm_name : NULL);
    json_set_text(json, "command", labels->command);
    json_set_text(json, "partition", labels->partition);
    json_set_text(json, "folder", labels->folder);
    json_set_text(json, "log", labels->log[0] ? labels->log : NULL);
    json_set_text(json, "step_nodes", attempt->nodes);
    json_set_number(json, "tasks", attempt->tasks);
    json_set_number(json, "gpus", attempt->gpus);
    json_set_date(json, "start", attempt->start);
    json_set_date(json, "end", attempt->end);
    json_set_date(json, "failed_at", attempt->failed_at);
    json_set_text(json, "outcome", outcome_names[attempt->outcome]);
    json_set_text(json, "reason", reason_names[record->reason]);
    json_set_number(json, "exit_code", attempt->exit_code);
    json_set_text(json, "nodes", attempt->blamed);
    json_set_text(json, "cause", attempt->cause);
    json_set_text(json, "kind", kind_names[attempt->kind]);
    json_set_text(json, "rule", attempt->rule);
    json_set_text(json, "verdict", attempt->verdict);
    set_details(json, record->details);
    record_set_steps(json, &attempt->steps);
    json_set_text(json, "checkpoint",
                  record->checkpoint && *record->checkpoint ? record->checkpoint : NULL);
    json_set_date(json, "saved_at", record->saved_at);
    json_set_nodes(json, "suspects", record->suspects);
    json_set_nodes(json, "left_out", record->left_out);
    json_set_text(json, "next", sequel_names[record->next]);
    return json;
}

static void describe_abandonment(cJSON *record, const struct abandonment *abandonment)
{
    const char *host = abandonment->lost_host;
    int64_t start = json_get_date(record, "start");
    time_t end = abandonment->end > start ? abandonment->end : start;
    char cause[HOST_SIZE + 64] = "srun was killed before it had a verdict";

    if (host) {
        snprintf(cause, sizeof cause, "%.200s, which ran the job's script, was lost", host);
        json_set_date(record, "failed_at", end);
        json_set_text(record, "nodes", host);
        json_set_text(record, "suspects", host);
    }
    json_set_date(record, "end", end);
    json_set_text(record, "outcome", outcome_names[host ? OUTCOME_NODE_LOST : OUTCOME_CANCELLED]);
    json_set_number(record, "exit_code", 128 + SIGKILL);
    json_set_text(record, "cause", cause);
    json_set_text(record, "rule", "no-evidence");
}

void record_close(cJSON *record, const struct abandonment *abandonment)
{
    if (!json_get_date(record, "end"))
        describe_abandonment(record, abandonment);
    if (abandonment->reason != REASON_NONE)
        json_set_text(record, "reason", reason_names[abandonment->reason]);
    json_set_text(record, "next", sequel_names[abandonment->next]);
}
