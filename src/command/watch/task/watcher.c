/*
 * The watcher belongs to no task, so it stays when any of them ends. It is a child of slurmstepd,
 * which reaps it. It blocks on nothing: not on srun, a supervisor, a stack reader or a driver.
 */
#include "watch/task/watcher.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/futex.h"
#include "util/tag.h"
#include "util/text.h"
#include "watch/task/idle.h"
#include "watch/task/looking.h"
#include "watch/task/node_health.h"
#include "watch/task/reports.h"
#include "watch/task/survey.h"

#define TICK_MS 450
/* After this we answer with what the survey has found so far. */
#define SURVEY_MS 15000
#define TRAINING_REPORTS_PER_LOOK 12
#define LINGER_MS 1000
#define LINGER_POLL_MS 5

/* The slot's counters, as we last saw them. */
struct seen {
    unsigned outputs;
    unsigned matches;
    unsigned blocks;
    unsigned moves;
    unsigned question;
    bool has_ended;
};

struct watcher {
    struct node_part *node;
    char *const *env;
    struct seen *seen;
    struct outbox outbox;
    struct node_health health;
    int signals;
    bool is_told_to_end; /* by Slurm's SIGTERM or SIGINT */
    bool has_trouble;    /* the step is not simply finishing */
    bool has_lost_srun;
    /* All times are this stopwatch's, which stands still while the job is suspended. */
    struct stopwatch clock;
    int64_t now;
    int64_t last_progress;
    int64_t last_match;
    int64_t next_activity;
    bool has_activity;
    bool has_sent_match;
    struct activity activity;
    pid_t survey; /* 0 when none runs */
    int64_t survey_began;
    bool owes_stacks;
    uint32_t serial;
    bool owes_termination;
    bool has_terminated;
    int64_t termination_due;
    struct looking looking;
    int64_t sent_progress_at;
    int64_t printed_at; /* by clock_now() */
    bool has_new_output;
    int64_t next_training;
    struct idle idle;
    enum idleness idleness; /* as srun knows it */
};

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

static void kill_tasks(struct watcher *w)
{
    struct tree all = tree_read_node();

    w->has_trouble = true;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++) {
        const struct slot *slot = board_slot(w->node, i);
        struct tree tree =
            board_is_running(slot) ? tree_below(&all, slot->program) : (struct tree){0};
        tree_signal(&tree, SIGKILL);
        tree_free(&tree);
    }
    tree_free(&all);
}

static void signal_tasks(struct watcher *w, int number, int purpose)
{
    w->has_trouble = true;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++) {
        const struct slot *slot = board_slot(w->node, i);
        if (!board_is_running(slot))
            continue;
        /* A supervisor that somebody has stopped would not pass the signal on. */
        sigqueue(slot->supervisor, SIGCONT, (union sigval){0});
        sigqueue(slot->supervisor, number, (union sigval){.sival_int = purpose});
    }
}

static void read_link(struct watcher *w)
{
    struct stack_request request;
    struct signalled order;
    struct frame frame;
    enum link_news news = LINK_QUIET;

    while (!w->outbox.is_closed && (news = link_receive(&w->node->link, &frame, 0)) == LINK_FRAME) {
        if (message_get(&request, &stack_request_message, &frame)) {
            w->owes_stacks = true;
            w->serial = request.serial;
            begin_survey(w);
        } else if (frame.type == FRAME_TERMINATE) {
            /* The signal would move the stacks, and they show who has kept the others waiting. */
            w->owes_termination = true;
            w->termination_due = w->now + LAST_SURVEY_MS;
            begin_survey(w);
        } else if (message_get(&order, &signalled_message, &frame)) {
            signal_tasks(w, (int)order.signal, SIGNAL_ASKS_TO_SAVE);
        } else if (frame.type == FRAME_ASK_HANDLERS) {
            const struct handlers handlers = report_handlers(w->node, w->printed_at);
            outbox_add(&w->outbox, &handlers_message, &handlers);
        } else if (frame.type == FRAME_KILL) {
            kill_tasks(w);
        } else if (frame.type == FRAME_ASK_HEALTH) {
            w->has_trouble = true;
            node_health_start(&w->health, w->now);
        } else if (frame_get_text(&frame, FRAME_HEALTH_RULING)) {
            node_health_take_ruling(&w->health, frame.body);
        }
    }
    w->outbox.is_closed |= news == LINK_LOST;
}

