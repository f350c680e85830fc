/*
 * Plays whole jobs, and checks what a run promises. See world.h.
 *
 * usage: job-tests [FIRST_SEED COUNT]
 */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "run/attempts.h"
#include "run/keeper.h"
#include "run/order.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"
#include "world.h"

#define SEEDS 600
#define WARNING_SECONDS 120
#define TICK_MS 500
#define ALLOCATIONS_MAX 20
#define STACK_BYTES (2 * KIB * KIB)

struct world world;
static struct buf story;
static char folder[] = "/tmp/idr-torch-jobs.XXXXXX";
static char records[sizeof folder + 16];

struct seen seen;

/* These three take the place of the C library's. No disk need outlive a simulated node. */
time_t time(time_t *date)
{
    if (date)
        *date = today();
    return today();
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){world.now / 1000, world.now % 1000 * 1000000};
    return 0;
}

int fdatasync(int fd)
{
    (void)fd;
    return 0;
}

int64_t today(void)
{
    return world.now / 1000;
}

uint32_t draw(uint32_t limit)
{
    world.random = world.random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((world.random >> 32) * limit >> 32);
}

void tell(const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    buf_printf(&story, "%u+%lld [%d] %s\n", world.allocation, (long long)(today() - world.start),
               world.current ? (int)(world.current - world.lines) : -1, text);
}

static void tell_line(const char *line)
{
    tell("%s", line);
}

void violate(const char *promise)
{
    printf("%snot ok - seed %llu: %s\n", buf_text(&story), (unsigned long long)world.seed, promise);
    exit(EXIT_FAILURE);
}

void sleep_for(int64_t milliseconds, bool is_alert)
{
    struct line *line = world.current;

    /* The process that stays for the script is no coroutine. */
    if (!line)
        return;
    line->wakes_at = world.now + milliseconds;
    do
        swapcontext(&line->context, &world.scheduler);
    while (world.now < line->wakes_at && !(is_alert && line->has_news));
    line->has_news &= !is_alert;
}

static void end_script_early(int code)
{
    bool has_time = world.end - today() > LIMIT_MARGIN_SECONDS;

    for (const struct line *line = world.lines; line < world.lines + world.line_count; line++)
        if (code == EXIT_UNFINISHED && line->has_step && line->is_saving && has_time &&
            world.keeps_journal)
            violate("no save is cut short by another run's exit");
    slurm_end_job(BY_SCRIPT);
}

static void run_line(void)
{
    struct line *line = world.current;
    int code = attempts_run(&line->controller);

    tell("srun exits with %d", code);
    line->lives = false;
    seen.finished += code == 0;
    seen.out_of_time += code == EXIT_UNFINISHED;
    if (code == 0 && line->work_left && !line->may_end_early)
        violate("an unfinished run never exits with 0");
    bool has_left_early = line->controller.situation.step.request.asker == ASKED_FOR_LIMIT;
    if (has_left_early && code == 128 + SIGTERM && world.phase == PHASE_RUNS &&
        line->controller.situation.wish == WISH_NONE)
        violate("our own signal is never taken for a cancel");
    if (code && world.stops_at_error && world.phase == PHASE_RUNS)
        end_script_early(code);
}

