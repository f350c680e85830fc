#include "slurm/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum slurm_reply slurm_ask(struct buf *output, const char *const *command)
{
    /* Slurm's words for a call that has not got through, or that it is too busy for. */
    static const char *const failures[] = {
        "Unable to contact", "timed out",     "Zero Bytes",  "ommunication",
        "Connection re",     "standby mode",  "temporarily", "uthenticat",
        "try again",         "rate exceeded", NULL};

    buf_truncate(output, 0);
    int code = slurm_run(output, command, SLURM_ANSWER_MS);
    if (code == EXIT_SUCCESS)
        return SLURM_AGREES;
    if (code == PROCESS_TIMED_OUT || code > 128 || text_has_any(buf_text(output), failures))
        return SLURM_SILENT;
    return SLURM_REFUSES;
}

bool slurm_ask_config(struct buf *config, int milliseconds)
{
    const char *command[] = {"scontrol", "show", "config", NULL};

    return slurm_run(config, command, milliseconds) == EXIT_SUCCESS;
}

static bool release_is_at_least(const char *config, const char *release)
{
    char own[32];

    parser_get_setting(own, sizeof own, config, "SLURM_VERSION");
    return strcmp(own, release) >= 0;
}

bool slurm_marks_preempted_jobs(const char *config)
{
    return release_is_at_least(config, "24.05");
}

/* Older releases show a default here, which they use only for a step that has --gpu-freq. */
bool slurm_steps_reset_gpus(const char *config)
{
    char value[64];

    parser_get_setting(value, sizeof value, config, "GpuFreqDef");
    return *value &&
           (release_is_at_least(config, "23.02") || strcmp(value, "high,memory=high") != 0);
}

void node_states_free(struct node_states *states)
{
    node_set_free(&states->down);
    node_set_free(&states->silent);
    node_set_free(&states->drained);
    node_set_free(&states->with_room);
}

enum slurm_reply slurm_ask_nodes(struct node_states *states)
{
    struct buf output = {0};
    enum slurm_reply reply =
        slurm_ask(&output, (const char *[]){"sinfo", "--all", "-h", "-o", "%t %N", NULL});

    node_states_free(states);
    for (char *rest = output.data; reply == SLURM_AGREES && rest;) {
        char *list = strsep(&rest, "\n");
        const char *state = strsep(&list, " ");
        if (!list)
            continue;
        if (text_starts_with(state, "down"))
            node_set_add_list(&states->down, list);
        if (strchr(state, '*'))
            node_set_add_list(&states->silent, list);
        if (text_starts_with(state, "dr") || text_starts_with(state, "fail"))
            node_set_add_list(&states->drained, list);
        if (text_is_one_of(state, "idle mix mix- plnd"))
            node_set_add_list(&states->with_room, list);
    }
    buf_free(&output);
    return reply;
}
