#include "run/on_node.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "health/reading.h"
#include "slurm/side_step.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/tag.h"
#include "util/text.h"
#include "watch/task/tree.h"

#define SWEEP_WAIT_MS 30000

/* Each node says "good", or "bad" and why. */
static void sort_nodes(struct node_set *good, struct node_set *bad, struct buf *output,
                       bool tells_why)
{
    struct buf lists[2] = {{0}};
    struct node_line line;

    for (char *rest = output->data; side_step_next(&rest, &line);) {
        bool is_bad = strcmp(line.word, "bad") == 0;
        if (is_bad || strcmp(line.word, "good") == 0)
            buf_printf(&lists[is_bad], " %s", line.node);
        if (is_bad && tells_why)
            log_line(LOG_ERROR, "%.64s is no spare, since it failed its check: %s", line.node,
                     line.text);
    }
    node_set_add_list(good, buf_text(&lists[0]));
    node_set_add_list(bad, buf_text(&lists[1]));
    buf_free(&lists[0]);
    buf_free(&lists[1]);
    buf_free(output);
}

void on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag)
{
    struct node_set silent = {0};
    struct buf output = {0};
    char number[16];

    snprintf(number, sizeof number, "%u", tag);
    node_set_add_all(&silent, nodes);
    side_step_run(&output, &silent, job,
                  &(struct side_step){.program = COMMAND_PATH,
                                      .words = {"sweep", number},
                                      .milliseconds = SWEEP_WAIT_MS});
    sort_nodes(swept, stuck, &output, false);
    node_set_free(&silent);
}

void on_node_answer_sweep(char **words)
{
    uint32_t tag = tag_for_node((uint32_t)text_number_after(words[0], ""),
                                env_get_or(environ, "SLURMD_NODENAME", ""));
    int64_t deadline = clock_now() + SWEEP_WAIT_MS;
    size_t left;

    while ((left = tree_kill_tagged(tag, NULL, NULL)) && clock_now() < deadline)
        poll(NULL, 0, READING_POLL_MS);
    side_step_say(left ? "bad" : "good", "%zu processes are left", left);
}

void on_node_check(struct node_set *good, struct node_set *bad, struct node_set *nodes,
                   const struct job *job, struct node_checks checks)
{
    struct buf output = {0};

    side_step_run(&output, nodes, job,
                  &(struct side_step){.program = COMMAND_PATH,
                                      .words = {"check", checks.sites, checks.users},
                                      .has_gpus = true,
                                      .stays_in_folder = true,
                                      .milliseconds = HEALTH_COMMAND_MS});
    sort_nodes(good, bad, &output, true);
}

/* A spare's ports have no earlier state to be compared with, so they are not read. */
void on_node_answer_check(char **words)
{
    static struct reading reading;
    const struct gpus gpus = gpus_read_step(environ);

    reading_start(&reading,
                  &(struct reading_plan){.gpus = &gpus,
                                         .bound_gpus = gpus.count,
                                         .site_check = words[0],
                                         .user_check = words[1],
                                         .env = environ},
                  clock_now());
    while (reading_work(&reading, clock_now()))
        poll(NULL, 0, READING_POLL_MS);
    enum health_source fault = health_find_fault(&reading.health);
    if (fault == HEALTH_SOURCES)
        side_step_say("good", "%s", "");
    else
        side_step_say("bad", "%s", reading.health.answers[fault].text);
}
