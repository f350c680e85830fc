#include "slurm/side_step.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/env.h"
#include "util/limits.h"
#include "util/text.h"

#define ANSWER "idr-torch-answer "
/* srun passes a task's output on in pieces of 1024 bytes. */
#define LINE_BYTES 1000
/* What srun may take to start a step. */
#define LAUNCH_MS 30000

bool side_step_is_ours(const struct step_line *step)
{
    return text_is_one_of(
        step->name,
        "idr-torch-sweep idr-torch-check idr-torch-stacks idr-torch-status idr-torch-order");
}

void side_step_say(const char *word, const char *format, ...)
{
    char line[LINE_BYTES];
    int len = snprintf(line, sizeof line, ANSWER "%.200s %s ",
                       env_get_or(environ, "SLURMD_NODENAME", "?"), word);
    va_list args;

    va_start(args, format);
    vsnprintf(line + len, sizeof line - (size_t)len, format, args);
    va_end(args);
    text_sanitize(line);
    dprintf(STDOUT_FILENO, "%s\n", line);
}

bool side_step_next(char **rest, struct node_line *line)
{
    while (*rest) {
        char *text = strsep(rest, "\n");
        if (!text_starts_with(text, ANSWER))
            continue;
        text_sanitize(text);
        text += strlen(ANSWER);
        line->node = strsep(&text, " ");
        line->word = strsep(&text, " ");
        line->text = text;
        if (text)
            return true;
    }
    return false;
}

static void find_nodes_that_said(struct node_set *nodes, const struct buf *output, const char *word)
{
    char *copy = strdup(buf_text(output));
    struct buf list = {0};
    struct node_line line;

    for (char *rest = copy; side_step_next(&rest, &line);)
        if (strcmp(line.word, word) == 0)
            buf_printf(&list, " %s", line.node);
    node_set_add_list(nodes, buf_text(&list));
    buf_free(&list);
    free(copy);
}

/* Half an answer would be counted twice once its node is asked again. */
static void keep_finished(struct buf *kept, struct buf *output, const struct node_set *finished)
{
    for (char *rest = output->data; rest;) {
        const char *line = strsep(&rest, "\n");
        char node[HOST_SIZE];
        parser_get_field(node, sizeof node, line, ANSWER);
        if (!*node || node_set_has(finished, node))
            buf_printf(kept, "%s\n", line);
    }
}

/* Some nodes of one part of a job, which all get the same --gres. */
struct target {
    const struct job *job;
    const struct job_part *part;
    struct node_set nodes;
    const char *gres; /* NULL for what the job has asked for */
};

static void launch(struct buf *output, const struct target *target, const struct side_step *step)
{
    const char *component = strchr(target->part->name, '+');
    struct buf list = {0};
    char group[32];
    char count[16];
    char name[48];
    char id[16];
    char own_id[16];

    snprintf(name, sizeof name, "idr-torch-%s", step->words[0]);
    snprintf(count, sizeof count, "%zu", target->nodes.count);
    /* srun reaches a heterogeneous component only through its leader. */
    snprintf(id, sizeof id, "%u", target->job->parts->id);
    snprintf(own_id, sizeof own_id, "%u", target->part->id);
    node_set_write(&list, &target->nodes, 0);
    /* clang-format off */
    const char *words[40] = {
        "srun", "--jobid", id, "--job-name", name, "--overlap", "--quiet", "-w", buf_text(&list),
        "-N", count, "-n", count, "--ntasks-per-node=1", "--cpus-per-task=1", "--mem=0",
        "--mpi=none", "--kill-on-bad-exit=0", "--wait=0"};
    /* clang-format on */
    const char **next = words;
    while (*next)
        next++;
    if (target->gres) {
        *next++ = "--gres";
        *next++ = target->gres;
    }
    if (component) {
        snprintf(group, sizeof group, "--het-group=%.8s", component + 1);
        *next++ = group;
    }
    if (!step->stays_in_folder)
        *next++ = "--chdir=/";
    *next++ = step->program;
    *next++ = "on-node";
    *next++ = own_id;
    memcpy(next, step->words, sizeof step->words);
    slurm_run(output, words, LAUNCH_MS + step->milliseconds);
    buf_free(&list);
}

