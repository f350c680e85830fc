#include "slurm/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* When a preemption ends a job, Slurm sets its PreemptTime and its EndTime in one go. */
#define AT_ONCE_SECONDS 2
#define WORD_SIZE 128

static uint32_t read_number(const char *line, const char *key)
{
    return (uint32_t)text_number_after(line, key);
}

static bool field_is_one_of(const char *line, const char *key, const char *words)
{
    char value[WORD_SIZE];

    slurm_get_field(value, sizeof value, line, key);
    return text_is_one_of(value, words);
}

/* Slurm has more words for a job that runs, such as SIGNALING, with each release. */
static bool has_lost_nodes(const char *line)
{
    return field_is_one_of(line, " JobState=",
                           "COMPLETING COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED "
                           "BOOT_FAIL DEADLINE OUT_OF_MEMORY STAGE_OUT SPECIAL_EXIT PENDING "
                           "REQUEUED REQUEUE_HOLD");
}

/* The plain id of an array's last element, or of a first component, would name the others too. */
static void add_part(struct job *job, const char *line)
{
    struct job_part *parts = array_grow(job->parts, job->count, sizeof *parts);

    if (!parts)
        return;
    job->parts = parts;
    struct job_part *part = &parts[job->count];
    *part = (struct job_part){.id = read_number(line, "JobId="), .line = strdup(line)};
    if (!part->line)
        return;
    job->count++;
    if (strstr(line, " ArrayJobId="))
        snprintf(part->name, sizeof part->name, "%u_%u", read_number(line, " ArrayJobId="),
                 read_number(line, " ArrayTaskId="));
    else if (strstr(line, " HetJobId="))
        snprintf(part->name, sizeof part->name, "%u+%u", read_number(line, " HetJobId="),
                 read_number(line, " HetJobOffset="));
    else
        snprintf(part->name, sizeof part->name, "%u", part->id);
    snprintf(job->name, sizeof job->name, "%.*s", (int)strcspn(part->name, "+"), part->name);
    slurm_get_nodes(&part->nodes, line, " NodeList=");
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        free(job->parts[i].line);
        node_set_free(&job->parts[i].nodes);
    }
    free(job->parts);
    job->parts = NULL;
    job->count = 0;
}

/* Fills only the parts, or else the state of a job that Slurm no longer knows. */
static void ask_parts(struct job *job, uint32_t id)
{
    struct buf output = {0};
    char number[16];

    job_free(job);
    snprintf(number, sizeof number, "%u", id);
    /* Without --local it asks about a federation first, which is a second call. */
    const char *command[] = {"scontrol", "--local", "--all", "-o", "show", "job", number, NULL};
    job->lacks_scontrol = slurm_run(&output, command, SLURM_ANSWER_MS) == PROCESS_NOT_FOUND;
    for (char *rest = output.data; rest;) {
        const char *line = strsep(&rest, "\n");
        bool is_ours = read_number(line, "JobId=") == id || read_number(line, " HetJobId=") == id;
        if (text_starts_with(line, "JobId=") && is_ours)
            add_part(job, line);
        else if (!text_starts_with(line, "JobId=") && strstr(line, "Invalid job id"))
            job->state = JOB_HAS_ENDED;
    }
    buf_free(&output);
}

/* Some releases of scontrol show this time only while the job runs. */
static bool ask_preempt_time(uint32_t *date, const struct job *job)
{
    struct buf output = {0};
    const char *command[] = {"squeue", "--all",          "-h", "-t", "all", "-O", "PreemptTime",
                             "-j",     job->parts->name, NULL};
    bool has_answered = true;

    for (size_t i = 0; i < job->count && !*date; i++)
        *date = read_number(job->parts[i].line, " PreemptTime=");
    if (has_lost_nodes(job->parts->line) && !strstr(job->parts->line, " PreemptTime=")) {
        has_answered = slurm_ask(&output, command);
        *date = read_number(buf_text(&output), "");
    }
    buf_free(&output);
    return has_answered;
}

/* A QOS has its own mode and GraceTime. sacctmgr prints them as "requeue|00:02:00". */
static void ask_qos(struct preemption *site, char *mode, const char *job_line)
{
    struct buf output = {0};
    char qos[WORD_SIZE];

    slurm_get_field(qos, sizeof qos, job_line, " QOS=");
    if (slurm_ask(&output, (const char *[]){"sacctmgr", "-nP", "show", "qos", qos,
                                            "format=PreemptMode,GraceTime", NULL})) {
        char *rest = output.data;
        const char *own_mode = text_or_empty(strsep(&rest, "|"));
        if (*own_mode && strcmp(own_mode, "cluster") != 0)
            text_copy(mode, WORD_SIZE, own_mode);
        while (rest)
            site->grace = site->grace * 60 + read_number(strsep(&rest, ":"), "");
    }
    buf_free(&output);
}

