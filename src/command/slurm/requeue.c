#include "slurm/requeue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

#define VALUE_SIZE 256

/* Release 22.05 shows these only in squeue's short format. Returns whether Slurm has answered. */
static bool write_exclusions(struct buf *out, const struct job_part *part,
                             const struct node_set *added, const struct node_set *removed)
{
    struct node_set all = {0};
    struct buf output = {0};
    char number[16];

    snprintf(number, sizeof number, "%u", part->id);
    const char *command[] = {"squeue", "--local", "--all", "--array", "-h",   "-t",
                             "all",    "-o",      "%A %x", "-j",      number, NULL};
    bool has_answered = slurm_ask(&output, command) == SLURM_AGREES;
    for (char *rest = output.data; rest;) {
        char *line = strsep(&rest, "\n");
        if (strcmp(strsep(&line, " "), number) == 0)
            node_set_add_list(&all, text_or_empty(line));
    }
    node_set_remove_all(&all, removed);
    node_set_add_all(&all, added);
    node_set_write(out, &all, 0);
    node_set_free(&all);
    buf_free(&output);
    return has_answered;
}

/* squeue gives one figure, and only the job's total shows whether that is for a node or a CPU. */
static void write_memory(struct buf *words, const struct job_part *part)
{
    const char *total = text_or_empty(strstr(part->fields[FIELD_ALLOCATED], "mem="));
    uint64_t megabytes = parser_read_megabytes(part->fields[FIELD_MEMORY]);
    uint64_t cpus = text_number_after(part->fields[FIELD_CPUS], "");
    bool is_per_cpu = *total && parser_read_megabytes(total + strlen("mem=")) == megabytes * cpus;

    if (megabytes)
        buf_printf(words, "--mem%s=%lluM%c", is_per_cpu ? "-per-cpu" : "",
                   (unsigned long long)megabytes, '\0');
}

/* By its release, Slurm writes "gres:gpu:a100:2", "gres/gpu:2" or "cpu=4,gres/gpu:a100=2". */
static void write_gpus(struct buf *words, const char *option, const char *resources)
{
    char gpus[VALUE_SIZE];

    TEXT_COPY(gpus, text_or_empty(strstr(resources, "gpu")));
    gpus[strcspn(gpus, ",")] = '\0';
    if (strchr(gpus, '='))
        *strchr(gpus, '=') = ':';
    if (*gpus)
        buf_printf(words, "%s=%s%c", option, strchr(gpus, ':') ? strchr(gpus, ':') + 1 : "1", '\0');
}

/* Appends the options with which sbatch asks for what this job has asked for. */
static void write_request(struct buf *words, const struct job_part *part)
{
    static const char *const options[JOB_FIELDS] = {[FIELD_PARTITION] = "--partition",
                                                    [FIELD_ACCOUNT] = "--account",
                                                    [FIELD_QOS] = "--qos",
                                                    [FIELD_FEATURES] = "--constraint",
                                                    [FIELD_RESERVATION] = "--reservation",
                                                    [FIELD_NODE_COUNT] = "--nodes",
                                                    [FIELD_TASKS] = "--ntasks",
                                                    [FIELD_CPUS_PER_TASK] = "--cpus-per-task"};

    for (int field = 0; field < JOB_FIELDS; field++)
        if (options[field] && *part->fields[field] && strcmp(part->fields[field], "0") != 0)
            buf_printf(words, "%s=%s%c", options[field], part->fields[field], '\0');
    write_memory(words, part);
    write_gpus(words, "--gpus-per-node", part->fields[FIELD_PER_NODE]);
    write_gpus(words, "--gpus-per-task", part->fields[FIELD_PER_TASK]);
    write_gpus(words, "--gpus", part->fields[FIELD_PER_JOB]);
}

/*
 * Gives sbatch a job like this one, without those nodes. That job could start only after this one
 * has both succeeded and failed, which is never. Slurm removes it by itself once this one ends.
 */
