/* What a controller gets from its own host, and from its side steps. */
#include <unistd.h>

#include "run/job_output.h"
#include "run/keeper.h"
#include "run/loop.h"
#include "run/on_node.h"
#include "run/owner.h"
#include "world.h"

/* The linker chooses these names. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */

struct owner owner_find_self(void)
{
    return (struct owner){"n0", world.current ? world.current->pid : 0};
}

bool owner_lives(pid_t pid)
{
    for (const struct line *line = world.lines; line < world.lines + world.line_count; line++)
        if (line->pid == pid)
            return line->lives;
    return !pid;
}

void loop_pause(struct controller *c, int milliseconds)
{
    (void)c;
    sleep_for(milliseconds, true);
}

void loop_end_script(struct controller *c)
{
    (void)c;
    if (!world.marks_preempted_jobs)
        violate("only a Slurm that marks preempted jobs needs the script's end");
    if (world.phase == PHASE_RUNS)
        slurm_end_job(BY_SCRIPT);
}

bool loop_release_srun(int code)
{
    (void)code;
    return true;
}

/* The real keeper is started by the first line that has a journal, if the script still runs. */
bool __wrap_keeper_tell(const struct line_end *end, const cJSON *record);
bool __wrap_keeper_tell(const struct line_end *end, const cJSON *record)
{
    (void)record;
    world.has_keeper |= end->has_journal && !world.script_has_ended;
    return world.has_keeper;
}

/* Thousands of forks would take most of the tests' time. */
int __wrap_subprocess_call(struct buf *output, int (*function)(const void *), const void *arg,
                           int limit);
int __wrap_subprocess_call(struct buf *output, int (*function)(const void *), const void *arg,
                           int limit)
{
    int own_output = dup(STDOUT_FILENO);

    (void)output;
    (void)limit;
    dup2(STDIN_FILENO, STDOUT_FILENO);
    int code = function(arg);
    dup2(own_output, STDOUT_FILENO);
    close(own_output);
    return code;
}

bool on_node_sweep(struct node_set *swept, struct node_set *stuck, const struct node_set *nodes,
                   const struct job *job, uint32_t tag)
{
    (void)stuck;
    (void)job;
    (void)tag;
    sleep_for(300, false);
    if (!slurm_is_silent() && draw(4))
        node_set_add_all(swept, nodes);
    return true;
}

bool on_node_check(struct node_set *nodes, const struct job *job, struct node_checks checks,
                   health_taker *take, void *owner)
{
    const struct health health = {.answers[HEALTH_GPU].state = draw(5) ? HEALTH_GOOD : HEALTH_BAD};

    (void)job;
    (void)checks;
    sleep_for(300, false);
    if (slurm_is_silent() || !draw(4))
        return true;
    for (size_t i = 0; i < nodes->count; i++)
        take(owner, nodes->names[i], &health);
    node_set_free(nodes);
    return true;
}

void job_output_keep(size_t number)
{
    (void)number;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
