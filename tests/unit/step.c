#include "step.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "config/layers.h"
#include "unit.h"
#include "watch/output/cause.h"
#include "watch/task/tail.h"

#define RANKS_MAX 16U
#define NODES_MAX_PLAYED (RANKS_MAX / 2)
#define START_MS 10000000
#define TICK_MS 250
/* A step that has not ended this long after its last line runs on for ever. */
#define HORIZON_MS 900000

struct task {
    struct tail tails[STREAMS];
    char place[PLACE_SIZE];
    bool awaits_peers;
    bool is_launcher;
    bool ignores_sigterm;
    bool is_stuck;
    bool works;
    bool has_exited;
};

struct played_node {
    char name[16];
    struct health health;
    bool has_told_health;
    bool is_mute; /* its processes are stopped, and its kernel still answers */
    bool has_hung_up;
    int64_t silent_since;
    int64_t last_output;
    int64_t last_match;
};

static struct step {
    struct played result;
    struct settings settings;
    struct slurm_policy slurm;
    struct monitor monitor;
    struct task tasks[RANKS_MAX];
    struct played_node nodes[NODES_MAX_PLAYED];
    uint32_t ranks;
    uint64_t seed;
    bool is_noisy;
    bool has_begun;
    bool is_suspended;
    int64_t now;
    int64_t next_tick;
    unsigned actions;
    int slurm_code;
    int forced_code;
} step;

static int signal_number(const char *name)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"INT", SIGINT},   {"ABRT", SIGABRT}, {"KILL", SIGKILL},
                   {"USR1", SIGUSR1}, {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
                   {"TERM", SIGTERM}, {"BUS", SIGBUS},   {"CONT", SIGCONT}};

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (strcmp(signals[i].name, name) == 0)
            return signals[i].number;
    ck_abort_msg("'%s' is no signal", name);
    return 0;
}

static bool can_send(uint32_t node)
{
    return !step.nodes[node].silent_since && !step.nodes[node].has_hung_up &&
           !step.nodes[node].is_mute && !step.is_suspended;
}

static void handle(enum event_type type, uint32_t node, uint32_t silence, const void *message)
{
    if (!message || can_send(node))
        step.actions |=
            monitor_handle(&step.monitor, &(struct event){type, node, silence, message}, step.now);
}

static void add_output(uint32_t rank, int stream, const char *before, const char *text,
                       const char *after)
{
    struct buf line = {0};

    buf_printf(&line, "%s%s%s", before, text, after);
    tail_add(&step.tasks[rank].tails[stream], line.data, line.len, step.now);
    buf_free(&line);
}

static void print(uint32_t rank, int stream, const char *before, const char *text,
                  const char *after)
{
    add_output(rank, stream, before, text, after);
    step.nodes[rank / 2].last_output = step.now;
    handle(EVENT_ACTIVITY, rank / 2, 0, &(struct activity){0});
}

static void add_noise(uint32_t rank, bool is_last)
{
    static const char *const before[] = {
        "",
        "epoch 3: loss 0.25, top-5 error 0.11\n",
        "n1:7:7 [0] NCCL INFO Connected all rings\n",
        "x.py:3: UserWarning: out of memory is near\n  warnings.warn(\n",
        "\r 40%|####      | 4/10 [00:01<00:02,  3.00it/s]\n",
        "2031-01-02 03:04:05,678 INFO retry after a timeout went well\n"};
    static const char *const after[] = {"", "wandb: Synced 5 files\n",
                                        "n1:7:7 [0] NCCL INFO comm 0x1 - Abort COMPLETE\n",
                                        "[W102 03:04:05.1 ProcessGroupNCCL.cpp:9] Warning: "
                                        "destroy_process_group() was not called\n"};

    for (int stream = 0; step.is_noisy && stream < STREAMS; stream++) {
        if (is_last)
            add_output(rank, stream, "\n", after[random_below(&step.seed, COUNT_OF(after))], "");
        else
            add_output(rank, stream, "", before[random_below(&step.seed, COUNT_OF(before))], "");
    }
}

