#include "run/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/layers.h"
#include "util/env.h"
#include "util/process.h"
#include "util/text.h"
#include "watch/attempt.h"

#define OUTPUT_MAX (KIB * KIB * KIB)
#define EXCLUDE_TRIES 3

static bool would_interfere(const char *entry)
{
    static const char *const prefixes[] = {"SLURM_",  "SQUEUE_", "SINFO_",  "SCONTROL_",
                                           "SBATCH_", "SRUN_",   "_SLURM_", (OPTIONS_VARIABLE "=")};

    if (text_starts_with(entry, "SLURM_CONF") || text_starts_with(entry, "SLURM_JWT="))
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(entry, prefixes[i]))
            return true;
    return false;
}

/* `entry` is one more variable. */
static int run_with(struct buf *output, const char *const *command, const char *entry,
                    int milliseconds)
{
    struct buf first = {0};

    buf_add(&first, entry, strlen(entry) + 1);
    char **env = env_in_front(environ, &first);
    size_t kept = 1;
    int code = PROCESS_NOT_FOUND;
    if (env) {
        for (size_t i = 1; env[i]; i++)
            if (!would_interfere(env[i]))
                env[kept++] = env[i];
        env[kept] = NULL;
        code = process_run(output, OUTPUT_MAX, command, env, milliseconds);
    }
    free(env);
    buf_free(&first);
    return code;
}

int slurm_run(struct buf *output, const char *const *command, int milliseconds)
{
    return run_with(output, command, "SLURM_TIME_FORMAT=%s", milliseconds);
}

uint32_t slurm_count_requeues(void)
{
    uint32_t count = 0;

    text_to_u32(getenv("SLURM_RESTART_COUNT"), 0, UINT32_MAX, &count);
    return count;
}

/* scontrol shows this time only while the job runs, so for any other we add it to the first line.
 */
static void add_preempt_time(struct buf *lines, const char *number)
{
    const char *command[] = {"squeue", "--all",       "-h", "-t",   "all",
                             "-O",     "PreemptTime", "-j", number, NULL};
    const char *job = strstr(buf_text(lines), "JobId=");
    struct buf time = {0};
    struct buf joined = {0};

    if (!job || strstr(job, " JobState=RUNNING") || strstr(job, " PreemptTime="))
        return;
    slurm_run(&time, command, SLURM_ANSWER_MS);
    int len = (int)strcspn(job, "\n");
    buf_printf(&joined, "%.*s PreemptTime=%u%s", len, job,
               (uint32_t)text_number_after(buf_text(&time), ""), job + len);
    buf_free(&time);
    buf_free(lines);
    *lines = joined;
}

static void ask_once(struct job *job, uint32_t id)
{
    struct buf output = {0};
    char number[16];

    job_free(job);
    snprintf(number, sizeof number, "%u", id);
    slurm_run(&output, (const char *[]){"scontrol", "--all", "-o", "show", "job", number, NULL},
              SLURM_ANSWER_MS);
    add_preempt_time(&output, number);
    /* Outside the job's script, as with --jobid, we cannot know how often it had been requeued. */
    job_read(job, id, getenv("SLURMD_NODENAME") ? slurm_count_requeues() : UINT32_MAX, output.data);
    buf_free(&output);
}

void slurm_ask_job(struct job *job, uint32_t id)
{
    bool was_cancelled = job->state == JOB_HAS_ENDED;
    int64_t grace_end = job->state == JOB_IS_PREEMPTED ? job->end : 0;
    uint32_t leader;

    ask_once(job, id);
    if (job->count && strchr(job->parts->name, '+') &&
        text_to_u32(job->name, 1, UINT32_MAX, &leader) && leader != id)
        ask_once(job, leader);
    /* Only a person ends a preempted job before its GraceTime is over. */
    if (job->state == JOB_WAS_PREEMPTED && (was_cancelled || time(NULL) + 1 < grace_end))
        job->state = JOB_HAS_ENDED;
}