static enum exclusion submit_copy(struct buf *output, const struct job_part *part,
                                  const char *excluded, bool is_only_test)
{
    static const char *const misfits[] = {"node configuration is not available",
                                          "Node count specification invalid",
                                          "Memory specification can not be satisfied",
                                          "More processors requested than permitted", NULL};
    static const char *const start[] = {
        "sbatch",   "--parsable",         "--job-name=idr-torch-test",
        "--time=1", "--output=/dev/null", "--wrap=true"};
    enum slurm_reply reply = SLURM_SILENT;
    struct buf words = {0};

    for (size_t i = 0; i < COUNT_OF(start); i++)
        buf_add(&words, start[i], strlen(start[i]) + 1);
    write_request(&words, part);
    if (is_only_test)
        buf_printf(&words, "--test-only%c", '\0');
    else
        buf_printf(&words, "--dependency=afterok:%u,afternotok:%u%c--kill-on-invalid-dep=yes%c",
                   part->id, part->id, '\0', '\0');
    buf_puts(&words, "--exclude=");
    buf_puts(&words, excluded);
    char **command = env_in_front(NULL, &words);
    if (command)
        reply = slurm_ask(output, (const char *const *)command);
    free(command);
    buf_free(&words);
    if (reply == SLURM_AGREES)
        return EXCLUSION_POSSIBLE;
    if (reply == SLURM_SILENT)
        return EXCLUSION_UNANSWERED;
    return text_has_any(buf_text(output), misfits) ? EXCLUSION_IMPOSSIBLE : EXCLUSION_UNTESTED;
}

/*
 * Slurm would take the exclusion, and leave the job pending for ever. So we ask about a job like
 * it. --test-only also refuses while other nodes are drained or down. A real submission does not,
 * so one confirms a refusal, and is cancelled at once.
 */
static enum exclusion test_part(const struct job_part *part, const struct node_set *nodes,
                                struct error *refusal)
{
    struct buf output = {0};
    struct buf unused = {0};
    struct buf excluded = {0};
    enum exclusion result = EXCLUSION_UNANSWERED;

    if (part->is_completing) {
        error_format(refusal, "squeue no longer shows how many nodes the job needs");
        return EXCLUSION_UNTESTED;
    }
    if (write_exclusions(&excluded, part, nodes, &(struct node_set){0}))
        result = submit_copy(&output, part, buf_text(&excluded), true);
    if (result == EXCLUSION_IMPOSSIBLE || result == EXCLUSION_UNTESTED)
        result = submit_copy(&output, part, buf_text(&excluded), false);
    error_format(refusal, "%.*s", (int)strcspn(buf_text(&output), "\n"), buf_text(&output));
    for (char *rest = output.data; result == EXCLUSION_POSSIBLE && rest;) {
        const char *id = strsep(&rest, ";\n");
        if (text_made_of(id, TEXT_DIGITS))
            slurm_ask(&unused, (const char *[]){"scancel", "--name=idr-torch-test", id, NULL});
    }
    buf_free(&unused);
    buf_free(&excluded);
    buf_free(&output);
    return result;
}

enum exclusion slurm_test_exclusion(const struct job *job, const struct node_set *nodes,
                                    struct error *refusal)
{
    enum exclusion result = EXCLUSION_POSSIBLE;

    for (size_t at = 0; result == EXCLUSION_POSSIBLE && at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        struct node_set required = {0};
        node_set_add_list(&required, part->fields[FIELD_REQUIRED]);
        node_set_keep_only(&required, nodes);
        result = required.count ? EXCLUSION_IMPOSSIBLE : test_part(part, nodes, refusal);
        node_set_free(&required);
    }
    return result;
}

enum requeue_answer slurm_requeue(const struct job *job, struct error *err)
{
    static const char *const refusals[] = {"disabled", "permission denied", "Only batch jobs",
                                           NULL};
    /* With "Incomplete" Slurm leaves a job that has ended alone, which a plain requeue revives. */
    const char *running[] = {"scontrol", "requeue", "Incomplete", job->name, NULL};
    const char *ended[] = {"scontrol", "requeue", job->name, NULL};
    enum requeue_answer answer = REQUEUE_NOT_NOW;
    struct buf output = {0};

    if (slurm_ask(&output, job_has_nodes(job) ? running : ended) == SLURM_AGREES)
        answer = REQUEUE_TAKEN;
    else if (text_has_any(buf_text(&output), refusals))
        answer = REQUEUE_REFUSED;
    error_format(err, "%.*s", (int)strcspn(buf_text(&output), "\n"), buf_text(&output));
    buf_free(&output);
    return answer;
}

bool slurm_exclude(const struct job *job, const struct node_set *added,
                   const struct node_set *removed)
{
    bool is_taken = true;

    for (size_t at = 0; at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        struct buf list = {0};
        struct buf output = {0};
        char name[64];
        snprintf(name, sizeof name, "JobId=%s", part->name);
        buf_puts(&list, "ExcNodeList=");
        is_taken &= write_exclusions(&list, part, added, removed) &&
                    slurm_ask(&output, (const char *[]){"scontrol", "update", name, buf_text(&list),
                                                        NULL}) == SLURM_AGREES;
        buf_free(&list);
        buf_free(&output);
    }
    return is_taken;
}