static void send_progress(struct watcher *w)
{
    const struct progress_lines *lines = &board_head(w->node)->bulletin.progress;
    struct progress_report report = {.first_age =
                                         (uint32_t)((clock_now() - lines->first_at) / 1000),
                                     .last_age = (uint32_t)((clock_now() - lines->last_at) / 1000)};

    if (lines->last_at == w->sent_progress_at)
        return;
    w->sent_progress_at = lines->last_at;
    TEXT_COPY(report.first, lines->first);
    TEXT_COPY(report.last, lines->last);
    outbox_add(&w->outbox, &progress_message, &report);
}

static void send_training(struct watcher *w)
{
    if (!w->has_new_output)
        return;
    const struct training_report report = report_training(w->node);
    outbox_add(&w->outbox, &training_message, &report);
    w->has_new_output = false;
    w->next_training = w->now + look_period_ms() / TRAINING_REPORTS_PER_LOOK;
}

static void send_ending(struct watcher *w, uint32_t local_rank, bool still_runs)
{
    struct ending ending;

    send_progress(w);
    send_training(w);
    report_ending(&ending, w->node, local_rank, still_runs);
    if (w->has_lost_srun)
        ending.flags |= ENDING_LOST_SRUN;
    outbox_add(&w->outbox, &ending_message, &ending);
    if (ending.cause.kind == FAULT_HARDWARE && ending.code)
        TEXT_COPY(w->node->shared.data->fault, ending.cause.text);
    w->has_trouble |= ending.code != 0;
    /* srun is about to ask, and by then this may have been the node's last task. */
    if (ending.code && !w->is_told_to_end && !w->node->brief.handoff.settings.only_records)
        node_health_start(&w->health, w->now);
}

/* Returns whether the counter has moved since the last call. */
static bool take_news(unsigned *seen, unsigned counter)
{
    bool is_news = *seen != counter;

    *seen = counter;
    return is_news;
}

static void send_signals(struct watcher *w, uint64_t signals, enum reception reception)
{
    for (uint32_t number = SIGNAL_NUMBERS - 1; signals && number > 0; number--) {
        if (!(signals & SIGNAL_BIT(number)))
            continue;
        outbox_add(&w->outbox, &signalled_message, &(struct signalled){number, reception});
        w->is_told_to_end |= number == SIGTERM || number == SIGINT;
    }
}

static void read_slot(struct watcher *w, uint32_t local_rank)
{
    struct slot *slot = board_slot(w->node, local_rank);
    struct seen *seen = &w->seen[local_rank];
    /* A supervisor notes its signals before its end, so they are read in the other order. */
    bool has_ended = slot->has_ended;

    /* The last lines of heavy output are read only at the end. */
    w->has_new_output |= has_ended && !seen->has_ended && slot->outputs;
    if (take_news(&seen->outputs, slot->outputs)) {
        w->last_progress = w->now;
        w->printed_at = clock_now();
        w->has_activity = w->has_new_output = true;
    }
    if (take_news(&seen->matches, slot->matches)) {
        w->last_match = w->now;
        w->has_activity = true;
        w->activity.matched = 1;
    }
    progress_merge(&board_head(w->node)->bulletin.progress, &slot->progress);
    /* A rank that waits until somebody reads its output has not stalled. */
    if (take_news(&seen->blocks, slot->blocks))
        w->last_progress = w->last_match = w->now;
    if (take_news(&seen->moves, slot->survey.moves))
        w->last_progress = w->now;
    for (uint32_t reception = 0; reception < RECEPTIONS; reception++)
        send_signals(w, atomic_exchange(&slot->signals[reception], 0), reception);
    if (has_ended && !seen->has_ended) {
        seen->has_ended = true;
        send_ending(w, local_rank, false);
    }
}

