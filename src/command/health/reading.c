#include "health/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "health/nvml.h"
#include "util/process.h"
#include "util/text.h"

/* A process that is stuck in a driver does not die, so we wait only this long for one that we kill.
 */
#define KILLED_MS 1000
/* A reader of hardware exits with this plus its state, so a library's own exit() stands out. */
#define STATE_CODES 100
#define SHELL_CANNOT_RUN 126
#define PIPE_BYTES 65536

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

static _Noreturn void run_reader(const struct reading_plan *plan, enum health_source source,
                                 int output)
{
    static const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    struct health_answer answer;
    sigset_t none;

    /* A group of its own lets us end all that a command has started. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    process_close_others(streams, COUNT_OF(streams));
    if (!health_is_hardware(source)) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execle("/bin/sh", "sh", "-c", command_of(plan, source), NULL, plan->env);
        _exit(SHELL_CANNOT_RUN);
    }
    /* The driver's library has variables of its own, and should see those that the job sees. */
    environ = (char **)plan->env;
    if (source == HEALTH_GPU)
        answer = nvml_read(plan->gpus, plan->env);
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
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

    if (child == 0)
        run_reader(plan, source, ends[1]);
    if (child < 0) {
        answer->state = HEALTH_NOTE;
        snprintf(answer->text, sizeof answer->text, "%s could not be asked (%s)",
                 subject_of(source), strerror(errno));
        close(ends[0]);
    } else {
        setpgid(child, child);
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        reading->readers[source] =
            (struct reader){.pid = child, .output = ends[0], .deadline = now + limit_of(source)};
    }
    close(ends[1]);
}

void reading_start(struct reading *reading, const struct reading_plan *plan, int64_t now)
{
    for (int source = 0; !reading->has_started && source < HEALTH_SOURCES; source++)
        if (is_planned(plan, source))
            start_reader(reading, plan, source, now);
    reading->has_started = true;
}

/* Keeps the start of the last line that is not blank. It reads once, so endless output is no harm.
 */
static void read_output(struct reader *reader)
{
    char bytes[PIPE_BYTES];
    ssize_t count = read(reader->output, bytes, sizeof bytes);
    size_t len = strlen(reader->last_line);

    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            reader->is_at_line_start = true;
        if (!bytes[i] || (reader->is_at_line_start && strchr(TEXT_BLANKS, bytes[i])))
            continue;
        if (reader->is_at_line_start)
            len = 0;
        reader->is_at_line_start = false;
        if (len < sizeof reader->last_line - 1)
            reader->last_line[len++] = bytes[i];
    }
    reader->last_line[len] = '\0';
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
    if (state >= HEALTH_NOTE)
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
    int status = 0;
    pid_t ended = waitpid(reader->pid, &status, WNOHANG);

    read_output(reader);
    if (!ended && now < reader->deadline)
        return;
    kill(-reader->pid, SIGKILL);
    if (!ended && !reader->is_killed) {
        reader->is_killed = true;
        reader->deadline = now + KILLED_MS;
        answer->state = HEALTH_BAD;
        snprintf(answer->text, sizeof answer->text, "%s gave no answer in %d s", subject_of(source),
                 limit_of(source) / 1000);
        return;
    }
    if (ended > 0 && !reader->is_killed) {
        if (health_is_hardware(source))
            judge_hardware(answer, source, status, text_trim(reader->last_line));
        else
            judge_command(answer, source, status, text_trim(reader->last_line));
    }
    text_sanitize(answer->text);
    close(reader->output);
    reader->pid = 0;
}

bool reading_work(struct reading *reading, int64_t now)
{
    bool goes_on = false;

    for (int source = 0; source < HEALTH_SOURCES; source++) {
        if (reading->readers[source].pid)
            work_on(&reading->readers[source], &reading->health.answers[source], source, now);
        goes_on |= reading->readers[source].pid != 0;
    }
    return goes_on;
}