/*
 * srun gives a step up when one of its nodes is dead, and may kill the others before they finish.
 * Those are asked once more, without the dead one.
 */
static void ask_target(struct buf *kept, struct node_set *silent, struct target *target,
                       const struct side_step *step)
{
    node_set_keep_only(&target->nodes, silent);
    for (int round = 0; round < 2 && target->nodes.count; round++) {
        struct node_set finished = {0};
        struct buf output = {0};
        launch(&output, target, step);
        find_nodes_that_said(&finished, &output, "done");
        node_set_free(&target->nodes);
        find_nodes_that_said(&target->nodes, &output, "begin");
        node_set_remove_all(&target->nodes, &finished);
        node_set_remove_all(silent, &finished);
        keep_finished(kept, &output, &finished);
        node_set_free(&finished);
        buf_free(&output);
    }
    node_set_free(&target->nodes);
}

static int by_gres(const void *a, const void *b)
{
    return strcmp(((const struct gpu_line *)a)->gres, ((const struct gpu_line *)b)->gres);
}

/*
 * A step that names no GPUs inherits the job's request, and a few nodes cannot meet --gpus=N. So
 * the nodes are asked in groups that have the same number.
 */
static void ask_with_gpus(struct buf *kept, struct node_set *silent, struct target *target,
                          const struct side_step *step)
{
    struct gpu_line *lines = NULL;
    struct buf output = {0};
    struct gpu_line line;
    size_t count = 0;

    slurm_ask(&output, (const char *[]){"scontrol", "--local", "--all", "-d", "show", "job",
                                        target->part->name, NULL});
    char *rest = parser_find_gpu_lines(output.data, target->part->fields[FIELD_NAME]);
    for (struct gpu_line *grown;
         parser_next_gpu_line(&rest, &line) && (grown = array_grow(lines, count, sizeof line));) {
        lines = grown;
        lines[count++] = line;
    }
    if (count)
        qsort(lines, count, sizeof line, by_gres);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct buf list = {0};
        for (; end < count && by_gres(&lines[first], &lines[end]) == 0; end++)
            buf_printf(&list, " %s", lines[end].nodes);
        node_set_add_list(&target->nodes, buf_text(&list));
        target->gres = lines[first].gres;
        ask_target(kept, silent, target, step);
        buf_free(&list);
    }
    /*
     * Under PrivateData=nodes, scontrol does not tell. If the job's request fails, we do without.
     */
    for (int round = 0; !count && round < 2; round++) {
        target->gres = round ? "none" : NULL;
        node_set_add_all(&target->nodes, &target->part->nodes);
        ask_target(kept, silent, target, step);
    }
    free(lines);
    buf_free(&output);
}

uint32_t side_step_find_id(const struct buf *output)
{
    char *copy = strdup(buf_text(output));
    struct node_line line;
    uint32_t highest = 0;

    for (char *rest = copy; side_step_next(&rest, &line);)
        if (strcmp(line.word, "begin") == 0)
            text_to_u32(line.text, highest, UINT32_MAX, &highest);
    free(copy);
    return highest;
}

bool side_step_lacks_steps(const struct buf *output)
{
    return strstr(buf_text(output), "error: Unable to create step") &&
           strstr(buf_text(output), "Step limit reached");
}

void side_step_run(struct buf *output, struct node_set *nodes, const struct job *job,
                   const struct side_step *step)
{
    for (size_t at = 0; at < job->count; at++) {
        const struct job_part *part = &job->parts[at];
        struct target target = {.job = job, .part = part, .gres = "none"};
        if (step->has_gpus && nodes->count) {
            ask_with_gpus(output, nodes, &target, step);
        } else {
            node_set_add_all(&target.nodes, &part->nodes);
            ask_target(output, nodes, &target, step);
        }
    }
}
