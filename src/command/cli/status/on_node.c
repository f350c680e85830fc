#include "cli/status/on_node.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/proc.h"
#include "cli/stacks/on_node.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/text.h"
#include "watch/look/reader.h"
#include "watch/task/board.h"

/* A driver that needs longer than this may be hung, and the rest is still worth showing. */
#define GPUS_MS 5000
#define LONG_STILL_SECONDS 20U

/* One step on this node. */
struct local_step {
    uint32_t id;
    struct tree processes;
    struct workers workers;
    struct thread_times threads;
    struct usage usage;
    bool has_gpu[GPU_USES_MAX]; /* by the position among the job's GPUs */
    char command[COMMAND_NAME_SIZE];
    bool is_watched;
    struct bulletin bulletin;
};

static void say_numbers(const char *word, uint32_t step, const void *numbers, size_t size)
{
    struct buf text = {0};

    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        buf_printf(&text, " %u", ((const uint32_t *)numbers)[i]);
    side_step_say(word, "%u%s", step, buf_text(&text));
    buf_free(&text);
}

/*
 * Our own step has all the job's GPUs. Slurm names those of another step by their number on the
 * node, but gives a task that is bound to some of them only a part of that list. Such a step's GPUs
 * are therefore known only if it has as many as the job.
 */
static void find_gpus(struct local_step *step, pid_t program)
{
    struct gpus jobs = {0};
    char list[GPU_IDS_SIZE] = "";
    char text[16] = "";
    uint32_t count = 0;

    TEXT_COPY(jobs.ids, env_get_or(environ, "SLURM_STEP_GPUS", ""));
    jobs.count = text_count_fields(jobs.ids);
    proc_get_variable(text, sizeof text, program, "SLURM_GPUS_ON_NODE");
    proc_get_variable(list, sizeof list, program, "SLURM_STEP_GPUS");
    if (!text_to_u32(text, 1, GPU_USES_MAX, &count))
        return;
    if (count == jobs.count)
        TEXT_COPY(list, jobs.ids);
    if (text_count_fields(list) != count)
        return;
    for (char *rest = list; rest;) {
        int position = gpus_find(&jobs, strsep(&rest, ","));
        if (position >= 0 && position < (int)GPU_USES_MAX)
            step->has_gpu[position] = true;
    }
}

static void name_command(struct local_step *step, pid_t program)
{
    struct buf line = {0};

    proc_read(&line, program, "cmdline");
    char **words = env_in_front(NULL, &line);
    if (!step->command[0])
        program_name(step->command, sizeof step->command, words);
    text_sanitize(step->command);
    free(words);
    buf_free(&line);
}

static void add_task(struct local_step *step, const struct tree *all,
                     const struct listed_task *task)
{
    struct tree tree = stacks_find_program(all, task->pid);
    struct workers workers;

    step->id = task->step;
    if (!step->is_watched)
        step->is_watched = board_read_bulletin(&step->bulletin, task->pid);
    workers_find(&workers, &tree, task->rank);
    /* A container's runtime may have emptied its own environment, so the program's counts too. */
    if (tree.count) {
        name_command(step, workers.items[0].is_python ? workers.items[0].pid : tree.items->pid);
        find_gpus(step, tree.items->pid);
        find_gpus(step, workers.items[0].pid);
    }
    for (uint32_t i = 0; i < workers.count && step->workers.count < WORKERS_MAX; i++)
        step->workers.items[step->workers.count++] = workers.items[i];
    tree_add_all(&step->processes, &tree);
    tree_free(&tree);
}

