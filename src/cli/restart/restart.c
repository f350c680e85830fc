/*
 * "idr-torch restart" is srun's own process, between two attempts. It is not for users to call.
 *
 *   idr-torch restart FD SRUN_PATH SRUN_WORD...        after a verdict, which FD holds
 *   idr-torch restart requeued SRUN_PATH SRUN_WORD...  before the first launch in a requeued job
 *
 * srun has blocked the signals that stop a job, so none is lost on the way here.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/restart/policy.h"
#include "cli/restart/relaunch.h"
#include "cli/restart/requeue.h"
#include "job/fold.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/stop_signals.h"
#include "util/text.h"
#include "watch/step/report_file.h"
#include "watch/verdict/record.h"

#define CONTROLLER_MS 300000
#define CONTROLLER_RETRY_MS 5000
/* Slurm gives up on a process that cannot be killed after a minute, unless the site allows more. */
#define OLD_STEP_MS 180000
#define OLD_STEP_POLL_MS 20
#define REQUEUE_MS 60000

struct restart {
    struct attempt last;
    struct buf record;
    struct srun_line line;
    struct past past;
    struct job job;
    struct node_set bad;
    struct node_set busy;  /* on which some step of the job runs */
    struct node_set nodes; /* of the next attempt */
    bool has_signal;
};

static sigset_t stop_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    stop_signals_add(&set);
    return set;
}

/* Returns false once a signal has come. */
static bool pause_for(struct restart *r, int64_t milliseconds)
{
    const sigset_t set = stop_signals();
    int64_t deadline = clock_now() + milliseconds;

    do {
        int64_t left = deadline > clock_now() ? deadline - clock_now() : 0;
        r->has_signal =
            r->has_signal ||
            sigtimedwait(&set, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000}) > 0;
    } while (!r->has_signal && clock_now() < deadline);
    return !r->has_signal;
}

static void become_srun(struct restart *r, const struct node_set *nodes)
{
    const sigset_t set = stop_signals();
    struct buf words = {0};

    relaunch_make_words(&words, &r->line, &r->past, nodes, r->last.tasks);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    relaunch_exec(&r->line, &words, &r->past);
    buf_free(&words);
}

static int read_attempt(struct restart *r, const char *descriptor, struct error *err)
{
    struct buf bytes = {0};
    struct frame frame;
    char path[32];
    uint32_t fd;

    if (!text_to_u32(descriptor, 0, INT32_MAX, &fd))
        return error_set(err, "'restart' is for srun's own use; write srun --idr-torch=restarts=N");
    snprintf(path, sizeof path, "/proc/self/fd/%u", fd);
    int rc = file_read(&bytes, path, KIB * KIB * KIB, err);
    close((int)fd);
    long size = frame_find(&frame, bytes.data, bytes.len, bytes.len);
    if (rc == 0 && (size <= 0 || !message_get(&r->last, &attempt_message, &frame) ||
                    (size_t)r->last.program_words + r->past.added_words >= r->line.count))
        rc = error_set(
            err,
            "srun's verdict cannot be read; install one release of the plugin and the command");
    if (rc == 0 && frame_find(&frame, bytes.data + size, bytes.len - (size_t)size, bytes.len) > 0 &&
        frame_get_text(&frame, FRAME_RECORD))
        buf_puts(&r->record, frame.body);
    r->line.program_words = r->last.program_words;
    buf_free(&bytes);
    return rc;
}

static void write_record(struct restart *r, const char *next)
{
    if (!r->record.len)
        return;
    record_end(&r->record, next);
    report_files_append(r->last.report, r->last.site_report, &r->record);
    buf_free(&r->record);
}

static void stop(struct restart *r, const char *reason)
{
    write_record(r, NULL);
    log_line(LOG_ERROR, "not restarting: %s", reason);
}

static void ask_job(struct restart *r)
{
    int64_t deadline = clock_now() + CONTROLLER_MS;

    do
        job_ask(&r->job, r->last.job_id);
    while (!r->job.is_known && clock_now() < deadline && pause_for(r, CONTROLLER_RETRY_MS));
}

/* Slurm lists a step until its last process has gone. One on a silent node stays for minutes. */
static void await_old_step(struct restart *r)
{
    int64_t deadline = clock_now() + (r->last.has_silent_node ? 0 : OLD_STEP_MS);
    int64_t pause = OLD_STEP_POLL_MS;
    bool is_listed;

    pause_for(r, r->last.wait_ms);
    for (;; pause += pause < CONTROLLER_RETRY_MS ? pause : 0) {
        node_set_free(&r->busy);
        is_listed = job_ask_steps(&r->busy, &r->job, r->last.step_id);
        if (!is_listed || clock_now() >= deadline || !pause_for(r, pause))
            break;
    }
    r->past.has_stale_step |= is_listed;
}

