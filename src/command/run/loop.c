#include "run/loop.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link/hold.h"
#include "record/notify.h"
#include "run/child.h"
#include "run/input.h"
#include "run/job_output.h"
#include "run/order.h"
#include "run/script.h"
#include "run/step.h"
#include "util/clock.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/step/links.h"

/* srun ends the step at a second Ctrl-C within a second, and may then take KillWait to exit. */
#define INTERRUPT_MS 1000

static struct {
    struct controller *controller;
    int signals;
    int hold;
    struct channel srun;
    bool srun_awaits_code;
    struct links links;
    struct input input;
    int64_t interrupted_at; /* by a single Ctrl-C, after which srun runs on */
    bool has_news;          /* the policy must have its say again */
} loop;

/* Signals */

static void take_signal(struct controller *c, const struct signalfd_siginfo *signal)
{
    struct situation *s = &c->situation;
    int number = (int)signal->ssi_signo;
    bool srun_has_it = signal->ssi_code == SI_KERNEL && child_shares_terminal();
    bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    bool has_step = s->is_running && c->step.attempt.step_id != NO_STEP;

    if (number == SIGCHLD || number == SIGPIPE)
        return;
    loop.has_news = true;
    if (number == SIGCONT) {
        s->continued_at = clock_date();
    } else if (number == SIGTERM) {
        if (!s->terminated_at)
            s->terminated_at = clock_date();
        situation_note_signal(s, clock_date());
    } else if (!s->is_run) {
        /* The step is srun's to end, but we must not keep the user waiting for Slurm's answers. */
        s->was_interrupted |= number == SIGINT && !s->is_running;
    } else if (is_warning && !has_step) {
        s->was_warned = true;
        c->plan.signal = (uint32_t)number;
    } else {
        /* At one Ctrl-C srun only shows the tasks' states. */
        if (number == SIGINT && has_step && clock_now() - loop.interrupted_at > INTERRUPT_MS)
            loop.interrupted_at = clock_now();
        else if (!is_warning)
            s->was_interrupted = true;
        if (!srun_has_it)
            child_signal(number);
    }
}

/* The step */

static unsigned handle_event(void *controller, const struct event *event)
{
    unsigned actions = step_handle(controller, event);

    loop.has_news |= actions || event->type == EVENT_SIGNALLED || event->type == EVENT_HANDLERS;
    /* At SIGTERM srun gives the step up, and has Slurm kill what is left. */
    if (actions & ACTION_ABORT)
        child_signal(SIGTERM);
    return actions;
}

static void mark_log(const struct controller *c)
{
    const struct step_brief *brief = &c->step.brief;
    struct buf mark = {0};

    attempt_write_mark(&mark, brief->job_id, brief->step_id, &brief->handoff,
                       c->step.attempt.start);
    if (log_is_on(LOG_NOTICE) && script_has_output_apart(c->situation.script))
        dprintf(STDOUT_FILENO, MESSAGE_PREFIX "%s\n", buf_text(&mark));
    log_lines(LOG_NOTICE, &mark);
}

/* What follows the brief in its frame is srun's environment. */
static void begin_step(struct controller *c, const struct frame *rest)
{
    char **env = env_in_front(NULL, &(struct buf){.data = (char *)rest->body, .len = rest->len});

    for (int fd; (fd = channel_take_descriptor(&loop.srun)) >= 0;)
        close(fd);
    labels_read(&c->labels, c->request.job_id, c->step.brief.command, env);
    free(env);
    step_begin(c);
    if (c->plan.is_later)
        mark_log(c);
}

static void note_end(struct controller *c)
{
    input_end_attempt(&loop.input);
    c->situation.input_is_lost = loop.input.is_lost;
    c->situation.was_interrupted |= clock_now() - loop.interrupted_at <= INTERRUPT_MS;
}

static void end_step(struct controller *c, const struct step_end *end)
{
    if (c->step.has_monitor)
        step_conclude(c, end->code, links_settle(&loop.links));
    else if (c->situation.is_running)
        step_conclude_startup(c, end);
    links_close(&loop.links);
    note_end(c);
    loop.srun_awaits_code = true;
    /* The record of a plain step must be there when srun exits. A run's srun is only our child. */
    if (c->situation.is_run)
        loop_release_srun(c->step.attempt.exit_code);
}

static void take_frame(struct controller *c, struct frame *frame)
{
    static struct step_end end;
    struct step_watch watch;

    if (helper_get(&c->step.brief, sizeof c->step.brief, frame, FRAME_BRIEF)) {
        begin_step(c, frame);
    } else if (helper_get(&watch, sizeof watch, frame, FRAME_WATCH)) {
        loop.links =
            (struct links){.monitor = &c->step.monitor, .handle = handle_event, .owner = c};
        if (step_open_monitor(c, &watch) && links_open(&loop.links, &loop.srun))
            step_note_nodes(c);
        else
            channel_close(&loop.srun);
    } else if (helper_get(&end, sizeof end, frame, FRAME_END)) {
        end_step(c, &end);
    } else if (frame->type == FRAME_REFUSAL) {
        c->situation.has_no_more_steps = true;
    }
}

static void follow_srun(struct controller *c)
{
    struct situation *s = &c->situation;
    int code = 128 + SIGKILL;
    bool has_exited = s->srun_lives && s->is_run && child_has_exited(&code);
    struct frame frame;

    for (; channel_receive(&loop.srun, &frame, 0); loop.has_news = true)
        take_frame(c, &frame);
    if (loop.srun.fd < 0)
        links_close(&loop.links);
    if (s->srun_lives && (has_exited || (!s->is_run && loop.srun.fd < 0))) {
        s->srun_lives = false;
        if (s->is_running)
            step_conclude_without_srun(c, code);
        links_close(&loop.links);
        note_end(c);
        loop.has_news = true;
    }
}

