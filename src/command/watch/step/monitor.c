/*
 * Only three facts make us end a step: a task's bad exit, stall-limit=, and a lost node. What a
 * program prints is only recorded.
 */
#include "watch/step/monitor.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "util/text.h"
#include "watch/verdict/stops.h"

/* A program dies of SIGKILL within this time, unless it is stuck in the kernel. */
#define KILL_MS 5000
/* The time that we need to write a record, before Slurm's SIGKILL. */
#define LAST_CALL_MS 2000

bool monitor_init(struct monitor *monitor, const struct settings *settings, uint32_t world_size,
                  uint32_t node_count, int64_t now)
{
    *monitor = (struct monitor){.settings = settings,
                                .is_over = calloc(world_size + 1, sizeof *monitor->is_over),
                                .clock = {.last = now}};
    bool has_evidence = evidence_init(&monitor->evidence, world_size, node_count);

    monitor->evidence.start = now;
    return has_evidence && monitor->is_over &&
           looks_init(&monitor->looks, node_count, look_period_ms()) &&
           liveness_init(&monitor->liveness, &monitor->evidence, &monitor->notices, now);
}

void monitor_free(struct monitor *monitor)
{
    stall_free(&monitor->stall);
    liveness_free(&monitor->liveness);
    evidence_free(&monitor->evidence);
    looks_free(&monitor->looks);
    buf_free(&monitor->news);
    buf_free(&monitor->notices);
    free(monitor->is_over);
}

static void change_state(struct monitor *monitor, enum monitor_state state)
{
    monitor->state = state;
    monitor->state_since = monitor->clock.elapsed;
}

/* Whether the ranks are left to themselves, and we have not begun to end them. */
static bool lets_ranks_run(const struct monitor *monitor)
{
    return monitor->state == MONITOR_WATCHING || monitor->state == MONITOR_GRACE;
}

static int64_t time_in_state(const struct monitor *monitor)
{
    return monitor->clock.elapsed - monitor->state_since;
}

static unsigned ask_health(struct monitor *monitor)
{
    if (monitor->health_due || monitor->settings->only_records)
        return 0;
    monitor->health_due = monitor->clock.elapsed + HEALTH_COMMAND_MS + HEALTH_MARGIN_MS;
    return ACTION_ASK_HEALTH;
}

static bool awaits_health(const struct monitor *monitor)
{
    if (monitor->clock.elapsed >= monitor->health_due)
        return false;
    if (monitor->outside_check == OUTSIDE_CHECK_RUNS)
        return true;
    for (uint32_t i = 0; i < monitor->evidence.node_count; i++)
        if (liveness_is_present(&monitor->liveness, i) &&
            !monitor->liveness.nodes[i].has_told_health)
            return true;
    return false;
}

/* Whether a signal has lately asked the ranks to save or to stop. */
static bool has_request(const struct monitor *monitor)
{
    for (uint32_t number = 1; number < SIGNAL_NUMBERS; number++)
        if (stops_is_request(&monitor->evidence, number))
            return monitor->clock.elapsed < monitor->saving_until;
    return false;
}

static bool is_told_to_end(const struct monitor *monitor)
{
    const int64_t *signals = monitor->evidence.signals;

    return (signals[SIGTERM] || signals[SIGINT]) && has_request(monitor);
}

static unsigned take_ending(struct monitor *monitor, uint32_t node, const struct ending *ending,
                            int64_t now)
{
    struct evidence *evidence = &monitor->evidence;

    if (ending->rank >= evidence->world_size)
        return 0;
    const struct rank *rank = &evidence->ranks[ending->rank];
    if (ending->kind != ENDED_TERMINATED && !monitor->is_over[ending->rank]) {
        monitor->is_over[ending->rank] = true;
        monitor->over_count++;
    }
    if (ending->peak_mb > monitor->looks.rank_peak_mb)
        monitor->looks.rank_peak_mb = ending->peak_mb;
    if (rank->time)
        return 0;
    evidence_add_ending(evidence, node, ending, now);
    if (ending->flags & ENDING_LOST_SRUN)
        evidence->nodes[node].lost = now - NODE_LOST_MS;
    if (!lets_ranks_run(monitor))
        return 0;
    stall_note_progress(&monitor->stall, monitor->clock.elapsed);
    if (!rank_ended_badly(rank))
        return 0;
    monitor->has_own_failure |= rank->shape || rank_crash_signal(rank);
    if (monitor->state == MONITOR_WATCHING && !monitor->settings->only_records)
        change_state(monitor, MONITOR_GRACE);
    /* A cancel is no reason to question the nodes. */
    if (is_told_to_end(monitor))
        return 0;
    return ask_health(monitor);
}

