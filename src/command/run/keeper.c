#include "run/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/process.h"
#include "link/hold.h"
#include "record/notify.h"
#include "run/script.h"
#include "slurm/requeue.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/text.h"
#include "watch/brief.h"

#define KEEPER_NAME "idr-torch-job"
#define SCRIPT_POLL_MS 5000
#define POLL_MS 10
/* For a keeper that has its lock and not yet its hold. */
#define START_MS 5000

/* All the script's lines together. */
struct keeper {
    struct line_end lines;
    cJSON *record; /* the last of a line with notify= */
    bool script_has_ended;
    int status;
};

static void add_line(struct keeper *keeper, const struct line_end *end, cJSON *record)
{
    keeper->lines.has_journal |= end->has_journal;
    keeper->lines.has_failed |= end->has_failed;
    keeper->lines.has_told |= end->has_told;
    if (end->brief.notify[0] || !keeper->lines.brief.job_id) {
        keeper->lines.brief = end->brief;
        cJSON_Delete(keeper->record);
        keeper->record = record;
    } else {
        cJSON_Delete(record);
    }
}

/* Returns false if nobody has called in that time. */
static bool take_call(struct keeper *keeper, int hold, int milliseconds)
{
    struct channel caller;
    struct frame frame;
    struct line_end end;

    if (!io_wait(hold, POLLIN, clock_now() + milliseconds))
        return false;
    if (!hold_accept(hold, &caller, &frame))
        return true;
    if (helper_get(&keeper->status, sizeof keeper->status, &frame, FRAME_SCRIPT_ENDED)) {
        keeper->script_has_ended = true;
        return true;
    }
    if (helper_get(&end, sizeof end, &frame, FRAME_LINE_ENDED))
        add_line(keeper, &end, cJSON_ParseWithLength(frame.body, frame.len));
    channel_close(&caller);
    return true;
}

/* The lines that still run hear of the script's end as we do. Slurm's kill bounds this wait. */
static void await_lines(struct keeper *keeper, int hold)
{
    int64_t deadline = clock_now() + SAVING_MS;

    while (clock_now() < deadline && hold_count(keeper->lines.brief.job_id, HOLDER_LINE))
        take_call(keeper, hold, 5 * POLL_MS);
    while (take_call(keeper, hold, 0))
        continue;
}

/* From release 24.05 on, Slurm requeues a job whose script ends within its GraceTime. */
static bool may_run_again(const struct job *job)
{
    return job->state == JOB_WAS_REQUEUED || job->state == JOB_IS_PREEMPTED;
}

void keeper_settle_journal(struct journal *journal, const struct job *job)
{
    struct error unused;

    if (!may_run_again(job)) {
        journal_finish(journal);
        return;
    }
    journal_lock(journal, JOURNAL_WAIT_LONG);
    journal_unlock(journal);
    if (job->state == JOB_WAS_REQUEUED && journal->left_out.count &&
        slurm_test_exclusion(job, &journal->left_out, &unused) == EXCLUSION_POSSIBLE)
        slurm_exclude(job, &journal->left_out, &journal->given_back);
}

/* Returns the event, or NULL if there is nothing to tell. */
static const char *describe_end(struct buf *why, const struct keeper *keeper, const struct job *job)
{
    bool is_requeued = job->state == JOB_WAS_REQUEUED ||
                       (job->state == JOB_IS_PREEMPTED && job->preemption.requeues_at_exit);

    if (keeper->lines.has_told || !keeper->script_has_ended)
        return NULL;
    if (is_requeued)
        return "requeue";
    if (job->state == JOB_HAS_ENDED)
        return "cancelled";
    if (job->state == JOB_TIMED_OUT)
        buf_puts(why, ", time-limit");
    else if (job->state == JOB_WAS_PREEMPTED)
        buf_puts(why, ", preempted");
    else if (keeper->status)
        buf_printf(why, "; its script exited with %d", process_exit_code(keeper->status));
    else if (keeper->lines.has_failed)
        buf_puts(why, "; one of its srun lines failed");
    return why->len ? "failed" : "completed";
}