/* The hold */

static void take_call(struct controller *c)
{
    struct situation *s = &c->situation;
    struct channel caller;
    struct frame frame;
    int status;

    if (!hold_accept(loop.hold, &caller, &frame))
        return;
    loop.has_news = true;
    if (!helper_get(&status, sizeof status, &frame, FRAME_SCRIPT_ENDED)) {
        order_take(c, &caller, &frame);
        return;
    }
    s->script_ended_at = clock_date();
    s->script_signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
    situation_note_signal(s, clock_date());
}

/* The loop */

static bool hears_nodes(const struct controller *c)
{
    return loop.links.nodes && c->step.has_monitor;
}

/* Handles what happens next, if that is within `milliseconds`. `fd` may end the wait too. */
static void take_events(struct controller *c, int fd, int milliseconds)
{
    enum { SIGNALS, HOLD, INPUT, CHANNEL, LINKS, CALLERS };
    struct pollfd fds[] = {
        [SIGNALS] = {loop.signals, POLLIN, 0},
        [HOLD] = {loop.hold, POLLIN, 0},
        [INPUT] = input_poll(&loop.input),
        [CHANNEL] = {loop.srun.fd, POLLIN, 0},
        [LINKS] = {hears_nodes(c) ? loop.links.connections.epoll : -1, POLLIN, 0},
        [CALLERS] = {fd, POLLIN, 0}};
    bool needs_ticks = notify_work() || hears_nodes(c);
    struct signalfd_siginfo signal;

    poll(fds, COUNT_OF(fds),
         needs_ticks && milliseconds > LINKS_TICK_MS ? LINKS_TICK_MS : milliseconds);
    while (read(loop.signals, &signal, sizeof signal) == sizeof signal)
        take_signal(c, &signal);
    if (hears_nodes(c))
        links_work(&loop.links);
    follow_srun(c);
    if (fds[HOLD].revents)
        take_call(c);
    if (fds[INPUT].revents)
        input_work(&loop.input);
}

/*
 * Returns false to give the child up: after Ctrl-C nobody needs the answer to a question, and a
 * routine look at the checkpoints must not delay any news.
 */
static bool wait_for_child(int fd, int milliseconds)
{
    struct controller *c = loop.controller;

    take_events(c, fd, milliseconds);
    if (c->is_looking && loop.has_news)
        return false;
    return !c->is_asking || !c->situation.was_interrupted;
}

void loop_pause(struct controller *c, int milliseconds)
{
    int64_t deadline = clock_now() + milliseconds;

    do {
        int64_t left = deadline - clock_now();
        take_events(c, -1, left > 0 && !loop.has_news ? (int)left : 0);
    } while (!loop.has_news && clock_now() < deadline);
    loop.has_news = false;
}

static void open_loop(struct controller *c, sigset_t *first_mask)
{
    static const int numbers[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT, SIGUSR1,
                                  SIGUSR2, SIGCHLD, SIGPIPE, SIGCONT};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, first_mask);
    loop.controller = c;
    loop.signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    loop.hold = hold_open(c->request.job_id, HOLDER_LINE);
    loop.srun.fd = -1;
    input_init(&loop.input, c->request.reads_input);
    c->situation.script = c->request.script;
    subprocess_set_waiter(wait_for_child);
}

void loop_open_run(struct controller *c, char **words)
{
    sigset_t first_mask;

    open_loop(c, &first_mask);
    child_init(c->request.srun, words, &first_mask);
    job_output_find(c->situation.script);
}

void loop_open_step(struct controller *c, const struct channel *srun)
{
    open_loop(c, NULL);
    child_adopt_parent();
    loop.srun = *srun;
}

void loop_launch(struct controller *c)
{
    int input = input_begin_attempt(&loop.input);

    channel_close(&loop.srun);
    loop.srun = child_start(&c->plan, input,
                            (struct resumption){c->checkpoint, c->request.settings.resume});
    if (input >= 0)
        close(input);
}

void loop_send(struct controller *c, unsigned actions)
{
    if (hears_nodes(c))
        links_send(&loop.links, actions);
}

void loop_interrupt(struct controller *c)
{
    struct buf frame = {0};

    /* srun would otherwise report the tasks that it kills as a failed start-up. */
    frame_put_text(&frame, FRAME_TERMINATE, "");
    channel_send(&loop.srun, &frame);
    c->situation.step.is_aborted = true;
    child_signal(SIGTERM);
}

/*
 * The nodes are being killed, so one that has answered lately was not lost. Their connections stay
 * open, since a node that loses its own kills ranks that may still be saving.
 */
void loop_conclude(struct controller *c)
{
    step_conclude(c, 128 + SIGTERM, clock_now() - 3 * IO_PROBE_MS);
    note_end(c);
}

void loop_end_script(struct controller *c)
{
    if (!c->situation.script_ended_at && !script_kill(c->situation.script))
        c->situation.script_ended_at = clock_date();
}

bool loop_release_srun(int code)
{
    struct buf frame = {0};

    if (!loop.srun_awaits_code)
        return false;
    loop.srun_awaits_code = false;
    helper_put(&frame, FRAME_END, &code, sizeof code, NULL);
    channel_send(&loop.srun, &frame);
    return true;
}