static void take_signal(struct monitor *monitor, const struct signalled *signalled, int64_t now)
{
    uint32_t number = signalled->signal;
    int64_t kill_wait = monitor->evidence.slurm.kill_wait * 1000LL;

    if (number == SIGTERM && !monitor->evidence.signals[SIGTERM])
        liveness_name_silent(&monitor->liveness);
    if (number == SIGTERM && !monitor->last_call)
        monitor->last_call =
            monitor->clock.elapsed + 1 +
            (kill_wait > 2 * LAST_CALL_MS ? kill_wait - LAST_CALL_MS : kill_wait / 2);
    stops_add_signal(&monitor->evidence, number, now);
    stops_add_reception(&monitor->evidence, number, signalled->reception);
    if (number != SIGCONT)
        monitor->saving_until = monitor->clock.elapsed + SAVING_MS;
}

/* What slurmstepd can tell of a task whose supervisor had no time to. */
static struct ending make_ending(const struct task_exit *report, bool was_killed)
{
    int status =
        (int)(report->stage == TASK_PROGRAM_ENDED ? report->program_status : report->status);
    struct ending ending = {.rank = report->rank, .code = (uint32_t)WEXITSTATUS(status)};

    if (WIFSIGNALED(status)) {
        ending.kind = ENDED_SIGNAL;
        ending.code = (uint32_t)WTERMSIG(status);
    }
    if (was_killed && report->abort_line[0]) {
        ending.flags = ENDING_MPI_ABORT;
        ending.cause = (struct cause){.meaning = MEANS_OWN, .kind = FAULT_PROGRAM};
        TEXT_COPY(ending.cause.text, report->abort_line);
    } else if (was_killed && report->stage == TASK_RUNS) {
        ending.flags = ENDING_WITH_SUPERVISOR;
    }
    return ending;
}

static unsigned take_exit(struct monitor *monitor, uint32_t node, const struct task_exit *report,
                          int64_t now)
{
    struct evidence *evidence = &monitor->evidence;
    int status = (int)report->status;
    bool was_killed =
        WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && report->stage != TASK_SUPERVISOR_ENDS;
    const struct ending ending = make_ending(report, was_killed);

    if (report->rank >= evidence->world_size || evidence->ranks[report->rank].exited)
        return 0;
    evidence->ranks[report->rank].exited = now;
    evidence->ranks[report->rank].supervisor_was_killed = was_killed;
    evidence->saw_memory_kill |= report->saw_memory_kill != 0;
    monitor->exit_count++;
    monitor->liveness.nodes[node].exits++;
    /* The node's watcher may have been killed before it could tell us. */
    if (report->signal && report->signal < SIGNAL_NUMBERS && !evidence->signals[report->signal])
        take_signal(monitor, &(struct signalled){report->signal, SIGNAL_ARRIVED}, now);
    return take_ending(monitor, node, &ending, now);
}

static void take_progress(struct monitor *monitor, const struct progress_report *report,
                          int64_t now)
{
    int64_t first = now - report->first_age * 1000LL;
    int64_t last = now - report->last_age * 1000LL;

    if (!monitor->first_progress.time || first < monitor->first_progress.time) {
        monitor->first_progress.time = first;
        TEXT_COPY(monitor->first_progress.text, report->first);
    }
    /* The ages are whole seconds. */
    if (!monitor->last_progress.time || last + 1000 > monitor->last_progress.time) {
        monitor->last_progress.time = last;
        TEXT_COPY(monitor->last_progress.text, report->last);
    }
}

static unsigned rule_on_health(struct monitor *monitor)
{
    if (!monitor->owes_ruling || awaits_health(monitor))
        return 0;
    monitor->owes_ruling = false;
    evidence_weigh_health(&monitor->evidence);
    return ACTION_RULE_ON_HEALTH;
}

static unsigned take_health(struct monitor *monitor, uint32_t node, const struct health *health)
{
    health_merge(&monitor->evidence.nodes[node].health, health);
    if (!health->is_partial)
        monitor->liveness.nodes[node].has_told_health = true;
    monitor->owes_ruling |= health_find_fault(health) != HEALTH_SOURCES || health->lacks_checks;
    if (!health->lacks_checks || monitor->outside_check != OUTSIDE_CHECK_NONE)
        return 0;
    monitor->outside_check = OUTSIDE_CHECK_RUNS;
    return ACTION_CHECK_NODES;
}

