#include "cli/inquiry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/step_budget.h"
#include "job/fold.h"
#include "job/slurm_env.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

bool inquiry_read_name(struct step_name *name, char *text)
{
    size_t job = strspn(text, TEXT_DIGITS "_+");

    if (!strspn(text, TEXT_DIGITS) ||
        (text[job] && (text[job] != '.' || !text_made_of(text + job + 1, TEXT_DIGITS))))
        return false;
    name->job = strsep(&text, ".");
    name->step = text_or_empty(text);
    return true;
}

bool inquiry_next_job(char **rest, struct listed_job *job, uint32_t *last_id)
{
    while (*rest) {
        char *line = strsep(rest, "\n");
        text_sanitize(line);
        if (!text_to_u32(strsep(&line, " "), 1, UINT32_MAX, &job->id))
            continue;
        char *name = strsep(&line, " ");
        job->state = strsep(&line, " ");
        job->reason = line;
        if (!line)
            continue;
        /* A step may span all components, whichever of them the user has named. */
        bool is_component = strchr(name, '+');
        job->name = strsep(&name, "+");
        if (is_component)
            job->id = (uint32_t)text_number_after(job->name, "");
        if (is_component && job->id == *last_id)
            continue;
        *last_id = job->id;
        return true;
    }
    return false;
}

static int explain_failure(const struct job *job, const char *output, struct error *err)
{
    const char *ours = strstr(output, MESSAGE_PREFIX);
    const char *slurms = text_or_empty(strstr(output, "error: "));

    if (ours)
        return error_set(err, "%.*s", (int)strcspn(ours, "\n") - (int)strlen(MESSAGE_PREFIX),
                         ours + strlen(MESSAGE_PREFIX));
    return error_set(
        err, "srun --overlap failed in job %s (%.*s); see that its nodes are up, and have %.200s",
        job->name, (int)strcspn(slurms, "\n"), slurms, cli_own_path());
}

int inquiry_ask(struct buf *output, struct node_set *silent, struct node_set *nodes,
                const struct job *job, struct side_step step, struct error *err)
{
    struct node_states states = {0};

    if (nodes->count && step_budget_check(job, err) < 0)
        return -1;
    /* srun would wait for these in vain. */
    slurm_ask_nodes(&states);
    node_set_add_all(&states.silent, &states.down);
    node_set_keep_only(&states.silent, nodes);
    node_set_add_all(silent, &states.silent);
    node_set_remove_all(nodes, silent);
    size_t asked = nodes->count;
    step.program = cli_own_path();
    side_step_run(output, nodes, job, &step);
    step_budget_note(job, output);
    node_set_add_all(silent, nodes);
    bool has_failed = asked && nodes->count == asked;
    node_set_free(nodes);
    node_states_free(&states);
    if (has_failed)
        return explain_failure(job, buf_text(output), err);
    return 0;
}

void inquiry_name_silent(struct buf *out, const struct node_set *silent)
{
    if (!silent->count)
        return;
    node_set_write(out, silent, FOLD_BYTES);
    buf_printf(out, " give%s no answer, and may be down or cut off; see sinfo",
               silent->count > 1 ? "" : "s");
}

struct listed_task *inquiry_list_tasks(size_t *count, const char *step)
{
    enum { PID, JOB, STEP, LOCAL_ID, GLOBAL_ID, COLUMNS };
    const char *own_step = env_get_or(environ, "SLURM_STEP_ID", "");
    const char *command[] = {"scontrol", "listpids", env_get_or(environ, "SLURM_JOB_ID", ""), NULL};
    struct listed_task *tasks = NULL;
    struct buf output = {0};

    *count = 0;
    if (subprocess_run(&output, SIZE_MAX, command, environ, SLURM_ANSWER_MS) == PROCESS_NOT_FOUND)
        exit(cli_fail(EXIT_FAILURE,
                      &(struct error){"a node has no scontrol in PATH; install it there"}));
    for (char *rest = output.data; rest;) {
        char *line = strsep(&rest, "\n");
        const char *words[COLUMNS];
        uint32_t numbers[COLUMNS];
        bool is_task = true;
        for (int i = 0; is_task && i < COLUMNS; i++) {
            words[i] = strtok_r(line, " ", &line);
            is_task = text_to_u32(words[i], 0, STEP_ID_MAX, &numbers[i]);
        }
        if (!is_task || strcmp(words[STEP], own_step) == 0 ||
            (*step && strcmp(words[STEP], step) != 0))
            continue;
        struct listed_task *grown = array_grow(tasks, *count, sizeof *tasks);
        if (!grown)
            break;
        tasks = grown;
        tasks[(*count)++] =
            (struct listed_task){(pid_t)numbers[PID], numbers[STEP], numbers[GLOBAL_ID]};
    }
    buf_free(&output);
    return tasks;
}