static void start_line(struct line *line)
{
    static char stacks[RUNS_MAX][STACK_BYTES];
    static pid_t last_pid;
    uint32_t number = (uint32_t)(line - world.lines);
    struct controller *c = &line->controller;

    memset(c, 0, sizeof *c);
    c->request = (struct run_request){.settings = {.watch = true,
                                                   .grace = 30,
                                                   .restarts = world.restarts,
                                                   .continues = world.continues},
                                      .job_id = JOB_ID,
                                      .kill_wait = KILL_WAIT,
                                      .node_count = 2,
                                      .has_cgroups = draw(2)};
    /* A script may change the line's arguments, and even its program. */
    c->run.line = draw(3) ? number + 1 : draw(UINT32_MAX);
    c->run.command = draw(8) ? number + 1 : draw(UINT32_MAX);
    c->situation = (struct situation){.is_run = true, .script = 1, .job_age = JOB_HAS_NEWS};
    c->labels.job_id = JOB_ID;
    TEXT_COPY(c->request.settings.report, records);
    TEXT_COPY(c->request.settings.checkpoint, line->save_interval ? "*" : "");
    line->was_stopped = false;
    step_expect(c);
    line->lives = true;
    line->has_step = line->has_news = false;
    line->pid = ++last_pid;
    line->wakes_at = world.now + draw(2000);
    getcontext(&line->context);
    line->context.uc_stack = (stack_t){.ss_sp = stacks[number], .ss_size = STACK_BYTES};
    line->context.uc_link = &world.scheduler;
    makecontext(&line->context, run_line, 0);
}

static void kill_lines(void)
{
    for (struct line *line = world.lines; line < world.lines + world.line_count; line++) {
        for (size_t i = 0; line->lives && i < world.launch_count; i++)
            world.launches[i].may_lack_record |=
                world.launches[i].allocation == world.allocation &&
                world.launches[i].step == line->controller.step.attempt.step_id;
        seen.orphans += line->lives;
        line_kill(line);
    }
    world.phase = PHASE_IS_OVER;
}

/* When things happen to one allocation, in seconds from its start; mostly never. */
struct timetable {
    int64_t cancel, preemption, host_death, order;
};

static int64_t draw_moment(uint32_t one_in)
{
    if (draw(one_in))
        return INT32_MAX;
    return 3 + draw(LIMIT_SECONDS);
}

static void preempt(void)
{
    world.preempted_at = today();
    if (world.grace && world.end > today()) {
        world.end = today() + world.grace;
        for (int i = 0; i < world.line_count; i++)
            line_signal(&world.lines[i], SIGTERM);
        return;
    }
    slurm_end_job(world.preempts_by_requeue ? BY_REQUEUE : BY_PREEMPTION);
}

static void give_order(struct line *line, bool stops, bool skips_save)
{
    char text[64];

    if (!line->lives)
        return;
    snprintf(text, sizeof text, "%s now=%d step=%u", stops ? "stop" : "restart", skips_save,
             NO_STEP);
    tell("line %d is told: %s", (int)(line - world.lines), text);
    order_take(&line->controller, &(struct channel){.fd = -1},
               &(struct frame){FRAME_USERS_ORDER, text, strlen(text) + 1});
    line->has_news = true;
    seen.ordered++;
}

static void act_as_slurm(struct timetable *plan)
{
    int64_t age = today() - world.start;

    if (age >= plan->host_death) {
        tell("the script's host dies");
        kill_lines();
        world.has_keeper = false;
        world.requeues++;
    } else if (age >= plan->cancel) {
        world.is_cancelled = true;
        world.cancelled_at = today();
        seen.cancelled++;
        slurm_end_job(BY_CANCEL);
    } else if (age >= plan->preemption && !world.preempted_at) {
        preempt();
        /* People cancel a job when they see that it is preempted. */
        if (!draw(3))
            plan->cancel = age + 1 + draw(2);
    } else if (age >= plan->order) {
        plan->order = INT32_MAX;
        give_order(&world.lines[draw((uint32_t)world.line_count)], draw(2), draw(3) == 0);
    } else if (today() >= world.end) {
        if (world.preempted_at)
            preempt();
        else
            slurm_end_job(BY_TIME_LIMIT);
    } else if (world.has_warning && today() == world.end - WARNING_SECONDS && !world.preempted_at) {
        for (int i = 0; i < world.line_count; i++)
            line_signal(&world.lines[i], SIGUSR1);
    }
}

