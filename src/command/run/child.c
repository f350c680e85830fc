/* The parent's srun: starting it, passing signals on, and hearing how its attempt goes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/explain.h"
#include "run/parent.h"
#include "run/slurm.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"
#include "watch/step/conclusion.h"

#define TICK_MS 500
/* Somebody may change the job's time limit, so we ask again this often. */
#define ASK_SECONDS 60
/* srun ends the step at a second Ctrl-C within a second, and may then take KillWait to exit. */
#define INTERRUPT_MS 1000
/* Slurm begins to end a requeued job within this time. */
#define REQUEUE_MS 60000

static _Noreturn void become_srun(const struct parent *parent, pid_t own, int socket, int input)
{
    char number[16];

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != own)
        _exit(EXIT_FAILURE);
    /*
     * proctrack/pgid sends the job's SIGTERM to the script's whole group. srun would answer it by
     * killing the ranks, which have just been told to save.
     */
    if (!parent->shares_group)
        setpgid(0, 0);
    if (input >= 0)
        dup2(input, STDIN_FILENO);
    fcntl(socket, F_SETFD, 0);
    snprintf(number, sizeof number, "%d", socket);
    setenv(RUN_VARIABLE, number, 1);
    sigprocmask(SIG_SETMASK, &parent->first_mask, NULL);
    execv(parent->request.srun, parent->words);
    log_line(LOG_ERROR, "cannot run '%.200s' again (%s); see that Slurm is still installed there",
             parent->request.srun, strerror(errno));
    _exit(EXIT_FAILURE);
}

static void start_srun(struct parent *parent)
{
    int input = input_begin_attempt(&parent->input);
    int ends[2] = {-1, -1};
    struct buf frame = {0};
    pid_t own = getpid();
    pid_t child = -1;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0)
        child = fork();
    if (child == 0)
        become_srun(parent, own, ends[1], input);
    if (child < 0)
        log_line(LOG_ERROR, "cannot start srun (%s); raise 'ulimit -n -u'", strerror(errno));
    else
        parent->srun = child;
    close(ends[1]);
    close(input);
    channel_close(&parent->channel);
    parent->channel.fd = ends[0];
    message_put(&frame, &attempt_plan_message, &parent->plan);
    channel_send(&parent->channel, &frame);
}

static void interrupt(struct parent *parent, int number)
{
    parent->situation.was_interrupted = true;
    if (parent->srun)
        kill(parent->srun, number);
}

/* When Slurm ends the job, the ranks get its SIGTERM themselves, and need their time to save. */
static void take_order_to_end(struct parent *parent, bool may_be_slurms)
{
    if (may_be_slurms && parent->job.state <= JOB_IS_PREEMPTED)
        slurm_ask_job(&parent->job, parent->request.job_id);
    if (!may_be_slurms || parent->job.state <= JOB_RUNS)
        interrupt(parent, SIGTERM);
}

static void take_signal(struct parent *parent, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool srun_has_it = signal->ssi_code == SI_KERNEL && parent->shares_group;

    if (number == SIGCHLD || number == SIGPIPE)
        return;
    if (number == SIGTERM) {
        take_order_to_end(parent, signal->ssi_uid == 0);
        return;
    }
    bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    bool has_step = parent->srun && parent->has_launched && !parent->attempt.end;
    if (is_warning && !has_step) {
        parent->situation.was_warned = true;
        parent->plan.signal = (uint32_t)number;
        return;
    }
    /* At one Ctrl-C srun only shows the tasks' states. */
    if (number == SIGINT && has_step && clock_now() - parent->interrupted_at > INTERRUPT_MS)
        parent->interrupted_at = clock_now();
    else if (!is_warning)
        parent->situation.was_interrupted = true;
    if (parent->srun && !srun_has_it)
        kill(parent->srun, number);
}

static void take_frame(struct parent *parent, const struct frame *frame)
{
    struct signalled signalled;

    if (frame_get_text(frame, FRAME_DETAILS))
        buf_puts(&parent->details, frame->body);
    if (message_get(&parent->attempt, &attempt_message, frame)) {
        parent->has_launched = true;
        requeue_note_launch(parent);
    }
    if (message_get(&signalled, &signalled_message, frame)) {
        parent->has_signal_news = true;
        parent->step_is_told_to_end = signalled.signal;
    }
}

