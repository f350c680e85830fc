#include "run/on_node.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "health/reading.h"
#include "slurm/side_step.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/tag.h"
#include "util/text.h"
#include "watch/task/tree.h"

#define SWEEP_WAIT_MS 30000

bool on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag)
{
    struct node_set silent = {0};
    struct buf output = {0};
    struct buf good = {0};
    struct buf bad = {0};
    struct node_line line;
    char number[16];

    snprintf(number, sizeof number, "%u", tag);
    node_set_add_all(&silent, nodes);
    side_step_run(&output, &silent, job,
                  &(struct side_step){.program = COMMAND_PATH,
                                      .words = {"sweep", number},
                                      .milliseconds = SWEEP_WAIT_MS});
    bool had_step = !side_step_lacks_steps(&output);
    for (char *rest = output.data; side_step_next(&rest, &line);)
        if (text_is_one_of(line.word, "good bad"))
            buf_printf(strcmp(line.word, "good") == 0 ? &good : &bad, " %s", line.node);
    node_set_add_list(swept, buf_text(&good));
    node_set_add_list(stuck, buf_text(&bad));
    node_set_free(&silent);
    buf_free(&output);
    buf_free(&good);
    buf_free(&bad);
    return had_step;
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

static struct health read_health(const char *text)
{
    cJSON *answers = cJSON_Parse(text);
    struct health health = {.is_partial = 1};

    for (int source = 0; source < HEALTH_SOURCES; source++) {
        const cJSON *answer = cJSON_GetArrayItem(answers, source);
        health.answers[source].state =
            json_get_number(answer, "state", HEALTH_UNKNOWN) % HEALTH_STATES;
        TEXT_COPY(health.answers[source].text, json_get_text(answer, "text"));
    }
    cJSON_Delete(answers);
    return health;
}

bool on_node_check(struct node_set *nodes, const struct job *job, struct node_checks checks,
                   health_taker *take, void *owner)
{
    struct buf output = {0};
    struct node_line line;

    side_step_run(&output, nodes, job,
                  &(struct side_step){.program = COMMAND_PATH,
                                      .words = {"check", checks.sites, checks.users},
                                      .has_gpus = checks.reads_gpus,
                                      .stays_in_folder = true,
                                      .milliseconds = HEALTH_COMMAND_MS});
    bool had_step = !side_step_lacks_steps(&output);
    for (char *rest = output.data; side_step_next(&rest, &line);) {
        const struct health health = read_health(line.text);
        if (strcmp(line.word, "health") == 0)
            take(owner, line.node, &health);
    }
    buf_free(&output);
    return had_step;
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
    cJSON *answers = cJSON_CreateArray();
    for (int source = 0; source < HEALTH_SOURCES; source++) {
        cJSON *answer = json_set_object(answers, NULL);
        json_set_number(answer, "state", reading.health.answers[source].state);
        json_set_text(answer, "text", reading.health.answers[source].text);
    }
    char *text = cJSON_PrintUnformatted(answers);
    side_step_say("health", "%s", text_or_empty(text));
    free(text);
    cJSON_Delete(answers);
}
