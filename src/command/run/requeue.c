/* A run across a requeue, whoever asks for that: its file, the job's exclusions and its output. */
#include <stdlib.h>
#include <unistd.h>

#include "run/job_output.h"
#include "run/parent.h"
#include "run/slurm.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

#define SCRIPT_POLL_MS 5000
/* A run that starts late in a script has had no part in so many requeues. Past that, we wonder. */
#define EARLIER_REQUEUES_MAX 100U

/* Without its file, a run knows only that it cannot have requeued the job more often than Slurm
 * has. */
static void count_as_slurm_does(struct run *run)
{
    run->own_requeues = run->continues = slurm_count_requeues();
}

void requeue_load_run(struct parent *parent)
{
    uint32_t requeues = slurm_count_requeues();
    enum state_news news = STATE_IS_MISSING;

    parent->has_file = parent->job.may_requeue || requeues;
    if (parent->has_file)
        state_file_locate(&parent->file, parent->request.job_id, parent->words);
    /* Job ids come round again, so a job that was never requeued reads nothing. */
    if (requeues)
        news = state_file_load(&parent->file, &parent->run);
    if (news == STATE_IS_DAMAGED) {
        log_line(LOG_ERROR,
                 "%.400s is damaged, so this run has forgotten its earlier attempts; it takes all "
                 "%u requeues so far as its own",
                 parent->file.path, requeues);
        count_as_slurm_does(&parent->run);
    }
    /* The run may be new. But its file may also vanish each time, on a home that is not shared. */
    parent->is_new = news == STATE_IS_MISSING;
    if (parent->is_new && requeues)
        parent->run.own_requeues = requeues - 1;
    if (!parent->run.id[0])
        record_make_run_id(parent->run.id);
    requeue_save_run(parent);
}

void requeue_save_run(struct parent *parent)
{
    struct error err;

    if (!parent->has_file || state_file_save(&parent->file, &parent->run, &err) == 0 ||
        parent->has_said_unwritable)
        return;
    parent->has_said_unwritable = true;
    log_line(
        LOG_ERROR,
        "%s, so after a requeue this run will count every requeue as its own; set XDG_STATE_HOME "
        "to a folder that all nodes share",
        err.text);
    if (parent->is_new)
        count_as_slurm_does(&parent->run);
    parent->is_new = false;
}

void requeue_note_launch(struct parent *parent)
{
    struct run *run = &parent->run;

    if (!parent->is_new)
        return;
    parent->is_new = false;
    run->is_first_srun = parent->attempt.step_id == 0;
    if (!run->is_first_srun && run->own_requeues < EARLIER_REQUEUES_MAX)
        run->own_requeues = 0;
    requeue_save_run(parent);
}

/* The first attempt in a job is number 0. */
static void keep_output(const struct parent *parent)
{
    bool is_over = !parent->srun || parent->attempt.end;
    size_t attempts = parent->run.entry_count + !is_over;

    job_output_keep(attempts ? attempts - 1 : 0);
}

bool requeue_job(struct parent *parent)
{
    struct error err;

    requeue_save_run(parent);
    keep_output(parent);
    if (slurm_requeue(&parent->job, &err) == 0)
        return true;
    if (parent->job.state != JOB_HAS_ENDED)
        log_line(LOG_ERROR, "the job could not be requeued: %s", err.text);
    return false;
}

/* Where the job cannot do without a bad node, it gets that node again, and the step avoids it. */
static void exclude_nodes(struct parent *parent)
{
    const struct node_set *nodes = &parent->run.left_out;
    enum reply can_exclude = parent->situation.can_exclude;

    if (nodes->count && can_exclude != REPLY_NO &&
        (can_exclude == REPLY_YES || slurm_can_exclude(&parent->first_job, nodes)))
        slurm_exclude(&parent->job, nodes);
}

void requeue_leave(struct parent *parent)
{
    requeue_save_run(parent);
    exclude_nodes(parent);
    keep_output(parent);
    /* If we ended now, the script would go on to its next line. */
    child_await_end(parent, true);
    keep_output(parent);
}

static bool script_lives(void)
{
    uint32_t script;

    return text_to_u32(getenv("SLURM_TASK_PID"), 1, INT32_MAX, &script) &&
           kill((pid_t)script, 0) == 0;
}

/*
 * A script may requeue the job itself once srun has ended. So a small process stays until the
 * script's end, and writes the file again if that has happened.
 */
static _Noreturn void stay_for_script(struct parent *parent)
{
    struct pollfd hold = {parent->hold, POLLIN, 0};

    setpgid(0, 0);
    /* A pipe that srun wrote to must see its end now. */
    process_detach(&parent->hold, 1);
    while (poll(&hold, 1, SCRIPT_POLL_MS) == 0 && script_lives())
        continue;
    slurm_ask_job(&parent->job, parent->request.job_id);
    if (parent->job.state == JOB_WAS_REQUEUED || parent->job.state == JOB_IS_PREEMPTED)
        requeue_save_run(parent);
    if (parent->job.state == JOB_WAS_REQUEUED)
        exclude_nodes(parent);
    _exit(EXIT_SUCCESS);
}

void requeue_forget_run(struct parent *parent)
{
    bool may_go_on = parent->run.left_out.count || parent->attempt.signal;

    if (!parent->has_file)
        return;
    state_file_remove(&parent->file);
    if (may_go_on && parent->hold >= 0 && !parent->script_has_ended &&
        job_has_nodes(&parent->job) && fork() == 0)
        stay_for_script(parent);
}