/* Returns whether the step has stood still here for long. */
static bool say_stillness(const struct local_step *step)
{
    const struct bulletin *bulletin = &step->bulletin;
    const struct usage usage = usage_read(&step->processes, &step->workers);
    uint32_t still = usage_shows_work(&step->usage, &usage) ? 0 : bulletin->still_ms / 1000;
    uint32_t unmatched = bulletin->unmatched_ms / 1000;
    uint32_t long_time = LONG_STILL_SECONDS;

    if (bulletin->stall_seconds && bulletin->stall_seconds < long_time)
        long_time = bulletin->stall_seconds;
    if (bulletin->progress.last_at)
        side_step_say("progress", "%u %u %s", step->id,
                      (uint32_t)((clock_now() - bulletin->progress.last_at) / 1000),
                      bulletin->progress.last);
    if (bulletin->training.last_at)
        side_step_say("step", "%u %u %s", step->id,
                      (uint32_t)((clock_now() - bulletin->training.last_at) / 1000),
                      bulletin->training.last);
    side_step_say("still", "%u %u %u %u", step->id, still, unmatched, long_time);
    return still >= long_time ||
           (bulletin->use.training == TRAINING_HAS_BEGUN && unmatched >= long_time) ||
           (bulletin->use.training == TRAINING_HAS_NOT_BEGUN && unmatched >= long_time && still);
}

static void say_use(struct local_step *step, const struct gpu_uses *gpus)
{
    struct node_use use;

    reader_finish(&use, &step->threads, &step->processes, "");
    if (step->is_watched) {
        use.growth_mb = step->bulletin.use.growth_mb;
        use.training = step->bulletin.use.training;
        use.has_worked = step->bulletin.use.has_worked;
    }
    say_numbers("use", step->id, &use, sizeof use);
    for (uint32_t i = 0; i < gpus->count && i < GPU_USES_MAX; i++)
        if (step->has_gpu[i] && (gpus->items[i].known || gpus->items[i].reasons))
            say_numbers("gpu", step->id, &gpus->items[i], sizeof gpus->items[i]);
    /* Where our own step may have no GPUs, the watcher's last look stands in. */
    for (uint32_t i = 0;
         !gpus->count && step->is_watched && i < step->bulletin.gpus.count && i < GPU_USES_MAX; i++)
        say_numbers("gpu", step->id, &step->bulletin.gpus.items[i], sizeof gpus->items[i]);
}

/* Takes at least LOOK_SPAN_MS. The result is shared with the child that reads it. */
static const struct gpu_uses *read_gpus(void)
{
    static const struct gpu_uses none;
    struct gpu_uses *uses =
        mmap(NULL, sizeof *uses, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct gpus gpus = gpus_read_step(environ);
    struct subprocess child;
    struct buf unused = {0};
    struct nvml nvml;
    pid_t pid = gpus.count && uses != MAP_FAILED ? subprocess_fork(&child) : -1;

    if (pid == 0) {
        if (nvml_open(&nvml, environ) == NVML_SUCCESS)
            gpu_uses_read(uses, &(struct slowdowns){0}, &nvml, &gpus, LOOK_SPAN_MS);
        _exit(EXIT_SUCCESS);
    }
    poll(NULL, 0, LOOK_SPAN_MS);
    if (pid < 0 || subprocess_finish(&child, &unused, 0, GPUS_MS) != EXIT_SUCCESS)
        return &none;
    return uses;
}

void status_answer(char **words)
{
    size_t task_count;
    struct listed_task *tasks = inquiry_list_tasks(&task_count, words[0]);
    struct local_step *steps = calloc(task_count + 1, sizeof *steps);
    struct tree all = tree_read_node();
    size_t count = 0;

    for (size_t i = 0; steps && i < task_count; i++) {
        size_t at = 0;
        while (at < count && steps[at].id != tasks[i].step)
            at++;
        count += at == count;
        add_task(&steps[at], &all, &tasks[i]);
    }
    for (struct local_step *step = steps; step < steps + count; step++) {
        reader_begin(&step->threads, &step->processes);
        step->usage = usage_read(&step->processes, &step->workers);
    }
    const struct gpu_uses *gpus = read_gpus();
    for (struct local_step *step = steps; step < steps + count; step++) {
        say_use(step, gpus);
        side_step_say("command", "%u %s", step->id, step->command);
        bool stands_still = step->is_watched && say_stillness(step);
        for (size_t i = 0; stands_still && i < task_count; i++)
            if (tasks[i].step == step->id)
                stacks_say_task(&all, &tasks[i], 0);
        tree_free(&step->processes);
    }
    tree_free(&all);
    free(steps);
    free(tasks);
}