enum step_listing slurm_ask_step(struct node_set *busy, const struct job *job, uint32_t step)
{
    /* Without --all, squeue leaves out the steps of a hidden partition. */
    const char *command[] = {"squeue", "--all", "--steps", "-h", "-o",
                             "%i %N",  "-j",    job->name, NULL};
    enum step_listing listing = STEP_HAS_GONE;
    struct buf output = {0};

    if (slurm_run(&output, command, SLURM_ANSWER_MS) != EXIT_SUCCESS)
        listing = STEP_UNKNOWN;
    for (char *rest = output.data; rest && listing != STEP_UNKNOWN;) {
        char *nodes = strsep(&rest, "\n");
        const char *id = strchr(strsep(&nodes, " "), '.');
        /* The batch script, the extern step and salloc's shell have names, and take up no node. */
        if (!nodes || !id || !strspn(id + 1, TEXT_DIGITS))
            continue;
        if (strtoul(id + 1, NULL, 10) == step)
            listing = STEP_IS_LISTED;
        else
            node_set_add_list(busy, nodes);
    }
    buf_free(&output);
    return listing;
}

void slurm_ask_nodes(struct node_set *down, struct node_set *drained)
{
    struct buf output = {0};

    slurm_run(&output, (const char *[]){"sinfo", "--all", "-h", "-o", "%t %N", NULL},
              SLURM_ANSWER_MS);
    for (char *rest = output.data; rest;) {
        char *list = strsep(&rest, "\n");
        const char *state = strsep(&list, " ");
        if (list && (strchr(state, '*') || text_starts_with(state, "down")))
            node_set_add_list(down, list);
        else if (list && drained &&
                 (text_starts_with(state, "dr") || text_starts_with(state, "fail")))
            node_set_add_list(drained, list);
    }
    buf_free(&output);
}

bool slurm_appends(void)
{
    const char *mode = getenv("SLURM_OPEN_MODE");
    struct buf config = {0};

    if (mode)
        return *mode == 'a';
    slurm_run(&config, (const char *[]){"scontrol", "show", "config", NULL}, SLURM_ANSWER_MS);
    const char *line = strstr(buf_text(&config), "\nJobFileAppend");
    const char *value = line ? strstr(line, "= ") : NULL;
    bool appends = value && value[2] && strchr("1Yy", value[2]);
    buf_free(&config);
    return appends;
}

static void write_exclusions(struct buf *out, const struct job_part *part,
                             const struct node_set *nodes)
{
    struct node_set all = {0};

    node_set_add_all(&all, &part->excluded);
    node_set_add_all(&all, nodes);
    node_set_write(out, &all, 0);
    node_set_free(&all);
}

/* Slurm would take the exclusion, and leave the job pending for ever. So we ask about a job like
 * it. */
static bool part_can_exclude(const struct job_part *part, const struct node_set *nodes)
{
    static const char *const options[][2] = {{" Partition=", "--partition"},
                                             {" Account=", "--account"},
                                             {" Features=", "--constraint"},
                                             {" Reservation=", "--reservation"},
                                             {" NumNodes=", "--nodes"}};
    static const char *const refusals[] = {"node configuration is not available",
                                           "Node count specification invalid",
                                           "More processors requested than permitted", NULL};
    struct buf words = {0};
    struct buf output = {0};
    char value[LABEL_SIZE];

    buf_printf(&words, "sbatch%c--test-only%c--wrap=true%c", '\0', '\0', '\0');
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        job_get_field(value, sizeof value, part, options[i][0]);
        if (*value)
            buf_printf(&words, "%s=%s%c", options[i][1], value, '\0');
    }
    job_get_field(value, sizeof value, part, " TresPerNode=");
    if (strstr(value, "gpu") && !strchr(value, ','))
        buf_printf(&words, "--gres=%s%c", strstr(value, "gpu"), '\0');
    buf_puts(&words, "--exclude=");
    write_exclusions(&words, part, nodes);
    char **command = env_in_front(NULL, &words);
    if (command)
        slurm_run(&output, (const char *const *)command, SLURM_ANSWER_MS);
    bool is_refused = text_has_any(buf_text(&output), refusals);
    free(command);
    buf_free(&words);
    buf_free(&output);
    return !is_refused;
}