static void send_activity(struct watcher *w)
{
    uint32_t period = w->node->shared.data->answer.activity_ms;
    bool is_due = period && w->has_activity && w->now >= w->next_activity;
    bool is_first_match = w->activity.matched && !w->has_sent_match;

    if ((!is_due && !is_first_match) || outbox_is_busy(&w->outbox))
        return;
    w->has_sent_match |= w->activity.matched;
    outbox_add(&w->outbox, &activity_message, &w->activity);
    send_progress(w);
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
        outbox_add(&w->outbox, &stack_report_message, &report);
    }
}

/* Every task is reported before any is signalled, since one's end makes errors in the others. */
static void terminate(struct watcher *w)
{
    w->owes_termination = false;
    for (uint32_t i = 0; i < w->node->shared.tasks; i++)
        if (board_is_running(board_slot(w->node, i)))
            send_ending(w, i, true);
    outbox_send(&w->outbox);
    signal_tasks(w, SIGTERM, SIGNAL_FOLLOWS_FAILURE);
    w->has_terminated = true;
    w->idle = (struct idle){0};
}

static void send_idleness(struct watcher *w)
{
    enum idleness idleness = IDLE_NOT;

    if (!w->has_trouble || !w->node->brief.handoff.tag)
        return;
    if (idle_look(&w->idle, w->node, w->now))
        idleness = w->has_terminated ? IDLE_AFTER_SIGTERM : IDLE_IN_GRACE;
    if (idleness != w->idleness)
        outbox_add(&w->outbox, &idle_message, &(struct idle_report){idleness});
    w->idleness = idleness;
}

static bool is_supervisor(pid_t pid, const void *node)
{
    for (uint32_t i = 0; i < ((const struct node_part *)node)->shared.tasks; i++)
        if (board_slot(node, i)->supervisor == pid)
            return true;
    return false;
}

/* In a run, kills all that the programs have left, and returns how much that was. */
static size_t sweep(const struct watcher *w)
{
    if (!w->node->brief.handoff.tag)
        return 0;
    return tree_kill_tagged(tag_for_node(w->node->brief.handoff.tag, w->node->brief.name),
                            is_supervisor, w->node);
}

/* srun starts the next attempt once we are lost. Two attempts must never write one checkpoint. */
static void end_tasks_if_lost(struct watcher *w)
{
    if (w->has_lost_srun || !w->node->brief.handoff.tag)
        return;
    w->has_lost_srun = w->outbox.is_closed || io_silence(w->node->link.fd) >= NODE_LOST_MS;
    if (w->has_lost_srun) {
        /* This node's silence is its fault, so it need not be read. */
        w->is_told_to_end = true;
        kill_tasks(w);
        sweep(w);
    }
}

static void write_bulletin(const struct watcher *w)
{
    const struct settings *settings = &w->node->brief.handoff.settings;
    struct bulletin *bulletin = &board_head(w->node)->bulletin;

    TEXT_COPY(bulletin->release, PACKAGE_VERSION);
    bulletin->still_ms = (uint32_t)(w->now - w->last_progress);
    bulletin->unmatched_ms = (uint32_t)(w->now - w->last_match);
    bulletin->stall_seconds = settings->stall;
    bulletin->training = report_training_lines(w->node);
    if (settings->progress[0])
        bulletin->use.training =
            bulletin->progress.last_at ? TRAINING_HAS_BEGUN : TRAINING_HAS_NOT_BEGUN;
}

/* A supervisor waits for this before it exits, and so before slurmstepd reports that exit. */
static void answer_supervisors(const struct watcher *w)
{
    for (uint32_t i = 0; i < w->node->shared.tasks && !outbox_is_busy(&w->outbox); i++) {
        struct slot *slot = board_slot(w->node, i);
        if (atomic_exchange(&slot->answers, w->seen[i].question) != w->seen[i].question)
            futex_wake_all(&slot->answers);
    }
}

/* One that has exited counts until slurmstepd has reaped it. */
static bool has_supervisor(const struct node_part *node)
{
    for (uint32_t i = 0; i < node->shared.tasks; i++) {
        pid_t supervisor = board_slot(node, i)->supervisor;
        if (supervisor && kill(supervisor, 0) == 0)
            return true;
    }
    return false;
}

