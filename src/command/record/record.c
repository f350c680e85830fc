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

const char *const reason_names[REASONS] = {NULL, "time-limit", "preempted", "requeued",
                                           "cancelled"};
const char *const sequel_names[SEQUELS] = {NULL, "restart", "requeue"};

void record_make_run_id(char id[RUN_ID_SIZE])
{
    char token[TOKEN_LEN + 1] = "";

    io_make_token(token);
    text_copy(id, RUN_ID_SIZE, token);
}

static void add_nodes(struct buf *out, const char *name, const struct node_set *nodes)
{
    struct buf list = {0};

    node_set_write(&list, nodes, 0);
    json_add_member(out, name, buf_text(&list));
    buf_free(&list);
}

bool record_is_in_array(const struct record *record)
{
    return record->slurm_name && strchr(record->slurm_name, '_');
}

void record_write(struct buf *out, const struct record *record)
{
    const struct attempt *attempt = record->attempt;

    buf_printf(out, "{\"job\": %u", attempt->job_id);
    if (attempt->step_id == NO_STEP)
        json_add_member(out, "step", NULL);
    else
        buf_printf(out, ", \"step\": %u", attempt->step_id);
    buf_printf(out, ", \"attempt\": %u, \"requeues\": %u", record->restarts, record->requeues);
    json_add_member(out, "run", record->run);
    json_add_member(out, "user", attempt->user);
    json_add_member(out, "job_name", attempt->job_name);
    json_add_member(out, "array", record_is_in_array(record) ? record->slurm_name : NULL);
    json_add_member(out, "command", attempt->command);
    json_add_member(out, "partition", attempt->partition);
    json_add_member(out, "step_nodes", attempt->nodes);
    buf_printf(out, ", \"tasks\": %u, \"gpus\": %u", attempt->tasks, attempt->gpus);
    json_add_date(out, "start", attempt->start);
    json_add_date(out, "end", attempt->end);
    json_add_date(out, "failed_at", attempt->failed_at);
    json_add_member(out, "outcome", outcome_names[attempt->outcome % OUTCOMES]);
    json_add_member(out, "reason", reason_names[record->reason]);
    buf_printf(out, ", \"exit_code\": %u", attempt->exit_code);
    json_add_member(out, "nodes", attempt->blamed);
    json_add_member(out, "cause", attempt->cause);
    json_add_member(out, "kind", kind_names[attempt->kind % FAULT_KINDS]);
    json_add_member(out, "rule", attempt->rule);
    json_add_member(out, "verdict", attempt->verdict);
    if (*record->details)
        buf_printf(out, ", %s", record->details);
    else
        buf_puts(out, ", \"ranks\": [], \"groups\": [], \"health\": [], \"first_progress\": null, "
                      "\"first_progress_at\": null, \"progress\": null, \"progress_at\": null, "
                      "\"usage\": null, \"findings\": []");
    add_nodes(out, "suspects", record->suspects);
    add_nodes(out, "left_out", record->left_out);
    json_add_member(out, "next", sequel_names[record->next]);
    buf_puts(out, "}\n");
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

char *record_close(const char *line, const struct abandonment *abandonment)
{
    cJSON *record = cJSON_Parse(line);
    char *closed = NULL;

    if (!json_get_date(record, "end"))
        describe_abandonment(record, abandonment);
    if (abandonment->reason != REASON_NONE)
        json_set_text(record, "reason", reason_names[abandonment->reason]);
    json_set_text(record, "next", sequel_names[abandonment->next]);
    char *text = cJSON_PrintUnformatted(record);
    if (text && asprintf(&closed, "%s\n", text) < 0)
        closed = NULL;
    free(text);
    cJSON_Delete(record);
    return closed;
}
