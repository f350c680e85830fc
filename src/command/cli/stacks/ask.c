#include "cli/stacks/ask.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "run/slurm.h"
#include "util/text.h"

#define SRUN_MS 120000

/* One running component or array element of the job. */
struct part {
    const char *id;
    const char *leader;
    const char *component; /* NULL unless the job is heterogeneous */
    struct node_set nodes;
};

static int run_on_nodes(struct buf *output, const struct part *part, const char *step,
                        uint32_t seconds)
{
    char duration[16];
    const struct side_step side_step = {
        .name = "idr-torch-stacks",
        .job = part->component ? part->leader : part->id,
        .component = part->component,
        .nodes = &part->nodes,
        .command = {cli_own_path(), "stacks", "--on-node", part->id, duration, step},
        .milliseconds = SRUN_MS + (int)seconds * 2000};

    snprintf(duration, sizeof duration, "%u", seconds);
    return slurm_run_side_step(output, &side_step);
}

/* Takes the nodes that printed nothing out of `part`. Returns whether all the others finished. */
static bool drop_silent(struct inquiry *inquiry, struct part *part, const struct buf *output)
{
    struct answers answers = {0};
    struct node_set silent = {0};
    char *copy = strdup(buf_text(output));

    answers_read(&answers, copy);
    node_set_add_all(&silent, &part->nodes);
    node_set_remove_all(&silent, &answers.reached);
    node_set_add_all(&inquiry->silent, &silent);
    node_set_remove_all(&part->nodes, &silent);
    bool finished = answers.finished.count == answers.reached.count;
    node_set_free(&silent);
    answers_free(&answers);
    free(copy);
    return finished;
}

static int explain_failure(const struct part *part, const struct buf *output, struct error *err)
{
    const char *ours = strstr(buf_text(output), MESSAGE_PREFIX);
    const char *slurms = text_or_empty(strstr(buf_text(output), "error: "));

    if (ours)
        return error_set(err, "%.*s", (int)strcspn(ours, "\n") - (int)strlen(MESSAGE_PREFIX),
                         ours + strlen(MESSAGE_PREFIX));
    return error_set(
        err, "srun --overlap failed in job %s (%.*s); see that its nodes are up, and have %.200s",
        part->id, (int)strcspn(slurms, "\n"), slurms, cli_own_path());
}

/*
 * srun gives a step up when one of its nodes is dead, and may kill the others before they finish.
 */
static int ask_part(struct inquiry *inquiry, struct part *part, uint32_t seconds, struct error *err)
{
    struct buf output = {0};
    int rc = 0;

    if (run_on_nodes(&output, part, inquiry->step, seconds) != EXIT_SUCCESS) {
        bool finished = drop_silent(inquiry, part, &output);
        if (!finished)
            buf_truncate(&output, 0);
        if (!part->nodes.count ||
            (!finished && run_on_nodes(&output, part, inquiry->step, seconds) != EXIT_SUCCESS))
            rc = explain_failure(part, &output, err);
    }
    buf_puts(&inquiry->output, buf_text(&output));
    buf_free(&output);
    return rc;
}

/* `line` is "ID NAME NODES". */
static int ask_line(struct inquiry *inquiry, char *line, uint32_t seconds, struct error *err)
{
    struct part part = {.id = strsep(&line, " ")};
    struct node_set unusable = {0};
    char *name = strsep(&line, " ");

    part.leader = strsep(&name, "+");
    part.component = name;
    if (!line || !text_made_of(part.id, TEXT_DIGITS))
        return 0;
    node_set_add_list(&part.nodes, line);
    slurm_ask_nodes(&unusable, NULL);
    node_set_keep_only(&unusable, &part.nodes);
    node_set_add_all(&inquiry->silent, &unusable);
    node_set_remove_all(&part.nodes, &inquiry->silent);
    int rc = part.nodes.count ? ask_part(inquiry, &part, seconds, err) : 0;
    node_set_free(&part.nodes);
    node_set_free(&unusable);
    return rc;
}

static bool list_parts(struct buf *lines, const char *job)
{
    const char *command[] = {"squeue", "--me", "-h", "-t", "R", "-o", "%A %i %N", "-j", job, NULL};

    buf_truncate(lines, 0);
    return slurm_run(lines, command, SLURM_ANSWER_MS) == EXIT_SUCCESS && lines->len;
}

int inquiry_ask(struct inquiry *inquiry, uint32_t seconds, struct error *err)
{
    struct buf lines = {0};
    char leader[16];
    int rc = 0;

    answers_free(&inquiry->answers);
    buf_truncate(&inquiry->output, 0);
    bool runs = list_parts(&lines, inquiry->job);
    /* A step may span all components, whichever of them the user has named. */
    if (runs && strchr(lines.data, '+')) {
        snprintf(leader, sizeof leader, "%u", (uint32_t)text_number_after(lines.data, " "));
        runs = list_parts(&lines, leader);
    }
    if (!runs)
        rc = error_set(err, "'%.40s' is not a running job of yours; see squeue --me", inquiry->job);
    for (char *rest = lines.data; rc == 0 && rest;)
        rc = ask_line(inquiry, strsep(&rest, "\n"), seconds, err);
    answers_read(&inquiry->answers, inquiry->output.data);
    buf_free(&lines);
    return rc;
}

void inquiry_free(struct inquiry *inquiry)
{
    answers_free(&inquiry->answers);
    node_set_free(&inquiry->silent);
    buf_free(&inquiry->output);
}