static void tell_end(const struct keeper *keeper, const struct job *job)
{
    struct buf why = {0};
    struct buf text = {0};
    const char *event = describe_end(&why, keeper, job);

    if (job->name[0])
        buf_printf(&text, "job %s", job->name);
    else
        buf_printf(&text, "job %u", job->id);
    buf_printf(&text, " (%s): %s%s", env_get_or(environ, "SLURM_JOB_NAME", ""),
               text_or_empty(event), buf_text(&why));
    if (event && !text.failed) {
        text_sanitize(text.data);
        notify_start(keeper->lines.brief.notify, event, text.data, keeper->record);
    }
    buf_free(&why);
    buf_free(&text);
}

/* A pipe that srun wrote to must see its end now. */
static void leave_srun(int lock, int hold)
{
    sigset_t all;

    prctl(PR_SET_NAME, KEEPER_NAME);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    subprocess_set_waiter(NULL);
    notify_forget();
    process_detach((int[]){lock, hold}, 2);
}

/*
 * What notify= prints about a failure belongs in the job's log, which only a running script shows.
 */
static void open_log(pid_t script)
{
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, script, "fd/2"), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0 && dup2(fd, STDERR_FILENO) >= 0)
        close(fd);
}

static _Noreturn void keep(struct keeper *keeper, int hold)
{
    struct job job = {.id = keeper->lines.brief.job_id};
    struct journal journal;

    do {
        open_log(keeper->lines.brief.script);
        /* Only a job that still has its nodes shows how many it needs. */
        if (keeper->lines.has_journal && !job.count)
            job_ask(&job);
    } while (
        (take_call(keeper, hold, SCRIPT_POLL_MS) || kill(keeper->lines.brief.script, 0) == 0) &&
        !keeper->script_has_ended);
    await_lines(keeper, hold);
    bool has_answered = job_ask(&job);
    tell_end(keeper, &job);
    if (has_answered && keeper->lines.has_journal) {
        journal_open(&journal, &job, false);
        journal_unlock(&journal);
        keeper_settle_journal(&journal, &job);
        journal_free(&journal);
    }
    notify_finish();
    _exit(EXIT_SUCCESS);
}

/* Takes over `lock`. */
static bool start_keeper(const struct line_end *end, const cJSON *record, int lock)
{
    static struct keeper keeper;
    int hold = hold_open(end->brief.job_id, HOLDER_KEEPER);
    pid_t child = hold >= 0 ? fork() : -1;

    if (child == 0) {
        leave_srun(lock, hold);
        add_line(&keeper, end, cJSON_Duplicate(record, true));
        keep(&keeper, hold);
    }
    close(lock);
    close(hold);
    return child > 0;
}

static bool call_keeper(const struct line_end *end, const cJSON *record)
{
    struct buf frame = {0};
    size_t begun = frame_begin(&frame, FRAME_LINE_ENDED);

    buf_add(&frame, end, sizeof *end);
    if (record)
        json_write(&frame, record);
    frame_end(&frame, begun);
    return hold_tell(end->brief.job_id, HOLDER_KEEPER, &frame);
}

bool keeper_tell(const struct line_end *end, const cJSON *record)
{
    bool needs_keeper = end->has_journal || end->brief.notify[0];
    int64_t deadline = clock_now() + START_MS;

    if (!end->brief.script || (!needs_keeper && !end->has_failed))
        return false;
    while (!call_keeper(end, record)) {
        int lock = needs_keeper ? script_lock(end->brief.script) : -1;
        if (lock >= 0)
            return start_keeper(end, record, lock);
        if (!needs_keeper || errno != EWOULDBLOCK || clock_now() >= deadline)
            return false;
        poll(NULL, 0, POLL_MS);
    }
    return true;
}

/* The script starts only when we have exited, so this keeper is the first, and needs no lock. */
int keeper_main(struct channel *plugin)
{
    static struct line_end start;

    if (brief_receive(plugin, &start.brief, sizeof start.brief))
        start_keeper(&start, NULL, -1);
    return EXIT_SUCCESS;
}
