#include "slurm/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* When a preemption ends a job, Slurm sets its PreemptTime and its EndTime in one go. */
#define AT_ONCE_SECONDS 2
#define WORD_SIZE 128

static const char *const field_names[JOB_FIELDS] = {
    [FIELD_ID] = "JobID",
    [FIELD_FULL_ID] = "JobArrayID",
    [FIELD_LEADER] = "HetJobID",
    [FIELD_NAME] = "Name",
    [FIELD_STATE] = "State",
    [FIELD_REASON] = "Reason",
    [FIELD_REQUEUES] = "RestartCnt",
    [FIELD_MAY_REQUEUE] = "Requeue",
    [FIELD_IS_BATCH] = "BatchFlag",
    [FIELD_SUBMITTED] = "SubmitTime",
    [FIELD_START] = "StartTime",
    [FIELD_END] = "EndTime",
    [FIELD_PREEMPTED] = "PreemptTime",
    [FIELD_TIME_LIMIT] = "TimeLimit",
    [FIELD_BATCH_HOST] = "BatchHost",
    [FIELD_NODES] = "NodeList",
    [FIELD_REQUIRED] = "ReqNodes",
    [FIELD_PARTITION] = "Partition",
    [FIELD_ACCOUNT] = "Account",
    [FIELD_QOS] = "QOS",
    [FIELD_FEATURES] = "Feature",
    [FIELD_RESERVATION] = "Reservation",
    [FIELD_NODE_COUNT] = "NumNodes",
    [FIELD_TASKS] = "NumTasks",
    [FIELD_CPUS] = "NumCPUs",
    [FIELD_CPUS_PER_TASK] = "cpus-per-task",
    [FIELD_MEMORY] = "MinMemory",
    [FIELD_ALLOCATED] = "tres-alloc",
    [FIELD_PER_NODE] = "tres-per-node",
    [FIELD_PER_TASK] = "tres-per-task",
    [FIELD_PER_JOB] = "tres-per-job",
};

static uint32_t number_of(const struct job_part *part, enum job_field field)
{
    return (uint32_t)text_number_after(part->fields[field], "");
}

static bool has_state(const struct job_part *part, const char *states)
{
    return text_is_one_of(part->fields[FIELD_STATE], states);
}

/* Slurm has more words for a job that runs, such as SIGNALING, with each release. */
static bool has_lost_nodes(const struct job_part *part)
{
    return has_state(part, "COMPLETING COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED "
                           "BOOT_FAIL DEADLINE OUT_OF_MEMORY STAGE_OUT SPECIAL_EXIT PENDING "
                           "REQUEUED REQUEUE_HOLD");
}

/* The plain id of an array's last element, or of a first component, would name the others too. */
static void add_part(struct job *job, const char *const *values)
{
    struct job_part *parts = array_grow(job->parts, job->count, sizeof *parts);

    if (!parts)
        return;
    job->parts = parts;
    struct job_part *part = &parts[job->count++];
    *part = (struct job_part){0};
    for (int field = 0; field < JOB_FIELDS; field++)
        if (!(part->fields[field] = strdup(values[field])))
            abort();
    part->id = number_of(part, FIELD_ID);
    part->is_completing = has_state(part, "COMPLETING");
    TEXT_COPY(part->name, values[FIELD_FULL_ID]);
    snprintf(job->name, sizeof job->name, "%.*s", (int)strcspn(part->name, "+"), part->name);
    node_set_add_list(&part->nodes, values[FIELD_NODES]);
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        for (int field = 0; field < JOB_FIELDS; field++)
            free(job->parts[i].fields[field]);
        node_set_free(&job->parts[i].nodes);
    }
    free(job->parts);
    job->parts = NULL;
    job->count = 0;
}

/* Fills only the parts, or else the state of a job that Slurm no longer knows. */
static void ask_parts(struct job *job, uint32_t id)
{
    const char *values[JOB_FIELDS];
    char mark[PARSER_MARK_SIZE];
    struct buf format = {0};
    struct buf output = {0};
    char number[16];

    job_free(job);
    snprintf(number, sizeof number, "%u", id);
    parser_make_mark(mark);
    for (int field = 0; field < JOB_FIELDS; field++)
        buf_printf(&format, "%s%s:%s", field ? "," : "", field_names[field], mark);
    /* Without --local it asks about a federation first, which is a second call. */
    const char *command[] = {
        "squeue", "--local", "--all", "--array",         "--noconvert", "-h",   "-t", "all",
        "-S",     "i",       "-O",    buf_text(&format), "-j",          number, NULL};
    int code = slurm_run(&output, command, SLURM_ANSWER_MS);
    job->lacks_squeue = code == PROCESS_NOT_FOUND;
    if (code != EXIT_SUCCESS && strstr(buf_text(&output), "Invalid job id"))
        job->state = JOB_HAS_ENDED;
    for (char *rest = output.data;
         code == EXIT_SUCCESS && parser_next_row(&rest, mark, values, JOB_FIELDS);) {
        bool is_job = text_number_after(values[FIELD_ID], "") == id && !job->count;
        if (is_job || text_number_after(values[FIELD_LEADER], "") == id)
            add_part(job, values);
    }
    buf_free(&format);
    buf_free(&output);
}

