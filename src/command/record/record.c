#include "record/record.h"

#include "net/io.h"
#include "record/report_file.h"
#include "util/json.h"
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

static void record_write(struct buf *out, const struct record *record)
{
    const struct attempt *attempt = record->attempt;
    struct buf left_out = {0};

    buf_printf(out, "{\"job\": %u", attempt->job_id);
    if (attempt->step_id == NO_STEP)
        json_add_member(out, "step", NULL);
    else
        buf_printf(out, ", \"step\": %u", attempt->step_id);
    buf_printf(out, ", \"attempt\": %u, \"requeues\": %u", record->restarts, record->requeues);
    json_add_member(out, "run", record->run);
    json_add_member(out, "user", attempt->user);
    json_add_member(out, "job_name", attempt->job_name);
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
        buf_puts(out, ", \"ranks\": [], \"groups\": [], \"health\": []");
    node_set_write(&left_out, record->left_out, 0);
    json_add_member(out, "left_out", buf_text(&left_out));
    json_add_member(out, "next", sequel_names[record->next]);
    buf_puts(out, "}\n");
    buf_free(&left_out);
}

void record_save(const struct record *record)
{
    struct buf line = {0};

    record_write(&line, record);
    report_files_append(record->attempt->report, record->attempt->site_report, &line);
    buf_free(&line);
}
