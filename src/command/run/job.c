#include "run/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Slurm notes a preemption and ends the job in one go, unless the job gets a GraceTime. */
#define AT_ONCE_SECONDS 2

/* The value of " Key=", which ends at the next blank. */
static const char *find_value(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    if (!found || text_starts_with(found + strlen(key), "(null)"))
        return "";
    return found + strlen(key);
}

void job_get_field(char *value, size_t size, const struct job_part *part, const char *key)
{
    const char *found = find_value(text_or_empty(part->line), key);

    snprintf(value, size, "%.*s", (int)strcspn(found, " "), found);
}

static void read_nodes(struct node_set *set, const char *line, const char *key)
{
    const char *value = find_value(line, key);
    char *list = strndup(value, strcspn(value, " "));

    node_set_add_list(set, text_or_empty(list));
    free(list);
}

static uint32_t read_number(const char *line, const char *key)
{
    return (uint32_t)text_number_after(line, key);
}

/* The plain id of an array's last element, or of a first component, would name all the others too.
 */
static void name_part(struct job *job, struct job_part *part, const char *line)
{
    if (strstr(line, " ArrayJobId="))
        snprintf(part->name, sizeof part->name, "%u_%u", read_number(line, " ArrayJobId="),
                 read_number(line, " ArrayTaskId="));
    else if (strstr(line, " HetJobId="))
        snprintf(part->name, sizeof part->name, "%u+%u", read_number(line, " HetJobId="),
                 read_number(line, " HetJobOffset="));
    else
        snprintf(part->name, sizeof part->name, "%u", part->id);
    snprintf(job->name, sizeof job->name, "%.*s", (int)strcspn(part->name, "+"), part->name);
}

/*
 * A job that is ending shows as COMPLETING whatever has ended it, so other fields must tell. Where
 * they leave a doubt it has simply ended, since a requeue would revive a job that was cancelled.
 */
static enum job_state read_state(const char *line, uint32_t requeues)
{
    int64_t preempted = read_number(line, " PreemptTime=");

    if (read_number(line, " Restarts=") > requeues)
        return JOB_WAS_REQUEUED;
    if (strstr(line, " JobState=RUNNING") || strstr(line, " JobState=SUSPENDED") ||
        strstr(line, " JobState=CONFIGURING") || strstr(line, " JobState=RESIZING"))
        return preempted ? JOB_IS_PREEMPTED : JOB_RUNS;
    if (strstr(line, " JobState=CANCELLED"))
        return JOB_HAS_ENDED;
    bool has_timed_out = strstr(line, " Reason=TimeLimit") || strstr(line, " JobState=TIMEOUT");
    if (preempted && (has_timed_out || strstr(line, " JobState=PREEMPTED") ||
                      read_number(line, " EndTime=") <= preempted + AT_ONCE_SECONDS))
        return JOB_WAS_PREEMPTED;
    if (has_timed_out)
        return JOB_TIMED_OUT;
    return JOB_HAS_ENDED;
}

static void read_part(struct job *job, struct job_part *part, const char *line, uint32_t requeues)
{
    enum job_state state = read_state(line, requeues);
    int64_t end = read_number(line, " EndTime=");

    *part = (struct job_part){.id = read_number(line, "JobId="), .line = strdup(line)};
    name_part(job, part, line);
    read_nodes(&part->nodes, line, " NodeList=");
    read_nodes(&part->required, line, " ReqNodeList=");
    read_nodes(&part->excluded, line, " ExcNodeList=");
    /* One component that is ending takes the others with it. */
    if (state > job->state)
        job->state = state;
    job->is_batch = read_number(line, " BatchFlag=");
    job->may_requeue = job->is_batch && read_number(line, " Requeue=");
    job->has_preempt_time |= read_number(line, " PreemptTime=") != 0;
    job->is_suspended |= strstr(line, " JobState=SUSPENDED") != NULL;
    job->start = read_number(line, " StartTime=");
    bool is_limited = state == JOB_IS_PREEMPTED || !strstr(line, " TimeLimit=UNLIMITED");
    if (state <= JOB_IS_PREEMPTED && is_limited && (!job->end || end < job->end))
        job->end = end;
}

void job_read(struct job *job, uint32_t id, uint32_t requeues, char *output)
{
    while (output) {
        const char *line = strsep(&output, "\n");
        if (strstr(line, "Invalid job id") && !text_starts_with(line, "JobId="))
            job->state = JOB_HAS_ENDED;
        if (!text_starts_with(line, "JobId=") ||
            (read_number(line, "JobId=") != id && read_number(line, " HetJobId=") != id))
            continue;
        struct job_part *parts = array_grow(job->parts, job->count, sizeof *parts);
        if (!parts)
            return;
        job->parts = parts;
        read_part(job, &parts[job->count++], line, requeues);
    }
}

void job_copy(struct job *to, const struct job *from)
{
    for (size_t i = 0; i < from->count; i++) {
        char *line = strdup(text_or_empty(from->parts[i].line));
        job_read(to, from->parts[i].id, UINT32_MAX, line);
        free(line);
    }
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        free(job->parts[i].line);
        node_set_free(&job->parts[i].nodes);
        node_set_free(&job->parts[i].required);
        node_set_free(&job->parts[i].excluded);
    }
    free(job->parts);
    memset(job, 0, sizeof *job);
}

bool job_has_nodes(const struct job *job)
{
    return job->state == JOB_RUNS || job->state == JOB_IS_PREEMPTED;
}

void job_add_nodes(struct node_set *set, const struct job *job, uint32_t part)
{
    for (size_t i = 0; i < job->count; i++)
        if (!part || job->parts[i].id == part)
            node_set_add_all(set, &job->parts[i].nodes);
}