/* Handles what happens next, if that is within `milliseconds`. */
static void take_events(struct parent *parent, int milliseconds)
{
    enum { SIGNALS, HOLD, CHANNEL, INPUT };
    struct pollfd fds[] = {[SIGNALS] = {parent->signals, POLLIN, 0},
                           [HOLD] = {parent->script_has_ended ? -1 : parent->hold, POLLIN, 0},
                           [CHANNEL] = {parent->channel.fd, POLLIN, 0},
                           [INPUT] = input_poll(&parent->input)};
    struct signalfd_siginfo signal;
    struct frame frame;
    int status;

    poll(fds, COUNT_OF(fds), milliseconds);
    if (parent->srun && waitpid(parent->srun, &status, WNOHANG) > 0) {
        parent->srun = 0;
        parent->exit_code = process_exit_code(status);
    }
    while (channel_receive(&parent->channel, &frame, 0))
        take_frame(parent, &frame);
    while (read(parent->signals, &signal, sizeof signal) == sizeof signal)
        take_signal(parent, &signal);
    if (fds[HOLD].revents) {
        parent->script_has_ended = true;
        take_order_to_end(parent, true);
    }
    if (fds[INPUT].revents)
        input_work(&parent->input);
}

/* Under continue=, requeues the job before its time or its GraceTime runs out. */
static void watch_limit(struct parent *parent, int64_t *next_question)
{
    struct situation *s = &parent->situation;
    struct buf line = {0};

    s->now = time(NULL);
    if (!parent->request.continues || s->own_requeue || parent->step_is_told_to_end)
        return;
    bool seems_due = policy_watch_limit(&parent->run, s) != REASON_NONE;
    if (s->now < *next_question - (seems_due || parent->has_signal_news ? ASK_SECONDS - 1 : 0))
        return;
    parent->has_signal_news = false;
    slurm_ask_job(&parent->job, parent->request.job_id);
    *next_question = time(NULL) + ASK_SECONDS;
    take_events(parent, 0);
    enum reason reason = policy_watch_limit(&parent->run, s);
    if (reason == REASON_NONE || parent->attempt.end)
        return;
    const struct run before = parent->run;
    policy_count_requeue(&parent->run, reason);
    explain_continuation(&line, &parent->run, &parent->request, reason);
    log_lines(LOG_ERROR, &line);
    if (requeue_job(parent)) {
        s->own_requeue = reason;
    } else {
        parent->run = before;
        *next_question += ASK_SECONDS;
    }
}

/* A start-up can fail before srun has heard from all nodes, but we may know which it had. */
static void complete_nodes(struct parent *parent)
{
    struct attempt *attempt = &parent->attempt;
    struct node_set all = {0};

    job_add_nodes(&all, &parent->job, 0);
    if (parent->plan.nodes[0])
        TEXT_COPY(attempt->nodes, parent->plan.nodes);
    else if (all.count == attempt->node_count)
        node_set_copy_text(attempt->nodes, sizeof attempt->nodes, &all);
    node_set_free(&all);
}

void child_run(struct parent *parent)
{
    struct attempt *attempt = &parent->attempt;
    int64_t next_question = time(NULL) + ASK_SECONDS;
    int64_t concluded = 0;

    /* The labels and the files stay, for the record of an srun that makes no step. */
    memset(&attempt->end, 0, sizeof *attempt - offsetof(struct attempt, end));
    attempt->step_id = NO_STEP;
    attempt->start = (uint32_t)time(NULL);
    buf_free(&parent->details);
    parent->has_launched = parent->step_is_told_to_end = false;
    parent->exit_code = EXIT_FAILURE;
    start_srun(parent);
    parent->plan.signal = 0;
    while (parent->srun) {
        take_events(parent, TICK_MS);
        if (!attempt->end && parent->srun)
            watch_limit(parent, &next_question);
        if (attempt->end && !concluded)
            concluded = clock_now();
        /* srun concludes before its end only when Slurm is about to kill us both. */
        if (concluded && clock_now() - concluded >= TICK_MS && parent->srun) {
            slurm_ask_job(&parent->job, parent->request.job_id);
            if (parent->job.state >= JOB_WAS_PREEMPTED)
                break;
            concluded = clock_now() + ASK_SECONDS * 1000LL;
        }
    }
    input_end_attempt(&parent->input);
    if (attempt->failed_to_start)
        complete_nodes(parent);
    if (attempt->end)
        parent->exit_code = (int)attempt->exit_code;
    else
        conclude_without_srun(attempt, parent->exit_code);
    if (clock_now() - parent->interrupted_at <= INTERRUPT_MS)
        parent->situation.was_interrupted = true;
}

void child_pause(struct parent *parent, int milliseconds)
{
    int64_t deadline = clock_now() + milliseconds;

    do {
        int64_t left = deadline - clock_now();
        take_events(parent, left > 0 ? (int)left : 0);
    } while (!parent->situation.was_interrupted && clock_now() < deadline);
}

void child_await_end(struct parent *parent, bool of_script)
{
    int64_t deadline = clock_now() + REQUEUE_MS + parent->request.kill_wait * 1000LL;
    int code = parent->exit_code;

    while ((parent->srun || (of_script && !parent->script_has_ended)) && clock_now() < deadline)
        take_events(parent, TICK_MS);
    parent->exit_code = code;
}