bool slurm_can_exclude(const struct job *job, const struct node_set *nodes)
{
    for (const struct job_part *part = job->parts; part < job->parts + job->count; part++) {
        for (size_t i = 0; i < nodes->count; i++)
            if (node_set_has(&part->required, nodes->names[i]))
                return false;
        if (!part_can_exclude(part, nodes))
            return false;
    }
    return true;
}

int slurm_requeue(struct job *job, struct error *err)
{
    /* With "Incomplete" Slurm refuses a job that has ended, which a plain requeue would revive. */
    const char *running[] = {"scontrol", "requeue", "Incomplete", job->name, NULL};
    const char *ended[] = {"scontrol", "requeue", job->name, NULL};
    struct buf output = {0};

    if (!job->count)
        return error_set(err, "Slurm gives no answer about the job");
    int code = slurm_run(&output, job_has_nodes(job) ? running : ended, SLURM_ANSWER_MS);
    error_format(err, "scontrol failed (%.*s)", (int)strcspn(buf_text(&output), "\n"),
                 buf_text(&output));
    buf_free(&output);
    /* The requeue may have killed the very scontrol that asked for it, or the one that asks now. */
    uint32_t id = job->parts->id;
    slurm_ask_job(job, id);
    if (job->state == JOB_UNKNOWN)
        slurm_ask_job(job, id);
    if (code == EXIT_SUCCESS)
        job->state = JOB_WAS_REQUEUED;
    if (job->state == JOB_WAS_REQUEUED)
        return 0;
    return -1;
}

void slurm_exclude(const struct job *job, const struct node_set *nodes)
{
    for (const struct job_part *part = job->parts; part < job->parts + job->count; part++) {
        struct buf list = {0};
        struct buf output = {0};
        char name[64];
        int code = EXIT_FAILURE;
        snprintf(name, sizeof name, "JobId=%s", part->name);
        buf_puts(&list, "ExcNodeList=");
        write_exclusions(&list, part, nodes);
        /* Slurm is signalling the job's processes just now, and scontrol is one of them. */
        for (int i = 0; i < EXCLUDE_TRIES && code != EXIT_SUCCESS; i++)
            code = slurm_run(&output,
                             (const char *[]){"scontrol", "update", name, buf_text(&list), NULL},
                             SLURM_ANSWER_MS);
        buf_free(&list);
        buf_free(&output);
    }
}

int slurm_run_side_step(struct buf *output, const struct side_step *step)
{
    struct buf list = {0};
    char group[32];
    char count[16];

    snprintf(group, sizeof group, "--het-group=%.8s", text_or_empty(step->component));
    snprintf(count, sizeof count, "%zu", step->nodes->count);
    node_set_write(&list, step->nodes, 0);
    /* clang-format off */
    const char *words[40] = {
        "srun", "--jobid", step->job, "--job-name", step->name, "--overlap", "--quiet",
        "-w", buf_text(&list), "-N", count, "-n", count, "--ntasks-per-node=1", "--cpus-per-task=1",
        "--mem=0", "--mpi=none", "--kill-on-bad-exit=0", "--wait=0"};
    /* clang-format on */
    const char **next = words;
    while (*next)
        next++;
    if (step->component)
        *next++ = group;
    if (!step->is_like_job) {
        *next++ = "--gres=none";
        *next++ = "--chdir=/";
    }
    memcpy(next, step->command, sizeof step->command);
    int code = slurm_run(output, words, step->milliseconds);
    buf_free(&list);
    return code;
}

void slurm_run_in_job(struct buf *output, const struct job *job, struct side_step step)
{
    const struct node_set *wanted = step.nodes;
    char leader[16];

    for (const struct job_part *part = job->parts; part < job->parts + job->count; part++) {
        const char *plus = strchr(part->name, '+');
        struct node_set nodes = {0};
        node_set_add_all(&nodes, wanted);
        node_set_keep_only(&nodes, &part->nodes);
        snprintf(leader, sizeof leader, "%u", part->id);
        step.job = plus ? job->name : leader;
        step.component = plus ? plus + 1 : NULL;
        step.nodes = &nodes;
        if (nodes.count)
            slurm_run_side_step(output, &step);
        node_set_free(&nodes);
    }
}
