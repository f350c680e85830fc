#include "slurm/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

bool slurm_ask(struct buf *output, const char *const *command)
{
    buf_truncate(output, 0);
    return slurm_run(output, command, SLURM_ANSWER_MS) == EXIT_SUCCESS;
}

static const char *find_field(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    if (!found || text_starts_with(found + strlen(key), "(null)"))
        return "";
    return found + strlen(key);
}

void slurm_get_field(char *value, size_t size, const char *line, const char *key)
{
    const char *found = find_field(line, key);

    snprintf(value, size, "%.*s", (int)strcspn(found, " \n"), found);
}

void slurm_get_nodes(struct node_set *set, const char *line, const char *key)
{
    const char *value = find_field(line, key);
    char *list = strndup(value, strcspn(value, " \n"));

    node_set_add_list(set, text_or_empty(list));
    free(list);
}

bool slurm_ask_config(struct buf *config, int milliseconds)
{
    const char *command[] = {"scontrol", "show", "config", NULL};

    return slurm_run(config, command, milliseconds) == EXIT_SUCCESS;
}

void slurm_get_setting(char *value, size_t size, const char *config, const char *name)
{
    char start[64];

    snprintf(start, sizeof start, "\n%s ", name);
    const char *found = find_field(config, start);
    found += strspn(found, " =");
    if (text_starts_with(found, "(null)"))
        found = "";
    snprintf(value, size, "%.*s", (int)strcspn(found, "\n"), found);
}

void node_states_free(struct node_states *states)
{
    node_set_free(&states->down);
    node_set_free(&states->silent);
    node_set_free(&states->drained);
    node_set_free(&states->with_room);
}

bool slurm_ask_nodes(struct node_states *states)
{
    struct buf output = {0};
    bool has_answered =
        slurm_ask(&output, (const char *[]){"sinfo", "--all", "-h", "-o", "%t %N", NULL});

    node_states_free(states);
    for (char *rest = output.data; has_answered && rest;) {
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
    return has_answered;
}
