#include "record/notify.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define COMMAND_MS 30000
#define POLL_MS 10
#define OUTPUT_MAX (64 * KIB)

static struct notifier {
    struct subprocess child;
    struct buf output;
    const char *event;
    int64_t deadline;
} * notifiers;
static size_t count;

/* The text travels in a variable and the record in a file, so no shell ever reads them as code. */
static _Noreturn void become_command(const char *command, const char *event, const char *text,
                                     const cJSON *record)
{
    int input = memfd_create("idr-torch-record", MFD_CLOEXEC);
    struct buf line = {0};

    if (record)
        json_write(&line, record);
    if (write(input, buf_text(&line), line.len) > 0 && lseek(input, 0, SEEK_SET) == 0)
        dup2(input, STDIN_FILENO);
    /* A requeue or a cancel sends SIGTERM to the whole script, just when there is most to tell. */
    signal(SIGTERM, SIG_IGN);
    setenv("IDR_TORCH_EVENT", event, 1);
    setenv("IDR_TORCH_TEXT", text, 1);
    subprocess_exec((const char *[]){"/bin/sh", "-c", command, NULL}, environ);
}

void notify_start(const char *command, const char *event, const char *text, const cJSON *record)
{
    struct notifier started = {.event = event, .deadline = clock_now() + COMMAND_MS};

    if (!*command)
        return;
    struct notifier *grown = realloc(notifiers, (count + 1) * sizeof *grown);
    if (grown)
        notifiers = grown;
    pid_t pid = grown ? subprocess_fork(&started.child) : -1;
    if (pid == 0)
        become_command(command, event, text, record);
    if (pid > 0)
        notifiers[count++] = started;
    else
        log_line(LOG_ERROR, "notify= cannot be started for the event %s (%s)", event,
                 strerror(errno));
}

static void finish(struct notifier *notifier)
{
    int code = subprocess_finish(&notifier->child, &notifier->output, OUTPUT_MAX, 0);
    const char *last = notifier->output.len ? text_trim(notifier->output.data) : "";

    if (strrchr(last, '\n'))
        last = strrchr(last, '\n') + 1;
    if (code == PROCESS_TIMED_OUT)
        log_line(LOG_ERROR, "notify= did not finish in %d s for the event %s, and was killed",
                 COMMAND_MS / 1000, notifier->event);
    else if (code)
        log_line(LOG_ERROR, "notify= exited with %d for the event %s%s%.200s", code,
                 notifier->event, *last ? ": " : "", last);
    buf_free(&notifier->output);
}

bool notify_work(void)
{
    for (size_t i = 0; i < count; i++) {
        if (!subprocess_work(&notifiers[i].child, &notifiers[i].output, OUTPUT_MAX) &&
            clock_now() < notifiers[i].deadline)
            continue;
        struct notifier ended = notifiers[i];
        notifiers[i] = notifiers[--count];
        finish(&ended);
    }
    return count;
}

void notify_forget(void)
{
    count = 0;
}

void notify_finish(void)
{
    while (notify_work())
        poll(NULL, 0, POLL_MS);
}

const char *notify_find_event(const struct record *record)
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

static void write_heading(struct buf *text, const struct record *record, const char *event)
{
    const struct labels *labels = record->labels;

    if (record_is_in_array(record))
        buf_printf(text, "job %s (%s)", record->slurm_name, labels->job_name);
    else
        buf_printf(text, "job %u (%s)", labels->job_id, labels->job_name);
    if (record->attempt->step_id != NO_STEP)
        buf_printf(text, ", step %u", record->attempt->step_id);
    buf_printf(text, " (%s): %s", labels->command, event);
    if (record->reason != REASON_NONE && record->reason != REASON_CANCELLED)
        buf_printf(text, ", %s", reason_names[record->reason]);
}

void notify_of_attempt(const char *command, const struct record *record, const char *line)
{
    const struct attempt *attempt = record->attempt;
    const char *const parts[] = {attempt->verdict[0] ? attempt->verdict : attempt->cause, line};
    const char *event = notify_find_event(record);
    cJSON *json = record_make(record);
    struct buf text = {0};

    /* A job may have several lines, so the end of one says which it is. */
    if (record->next == SEQUEL_NONE || (!*parts[0] && !*parts[1]))
        write_heading(&text, record, event);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*parts[i])
            buf_printf(&text, "%s%s", text.len ? "; " : "", parts[i]);
    if (text.len)
        text_sanitize(text.data);
    notify_start(command, event, buf_text(&text), json);
    buf_free(&text);
    cJSON_Delete(json);
}
