/*
 * The watcher belongs to no task, so it stays when any of them ends. It is in the step's process
 * group and cgroup, so Slurm suspends it with the step and kills it at the end. It blocks on
 * nothing: not on srun, a supervisor or a stack reader.
 */
#include "watch/task/watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/futex.h"
#include "util/text.h"
#include "watch/task/reports.h"
#include "watch/task/survey.h"

#define TICK_MS 450
/* After this we answer with what the survey has found so far. */
#define SURVEY_MS 15000

/* The slot's counters, as we last saw them. */
struct seen {
    unsigned outputs;
    unsigned matches;
    unsigned moves;
    unsigned signals;
    unsigned question;
    bool has_ended;
};

struct watcher {
    struct node *node;
    char *const *env;
    int signals;
    struct seen *seen;
    struct buf unsent;
    size_t frame_left; /* of the first frame in `unsent` */
    bool link_is_closed;
    bool has_lost_srun;
    /* All times are this stopwatch's, which stands still while the job is suspended. */
    struct stopwatch clock;
    int64_t now;
    int64_t last_progress;
    int64_t last_match;
    int64_t next_activity;
    bool has_activity;
    struct activity activity;
    pid_t survey; /* 0 when none runs */
    int64_t survey_began;
    bool owes_stacks;
    uint32_t serial;
    bool owes_termination;
    int64_t termination_due;
};

static void send_later(struct watcher *w, const struct message_kind *kind, const void *message)
{
    if (!w->link_is_closed)
        message_put(&w->unsent, kind, message);
}

/* One frame at a time, since slurmstepd may send one of its own between any two. */
static void send_now(struct watcher *w)
{
    struct frame frame;

    while (w->unsent.len && !w->link_is_closed) {
        if (!w->frame_left)
            w->frame_left =
                (size_t)frame_find(&frame, w->unsent.data, w->unsent.len, FRAME_BODY_MAX);
        long sent =
            w->unsent.failed ? -1 : io_send_whole(w->node->link.fd, w->unsent.data, w->frame_left);
        if (sent == 0)
            return;
        w->link_is_closed = sent < 0;
        if (sent > 0) {
            w->frame_left -= (size_t)sent;
            buf_consume(&w->unsent, (size_t)sent);
        }
    }
}

static void read_signals(struct watcher *w)
{
    struct board_head *head = board_head(w->node);
    struct signalfd_siginfo signal;

    while (read(w->signals, &signal, sizeof signal) == sizeof signal) {
        head->witnessed[signal.ssi_signo].sender = (pid_t)signal.ssi_pid;
        head->witnessed[signal.ssi_signo].time = clock_now();
    }
    if (w->survey && waitpid(w->survey, NULL, WNOHANG) != 0)
        w->survey = 0;
}

static void begin_survey(struct watcher *w)
{
    if (w->survey)
        return;
    pid_t survey = survey_start(w->node, w->env);
    w->survey_began = w->now;
    /* Without a look, nobody can say that the tasks have stood still. */
    if (survey < 0)
        w->last_progress = w->now;
    else
        w->survey = survey;
}

static void read_link(struct watcher *w)
{
    struct stack_request request;
    struct frame frame;
    enum link_news news = LINK_QUIET;

    while (!w->link_is_closed && (news = link_receive(&w->node->link, &frame, 0)) == LINK_FRAME) {
        if (message_get(&request, &stack_request_message, &frame)) {
            w->owes_stacks = true;
            w->serial = request.serial;
            begin_survey(w);
        } else if (frame.type == FRAME_TERMINATE) {
            /* The signal would move the stacks, and they show who has kept the others waiting. */
            w->owes_termination = true;
            w->termination_due = w->now + LAST_SURVEY_MS;
            begin_survey(w);
        }
    }
    w->link_is_closed |= news == LINK_LOST;
}

static void send_ending(struct watcher *w, uint32_t local_rank, bool still_runs)
{
    struct ending ending;

    report_ending(&ending, w->node, local_rank, still_runs);
    if (w->has_lost_srun)
        ending.flags |= ENDING_LOST_SRUN;
    send_later(w, &ending_message, &ending);
}

/* Returns whether the counter has moved since the last call. */
static bool take_news(unsigned *seen, unsigned counter)
{
    bool is_news = *seen != counter;

    *seen = counter;
    return is_news;
}

static void read_slot(struct watcher *w, uint32_t local_rank)
{
    const struct slot *slot = board_slot(w->node, local_rank);
    struct seen *seen = &w->seen[local_rank];

    if (take_news(&seen->outputs, slot->outputs)) {
        w->last_progress = w->now;
        w->has_activity = true;
    }
    if (take_news(&seen->matches, slot->matches)) {
        w->last_match = w->now;
        w->has_activity = true;
        w->activity.matched = 1;
    }
    if (take_news(&seen->moves, slot->survey.moves))
        w->last_progress = w->now;
    if (take_news(&seen->signals, slot->signals)) {
        send_later(w, &signalled_message,
                   &(struct signalled){w->node->shared.for_root[local_rank].signal});
    }
    if (slot->has_ended && !seen->has_ended) {
        seen->has_ended = true;
        send_ending(w, local_rank, false);
    }
}

static void send_activity(struct watcher *w)
{
    uint32_t period = w->node->shared.data->answer.activity_ms;

    if (!period || !w->has_activity || w->now < w->next_activity || w->unsent.len)
        return;
    send_later(w, &activity_message, &w->activity);
    w->has_activity = false;
    w->activity.matched = 0;
    w->next_activity = w->now + period;
}