void monitor_end_outside_check(struct monitor *monitor)
{
    monitor->outside_check = OUTSIDE_CHECK_DONE;
}

static unsigned terminate(struct monitor *monitor, enum end_reason reason, int64_t now)
{
    monitor->evidence.end_reason = reason;
    monitor->evidence.terminated = now;
    if (reason == END_FOR_STALL)
        monitor->evidence.standstill = monitor->stall.standstill;
    change_state(monitor, MONITOR_TERMINATING);
    if (is_told_to_end(monitor))
        return ACTION_TERMINATE;
    return ACTION_TERMINATE | ask_health(monitor);
}

/*
 * Under NCCL the survivors of a failure spin in a collective, where no Python handler runs. A run
 * does not wait for those, unless the user has chosen a grace or the ranks were told to save.
 */
static bool waits_in_vain(const struct monitor *monitor, enum idleness idleness)
{
    const struct settings *settings = monitor->settings;

    if (!settings_ask_for_run(settings) || settings_is_users(settings, SETTING_GRACE) ||
        has_request(monitor))
        return false;
    for (uint32_t i = 0; i < monitor->evidence.node_count; i++)
        if (liveness_is_present(&monitor->liveness, i) &&
            monitor->liveness.nodes[i].idleness != idleness)
            return false;
    return true;
}

/*
 * After a signal, one rank's exit may be its way to obey while the others still save. A crash after
 * a signal that asked for nothing is just a crash.
 */
static bool grace_is_over(const struct monitor *monitor)
{
    if (time_in_state(monitor) < monitor->settings->grace * 1000LL &&
        !waits_in_vain(monitor, IDLE_IN_GRACE))
        return false;
    if (monitor->clock.elapsed >= monitor->saving_until)
        return true;
    return monitor->has_own_failure && !has_request(monitor);
}

static unsigned tick_looks(struct monitor *monitor)
{
    if (monitor->state != MONITOR_WATCHING)
        return 0;
    if (looks_need_job_end(&monitor->looks, monitor->clock.elapsed))
        return ACTION_ASK_JOB_END;
    buf_truncate(&monitor->news, 0);
    looks_judge(&monitor->looks, &monitor->news, monitor->clock.elapsed);
    training_judge(&monitor->training, &monitor->news, &monitor->looks, monitor->settings);
    return monitor->news.len ? ACTION_TELL_FINDING : 0;
}

static unsigned tell_stall(struct monitor *monitor, uint32_t seconds)
{
    buf_truncate(&monitor->news, 0);
    stall_write(&monitor->news, &monitor->stall, seconds);
    return ACTION_TELL_STALL;
}

static unsigned tick_running(struct monitor *monitor, int64_t now)
{
    const struct settings *settings = monitor->settings;
    bool was_reported = monitor->stall.is_reported;

    if (liveness_tick(&monitor->liveness, settings->stall_limit || settings_ask_for_run(settings)))
        return terminate(monitor, END_FOR_LOST_NODE, now);
    if (settings->only_records)
        return tick_looks(monitor);
    if (monitor->state == MONITOR_GRACE && grace_is_over(monitor))
        return terminate(monitor, END_FOR_FAILURE, now);
    enum stall_step step =
        stall_tick(&monitor->stall, &monitor->liveness, settings, monitor->clock.elapsed);
    if (step == STALL_ASKS)
        return ACTION_ASK_STACKS;
    if (step == STALL_ENDS_STEP)
        return terminate(monitor, END_FOR_STALL, now) |
               (was_reported ? 0 : tell_stall(monitor, settings->stall_limit));
    if (monitor->stall.is_reported && !was_reported)
        return tell_stall(monitor, settings->stall);
    return tick_looks(monitor);
}

/*
 * In a run, the step stays until nothing of it can be left. So the next attempt cannot overlap it,
 * and "scancel JOB.STEP" still reaches us in that time.
 */
static bool must_stay(struct monitor *monitor, bool has_present_node)
{
    struct buf names = {0};

    if (!settings_ask_for_run(monitor->settings))
        return false;
    if (liveness_time_to_self_kill(&monitor->liveness) > 0) {
        if (!monitor->has_named_wait && liveness_write_waiting(&names, &monitor->liveness, false))
            buf_printf(&monitor->notices,
                       "waiting until %s, which we cannot reach, must have ended its own ranks\n",
                       buf_text(&names));
    } else if (has_present_node && time_in_state(monitor) < SWEEP_MS) {
        if (!monitor->has_named_wait && liveness_write_waiting(&names, &monitor->liveness, true))
            buf_printf(&monitor->notices, "waiting for the step's last processes on %s to end\n",
                       buf_text(&names));
    } else {
        return false;
    }
    monitor->has_named_wait = true;
    buf_free(&names);
    return true;
}

