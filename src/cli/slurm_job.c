#include "cli/slurm_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/env.h"
#include "util/limits.h"
#include "util/process.h"
#include "util/text.h"

#define ANSWER_MS 60000
#define OUTPUT_MAX (256 * KIB * KIB)

int slurm_run(struct buf *output, const char *const *command)
{
    char **env = env_in_front(environ, &(struct buf){0});
    size_t kept = 0;

    for (size_t i = 0; env && env[i]; i++)
        if (!text_starts_with(env[i], "SQUEUE_") && !text_starts_with(env[i], "SINFO_"))
            env[kept++] = env[i];
    if (env)
        env[kept] = NULL;
    int code = process_run(output, OUTPUT_MAX, command, env ? env : environ, ANSWER_MS);
    free(env);
    return code;
}

/* The value of " Key=" in one of scontrol's lines, up to the next blank. Free it. */
static char *copy_field(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    const char *value = found ? found + strlen(key) : "";

    if (text_starts_with(value, "(null)"))
        return strdup("");
    return strndup(value, strcspn(value, " "));
}

static void read_nodes(struct node_set *set, const char *line, const char *key)
{
    char *list = copy_field(line, key);

    node_set_add_list(set, text_or_empty(list));
    free(list);
}

static uint32_t read_number(const char *line, const char *key)
{
    return (uint32_t)text_number_after(line, key);
}

/*
 * The plain id of an array's last element, or of a first component, would name all the others too.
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

void job_read(struct job *job, uint32_t id, char *output)
{
    while (output) {
        const char *line = strsep(&output, "\n");
        if (!text_starts_with(line, "JobId=") ||
            (read_number(line, "JobId=") != id && read_number(line, " HetJobId=") != id))
            continue;
        struct job_part *parts = array_grow(job->parts, job->count, sizeof *parts);
        if (!parts)
            return;
        job->parts = parts;
        struct job_part *part = &parts[job->count];
        *part = (struct job_part){.id = read_number(line, "JobId=")};
        name_part(job, part, line);
        read_nodes(&part->nodes, line, " NodeList=");
        read_nodes(&part->required, line, " ReqNodeList=");
        read_nodes(&part->excluded, line, " ExcNodeList=");
        /* With GraceTime a preempted job runs on, and only this time shows its fate. */
        bool is_preempted = strstr(line, " PreemptTime=") && !strstr(line, " PreemptTime=None");
        bool is_running = strstr(line, " JobState=RUNNING") || strstr(line, " JobState=SUSPENDED");
        job->is_running = is_running && !is_preempted && (job->is_running || !job->count);
        job->may_requeue = read_number(line, " Requeue=") && read_number(line, " BatchFlag=");
        job->count++;
    }
}

static void ask_once(struct job *job, uint32_t id)
{
    struct buf output = {0};
    char number[16];

    snprintf(number, sizeof number, "%u", id);
    int code = slurm_run(&output, (const char *[]){"scontrol", "-o", "show", "job", number, NULL});
    job->is_known = code == EXIT_SUCCESS || strstr(buf_text(&output), "Invalid job id");
    job_read(job, id, output.data);
    buf_free(&output);
}

void job_ask(struct job *job, uint32_t id)
{
    uint32_t leader;

    job_free(job);
    ask_once(job, id);
    if (text_to_u32(job->name, 1, UINT32_MAX, &leader) && leader != id) {
        job_free(job);
        ask_once(job, leader);
    }
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        node_set_free(&job->parts[i].nodes);
        node_set_free(&job->parts[i].required);
        node_set_free(&job->parts[i].excluded);
    }
    free(job->parts);
    memset(job, 0, sizeof *job);
}

bool job_ask_steps(struct node_set *busy, const struct job *job, uint32_t step)
{
    struct buf output = {0};
    bool has_step = false;

    slurm_run(&output,
              (const char *[]){"squeue", "--steps", "-h", "-o", "%i %N", "-j", job->name, NULL});
    for (char *rest = output.data; rest;) {
        char *nodes = strsep(&rest, "\n");
        const char *id = strchr(strsep(&nodes, " "), '.');
        /* The batch script, the extern step and salloc's shell have names, and take up no node. */
        if (!nodes || !id || !strspn(id + 1, TEXT_DIGITS))
            continue;
        has_step |= strtoul(id + 1, NULL, 10) == step;
        node_set_add_list(busy, nodes);
    }
    buf_free(&output);
    return has_step;
}

void nodes_keep_usable(struct node_set *nodes, bool also_drained)
{
    struct node_set unusable = {0};
    struct buf output = {0};

    slurm_run(&output, (const char *[]){"sinfo", "--all", "-h", "-o", "%t %N", NULL});
    for (char *rest = output.data; rest;) {
        char *list = strsep(&rest, "\n");
        const char *state = strsep(&list, " ");
        bool is_drained = text_starts_with(state, "dr") || text_starts_with(state, "fail");
        if (list &&
            (strchr(state, '*') || text_starts_with(state, "down") || (also_drained && is_drained)))
            node_set_add_list(&unusable, list);
    }
    node_set_remove_all(nodes, &unusable);
    node_set_free(&unusable);
    buf_free(&output);
}
