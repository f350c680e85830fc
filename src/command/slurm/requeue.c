#include "slurm/requeue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

#define VALUE_SIZE 256

static void write_exclusions(struct buf *out, const struct job_part *part,
                             const struct node_set *added, const struct node_set *removed)
{
    struct node_set all = {0};

    slurm_get_nodes(&all, part->line, " ExcNodeList=");
    node_set_remove_all(&all, removed);
    node_set_add_all(&all, added);
    node_set_write(out, &all, 0);
    node_set_free(&all);
}

/* Appends the options with which sbatch asks for what this job has asked for. */
static void write_request(struct buf *words, const char *line)
{
    static const char *const options[][2] = {{" Partition=", "--partition"},
                                             {" Account=", "--account"},
                                             {" QOS=", "--qos"},
                                             {" Features=", "--constraint"},
                                             {" Reservation=", "--reservation"},
                                             {" NumNodes=", "--nodes"},
                                             {" NumTasks=", "--ntasks"},
                                             {" CPUs/Task=", "--cpus-per-task"},
                                             {" MinMemoryNode=", "--mem"},
                                             {" MinMemoryCPU=", "--mem-per-cpu"}};
    static const char *const gpu_options[][2] = {{" TresPerNode=", "--gpus-per-node"},
                                                 {" TresPerTask=", "--gpus-per-task"},
                                                 {" TresPerJob=", "--gpus"}};
    char value[VALUE_SIZE];

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        slurm_get_field(value, sizeof value, line, options[i][0]);
        if (*value && !text_is_one_of(value, "0 N/A"))
            buf_printf(words, "%s=%s%c", options[i][1], value, '\0');
    }
    /* By its release, Slurm writes "gres:gpu:a100:2", "gres/gpu:2" or "cpu=4,gres/gpu:a100=2". */
    for (size_t i = 0; i < COUNT_OF(gpu_options); i++) {
        slurm_get_field(value, sizeof value, line, gpu_options[i][0]);
        char *gpus = strstr(value, "gpu");
        if (!gpus)
            continue;
        gpus[strcspn(gpus, ",")] = '\0';
        if (strchr(gpus, '='))
            *strchr(gpus, '=') = ':';
        gpus = strchr(gpus, ':');
        buf_printf(words, "%s=%s%c", gpu_options[i][1], gpus ? gpus + 1 : "1", '\0');
    }
}

/* Gives sbatch a job like this one, with one more option. Returns whether no nodes fit it. */
static bool is_refused(struct buf *output, const struct job_part *part,
                       const struct node_set *nodes, const char *option)
{
    static const char *const refusals[] = {"node configuration is not available",
                                           "Node count specification invalid",
                                           "Memory specification can not be satisfied",
                                           "More processors requested than permitted", NULL};
    static const char *const start[] = {
        "sbatch",   "--parsable",         "--job-name=idr-torch-test",
        "--time=1", "--output=/dev/null", "--wrap=true"};
    struct buf words = {0};

    for (size_t i = 0; i < COUNT_OF(start); i++)
        buf_add(&words, start[i], strlen(start[i]) + 1);
    write_request(&words, part->line);
    buf_printf(&words, "%s%c--exclude=", option, '\0');
    write_exclusions(&words, part, nodes, &(struct node_set){0});
    char **command = env_in_front(NULL, &words);
    if (command)
        slurm_ask(output, (const char *const *)command);
    free(command);
    buf_free(&words);
    return text_has_any(buf_text(output), refusals);
}

/*
 * Slurm would take the exclusion, and leave the job pending for ever. So we ask about a job like
 * it. --test-only also refuses while other nodes are drained or down. A real submission does not,
 * so one for later confirms a refusal, and is cancelled at once.
 */
static bool part_can_exclude(const struct job_part *part, const struct node_set *nodes)
{
    struct buf output = {0};
    bool is_possible = !is_refused(&output, part, nodes, "--test-only");

    if (is_possible) {
        buf_free(&output);
        return true;
    }
    is_possible = !is_refused(&output, part, nodes, "--begin=now+1hour");
    for (char *rest = output.data; rest;) {
        struct buf unused = {0};
        const char *id = strsep(&rest, ";\n");
        if (text_made_of(id, TEXT_DIGITS))
            slurm_ask(&unused, (const char *[]){"scancel", "--name=idr-torch-test", id, NULL});
        buf_free(&unused);
    }
    buf_free(&output);
    return is_possible;
}

bool slurm_can_exclude(const struct job *job, const struct node_set *nodes)
{
    bool can = true;

    for (size_t at = 0; can && at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        struct node_set required = {0};
        slurm_get_nodes(&required, part->line, " ReqNodeList=");
        node_set_keep_only(&required, nodes);
        can = !required.count && part_can_exclude(part, nodes);
        node_set_free(&required);
    }
    return can;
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

    if (slurm_ask(&output, job_has_nodes(job) ? running : ended))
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
        write_exclusions(&list, part, added, removed);
        is_taken &=
            slurm_ask(&output, (const char *[]){"scontrol", "update", name, buf_text(&list), NULL});
        buf_free(&list);
        buf_free(&output);
    }
    return is_taken;
}