/* A QOS has its own mode and GraceTime. sacctmgr prints them as "requeue|00:02:00". */
static void ask_qos(struct preemption *site, char *mode, const char *qos)
{
    const char *command[] = {"sacctmgr", "-nP", "show", "qos", qos, "format=PreemptMode,GraceTime",
                             NULL};
    struct buf output = {0};

    if (slurm_ask(&output, command) == SLURM_AGREES) {
        char *rest = output.data;
        const char *own_mode = text_or_empty(strsep(&rest, "|"));
        if (*own_mode && strcmp(own_mode, "cluster") != 0)
            text_copy(mode, WORD_SIZE, own_mode);
        while (rest)
            site->grace = site->grace * 60 + (uint32_t)text_number_after(strsep(&rest, ":"), "");
    }
    buf_free(&output);
}

/* Under PrivateData=partitions Slurm refuses this, and the cluster's own mode must do. */
static bool ask_partition(struct preemption *site, char *mode, const char *partition)
{
    const char *command[] = {"scontrol", "--all", "-o", "show", "partition", partition, NULL};
    struct buf output = {0};
    enum slurm_reply reply = slurm_ask(&output, command);

    if (reply == SLURM_AGREES) {
        parser_get_field(mode, WORD_SIZE, buf_text(&output), " PreemptMode=");
        site->grace = (uint32_t)text_number_after(buf_text(&output), " GraceTime=");
    }
    buf_free(&output);
    return reply != SLURM_SILENT;
}

static bool ask_preemption(struct preemption *site, const struct job_part *part)
{
    struct buf config = {0};
    char type[WORD_SIZE];
    char mode[WORD_SIZE];

    site->is_known = slurm_ask_config(&config, SLURM_ANSWER_MS);
    bool marks = slurm_marks_preempted_jobs(buf_text(&config));
    parser_get_setting(type, sizeof type, buf_text(&config), "PreemptType");
    parser_get_setting(mode, sizeof mode, buf_text(&config), "PreemptMode");
    buf_free(&config);
    if (strstr(type, "qos"))
        ask_qos(site, mode, part->fields[FIELD_QOS]);
    else if (site->is_known)
        site->is_known = ask_partition(site, mode, part->fields[FIELD_PARTITION]);
    site->suspends = strcasestr(mode, "suspend");
    site->requeues_at_exit = marks && strcasestr(mode, "requeue");
    site->keeps_mark = marks && !site->requeues_at_exit;
    return site->is_known;
}

/*
 * A job that is ending shows as COMPLETING whatever has ended it, so other fields must tell. Where
 * they leave a doubt it has simply ended, since a requeue would revive a job that was cancelled.
 */
static enum job_state read_state(const struct job_part *part, uint32_t requeues, uint32_t preempted)
{
    bool has_timed_out =
        strcmp(part->fields[FIELD_REASON], "TimeLimit") == 0 || has_state(part, "TIMEOUT");
    bool ended_at_once = number_of(part, FIELD_END) <= preempted + AT_ONCE_SECONDS;

    if (number_of(part, FIELD_REQUEUES) > requeues)
        return JOB_WAS_REQUEUED;
    if (!has_lost_nodes(part))
        return preempted ? JOB_IS_PREEMPTED : JOB_RUNS;
    if (has_state(part, "CANCELLED"))
        return JOB_HAS_ENDED;
    if (preempted && (has_timed_out || ended_at_once))
        return JOB_WAS_PREEMPTED;
    if (has_timed_out)
        return JOB_TIMED_OUT;
    return JOB_HAS_ENDED;
}

/* One component that is ending takes the others with it, so the most final state is the job's. */
static enum job_state combine_states(const struct job *found, uint32_t requeues, uint32_t preempted)
{
    static const enum job_state most_final_first[] = {
        JOB_HAS_ENDED, JOB_WAS_REQUEUED, JOB_TIMED_OUT, JOB_WAS_PREEMPTED, JOB_IS_PREEMPTED};

    for (size_t k = 0; k < COUNT_OF(most_final_first); k++)
        for (size_t i = 0; i < found->count; i++)
            if (read_state(&found->parts[i], requeues, preempted) == most_final_first[k])
                return most_final_first[k];
    return JOB_RUNS;
}

uint32_t job_requeues_in_env(void)
{
    uint32_t count = 0;

    text_to_u32(getenv("SLURM_RESTART_COUNT"), 0, UINT32_MAX, &count);
    return count;
}

/*
 * A job inherits that variable from the job that submitted it, so Slurm's own count comes first.
 * But if the job has just been requeued, that count is already one further.
 */
