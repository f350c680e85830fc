#include "health/reading.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "health/nvml.h"
#include "util/text.h"

/*
 * A process that is stuck in a driver does not die, so we wait only this long for one that we kill.
 */
#define KILLED_MS 1000
/* A reader of hardware exits with this plus its state, so a library's own exit() stands out. */
#define STATE_CODES 100
#define SHELL_CANNOT_RUN 126
/* Of endless output we keep only the end. */
#define KEPT_BYTES 65536U

static const char *command_of(const struct reading_plan *plan, enum health_source source)
{
    if (source == HEALTH_SITE_CHECK)
        return text_or_empty(plan->site_check);
    return text_or_empty(plan->user_check);
}

static bool is_planned(const struct reading_plan *plan, enum health_source source)
{
    if (source == HEALTH_GPU)
        return plan->gpus && plan->gpus->count;
    if (source == HEALTH_PORT)
        return plan->ports && plan->ports->count;
    return *command_of(plan, source);
}

static _Noreturn void run_reader(const struct reading_plan *plan, enum health_source source)
{
    struct health_answer answer;

    if (!health_is_hardware(source))
        subprocess_exec((const char *[]){"/bin/sh", "-c", command_of(plan, source), NULL},
                        plan->env);
    /* The driver's library has variables of its own, and should see those that the job sees. */
    environ = (char **)plan->env;
    if (source == HEALTH_GPU)
        answer = nvml_read(plan->gpus, plan->bound_gpus, plan->env);
    else
        answer = infiniband_compare(plan->ports);
    dprintf(STDOUT_FILENO, "\n%s\n", answer.text);
    _exit(STATE_CODES + (int)answer.state);
}

static const char *subject_of(enum health_source source)
{
    static const char *const subjects[HEALTH_SOURCES] = {"the GPU driver", "the InfiniBand driver",
                                                         "the site's node-check", "node-check"};

    return subjects[source];
}

static int limit_of(enum health_source source)
{
    if (health_is_hardware(source))
        return HEALTH_HARDWARE_MS;
    return HEALTH_COMMAND_MS;
}

static void start_reader(struct reading *reading, const struct reading_plan *plan,
                         enum health_source source, int64_t now)
{
    struct health_answer *answer = &reading->health.answers[source];
    struct reader *reader = &reading->readers[source];
    pid_t child = subprocess_fork(&reader->child);

    if (child == 0)
        run_reader(plan, source);
    reader->is_busy = child > 0;
    reader->deadline = now + limit_of(source);
    if (child < 0) {
        answer->state = HEALTH_NOTE;
        snprintf(answer->text, sizeof answer->text, "%s could not be asked (%s)",
                 subject_of(source), strerror(errno));
    }
}

void reading_start(struct reading *reading, const struct reading_plan *plan, int64_t now)
{
    for (int source = 0; !reading->has_started && source < HEALTH_SOURCES; source++)
        if (is_planned(plan, source))
            start_reader(reading, plan, source, now);
    reading->has_started = true;
}

/* The last line that is not blank. It edits `output`. */
static const char *find_last_line(struct buf *output)
{
    const char *last = "";

    for (char *rest = output->data; rest;) {
        const char *line = text_trim(strsep(&rest, "\r\n"));
        if (*line)
            last = line;
    }
    return last;
}

static void judge_hardware(struct health_answer *answer, enum health_source source, int status,
                           const char *line)
{
    int state = WIFEXITED(status) ? WEXITSTATUS(status) - STATE_CODES : -1;

    if (state < 0 || state >= HEALTH_STATES) {
        answer->state = HEALTH_NOTE;
        snprintf(answer->text, sizeof answer->text, "%s crashed the process that asked it",
                 subject_of(source));
        return;
    }
    answer->state = (uint32_t)state;
    if (state == HEALTH_NOTE || state == HEALTH_BAD)
        TEXT_COPY(answer->text, line);
}

/* Slurm's signals may reach a check along with the rest of the step. */
static bool was_stopped(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

    return number == SIGTERM || number == SIGKILL || number == SIGINT || number == SIGUSR1 ||
           number == SIGUSR2;
}

static void judge_command(struct health_answer *answer, enum health_source source, int status,
                          const char *line)
{
    int code = process_exit_code(status);

    if (code == 0) {
        answer->state = HEALTH_GOOD;
    } else if (was_stopped(status)) {
        answer->state = HEALTH_UNKNOWN;
    } else if (code == SHELL_CANNOT_RUN || code == PROCESS_NOT_FOUND) {
        answer->state = HEALTH_NOTE;
        snprintf(answer->text, sizeof answer->text, "%s cannot be started: %.150s",
                 subject_of(source), line);
    } else if (*line) {
        answer->state = HEALTH_BAD;
        TEXT_COPY(answer->text, line);
    } else {
        answer->state = HEALTH_BAD;
        snprintf(answer->text, sizeof answer->text, "%s exits with %d", subject_of(source), code);
    }
}

static void work_on(struct reader *reader, struct health_answer *answer, enum health_source source,
                    int64_t now)
{
    bool has_ended = subprocess_work(&reader->child, &reader->output, SIZE_MAX);

    if (reader->output.len > KEPT_BYTES)
        buf_consume(&reader->output, reader->output.len - KEPT_BYTES);
    if (!has_ended && now < reader->deadline)
        return;
    subprocess_kill(&reader->child);
    if (!has_ended && !reader->is_killed) {
        reader->is_killed = true;
        reader->deadline = now + KILLED_MS;
        answer->state = HEALTH_BAD;
        snprintf(answer->text, sizeof answer->text, "%s gave no answer in %d s", subject_of(source),
                 limit_of(source) / 1000);
        return;
    }
    if (!reader->is_killed && health_is_hardware(source))
        judge_hardware(answer, source, reader->child.status, find_last_line(&reader->output));
    else if (!reader->is_killed)
        judge_command(answer, source, reader->child.status, find_last_line(&reader->output));
    text_sanitize(answer->text);
    buf_free(&reader->output);
    reader->is_busy = false;
}

bool reading_work(struct reading *reading, int64_t now)
{
    bool goes_on = false;

    for (int source = 0; source < HEALTH_SOURCES; source++) {
        if (reading->readers[source].is_busy)
            work_on(&reading->readers[source], &reading->health.answers[source], source, now);
        goes_on |= reading->readers[source].is_busy;
    }
    return goes_on;
}
