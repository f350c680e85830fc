#include "watch/task/abort.h"

#include <stdio.h>
#include <string.h>

#include "util/clock.h"
#include "util/text.h"
#include "watch/task/reports.h"

/* Slurm kills the step within this time. */
#define ABORT_MS 3000
/* In a second. A program that logs errors all the time must not be slowed down. */
#define SEARCHES_MAX 16U

static char *find_note(const struct abort_watch *watch)
{
    return watch->node->shared.for_root[watch->node->brief.local_rank].abort_line;
}

static const char *find_any(const char *bytes, size_t len, const char *const *texts)
{
    const char *found = NULL;

    for (; *texts && !found; texts++)
        found = memmem(bytes, len, *texts, strlen(*texts));
    return found;
}

/* PMIx may kill the step a few milliseconds after the rank's last line, so this cannot wait. */
static void note_fatal_error(struct abort_watch *watch)
{
    static struct ending ending;
    const struct cause *cause = &ending.cause;

    report_ending(&ending, watch->node, watch->node->brief.local_rank, true);
    bool is_own = cause->meaning == MEANS_OWN || cause->meaning == MEANS_UNSURE;
    if (is_own && cause->flags & CAUSE_FATAL && !(cause->flags & CAUSE_OUTLIVED)) {
        text_copy(find_note(watch), CAUSE_SIZE, cause->text);
        watch->noted_at = clock_now();
    }
}

void abort_take_output(struct abort_watch *watch, const char *bytes, size_t len)
{
    static const char *const aborts[] = {"called MPI_Abort", "MPI_ABORT was invoked", NULL};
    static const char *const deaths[] = {
        "Error", "Exception", "Segmentation fault", "Aborted", "Killed", "Bus error", NULL};
    const char *start = find_any(bytes, len, aborts);

    if (watch->has_pmix && find_any(bytes, len, deaths) && watch->searches++ < SEARCHES_MAX)
        note_fatal_error(watch);
    if (!start)
        return;
    const char *stop = memchr(start, '\n', (size_t)(bytes + len - start));
    while (start > bytes && start[-1] != '\n')
        start--;
    snprintf(find_note(watch), CAUSE_SIZE, "%.*s", (int)((stop ? stop : bytes + len) - start),
             start);
    watch->noted_at = clock_now();
}

void abort_forget_old_note(struct abort_watch *watch)
{
    watch->searches = 0;
    if (clock_now() - watch->noted_at > ABORT_MS)
        find_note(watch)[0] = '\0';
}
