/*
 * Reads a task's output line by line. The cause is the error that says who is to blame for its last
 * episode.
 */
#include "watch/output/cause.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"
#include "watch/output/episode.h"
#include "watch/output/errors.h"
#include "watch/output/quote.h"

/* A progress bar is drawn once more as the program unwinds. */
#define LAST_BAR_MS 3000

/* torchrun prints this before the exit code of a worker that has failed. */
static const char worker_exit[] = "failed (exitcode: ";

#define PORTS_MAX 16U

struct search {
    const struct output *output;
    struct error_scanner scanners[STREAMS];
    struct episode episode;
    struct error_line earlier; /* as in struct cause */
    struct error_line last_words;
    char sequel[CAUSE_SIZE]; /* the last exception of the chain that the episode's best one is in */
    bool awaits_rest;        /* of the best one's text */
    size_t line_number;
    struct quote_span span;
    char last_line[CAUSE_SIZE]; /* on standard error */
    int64_t last_line_time;
    bool last_line_may_be_reason;
    bool has_failed_assertion; /* in a GPU's kernel */
    bool in_summary;           /* of torchrun, which only repeats what the workers have said */
    bool in_root_cause;
    uint32_t summary_rank; /* this and `late_rank` may be NO_RANK */
    struct collective collective;
    bool awaits_late_rank;
    uint32_t late_rank;
    size_t down_count;
    char down[PORTS_MAX][CAUSE_SIZE]; /* NCCL's line for each port that has not come back */
};

/* NCCL's "Last error:" says what its general result stands for. */
static void take_explanation(struct error_line *best, const struct error_line *explanation)
{
    TEXT_COPY(best->text, explanation->text);
    best->strength = STRENGTH_EXCEPTION;
    if (explanation->is_known) {
        best->is_known = true;
        best->meaning = explanation->meaning;
        best->kind = explanation->kind;
    }
}

static void take_error(struct search *search, const struct error_line *next)
{
    struct error_line *best = &search->episode.best;
    bool is_in_chain = next->is_chained && next->rank == best->rank && best->is_raised;

    search->awaits_rest = true;
    if (episode_is_over(&search->episode, next)) {
        episode_begin(&search->episode, next);
        search->earlier.strength = STRENGTH_NONE;
        search->late_rank = NO_RANK;
        search->sequel[0] = '\0';
        search->span.first_line = search->line_number;
    } else if (next->explains_last && strstr(best->text, "NCCL")) {
        take_explanation(best, next);
    } else if (episode_prefers(&search->episode, next)) {
        if (best->is_fatal && !cause_is_victims(best->meaning) && cause_is_victims(next->meaning))
            search->earlier = *best;
        episode_replace_best(&search->episode, next);
        search->sequel[0] = '\0';
    } else {
        search->awaits_rest = false;
        /* A lost peer in the clean-up says nothing about the error that it followed. */
        if (is_in_chain && !cause_is_victims(next->meaning) && strcmp(next->text, best->text) != 0)
            TEXT_COPY(search->sequel, next->text);
    }
    search->span.end_line = search->line_number + 1;
    episode_note_error(&search->episode, next);
    /*
     * The line just before a wrapper may be its reason, as the C library's is before an abort.
     * Under a launcher it may be any worker's.
     */
    if (next->strength > STRENGTH_WRAPPER || next->time - search->last_words.time > BURST_MS ||
        search->episode.is_launcher)
        search->last_words.strength = STRENGTH_NONE;
}

static void take_rest(struct search *search, const struct error_line *rest)
{
    char joined[2 * CAUSE_SIZE];

    if (!search->awaits_rest)
        return;
    snprintf(joined, sizeof joined, "%s %s", search->episode.best.text, rest->text);
    errors_copy_text(search->episode.best.text, joined);
}

/*
 * The lines are "NET/IB : mlx5_0:1 Got ...", and older releases of NCCL leave the port's name out.
 */
static bool have_same_port(const char *a, const char *b)
{
    const char *name = strstr(a, "NET/IB");
    const char *end = name ? strstr(name, "Got") : NULL;

    return end && memmem(b, strlen(b), name, (size_t)(end - name) + strlen("Got"));
}

static void take_port(struct search *search, const struct error_line *line, bool is_down)
{
    for (size_t i = 0; i < search->down_count; i++)
        if (have_same_port(line->text, search->down[i]))
            memmove(search->down[i], search->down[--search->down_count], CAUSE_SIZE);
    if (is_down && search->down_count < PORTS_MAX)
        text_copy(search->down[search->down_count++], CAUSE_SIZE, line->text);
}

static void take_ordinary(struct search *search, const struct line *line)
{
    int64_t gap = line->time - search->episode.last_error_time;

    search->episode.is_outlived |= gap > (line->is_progress_bar ? LAST_BAR_MS : BURST_MS);
    /* The program has worked on since. */
    if (line->time - search->last_line_time > BURST_MS && line->is_progress_bar)
        search->last_line_may_be_reason = false;
    if (line->stream != STREAM_ERR || line->is_progress_bar)
        return;
    search->last_line_may_be_reason = errors_may_be_last_words(line);
    errors_copy_text(search->last_line, line->text);
    search->last_line_time = line->time;
    if (!errors_read_last_words(line, &search->last_words))
        search->last_words.strength = STRENGTH_NONE;
}

