#include "watch/step/conclusion.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "watch/verdict/evidence.h"
#include "watch/verdict/record.h"
#include "watch/verdict/words.h"

/* A node counts its silence from its own last probe, and then needs a moment to kill its ranks. */
#define SELF_KILL_MARGIN_MS 8000

static void print_report(const struct verdict *verdict)
{
    struct buf text = {0};

    evidence_write(&text, verdict);
    words_write_verdict(&text, verdict);
    for (char *rest = text.data; rest && *rest;)
        log_line(LOG_ERROR, "%s", strsep(&rest, "\n"));
    buf_free(&text);
}

static void write_all_nodes(struct buf *out, const struct history *history)
{
    const char **names = calloc(history->node_count + 1, sizeof *names);

    for (uint32_t i = 0; names && i < history->node_count; i++)
        names[i] = history->nodes[i].name;
    fold_names(out, names, names ? history->node_count : 0, 0);
    free(names);
}

/* Empties `text`. Half a list of nodes would be wrong, so one that does not fit is left out. */
static void move_text(char *to, size_t size, struct buf *text)
{
    text_copy(to, size, text->len < size ? buf_text(text) : "");
    buf_free(text);
}

static void describe_attempt(struct attempt *attempt, const struct verdict *verdict)
{
    const struct history *history = verdict->history;
    int64_t trouble = verdict->roles.first_failure ? verdict->roles.first_failure : history->end;
    struct buf text = {0};

    attempt->job_id = history->job_id;
    attempt->step_id = history->step_id;
    attempt->tasks = history->world_size;
    attempt->outcome = verdict->outcome;
    attempt->kind = verdict->kind;
    attempt->exit_code = (uint32_t)verdict->exit_code;
    attempt->was_stopped = verdict->was_stopped;
    attempt->has_own_error = verdict->finding == FOUND_OWN_ERROR;
    attempt->seconds = (uint32_t)((trouble - history->start) / 1000);
    TEXT_COPY(attempt->cause, verdict->cause);
    write_all_nodes(&text, history);
    move_text(attempt->nodes, sizeof attempt->nodes, &text);
    verdict_write_nodes(&text, verdict, 0);
    move_text(attempt->blamed, sizeof attempt->blamed, &text);
    history_write_lost_nodes(&text, history, 0);
    move_text(attempt->lost, sizeof attempt->lost, &text);
    for (uint32_t i = 0; i < history->node_count; i++) {
        const struct watched_node *node = &history->nodes[i];
        int64_t wait = node->lost + NODE_LOST_MS + SELF_KILL_MARGIN_MS - history->end;
        attempt->has_silent_node |= node->is_silent;
        if (node->is_silent && wait > attempt->wait_ms)
            attempt->wait_ms = (uint32_t)wait;
    }
}

void conclude_step(struct watched_step *step, struct history *history, int slurm_code,
                   const char *failure)
{
    struct verdict verdict;

    history->job_id = step->job_id;
    history->step_id = step->step_id;
    history->attempt = step->attempt;
    history->kills_on_bad_exit = step->kills_on_bad_exit;
    history->start = step->start;
    history->end = clock_now();
    history->end_date = time(NULL);
    history->slurm_code = slurm_code;
    verdict_make(&verdict, history);
    print_report(&verdict);
    step->is_concluded = true;
    step->has_verdict = verdict.finding != FOUND_NOTHING;
    step->exit_code = verdict.exit_code;
    if (step->wants_record)
        record_begin(&step->record, &verdict, failure);
    if (step->has_verdict)
        describe_attempt(&step->result, &verdict);
    verdict_free(&verdict);
}