static void find_cause(struct cause *cause, uint32_t rank)
{
    struct output output = {
        .rank = rank, .is_launcher = step.tasks[rank].is_launcher, .now = step.now};
    struct buf copies[STREAMS] = {{0}};

    for (int i = 0; i < STREAMS; i++)
        output.streams[i] = tail_read(&step.tasks[rank].tails[i], &copies[i]);
    cause_find(cause, &output);
    for (int i = 0; i < STREAMS; i++)
        buf_free(&copies[i]);
}

static void tell_health(uint32_t node)
{
    if (!step.nodes[node].has_told_health)
        handle(EVENT_HEALTH, node, 0, &step.nodes[node].health);
    step.nodes[node].has_told_health = true;
}

static void send_ending(uint32_t rank, enum ending_kind kind, uint32_t code, uint32_t flags)
{
    const struct task *task = &step.tasks[rank];
    struct ending ending = {.rank = rank, .kind = kind, .code = code, .flags = flags};

    find_cause(&ending.cause, rank);
    cause_fit_ending(&ending.cause, kind, code);
    if (ending.cause.flags & CAUSE_LAUNCHER)
        ending.flags |= ENDING_LAUNCHER;
    if (kind == ENDED_TERMINATED) {
        TEXT_COPY(ending.place, task->place);
        ending.flags |= task->awaits_peers ? ENDING_AWAITS_PEERS : 0;
    }
    handle(EVENT_ENDING, rank / 2, 0, &ending);
}

/* srun's own code is that of the first signal, or else the highest. */
static void send_exit(struct task_exit report)
{
    int code = report.status & 127 ? 128 + (int)report.status : (int)report.status >> 8;

    if (step.slurm_code <= 128 && code > step.slurm_code)
        step.slurm_code = code;
    step.tasks[report.rank].has_exited = true;
    step.tasks[report.rank].works = false;
    handle(EVENT_TASK_EXIT, report.rank / 2, 0, &report);
}

static void end_task(uint32_t rank, enum ending_kind kind, uint32_t code, uint32_t flags)
{
    if (step.tasks[rank].has_exited)
        return;
    add_noise(rank, true);
    send_ending(rank, kind, code, flags);
    if (code && !step.monitor.evidence.signals[SIGTERM])
        tell_health(rank / 2);
    send_exit((struct task_exit){.rank = rank,
                                 .status = kind == ENDED_EXIT ? code << 8 : code,
                                 .stage = TASK_SUPERVISOR_ENDS});
}

static void kill_with_supervisor(uint32_t rank, const char *abort_line)
{
    struct task_exit report = {.rank = rank, .status = SIGKILL};

    TEXT_COPY(report.abort_line, abort_line);
    if (!step.tasks[rank].has_exited)
        send_exit(report);
}

static void send_stacks(uint32_t rank)
{
    static struct stack_report report;
    const struct played_node *node = &step.nodes[rank / 2];
    const struct task *task = &step.tasks[rank];

    report = (struct stack_report){.serial = step.monitor.stall.serial,
                                   .still_ms =
                                       task->works ? 0 : (uint32_t)(step.now - node->last_output),
                                   .unmatched_ms = (uint32_t)(step.now - node->last_match),
                                   .count = 1,
                                   .workers = {{.rank = rank, .awaits_peers = task->awaits_peers}}};
    TEXT_COPY(report.workers->place, *task->place ? task->place : "sleeping");
    find_cause(&report.cause, rank);
    handle(EVENT_STACK_REPORT, rank / 2, 0, &report);
}

static void note_time(double *when, bool happens)
{
    if (happens && *when < 0)
        *when = (double)(step.now - START_MS) / 1000;
}