/* Returns how long we may sleep, in milliseconds, or -1 once there is nothing more to do. */
static int work(struct watcher *w)
{
    uint32_t tasks = w->node->shared.tasks;
    /* These come first, so that an answer covers all that happened before its question. */
    bool has_work = board_has_work(w->node);

    w->now = stopwatch_read(&w->clock);
    for (uint32_t i = 0; i < tasks; i++)
        w->seen[i].question = board_slot(w->node, i)->questions;
    read_signals(w);
    read_link(w);
    for (uint32_t i = 0; i < tasks; i++) {
        read_slot(w, i);
        w->has_trouble |= !has_work && !board_slot(w->node, i)->is_done;
    }
    if (w->owes_stacks && (!w->survey || w->now - w->survey_began >= SURVEY_MS))
        send_stacks(w);
    if (w->owes_termination && (!w->survey || w->now >= w->termination_due))
        terminate(w);
    bool awaits_health = node_health_work(&w->health, &w->outbox, w->now);
    send_activity(w);
    send_idleness(w);
    write_bulletin(w);
    looking_work(&w->looking, w->node, &w->outbox, w->now);
    if (w->now >= w->next_training && !outbox_is_busy(&w->outbox))
        send_training(w);
    outbox_send(&w->outbox);
    answer_supervisors(w);
    end_tasks_if_lost(w);
    if (awaits_health && (has_work || has_supervisor(w->node)))
        return READING_POLL_MS;
    if (has_work || (outbox_is_busy(&w->outbox) && has_supervisor(w->node)))
        return TICK_MS;
    return -1;
}

static void run(struct watcher *w)
{
    struct node_part *node = w->node;

    io_keep_probing(node->link.fd);
    w->clock = stopwatch_start();
    for (int sleep; (sleep = work(w)) >= 0 && shared_owner_lives(&node->shared);) {
        short events = outbox_is_busy(&w->outbox) ? POLLIN | POLLOUT : POLLIN;
        struct pollfd fds[] = {{w->signals, POLLIN, 0},
                               {w->outbox.is_closed ? -1 : node->link.fd, events, 0}};
        poll(fds, COUNT_OF(fds), sleep);
    }
    looking_stop(&w->looking);
    /* With slurmstepd gone, srun is about to give this node up. */
    w->has_trouble |= w->is_told_to_end || !shared_owner_lives(&node->shared);
    for (int64_t deadline = clock_now() + SWEEP_MS;
         w->has_trouble && sweep(w) && clock_now() < deadline;)
        poll(NULL, 0, READING_POLL_MS);
    board_head(node)->watcher_state = WATCHER_DONE;
    futex_wake_all(&board_head(node)->watcher_state);
    /* If slurmstepd reaped us before the last task, it would sleep for 100 ms before it went on. */
    for (int64_t deadline = clock_now() + LINGER_MS;
         has_supervisor(node) && clock_now() < deadline;)
        poll(NULL, 0, LINGER_POLL_MS);
}

int watcher_main(struct channel *plugin)
{
    static struct node_part node;
    static struct infiniband ports;
    static struct watcher w;
    sigset_t all;

    prctl(PR_SET_NAME, WATCHER_NAME);
    if (!board_open(&node, plugin))
        return EXIT_FAILURE;
    sigfillset(&all);
    w = (struct watcher){.node = &node,
                         .env = environ,
                         .signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK),
                         .seen = calloc(node.shared.tasks, sizeof *w.seen),
                         .outbox = {.link = node.link.fd},
                         .health = {.node = &node, .ports = &ports, .env = environ}};
    if (!w.seen || w.signals < 0)
        return EXIT_FAILURE;
    /* In a run it must outlive the kill of proctrack/pgid, which misses the programs' groups. */
    if (node.brief.handoff.tag)
        setpgid(0, 0);
    shared_claim_link(&node.shared);
    infiniband_find_active(&ports, INFINIBAND_FOLDER);
    infiniband_note_counters(&ports);
    brief_say_ready(plugin);
    channel_close(plugin);
    /* Until the start-up is over the link is the first task's, which also keeps the deadline. */
    while (shared_state(&node.shared) == SHARED_WAITING && shared_owner_lives(&node.shared))
        shared_await_state(&node.shared, TICK_MS);
    if (shared_state(&node.shared) == SHARED_READY && node.shared.data->answer.watch)
        run(&w);
    return EXIT_SUCCESS;
}