static void add_job_nodes(struct node_set *set, const struct job *job, uint32_t only_part)
{
    for (size_t i = 0; i < job->count; i++)
        if (!only_part || job->parts[i].id == only_part)
            node_set_add_all(set, &job->parts[i].nodes);
}

/* Under --no-kill, Slurm takes a failed node away and kills the step. Nobody has stopped it. */
static bool slurm_took_lost_node(const struct restart *r)
{
    struct node_set gone = {0};
    struct node_set kept = {0};

    node_set_add_list(&gone, r->last.lost);
    add_job_nodes(&kept, &r->job, 0);
    node_set_remove_all(&gone, &kept);
    bool took = gone.count && r->job.is_running;
    node_set_free(&gone);
    node_set_free(&kept);
    return took;
}

static void find_spares(struct node_set *spares, const struct restart *r)
{
    struct node_set taken = {0};

    /* addr= names the master, which may not stay the same. */
    if (relaunch_has_fixed_nodes(&r->line, &r->past) || r->last.has_fixed_master)
        return;
    add_job_nodes(spares, &r->job, r->last.job_id);
    node_set_add_list(&taken, r->last.nodes);
    node_set_add_all(&taken, &r->busy);
    node_set_add_all(&taken, &r->past.left_out);
    relaunch_add_excluded(&taken, &r->line);
    node_set_remove_all(spares, &taken);
    if (spares->count)
        nodes_keep_usable(spares, true);
    node_set_keep_first(spares, r->bad.count);
    node_set_free(&taken);
}

/* Appends "n2, which was lost". */
static void write_bad_nodes(struct buf *out, const struct restart *r, enum policy_action action)
{
    const char *verb = r->bad.count > 1 ? "were" : "was";

    node_set_write(out, &r->bad, FOLD_BYTES);
    if (action == LEAVE_OUT_HARDWARE)
        buf_puts(out, ", where the hardware failed");
    else if (action == LEAVE_OUT_LOST)
        buf_printf(out, ", which %s lost", verb);
    else
        buf_printf(out, ", which %s blamed twice in a row", verb);
}

static void restart_in_place(struct restart *r)
{
    struct node_set all = {0};

    add_job_nodes(&all, &r->job, r->last.job_id);
    /* Left to itself, Slurm might choose other nodes of the job, and a bad one among them. */
    bool names_nodes = r->nodes.count && (all.count > r->nodes.count || r->past.added_words) &&
                       !relaunch_has_fixed_nodes(&r->line, &r->past);
    node_set_free(&all);
    write_record(r, "restart");
    log_line(LOG_ERROR, "restart %u of %u, on the same nodes", r->past.attempt, r->last.restarts);
    become_srun(r, names_nodes ? &r->nodes : NULL);
}

static void restart_on_spares(struct restart *r, const struct node_set *spares, const char *bad)
{
    struct buf names = {0};

    node_set_remove_all(&r->nodes, &r->bad);
    node_set_add_all(&r->nodes, spares);
    r->past.avoids_nodes = 1;
    node_set_write(&names, spares, FOLD_BYTES);
    write_record(r, "restart");
    log_line(LOG_ERROR, "restart %u of %u, with the spare %s in place of %s", r->past.attempt,
             r->last.restarts, buf_text(&names), bad);
    buf_free(&names);
    become_srun(r, &r->nodes);
}

static void requeue_without(struct restart *r, const struct node_set *nodes, const char *names)
{
    struct error err = {""};
    bool is_requeued = requeue_from_step(&r->job, nodes);

    if (!is_requeued && pause_for(r, 0))
        is_requeued = requeue_directly(&r->job, nodes, &err);
    /* The batch script must not go on to its next command meanwhile. */
    if (is_requeued)
        pause_for(r, REQUEUE_MS);
    else if (pause_for(r, 0))
        log_line(LOG_ERROR,
                 "%s; unless squeue shows the job as pending, submit it again with --exclude=%s",
                 err.text, names);
}

static void requeue(struct restart *r, const char *bad)
{
    /* The job gets a new allocation, so what we know of this one's steps no longer holds. */
    const struct past kept = {.attempt = r->past.attempt,
                              .early_error = r->past.early_error,
                              .left_out = r->past.left_out};
    struct buf names = {0};
    struct error err;

    node_set_write(&names, &r->past.left_out, FOLD_BYTES);
    int rc = requeue_check(&r->job, &r->past.left_out, &err);
    if (rc == 0 && past_save(&kept, r->job.parts->id, &err) < 0)
        rc = error_set(&err, "could be requeued for ever, since %s", err.text);
    if (rc < 0) {
        error_format(&err,
                     "no spare node can take the place of %s, and the job %s; submit it again with "
                     "--exclude=%s",
                     bad, err.text, buf_text(&names));
        stop(r, err.text);
    } else {
        write_record(r, "requeue");
        log_line(
            LOG_ERROR,
            "restart %u of %u: requeueing the job, since no spare node can take the place of %s",
            r->past.attempt, r->last.restarts, bad);
        requeue_keep_output(r->past.attempt - 1);
        requeue_without(r, &r->past.left_out, buf_text(&names));
    }
    buf_free(&names);
}