/* Does what the nodes and srun would. */
static void obey(void)
{
    unsigned actions = step.actions;

    step.actions = 0;
    note_time(&step.result.terminated, actions & ACTION_TERMINATE);
    note_time(&step.result.killed, actions & ACTION_KILL);
    note_time(&step.result.aborted, actions & ACTION_ABORT);
    note_time(&step.result.asked_health, actions & ACTION_ASK_HEALTH);
    for (uint32_t rank = 0; actions && rank < step.ranks; rank++) {
        const struct task *task = &step.tasks[rank];
        if (task->has_exited || !can_send(rank / 2))
            continue;
        if (actions & ACTION_ASK_HEALTH)
            tell_health(rank / 2);
        if (actions & ACTION_ASK_STACKS)
            send_stacks(rank);
        if (actions & ACTION_TERMINATE)
            send_ending(rank, ENDED_TERMINATED, 0, 0);
        if (actions & ACTION_TERMINATE && !task->ignores_sigterm && !task->is_stuck)
            end_task(rank, ENDED_SIGNAL, SIGTERM, 0);
        if (actions & ACTION_KILL && !task->is_stuck)
            end_task(rank, ENDED_SIGNAL, SIGKILL, 0);
    }
    for (uint32_t rank = 0; actions & ACTION_ABORT && rank < step.ranks; rank++) {
        step.nodes[rank / 2].is_mute = false;
        kill_with_supervisor(rank, "");
    }
    step.result.is_over |= actions & ACTION_ABORT || step.monitor.exit_count == step.ranks;
}

static void sample_silence(void)
{
    for (uint32_t i = 0; i < step.monitor.evidence.node_count; i++) {
        const struct played_node *node = &step.nodes[i];
        if (!node->has_hung_up)
            handle(EVENT_SILENCE, i,
                   node->silent_since ? (uint32_t)(step.now - node->silent_since) : 0, NULL);
    }
}

static void pass_time(int64_t until)
{
    for (obey(); step.next_tick <= until && !step.result.is_over; step.next_tick += TICK_MS) {
        step.now = step.next_tick;
        for (uint32_t i = 0; step.is_suspended && i < NODES_MAX_PLAYED; i++)
            step.nodes[i].last_output = step.nodes[i].last_match = step.now;
        sample_silence();
        handle(EVENT_TICK, 0, 0, NULL);
        obey();
    }
    if (!step.result.is_over)
        step.now = until;
}

static void begin(void)
{
    struct evidence *evidence = &step.monitor.evidence;

    step.has_begun = true;
    ck_assert(
        monitor_init(&step.monitor, &step.settings, step.ranks, (step.ranks + 1) / 2, START_MS));
    evidence->job_id = 4711;
    evidence->slurm = step.slurm;
    for (uint32_t rank = 0; rank < step.ranks; rank++) {
        struct played_node *node = &step.nodes[rank / 2];
        snprintf(node->name, sizeof node->name, "n%u", rank / 2 + 1);
        node->last_output = node->last_match = START_MS;
        evidence->nodes[rank / 2].name = node->name;
        evidence->nodes[rank / 2].tasks++;
        add_noise(rank, false);
    }
}

static bool is(const char *word, const char *wanted)
{
    return word && strcmp(word, wanted) == 0;
}

static bool act_on_output(uint32_t rank, const char *verb, const char *text)
{
    if (is(verb, "stdout")) {
        print(rank, STREAM_OUT, "", text, "\n");
    } else if (is(verb, "stderr")) {
        print(rank, STREAM_ERR, "", text, "\n");
    } else if (is(verb, "bar")) {
        print(rank, STREAM_ERR, "\r", text, "");
    } else if (is(verb, "raises")) {
        print(rank, STREAM_ERR,
              "Traceback (most recent call last):\n  File \"x.py\", line 1, in <module>\n    f()\n",
              text, "\n");
    } else if (is(verb, "progresses")) {
        step.nodes[rank / 2].last_match = step.now;
        handle(EVENT_ACTIVITY, rank / 2, 0, &(struct activity){1});
    } else {
        return false;
    }
    return true;
}