static unsigned tick_ending(struct monitor *monitor, int64_t now)
{
    int64_t kill_wait = LAST_SURVEY_MS + monitor->evidence.slurm.kill_wait * 1000LL;
    bool has_present_node = false;

    for (uint32_t i = 0; i < monitor->evidence.node_count; i++)
        has_present_node |= liveness_is_present(&monitor->liveness, i);
    if (has_present_node && monitor->state == MONITOR_TERMINATING) {
        if (time_in_state(monitor) < kill_wait && !waits_in_vain(monitor, IDLE_AFTER_SIGTERM))
            return 0;
        change_state(monitor, MONITOR_CLEARING);
        return ACTION_KILL;
    }
    /* Nothing of ours can reach a silent node, so there is no use in waiting for it. */
    if (has_present_node && (time_in_state(monitor) < KILL_MS || awaits_health(monitor)))
        return 0;
    if (must_stay(monitor, has_present_node))
        return 0;
    change_state(monitor, MONITOR_ABORTED);
    monitor->evidence.aborted = now;
    return ACTION_ABORT;
}

static unsigned tick(struct monitor *monitor, int64_t now)
{
    bool all_are_over = monitor->over_count == monitor->evidence.world_size;
    unsigned actions = rule_on_health(monitor);

    if (monitor->last_call && monitor->clock.elapsed >= monitor->last_call) {
        monitor->last_call = 0;
        actions |= ACTION_LAST_CALL;
    }
    if (monitor->state == MONITOR_ABORTED || monitor->exit_count == monitor->evidence.world_size)
        return actions;
    if (all_are_over && (monitor->state == MONITOR_GRACE || monitor->state == MONITOR_TERMINATING))
        change_state(monitor, MONITOR_CLEARING);
    if (!lets_ranks_run(monitor))
        return actions | tick_ending(monitor, now);
    if (all_are_over)
        return actions;
    return actions | tick_running(monitor, now);
}

unsigned monitor_handle(struct monitor *monitor, const struct event *event, int64_t now)
{
    bool is_running = lets_ranks_run(monitor);
    uint32_t node = event->node;

    stopwatch_read_at(&monitor->clock, now);
    monitor->liveness.now = now;
    if (event->type == EVENT_TICK)
        return tick(monitor, now);
    if (node >= monitor->evidence.node_count)
        return 0;
    switch (event->type) {
    case EVENT_SILENCE:
        monitor->liveness.nodes[node].heard_at = now - event->silence_ms;
        break;
    case EVENT_HUNG_UP:
        monitor->liveness.nodes[node].heard_at = now;
        monitor->evidence.nodes[node].hung_up = true;
        break;
    case EVENT_ACTIVITY:
        if (is_running)
            stall_take_activity(&monitor->stall, event->message, monitor->clock.elapsed);
        break;
    case EVENT_PROGRESS:
        take_progress(monitor, event->message, now);
        break;
    case EVENT_TRAINING:
        training_take(&monitor->training, node, event->message, monitor->clock.elapsed);
        break;
    case EVENT_LOOK:
        looks_take(&monitor->looks, node, monitor->evidence.nodes[node].name, event->message,
                   monitor->clock.elapsed);
        break;
    case EVENT_IDLE:
        monitor->liveness.nodes[node].idleness =
            ((const struct idle_report *)event->message)->idleness;
        break;
    case EVENT_SIGNALLED:
        take_signal(monitor, event->message, now);
        break;
    case EVENT_ENDING:
        return take_ending(monitor, node, event->message, now);
    case EVENT_TASK_EXIT:
        return take_exit(monitor, node, event->message, now);
    case EVENT_STACK_REPORT:
        if (is_running)
            stall_take_answer(&monitor->stall, &monitor->evidence.nodes[node], event->message);
        break;
    case EVENT_HEALTH:
        return take_health(monitor, node, event->message);
    case EVENT_HANDLERS:
    case EVENT_TICK:
        break;
    }
    return 0;
}

void monitor_finish(struct monitor *monitor, int slurm_code, int64_t asked, int64_t now)
{
    monitor->liveness.now = now;
    monitor->evidence.end = now;
    monitor->evidence.slurm_code = slurm_code;
    liveness_settle(&monitor->liveness, asked);
}