static void leave_out(struct restart *r, enum policy_action action)
{
    struct node_set spares = {0};
    struct buf bad = {0};

    write_bad_nodes(&bad, r, action);
    find_spares(&spares, r);
    if (spares.count == r->bad.count && r->nodes.count)
        restart_on_spares(r, &spares, buf_text(&bad));
    else
        requeue(r, buf_text(&bad));
    node_set_free(&spares);
    buf_free(&bad);
}

/* Returns why the step must not start again, or NULL. Its waits are over when it returns. */
static const char *find_obstacle(struct restart *r, enum policy_action action)
{
    if (action == STOP_SIGNALLED)
        return "the step was stopped or warned by a signal";
    if (action == STOP_USED_UP)
        return "the step has had all that restarts= allows";
    if (action == STOP_SAME_ERROR)
        return "the program has failed twice in a row with the same error, soon after its start, "
               "so a restart will not mend it";
    int64_t began = clock_now();
    if (r->job.is_running)
        await_old_step(r);
    /* After a long wait the job may have been cancelled. */
    if (r->job.is_running && clock_now() - began > CONTROLLER_RETRY_MS)
        ask_job(r);
    if (!pause_for(r, 0))
        return "srun got a signal";
    if (!r->job.is_known)
        return "scontrol gives no answer about the job; see that it is in PATH, and that slurmctld "
               "runs";
    if (r->job.is_running)
        return NULL;
    return "the job is ending, or has been preempted";
}

static void follow_verdict(struct restart *r)
{
    ask_job(r);
    if (slurm_took_lost_node(r))
        r->last.was_stopped = false;
    enum policy_action action = policy_decide(&r->last, &r->past, &r->bad);
    const char *obstacle = find_obstacle(r, action);
    if (obstacle) {
        stop(r, obstacle);
        return;
    }
    policy_remember(&r->past, &r->last, &r->bad);
    node_set_add_list(&r->nodes, r->last.nodes);
    if (action == RESTART_IN_PLACE)
        restart_in_place(r);
    else
        leave_out(r, action);
}

/*
 * Slurm may have killed us between the requeue and the exclusion, and given the job its bad node
 * again. The file forgets the nodes first, so that we try only once more.
 */
static void start_after_requeue(struct restart *r, uint32_t job_id)
{
    struct buf names = {0};
    struct error unused;

    past_load(&r->past, job_id);
    if (r->past.left_out.count)
        job_ask(&r->job, job_id);
    add_job_nodes(&r->nodes, &r->job, 0);
    node_set_keep_only(&r->nodes, &r->past.left_out);
    node_set_add_all(&r->bad, &r->past.left_out);
    node_set_free(&r->past.left_out);
    if (!r->nodes.count || !r->job.is_running || requeue_check(&r->job, &r->bad, &unused) < 0 ||
        past_save(&r->past, job_id, &unused) < 0) {
        become_srun(r, NULL);
        return;
    }
    node_set_write(&names, &r->nodes, FOLD_BYTES);
    log_line(LOG_ERROR, "requeueing the job once more, since Slurm gave it %s again",
             buf_text(&names));
    requeue_without(r, &r->bad, buf_text(&names));
    buf_free(&names);
}

int command_restart(int argc, char **argv)
{
    static struct restart r;
    struct error err;
    uint32_t job_id = 0;

    if (argc < 4)
        return cli_fail(
            EXIT_USAGE,
            &(struct error){"'restart' is for srun's own use; write srun --idr-torch=restarts=N"});
    r.line = (struct srun_line){.path = argv[2], .words = argv + 3, .count = (size_t)argc - 3};
    /* The last srun's helper processes are still our children. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    if (strcmp(argv[1], "requeued") == 0) {
        text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &job_id);
        start_after_requeue(&r, job_id);
        return EXIT_FAILURE;
    }
    past_read(&r.past, getenv(ATTEMPT_VARIABLE));
    if (read_attempt(&r, argv[1], &err) < 0)
        return cli_fail(EXIT_FAILURE, &err);
    follow_verdict(&r);
    return (int)r.last.exit_code;
}