static void read_number_after(const char *text, const char *key, uint32_t *number)
{
    const char *found = strstr(text, key);

    if (found && strspn(found + strlen(key), TEXT_DIGITS))
        *number = (uint32_t)strtoul(found + strlen(key), NULL, 10);
}

/* The watchdog's wording differs between releases of PyTorch. */
static void read_collective(struct collective *collective, const struct line *line)
{
    if (line->level != LEVEL_FAILURE)
        return;
    read_number_after(line->text, "[PG ", &collective->group);
    read_number_after(line->text, "[PG ID ", &collective->group);
    read_number_after(line->text, "SeqNum=", &collective->awaited);
    read_number_after(line->text, "ast enqueued work: ", &collective->enqueued);
    read_number_after(line->text, "ast enqueued NCCL work: ", &collective->enqueued);
}

/* After a barrier's time-out, JAX lists who was missing, as "1" or "/job:x/replica:0/task:1". */
static void read_late_rank(struct search *search, const struct line *line)
{
    const char *task = strstr(line->text, "task:");

    if (search->awaits_late_rank && search->late_rank == NO_RANK)
        read_number_after(line->text, task ? "task:" : "", &search->late_rank);
    search->awaits_late_rank = strstr(line->text, "Some timed out task names:");
}

static const char *name_signal(long number)
{
    static const char *const names[] = {
        [SIGILL] = " (SIGILL)", [SIGABRT] = " (SIGABRT)", [SIGBUS] = " (SIGBUS)",
        [SIGFPE] = " (SIGFPE)", [SIGKILL] = " (SIGKILL)", [SIGSEGV] = " (SIGSEGV)"};

    if (number < (long)COUNT_OF(names))
        return text_or_empty(names[number]);
    return "";
}

/* torchrun says how a worker ended. A crash is the worker's own error, though it printed none. */
static void take_worker_exit(struct search *search, const struct line *line, const char *report)
{
    long code = strtol(report + strlen(worker_exit), NULL, 10) % 256;
    bool crashed = code < 0 && code != -SIGABRT && code != -SIGTERM && code != -SIGINT;
    struct error_line error = {.strength = STRENGTH_WRAPPER,
                               .meaning = MEANS_UNSURE,
                               .is_fatal = true,
                               .is_worker_exit = true,
                               .rank = NO_RANK,
                               .named_rank = NO_RANK,
                               .stream = line->stream,
                               .time = line->time};

    if (crashed) {
        error.strength = STRENGTH_EXCEPTION;
        error.meaning = MEANS_OWN;
    }
    if (code < 0)
        snprintf(error.text, sizeof error.text, "a worker was killed by signal %ld%s", -code,
                 name_signal(-code));
    else
        snprintf(error.text, sizeof error.text, "a worker failed with exitcode %ld", code);
    take_error(search, &error);
}

/* Returns whether the line is the launcher's own. */
static bool take_launcher_line(struct search *search, const struct line *line)
{
    const char *report = strstr(line->text, worker_exit);

    if (report)
        take_worker_exit(search, line, report);
    if (*line->text != ' ' && strstr(line->text, "ChildFailedError") &&
        !strstr(line->text, "raise "))
        search->in_summary = true;
    if (!search->in_summary)
        return report;
    search->in_root_cause |= text_starts_with(line->text, "Root Cause");
    if (search->in_root_cause && search->summary_rank == NO_RANK)
        read_number_after(line->text, " rank      : ", &search->summary_rank);
    /* A wrapper script may go on to another run. */
    if (line->time - search->episode.last_error_time > CLEAN_UP_MS &&
        !strstr(line->text, "ChildFailedError"))
        search->in_summary = search->in_root_cause = false;
    return search->in_summary;
}

static void take_line(struct search *search, const struct line *line)
{
    struct error_line error;

    if (!cause_owns_line(search->output, line))
        return;
    if (search->episode.is_launcher && take_launcher_line(search, line))
        return;
    read_collective(&search->collective, line);
    read_late_rank(search, line);
    search->has_failed_assertion |= strstr(line->text, "] Assertion `") != NULL;
    enum line_sort sort = errors_scan(&search->scanners[line->stream], line, &error);
    if (sort == LINE_ERROR)
        take_error(search, &error);
    else if (sort == LINE_REST)
        take_rest(search, &error);
    else if (sort == LINE_PORT_DOWN || sort == LINE_PORT_UP)
        take_port(search, &error, sort == LINE_PORT_DOWN);
    else if (sort == LINE_ORDINARY)
        take_ordinary(search, line);
}