/* Runs the coroutines for half a second. Returns whether any is left. */
static bool run_lines(void)
{
    int64_t next_tick = (world.now / TICK_MS + 1) * TICK_MS;
    bool has_any = false;

    for (int i = 0; i < world.line_count; i++)
        line_tick(&world.lines[i]);
    while (world.now < next_tick) {
        int64_t next = next_tick;
        has_any = false;
        for (struct line *line = world.lines; line < world.lines + world.line_count; line++) {
            world.current = line;
            if (line->lives && (line->wakes_at <= world.now || line->has_news))
                swapcontext(&world.scheduler, &line->context);
            has_any |= line->lives;
            if (line->lives && line->wakes_at < next)
                next = line->wakes_at;
        }
        world.now = next > world.now ? next : world.now + 1;
    }
    world.current = NULL;
    return has_any;
}

static void allocate(void)
{
    size_t wanted = 2 * (size_t)world.line_count + world.seed % 2;
    char count[16];

    snprintf(count, sizeof count, "%u", world.requeues);
    setenv("SLURM_RESTART_COUNT", count, 1);
    setenv("SLURMD_NODENAME", "n0", 1);
    node_set_free(&world.nodes);
    node_set_add_list(&world.nodes, "n[1-40]");
    node_set_remove_all(&world.nodes, &world.excluded);
    node_set_keep_first(&world.nodes, wanted);
    world.now += 120000;
    world.allocation = world.requeues;
    world.phase = PHASE_RUNS;
    world.start = today();
    world.end = world.start + LIMIT_SECONDS;
    world.preempted_at = world.next_step = 0;
    world.script_has_ended = false;
    world.has_keeper = world.requeues_after_script = false;
    world.silent_from = world.start + draw_moment(3);
    world.silent_until = world.silent_from + draw(200);
    for (int i = 0; i < world.line_count; i++)
        start_line(&world.lines[i]);
}

static void act_as_keeper(void)
{
    struct job job = {.id = JOB_ID};
    struct journal journal;

    if (job_ask(&job)) {
        journal_open(&journal, &job, false);
        journal_unlock(&journal);
        keeper_settle_journal(&journal, &job);
        journal_free(&journal);
    }
    job_free(&job);
}

static void play_allocation(void)
{
    struct timetable plan = {draw_moment(8), draw_moment(5), draw_moment(8), draw_moment(4)};

    allocate();
    while (world.phase != PHASE_IS_OVER) {
        if (world.phase == PHASE_RUNS && !slurm_is_silent() && world.now % 1000 < TICK_MS)
            act_as_slurm(&plan);
        if (!run_lines() || (world.phase == PHASE_ENDS && today() > world.end + KILL_WAIT + 2))
            kill_lines();
    }
    if (world.has_keeper)
        act_as_keeper();
    world.requeues += world.requeues_after_script && world.requeues == world.allocation;
}

static void check_records(void)
{
    struct buf text = {0};
    struct error unused;
    unsigned counts[LAUNCHES_MAX] = {0};

    file_read(&text, records, SIZE_MAX, &unused);
    for (char *rest = text.data; rest && *rest;) {
        cJSON *record = cJSON_Parse(strsep(&rest, "\n"));
        if (!json_get_date(record, "end"))
            violate("a record has an end");
        for (size_t i = 0; i < world.launch_count; i++)
            counts[i] += json_get_number(record, "requeues", 0) == world.launches[i].allocation &&
                         json_get_number(record, "step", NO_STEP) == world.launches[i].step;
        cJSON_Delete(record);
    }
    for (size_t i = 0; i < world.launch_count; i++) {
        tell("step %u of allocation %u has %u records", world.launches[i].step,
             world.launches[i].allocation, counts[i]);
        if (counts[i] > 1 || (!counts[i] && !world.launches[i].may_lack_record))
            violate("every attempt gets one record");
    }
    buf_free(&text);
}

