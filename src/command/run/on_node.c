/* A node answers with one line: "idr-torch-answer NODE", and then a fault, if it has one. */
#include "run/on_node.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "health/reading.h"
#include "run/slurm.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/tag.h"
#include "util/text.h"
#include "watch/task/tree.h"

#define ANSWER "idr-torch-answer "
/* What srun may take to start a step, on top of the step's own work. */
#define LAUNCH_MS 30000
#define SWEEP_WAIT_MS 30000

static void answer(const char *fault)
{
    printf(ANSWER "%s %s\n", env_get_or(environ, "SLURMD_NODENAME", ""), fault);
}

/* Adds the nodes that answered with no fault to `good`. Appends "NODE FAULT" lines for the others.
 */
static void read_answers(struct node_set *good, struct buf *faults, struct buf *output)
{
    struct buf list = {0};

    for (char *rest = output->data; rest;) {
        char *line = strsep(&rest, "\n");
        if (!text_starts_with(line, ANSWER))
            continue;
        line += strlen(ANSWER);
        const char *node = strsep(&line, " ");
        if (!line || !*line)
            buf_printf(&list, "%s%s", list.len ? "," : "", node);
        else if (faults)
            buf_printf(faults, "%s %s\n", node, line);
    }
    node_set_add_list(good, buf_text(&list));
    buf_free(&list);
    buf_free(output);
}

void on_node_sweep(struct node_set *nodes, const struct job *job, uint32_t tag)
{
    struct node_set clear = {0};
    struct buf output = {0};
    char number[16];

    snprintf(number, sizeof number, "%u", tag);
    slurm_run_in_job(&output, job,
                     (struct side_step){.name = "idr-torch-sweep",
                                        .nodes = nodes,
                                        .command = {COMMAND_PATH, "on-node", "sweep", number},
                                        .milliseconds = LAUNCH_MS + SWEEP_WAIT_MS});
    read_answers(&clear, NULL, &output);
    node_set_remove_all(nodes, &clear);
    node_set_free(&clear);
}

static int sweep(uint32_t tag)
{
    int64_t deadline = clock_now() + SWEEP_WAIT_MS;
    size_t left;

    while ((left = tree_kill_tagged(tag, NULL, NULL)) && clock_now() < deadline)
        poll(NULL, 0, READING_POLL_MS);
    answer(left ? "some processes do not die" : "");
    return EXIT_SUCCESS;
}

static void reject_spare(struct node_set *bad, const char *node, const char *fault)
{
    struct node_set one = {0};

    log_line(LOG_ERROR, "%.64s is no spare, since it failed its check: %s", node, fault);
    node_set_add_list(&one, node);
    node_set_add_all(bad, &one);
    node_set_free(&one);
}

void on_node_check(struct node_set *nodes, const struct job *job, const struct run_request *request,
                   struct node_set *bad)
{
    struct node_set good = {0};
    struct buf faults = {0};
    struct buf output = {0};

    slurm_run_in_job(&output, job,
                     (struct side_step){.name = "idr-torch-check",
                                        .nodes = nodes,
                                        .is_like_job = true,
                                        .command = {COMMAND_PATH, "on-node", "check",
                                                    request->site_node_check, request->node_check},
                                        .milliseconds = LAUNCH_MS + HEALTH_COMMAND_MS});
    read_answers(&good, &faults, &output);
    for (char *rest = faults.data; rest && *rest;) {
        char *fault = strsep(&rest, "\n");
        const char *node = strsep(&fault, " ");
        reject_spare(bad, node, fault);
    }
    buf_free(&faults);
    node_set_keep_only(nodes, &good);
    node_set_free(&good);
}

/* A spare's ports have no earlier state to be compared with, so they are not read. */
static int check(const char *site_check, const char *user_check)
{
    static struct reading reading;
    const struct gpus gpus = gpus_read_step(environ);

    reading_start(&reading, &(struct reading_plan){&gpus, NULL, site_check, user_check, environ},
                  clock_now());
    while (reading_work(&reading, clock_now()))
        poll(NULL, 0, READING_POLL_MS);
    enum health_source fault = health_find_fault(&reading.health);
    answer(fault == HEALTH_SOURCES ? "" : reading.health.answers[fault].text);
    return EXIT_SUCCESS;
}

int on_node_main(int count, char **words)
{
    uint32_t tag;

    if (count == 2 && strcmp(words[0], "sweep") == 0 && text_to_u32(words[1], 1, UINT32_MAX, &tag))
        return sweep(tag_for_node(tag, env_get_or(environ, "SLURMD_NODENAME", "")));
    if (count == 3 && strcmp(words[0], "check") == 0)
        return check(words[1], words[2]);
    log_line(LOG_ERROR, "'on-node' is for srun's own use; write srun --idr-torch=restarts=N");
    return EXIT_FAILURE;
}