static void act_on_rank(uint32_t rank, const char *verb, const char *text)
{
    struct task *task = &step.tasks[rank];

    if (task->has_exited || act_on_output(rank, verb, text))
        return;
    if (is(verb, "exits"))
        end_task(rank, ENDED_EXIT, (uint32_t)text_number_after(text, ""), 0);
    else if (is(verb, "dies"))
        end_task(rank, ENDED_SIGNAL, (uint32_t)signal_number(text), 0);
    else if (is(verb, "runs-out-of-memory"))
        end_task(rank, ENDED_SIGNAL, SIGKILL, ENDING_NO_MEMORY);
    else if (is(verb, "is-killed-whole"))
        kill_with_supervisor(rank, text);
    else if (is(verb, "waits") || is(verb, "is"))
        TEXT_COPY(task->place, text);
    else
        ck_assert_msg(text_is_one_of(verb, "launches ignores-sigterm is-stuck works"),
                      "'%s' is no verb", verb);
    task->awaits_peers |= is(verb, "waits");
    task->is_launcher |= is(verb, "launches");
    task->ignores_sigterm |= is(verb, "ignores-sigterm");
    task->is_stuck |= is(verb, "is-stuck");
    task->works |= is(verb, "works");
}

/* `ranks` is a list such as "0-1,3". */
static void act_on_ranks(char *ranks, const char *verb, const char *text)
{
    uint32_t order[RANKS_MAX];
    uint32_t count = 0;

    while (ranks) {
        char *last = strsep(&ranks, ",");
        const char *first = strsep(&last, "-");
        uint32_t low;
        uint32_t high;
        ck_assert_msg(text_to_u32(first, 0, step.ranks - 1, &low) &&
                          text_to_u32(last ? last : first, low, step.ranks - 1, &high),
                      "'%s' is no rank", first);
        for (; low <= high && count < RANKS_MAX; low++, count++) {
            uint32_t place = step.is_noisy ? random_below(&step.seed, count + 1) : count;
            order[count] = place < count ? order[place] : low;
            order[place] = low;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        act_on_rank(order[i], verb, text);
}

static void set_health(struct health *health, char *text)
{
    const char *source_name = strsep(&text, " ");
    const char *state_name = strsep(&text, " ");

    for (int source = 0; source < HEALTH_SOURCES; source++) {
        for (int state = 0; state < HEALTH_STATES; state++) {
            if (!is(source_name, health_source_name(source)) ||
                !is(state_name, health_state_name(state)))
                continue;
            health->answers[source].state = (uint32_t)state;
            TEXT_COPY(health->answers[source].text, text_or_empty(text));
        }
    }
}

static void act_on_node(uint32_t index, const char *verb, char *text)
{
    struct played_node *node = &step.nodes[index];

    if (is(verb, "falls-silent"))
        node->silent_since = step.now;
    else if (is(verb, "answers"))
        node->silent_since = 0;
    else if (is(verb, "is-stopped"))
        node->is_mute = true;
    else if (is(verb, "idles"))
        handle(
            EVENT_IDLE, index, 0,
            &(struct idle_report){step.result.terminated < 0 ? IDLE_IN_GRACE : IDLE_AFTER_SIGTERM});
    else if (is(verb, "wakes"))
        handle(EVENT_IDLE, index, 0, &(struct idle_report){IDLE_NOT});
    else if (is(verb, "finds"))
        set_health(&node->health, text);
    else
        ck_assert_msg(is(verb, "hangs-up"), "'%s' is no verb", verb);
    if (is(verb, "hangs-up"))
        handle(EVENT_HUNG_UP, index, 0, NULL);
    node->has_hung_up |= is(verb, "hangs-up");
}

static void act_as_slurm(const char *verb, const char *text)
{
    for (uint32_t rank = 0; rank < step.ranks; rank++) {
        if (step.tasks[rank].has_exited)
            continue;
        if (is(verb, "warns"))
            handle(EVENT_SIGNALLED, rank / 2, 0, &(struct signalled){.signal = SIGCONT});
        if (is(verb, "warns") || is(verb, "signals"))
            handle(EVENT_SIGNALLED, rank / 2, 0,
                   &(struct signalled){.signal = (uint32_t)signal_number(text)});
        if (is(verb, "kills"))
            kill_with_supervisor(rank, "");
    }
    ck_assert_msg(text_is_one_of(verb, "warns signals kills suspends resumes exits"),
                  "'%s' is no verb", verb);
    step.is_suspended = is(verb, "suspends");
    step.result.is_over |= is(verb, "kills") || is(verb, "exits");
    if (is(verb, "exits") || (is(verb, "kills") && *text))
        step.forced_code = (int)text_number_after(text, "");
}

static char *next_word(char **rest)
{
    static char empty[1];

    if (!*rest)
        return empty;
    *rest += strspn(*rest, " ");
    return strsep(rest, " ");
}

static void play_line(char *line)
{
    const char *first = next_word(&line);
    struct error err;

    if (!*first || *first == '#' || text_is_one_of(first, "case expect"))
        return;
    if (is(first, "ranks")) {
        ck_assert(text_to_u32(line, 1, RANKS_MAX, &step.ranks));
    } else if (is(first, "settings")) {
        ck_assert_msg(layers_add(&step.settings, line, FROM_COMMAND, &err) == 0, "%s", err.text);
    } else if (is(first, "srun")) {
        step.slurm.kills_on_bad_exit = strstr(line, "-K");
        step.slurm.has_mpi = strstr(line, "--mpi");
        step.slurm.wait_seconds = (uint32_t)text_number_after(line, "--wait=");
    } else {
        char *who = next_word(&line);
        const char *verb = next_word(&line);
        ck_assert_msg(text_made_of(first, TEXT_DIGITS "."), "'%s' is no time", first);
        if (!step.has_begun)
            begin();
        pass_time(START_MS + (int64_t)(strtod(first, NULL) * 1000 + 0.5));
        if (step.result.is_over)
            return;
        if (is(who, "slurm"))
            act_as_slurm(verb, text_or_empty(line));
        else if (*who == 'n')
            act_on_node((uint32_t)text_number_after(who, "n") - 1, verb, line);
        else
            act_on_ranks(who, verb, text_or_empty(line));
    }
}

const struct played *step_play(const char *text, uint64_t seed)
{
    struct played *result = &step.result;
    char *copy = strdup(text);

    buf_free(&result->said);
    buf_free(&result->details);
    memset(&step, 0, sizeof step);
    result->terminated = result->killed = result->aborted = result->asked_health = -1;
    step.settings = settings_defaults;
    step.settings.watch = true;
    step.slurm.kill_wait = 30;
    step.ranks = 4;
    step.seed = seed;
    step.is_noisy = seed;
    step.now = step.next_tick = START_MS;
    step.forced_code = -1;
    for (char *rest = copy; rest;)
        play_line(strsep(&rest, "\n"));
    free(copy);
    ck_assert(step.has_begun);
    pass_time(step.now + HORIZON_MS);
    sample_silence();
    monitor_finish(&step.monitor, step.forced_code < 0 ? step.slurm_code : step.forced_code,
                   step.now, step.now);
    /* The step starts at midnight on the second day of 1970. */
    step.monitor.evidence.end_date = 86400 + (step.now - START_MS) / 1000;
    buf_puts(&result->said, buf_text(&step.monitor.notices));
    cJSON *details = cJSON_CreateObject();
    if (result->is_over)
        conclude_step(&result->attempt, &step.monitor, &result->said, details);
    json_write(&result->details, details);
    cJSON_Delete(details);
    monitor_free(&step.monitor);
    return result;
}