static uint32_t count_requeues(const struct job_part *part)
{
    uint32_t count = number_of(part, FIELD_REQUEUES);

    if (has_lost_nodes(part) && getenv("SLURMD_NODENAME") && job_requeues_in_env() < count)
        return job_requeues_in_env();
    return count;
}

static void read_times(struct job *job)
{
    job->start = number_of(job->parts, FIELD_START);
    job->end = 0;
    for (size_t at = 0; at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        int64_t end = number_of(part, FIELD_END);
        /* The backfill scheduler gives a year to a job that has no limit. */
        bool is_limited = job->has_preempt_time ||
                          !text_is_one_of(part->fields[FIELD_TIME_LIMIT], "UNLIMITED 365-00:00:00");
        if (is_limited && (!job->end || end < job->end))
            job->end = end;
    }
    if (!job->has_preempt_time)
        job->limit_end = job->end;
    if (job->state == JOB_IS_PREEMPTED)
        job->grace_end = job->end;
}

/* Takes over the parts of `found`, unless the job has lost its nodes since we last asked. */
static void take_answer(struct job *job, struct job *found, uint32_t preempted)
{
    const struct job_part *first = found->parts;

    if (job->state == JOB_UNKNOWN) {
        job->requeues = count_requeues(first);
        job->submitted = number_of(first, FIELD_SUBMITTED);
    }
    job->has_preempt_time |= preempted != 0;
    job->is_batch = number_of(first, FIELD_IS_BATCH);
    job->may_requeue = job->is_batch && number_of(first, FIELD_MAY_REQUEUE);
    job->is_suspended = has_state(first, "SUSPENDED");
    job->state = combine_states(found, job->requeues, preempted);
    if (!job_has_nodes(job))
        job->ended_at = number_of(first, FIELD_END);
    if (job->count && !job_has_nodes(job))
        return;
    job_free(job);
    job->parts = found->parts;
    job->count = found->count;
    TEXT_COPY(job->name, found->name);
    *found = (struct job){0};
    if (job_has_nodes(job))
        read_times(job);
}

bool job_ask(struct job *job)
{
    struct job found = {0};
    uint32_t preempted = 0;
    uint32_t leader = 0;

    ask_parts(&found, job->id);
    if (found.count)
        leader = number_of(found.parts, FIELD_LEADER);
    if (leader && leader != job->id)
        ask_parts(&found, leader);
    job->lacks_squeue = found.lacks_squeue;
    if (found.state == JOB_HAS_ENDED)
        job->state = JOB_HAS_ENDED;
    for (size_t i = 0; i < found.count && !preempted; i++)
        preempted = number_of(&found.parts[i], FIELD_PREEMPTED);
    bool has_answered = found.count;
    /* A cancel is told from the end of the GraceTime by this, so we keep it whatever follows. */
    if (preempted && !has_lost_nodes(found.parts))
        job->grace_end = number_of(found.parts, FIELD_END);
    if (has_answered && preempted && !job->preemption.is_known)
        has_answered = ask_preemption(&job->preemption, found.parts);
    /* A job that was suspended for another keeps its PreemptTime, and runs on as before. */
    if (has_answered)
        take_answer(job, &found, job->preemption.suspends ? 0 : preempted);
    job_free(&found);
    return has_answered || found.state == JOB_HAS_ENDED;
}

bool job_has_nodes(const struct job *job)
{
    return job->state == JOB_RUNS || job->state == JOB_IS_PREEMPTED;
}

bool job_is_ending(const struct job *job)
{
    return job->state != JOB_UNKNOWN && !job_has_nodes(job);
}

void job_add_nodes(struct node_set *set, const struct job *job)
{
    for (size_t i = 0; i < job->count; i++)
        node_set_add_all(set, &job->parts[i].nodes);
}

/* squeue would fetch the steps of the whole cluster, and under stepmgr would still miss ours. */
bool job_ask_steps(struct buf *lines, const struct job *job)
{
    struct buf output = {0};
    bool has_answered = true;
    char number[16];

    for (size_t i = 0; has_answered && i < job->count; i++) {
        snprintf(number, sizeof number, "%u", job->parts[i].id);
        has_answered =
            slurm_ask(&output, (const char *[]){"scontrol", "--local", "--all", "-o", "show",
                                                "step", number, NULL}) != SLURM_SILENT;
        buf_printf(lines, "%s\n", buf_text(&output));
    }
    buf_free(&output);
    return has_answered;
}

bool jobs_list_own(struct buf *lines, const char *name)
{
    const char *command[] = {
        "squeue",           "--all", "--me", "-h", "-S", "i", "-o", "%A %i %T %r",
        name ? "-j" : NULL, name,    NULL};

    if (slurm_ask(lines, command) == SLURM_AGREES)
        return true;
    bool is_unknown = strstr(buf_text(lines), "Invalid job id");
    buf_truncate(lines, 0);
    return is_unknown;
}