/* The counters were read when the survey began, so what it took since is no proof of stillness. */
static uint32_t time_until_survey(const struct watcher *w, int64_t since)
{
    if (since < w->survey_began)
        return (uint32_t)(w->survey_began - since);
    return 0;
}

static void send_stacks(struct watcher *w)
{
    static struct stack_report report;

    w->owes_stacks = false;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++) {
        const struct slot *slot = board_slot(w->node, i);
        if (!board_is_running(slot))
            continue;
        if (slot->survey.is_suspended)
            w->last_progress = w->last_match = w->now;
        /* A survey that is stuck on a hung process must not stop the clock for good. */
        int64_t stuck = w->survey ? w->now - w->survey_began - SURVEY_MS : 0;
        report = (struct stack_report){.serial = w->serial,
                                       .still_ms = time_until_survey(w, w->last_progress - stuck),
                                       .unmatched_ms = (uint32_t)(w->now - w->last_match)};
        report_places(&report, w->node, i);
        send_later(w, &stack_report_message, &report);
    }
}

static void end_tasks(struct watcher *w, bool gently)
{
    struct tree all = tree_read_node();

    board_head(w->node)->watcher_state = WATCHER_ENDING_STEP;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++) {
        const struct slot *slot = board_slot(w->node, i);
        if (!board_is_running(slot))
            continue;
        struct tree tree = tree_below(&all, slot->program);
        if (gently)
            workers_terminate(&slot->survey.workers, &tree);
        else
            tree_signal(&tree, SIGKILL);
        tree_free(&tree);
    }
    tree_free(&all);
}

/* Every task is reported before any is signalled, since one's end makes errors in the others. */
static void terminate(struct watcher *w)
{
    w->owes_termination = false;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++)
        if (board_is_running(board_slot(w->node, i)))
            send_ending(w, i, true);
    send_now(w);
    end_tasks(w, true);
}

/* srun starts the next attempt once we are lost. Two attempts must never write one checkpoint. */
static void end_tasks_if_lost(struct watcher *w)
{
    if (w->has_lost_srun || !w->node->handoff.settings.restarts)
        return;
    w->has_lost_srun = w->link_is_closed || io_silence(w->node->link.fd) >= NODE_LOST_MS;
    if (w->has_lost_srun)
        end_tasks(w, false);
}

/* A supervisor waits for this before it exits, and so before slurmstepd reports that exit. */
static void answer_supervisors(const struct watcher *w)
{
    for (uint32_t i = 0; i < w->node->shared.tasks && (!w->unsent.len || w->link_is_closed); i++) {
        struct slot *slot = board_slot(w->node, i);
        if (atomic_exchange(&slot->answers, w->seen[i].question) != w->seen[i].question)
            futex_wake_all(&slot->answers);
    }
}

/* Returns whether some task has yet to end. */
static bool work(struct watcher *w)
{
    uint32_t tasks = w->node->shared.tasks;
    uint32_t ended = 0;

    w->now = stopwatch_read(&w->clock);
    /* The questions come first, so that an answer covers all that happened before its question. */
    for (uint32_t i = 0; i < tasks; i++)
        w->seen[i].question = board_slot(w->node, i)->questions;
    read_signals(w);
    read_link(w);
    for (uint32_t i = 0; i < tasks; i++) {
        read_slot(w, i);
        ended += w->seen[i].has_ended;
    }
    if (w->owes_stacks && (!w->survey || w->now - w->survey_began >= SURVEY_MS))
        send_stacks(w);
    if (w->owes_termination && (!w->survey || w->now >= w->termination_due))
        terminate(w);
    send_activity(w);
    send_now(w);
    answer_supervisors(w);
    end_tasks_if_lost(w);
    return ended < tasks || (w->unsent.len && !w->link_is_closed);
}

static _Noreturn void run(struct watcher *w)
{
    struct node *node = w->node;
    const int kept[] = {node->link.fd, node->shared.fd, w->signals};

    prctl(PR_SET_NAME, WATCHER_NAME);
    shared_claim_link(&node->shared);
    board_head(node)->watcher_state = WATCHER_STARTED;
    /* The step would not end while we held its first task's output open. */
    process_close_others(kept, COUNT_OF(kept));
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
    io_keep_probing(node->link.fd);
    w->clock = stopwatch_start();
    while (work(w) && shared_owner_lives(&node->shared)) {
        short events = w->unsent.len ? POLLIN | POLLOUT : POLLIN;
        struct pollfd fds[] = {{w->signals, POLLIN, 0},
                               {w->link_is_closed ? -1 : node->link.fd, events, 0}};
        poll(fds, COUNT_OF(fds), TICK_MS);
    }
    /* With slurmstepd gone, srun is about to give this node up. */
    if (!shared_owner_lives(&node->shared) && node->handoff.settings.restarts)
        end_tasks(w, false);
    _exit(EXIT_SUCCESS);
}

pid_t watcher_start(struct node *node, char *const *env)
{
    struct watcher w = {
        .node = node, .env = env, .seen = calloc(node->shared.tasks, sizeof *w.seen)};
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    w.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t child = w.seen && w.signals >= 0 ? fork() : -1;
    if (child == 0)
        run(&w);
    if (child < 0)
        board_head(node)->watcher_state = WATCHER_STARTED;
    if (w.signals >= 0)
        close(w.signals);
    free(w.seen);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child;
}