static bool ask_preemption(struct preemption *site, const char *job_line)
{
    /* From this release on, Slurm marks a job that is in its GraceTime. */
    static const char first_marking_release[] = "24.05";
    struct buf output = {0};
    char release[WORD_SIZE];
    char type[WORD_SIZE];
    char mode[WORD_SIZE];
    char partition[WORD_SIZE];

    site->is_known = slurm_ask_config(&output, SLURM_ANSWER_MS);
    slurm_get_setting(release, sizeof release, buf_text(&output), "SLURM_VERSION");
    slurm_get_setting(type, sizeof type, buf_text(&output), "PreemptType");
    slurm_get_setting(mode, sizeof mode, buf_text(&output), "PreemptMode");
    slurm_get_field(partition, sizeof partition, job_line, " Partition=");
    if (strstr(type, "qos")) {
        ask_qos(site, mode, job_line);
    } else if (site->is_known) {
        site->is_known = slurm_ask(&output, (const char *[]){"scontrol", "--all", "-o", "show",
                                                             "partition", partition, NULL});
        slurm_get_field(mode, sizeof mode, buf_text(&output), " PreemptMode=");
        site->grace = read_number(buf_text(&output), " GraceTime=");
    }
    site->suspends = strcasestr(mode, "suspend");
    site->requeues_at_exit =
        strcasestr(mode, "requeue") && strcmp(release, first_marking_release) >= 0;
    buf_free(&output);
    return site->is_known;
}

/*
 * A job that is ending shows as COMPLETING whatever has ended it, so other fields must tell. Where
 * they leave a doubt it has simply ended, since a requeue would revive a job that was cancelled.
 */
static enum job_state read_state(const char *line, uint32_t requeues, uint32_t preempted)
{
    bool has_timed_out = field_is_one_of(line, " Reason=", "TimeLimit") ||
                         field_is_one_of(line, " JobState=", "TIMEOUT");
    bool ended_at_once = read_number(line, " EndTime=") <= preempted + AT_ONCE_SECONDS;

    if (read_number(line, " Restarts=") > requeues)
        return JOB_WAS_REQUEUED;
    if (!has_lost_nodes(line))
        return preempted ? JOB_IS_PREEMPTED : JOB_RUNS;
    if (field_is_one_of(line, " JobState=", "CANCELLED"))
        return JOB_HAS_ENDED;
    if (preempted && (has_timed_out || ended_at_once))
        return JOB_WAS_PREEMPTED;
    if (has_timed_out)
        return JOB_TIMED_OUT;
    return JOB_HAS_ENDED;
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
static uint32_t count_requeues(const char *line)
{
    uint32_t count = read_number(line, " Restarts=");

    if (has_lost_nodes(line) && getenv("SLURMD_NODENAME") && job_requeues_in_env() < count)
        return job_requeues_in_env();
    return count;
}

static void read_times(struct job *job)
{
    job->start = read_number(job->parts->line, " StartTime=");
    job->end = 0;
    for (size_t at = 0; at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        int64_t end = read_number(part->line, " EndTime=");
        bool is_limited = job->has_preempt_time || !strstr(part->line, " TimeLimit=UNLIMITED");
        if (is_limited && (!job->end || end < job->end))
            job->end = end;
    }
    if (job->state == JOB_IS_PREEMPTED)
        job->grace_end = job->end;
}

/* Takes over the parts of `found`, unless the job has lost its nodes since we last asked. */
static void take_answer(struct job *job, struct job *found, uint32_t preempted)
{
    const char *line = found->parts->line;

    if (job->state == JOB_UNKNOWN) {
        job->requeues = count_requeues(line);
        job->submitted = read_number(line, " SubmitTime=");
    }
    job->has_preempt_time |= preempted != 0;
    job->is_batch = read_number(line, " BatchFlag=");
    job->may_requeue = job->is_batch && read_number(line, " Requeue=");
    job->is_suspended = field_is_one_of(line, " JobState=", "SUSPENDED");
    /* One component that is ending takes the others with it. */
    job->state = JOB_RUNS;
    for (size_t i = 0; i < found->count; i++) {
        enum job_state state = read_state(found->parts[i].line, job->requeues, preempted);
        if (state > job->state)
            job->state = state;
    }
    if (!job_has_nodes(job))
        job->ended_at = read_number(line, " EndTime=");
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
        leader = read_number(found.parts->line, " HetJobId=");
    if (leader && leader != job->id)
        ask_parts(&found, leader);
    job->lacks_scontrol = found.lacks_scontrol;
    if (found.state == JOB_HAS_ENDED)
        job->state = JOB_HAS_ENDED;
    bool has_answered = found.count && ask_preempt_time(&preempted, &found);
    if (has_answered && preempted && !job->preemption.is_known)
        has_answered = ask_preemption(&job->preemption, found.parts->line);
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
        has_answered = slurm_ask(&output, (const char *[]){"scontrol", "--local", "--all", "-o",
                                                           "show", "step", number, NULL}) ||
                       strstr(buf_text(&output), " not found");
        buf_printf(lines, "%s\n", buf_text(&output));
    }
    buf_free(&output);
    return has_answered;
}

const char *job_next_step(char **rest, uint32_t *step)
{
    while (*rest) {
        const char *line = strsep(rest, "\n");
        const char *dot = line + strcspn(line, ". ");
        if (text_starts_with(line, "StepId=") && *dot == '.' && strspn(dot + 1, TEXT_DIGITS)) {
            *step = read_number(dot, ".");
            return line;
        }
    }
    return NULL;
}

bool jobs_list_own(struct buf *lines, const char *name)
{
    const char *command[] = {
        "squeue",           "--all", "--me", "-h", "-S", "i", "-o", "%A %i %T %r",
        name ? "-j" : NULL, name,    NULL};

    if (slurm_ask(lines, command))
        return true;
    bool is_unknown = strstr(buf_text(lines), "Invalid job id");
    buf_truncate(lines, 0);
    return is_unknown;
}