static bool shows_launcher(const struct output *output)
{
    for (const struct stream_text *text = output->streams; text < output->streams + STREAMS; text++)
        if (text->len && !text->is_shared &&
            memmem(text->bytes, text->len, worker_exit, strlen(worker_exit)))
            return true;
    return false;
}

static uint32_t find_worker(const struct search *search)
{
    /* torchrun names the worker that it saw fail first, which may be a victim of another. */
    if (search->episode.best.rank == NO_RANK && !search->episode.victims)
        return search->summary_rank;
    return search->episode.best.rank;
}

/* Whether the last line on standard error may be why a program ended at that time. */
static bool last_line_may_explain(const struct search *search, int64_t end)
{
    return search->last_line_may_be_reason && end - search->last_line_time <= LAST_WORDS_MS;
}

static void conclude(struct cause *cause, const struct search *search)
{
    const struct error_line *best = &search->episode.best;
    int64_t age = search->output->now - best->time;

    cause->meaning = best->meaning;
    cause->kind = best->kind;
    if (age > 0 && age < UINT32_MAX)
        cause->age = (uint32_t)age;
    else
        cause->age = 0;
    /* Only the error that a rank died of may cost its node. */
    if (cause->kind == FAULT_HARDWARE && search->episode.is_outlived && !best->is_raised &&
        !search->episode.is_launcher)
        cause->kind = FAULT_UNKNOWN;
    /* After such an assertion every call to the GPU fails, and each library has its own words. */
    if (search->has_failed_assertion && cause->kind == FAULT_UNKNOWN &&
        !cause_is_victims(cause->meaning))
        cause->kind = FAULT_PROGRAM;
    cause->named_rank = best->named_rank;
    if (best->meaning == MEANS_TIMED_OUT)
        cause->named_rank = search->late_rank;
    if (cause->named_rank != NO_RANK)
        cause->flags |= CAUSE_NAMES_RANK;
    cause->collective = search->collective;
    TEXT_COPY(cause->text, best->text);
    if (best->strength == STRENGTH_EXCEPTION)
        cause->flags |= CAUSE_EXCEPTION;
    if (best->is_fatal)
        cause->flags |= CAUSE_FATAL;
    if (search->episode.is_outlived)
        cause->flags |= CAUSE_OUTLIVED;
    cause->worker = find_worker(search);
    if (search->episode.is_launcher && cause->worker != NO_RANK)
        cause->flags |= CAUSE_HAS_WORKER;
    if (search->earlier.strength) {
        TEXT_COPY(cause->earlier, search->earlier.text);
        cause->earlier_kind = search->earlier.kind;
    }
    TEXT_COPY(cause->sequel, search->sequel);
    /* This may be the text of the worker's sys.exit(), or another worker's, so we only show it. */
    if (best->is_worker_exit && last_line_may_explain(search, best->time))
        quote_add(cause, search->last_line);
    quote_errors(cause, search->output,
                 (struct quote_span){search->span.first_line, search->span.end_line,
                                     search->episode.is_launcher, best->rank});
    if (!cause->quote_count || (best->strength == STRENGTH_EXCEPTION && best->is_worker_exit))
        quote_add(cause, best->text);
}

void cause_find(struct cause *cause, const struct output *output)
{
    struct search search = {.output = output,
                            .episode.is_launcher = output->is_launcher || shows_launcher(output),
                            .summary_rank = NO_RANK,
                            .late_rank = NO_RANK};
    struct line_reader reader = {.streams = output->streams};
    struct line line;

    for (; lines_next(&reader, &line); search.line_number++)
        take_line(&search, &line);
    bool has_last_words =
        search.last_words.strength && output->now - search.last_words.time <= LAST_WORDS_MS;
    bool has_better = search.episode.best.strength > STRENGTH_WRAPPER &&
                      (!search.episode.is_outlived || search.episode.best.is_fatal);
    if (has_last_words && !has_better) {
        search.episode.best = search.last_words;
        search.episode.is_outlived = false;
        search.sequel[0] = '\0';
        search.span = (struct quote_span){0};
    }
    *cause = (struct cause){.flags = search.episode.is_launcher ? CAUSE_LAUNCHER : 0};
    if (search.episode.best.strength)
        conclude(cause, &search);
    else if (output->now - search.last_line_time <= CLEAN_UP_MS)
        quote_add(cause, search.last_line);
    if (!cause->text[0] && last_line_may_explain(&search, output->now))
        TEXT_COPY(cause->sequel, search.last_line);
    /* A rank's own network errors follow from its port that is down. */
    if (search.down_count && cause->kind == FAULT_NETWORK && !cause_is_victims(cause->meaning)) {
        TEXT_COPY(cause->text, search.down[0]);
        cause->meaning = MEANS_OWN;
        cause->kind = FAULT_HARDWARE;
    }
    if (search.down_count && !cause->earlier[0]) {
        TEXT_COPY(cause->earlier, search.down[0]);
        cause->earlier_kind = FAULT_HARDWARE;
    }
}
