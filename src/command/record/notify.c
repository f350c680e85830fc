#include "record/notify.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/subprocess.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/verdict/verdict.h"

#define COMMAND_MS 30000
#define MARGIN_MS 2000
#define POLL_MS 10
#define OUTPUT_MAX (64 * KIB)

static pid_t *notifiers;
static size_t count;

/* The text travels in a variable and the record in a file, so no shell ever reads them as code. */
static _Noreturn void become_command(const char *command, const char *event, const char *text,
                                     const char *record)
{
    int input = memfd_create("idr-torch-record", MFD_CLOEXEC);

    if (write(input, record, strlen(record)) > 0 && lseek(input, 0, SEEK_SET) == 0)
        dup2(input, STDIN_FILENO);
    setenv("IDR_TORCH_EVENT", event, 1);
    setenv("IDR_TORCH_TEXT", text, 1);
    subprocess_exec((const char *[]){"/bin/sh", "-c", command, NULL}, environ);
}

static _Noreturn void run_command(const char *command, const char *event, const char *text,
                                  const char *record)
{
    struct subprocess child;
    struct buf output = {0};
    int code = PROCESS_NOT_FOUND;

    /* A requeue or a cancel sends SIGTERM to the whole script, just when there is most to tell. */
    signal(SIGTERM, SIG_IGN);
    setsid();
    process_detach(&(int){STDERR_FILENO}, 1);
    pid_t pid = subprocess_fork(&child);
    if (pid == 0)
        become_command(command, event, text, record);
    if (pid > 0)
        code = subprocess_finish(&child, &output, OUTPUT_MAX, COMMAND_MS);
    const char *last = output.len ? text_trim(output.data) : "";
    if (strrchr(last, '\n'))
        last = strrchr(last, '\n') + 1;
    if (code == PROCESS_TIMED_OUT)
        log_line(LOG_ERROR, "notify= did not finish in %d s for the event %s, and was killed",
                 COMMAND_MS / 1000, event);
    else if (code)
        log_line(LOG_ERROR, "notify= exited with %d for the event %s%s%.200s", code, event,
                 *last ? ": " : "", last);
    _exit(EXIT_SUCCESS);
}

static void reap(void)
{
    for (size_t i = count; i-- > 0;)
        if (waitpid(notifiers[i], NULL, WNOHANG) != 0)
            notifiers[i] = notifiers[--count];
}

void notify_start(const char *command, const char *event, const char *text, const char *record)
{
    if (!*command)
        return;
    reap();
    pid_t *grown = realloc(notifiers, (count + 1) * sizeof *grown);
    if (grown)
        notifiers = grown;
    pid_t pid = grown ? fork() : -1;
    if (pid == 0)
        run_command(command, event, text, record);
    if (pid > 0)
        notifiers[count++] = pid;
    else
        log_line(LOG_ERROR, "notify= cannot be started for the event %s (%s)", event,
                 strerror(errno));
}

static const char *find_event(const struct record *record)
{
    if (record->next != SEQUEL_NONE)
        return sequel_names[record->next];
    if (record->reason == REASON_REQUEUED)
        return "requeue";
    if (record->reason == REASON_CANCELLED)
        return "cancelled";
    if (record->attempt->exit_code || record->attempt->outcome != OUTCOME_COMPLETED)
        return "failed";
    return "completed";
}

void notify_of_attempt(const char *command, const struct record *record, const char *line)
{
    const struct attempt *attempt = record->attempt;
    const char *event = find_event(record);
    struct buf text = {0};
    struct buf json = {0};

    buf_puts(&text, attempt->verdict[0] ? attempt->verdict : attempt->cause);
    if (*line)
        buf_printf(&text, "%s%s", text.len ? "; " : "", line);
    if (!text.len) {
        if (record_is_in_array(record))
            buf_printf(&text, "job %s", record->slurm_name);
        else
            buf_printf(&text, "job %u", attempt->job_id);
        buf_printf(&text, " (%s): %s", attempt->job_name, event);
        if (record->reason == REASON_TIME_LIMIT || record->reason == REASON_PREEMPTED)
            buf_printf(&text, ", %s", reason_names[record->reason]);
    }
    if (text.len)
        text_sanitize(text.data);
    record_write(&json, record);
    notify_start(command, event, buf_text(&text), buf_text(&json));
    buf_free(&text);
    buf_free(&json);
}

void notify_finish(void)
{
    int64_t deadline = clock_now() + COMMAND_MS + MARGIN_MS;

    for (reap(); count && clock_now() < deadline; reap())
        poll(NULL, 0, POLL_MS);
}