static void begin_job(uint64_t seed)
{
    struct journal_file journal;

    buf_truncate(&story, 0);
    memset(&world, 0, sizeof world);
    world.seed = world.random = seed;
    world.now = 1000000000000;
    setenv("XDG_STATE_HOME", folder, 1);
    journal_file_locate(&journal, "", JOB_ID);
    unlink(journal.path);
    unlink(records);
}

static void play_job(uint64_t seed)
{
    begin_job(seed);
    draw(1);
    world.line_count = 1 + (int)draw(RUNS_MAX);
    world.continues = draw(4);
    world.restarts = draw(4) + !world.continues;
    world.has_warning = draw(3);
    world.stops_at_error = draw(2);
    world.keeps_journal = draw(8);
    world.has_slow_home = seed % 3 == 0;
    world.grace = draw(2) ? 60 : 0;
    world.preempts_by_requeue = draw(2);
    world.marks_preempted_jobs = draw(2);
    world.has_private_data = !draw(4);
    world.drops_one_in = draw(2) ? 6 : 0;
    if (!world.keeps_journal)
        setenv("XDG_STATE_HOME", "/dev/null", 1);
    for (int i = 0; i < world.line_count; i++) {
        struct line *line = &world.lines[i];
        line->work = line->work_left = 100 + draw(4 * LIMIT_SECONDS);
        line->save_seconds = draw(2) ? 1 + (int)draw(100) : 0;
        line->save_interval = !line->save_seconds && draw(4) ? 40 + draw(400) : 0;
        line->keeps_one_save = !draw(3);
    }
    do
        play_allocation();
    while (world.requeues > world.allocation && !world.is_cancelled &&
           world.requeues < ALLOCATIONS_MAX);
    seen.requeued += world.own_requeues;
    check_records();
}

/* One run trains for its whole allocation. */
static unsigned count_calls_in_an_hour(void)
{
    begin_job(0);
    world.line_count = 1;
    world.restarts = world.continues = 1;
    allocate();
    world.end = world.silent_from = world.silent_until = world.start + 7200;
    for (; today() < world.start + 3600; run_lines())
        world.lines->ends_at = world.end;
    return world.calls;
}

int main(int argc, char **argv)
{
    uint64_t first = argc == 3 ? text_number_after(argv[1], "") : 0;
    uint64_t count = argc == 3 ? text_number_after(argv[2], "") : SEEDS;
    char command[sizeof folder + 16];

    if (!mkdtemp(folder))
        return EXIT_FAILURE;
    snprintf(records, sizeof records, "%s/records", folder);
    unsetenv("SLURM_CLUSTER_NAME");
    if (!freopen("/dev/null", "r+", stdin))
        return EXIT_FAILURE;
    log_set_outlets(tell_line, NULL);
    for (uint64_t seed = first; seed < first + count; seed++)
        play_job(seed);
    printf("ok - %llu simulated jobs: %u runs finished, %u ran out of time, %u were killed; %u "
           "requeues, %u cancels\n",
           (unsigned long long)count, seen.finished, seen.out_of_time, seen.orphans, seen.requeued,
           seen.cancelled);
    printf("ok - %u orders to stop or restart, %u resumed attempts; %u left early, and repeated %u "
           "s on average\n",
           seen.ordered, seen.resumed, seen.left_early,
           seen.seconds_repeated / (seen.left_early + !seen.left_early));
    if (argc != 3 &&
        !(seen.ordered && seen.resumed && seen.left_early && seen.finished && seen.out_of_time &&
          seen.orphans && seen.requeued && seen.cancelled && seen.late_answers))
        violate("the jobs meet all that the promises are about");
    unsigned calls = count_calls_in_an_hour();
    if (calls > 31)
        violate("a healthy run asks Slurm once in two minutes");
    printf("ok - a healthy run calls Slurm %u times in an hour\n", calls);
    snprintf(command, sizeof command, "rm -r %s", folder);
    return system(command) != 0; /* NOLINT(cert-env33-c): the name is our own. */
}
