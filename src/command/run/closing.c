#include "run/closing.h"

#include <string.h>

#include "record/notify.h"
#include "run/bad_nodes.h"
#include "run/saving.h"
#include "util/text.h"
#include "watch/step/conclusion.h"

static enum stage find_stage(const struct situation *s, const struct decision *d)
{
    if (next_closes_attempt(d->next))
        return STAGE_CLOSED;
    if (d->is_ready)
        return STAGE_WAITS;
    if (s->last && d->next != NEXT_RETRY)
        return STAGE_ENDED;
    return STAGE_RUNS;
}

/* When the attempt last saved, or 0. */
static int64_t find_last_save(const struct controller *c)
{
    const struct attempt *last = c->situation.last;
    int64_t date =
        saves_find_last(&c->situation.saves, !last || last->outcome != OUTCOME_COMPLETED);

    if (c->step.attempt.step_id == NO_STEP || date <= c->run.passed_until)
        return 0;
    return date / 1000;
}

/* The record that the attempt gets if nothing more happens. Free its suspects. */
static struct record make_record(struct controller *c, const struct decision *d,
                                 struct node_set *suspects)
{
    static const enum sequel sequels[NEXTS] = {
        [NEXT_RESTART] = SEQUEL_RESTART, [NEXT_LEAVE] = SEQUEL_REQUEUE};
    const struct situation *s = &c->situation;
    struct attempt *attempt = &c->step.attempt;

    bad_nodes_add_suspects(suspects, &c->run, attempt);
    if (next_closes_attempt(d->next) && !attempt->end)
        conclude_without_srun(attempt, d->exit_code);
    if (d->next == NEXT_STOP)
        attempt->exit_code = d->exit_code;
    bool is_cancelled =
        next_closes_attempt(d->next) && d->reason == REASON_STOPPED && !attempt->failed_at;
    if (is_cancelled)
        attempt->outcome = OUTCOME_CANCELLED;
    if (is_cancelled || (!s->last && d->reason != REASON_NONE))
        attempt->cause[0] = '\0';
    return (struct record){.labels = &c->labels,
                           .attempt = attempt,
                           .details = c->step.details,
                           .run = c->run.id,
                           .restarts = c->run.restarts,
                           .requeues = s->is_run ? s->job.requeues : job_requeues_in_env(),
                           .slurm_name = s->job.name,
                           .left_out = s->left_out,
                           .suspects = suspects,
                           .checkpoint = c->checkpoint,
                           .saved_at = find_last_save(c),
                           .reason = d->reason,
                           .next = sequels[d->next]};
}

/* srun has refused its options, or its tasks are no ranks, such as the daemons of mpirun. */
static bool lacks_record(const struct controller *c, const struct decision *d)
{
    return next_closes_attempt(d->next) && !c->run.attempts && c->step.attempt.step_id == NO_STEP;
}

static void put_in_journal(struct controller *c, const struct decision *d,
                           const struct record *record)
{
    const struct situation *s = &c->situation;
    const struct journal_entry entry = {.run = &c->run,
                                        .number = c->run.attempts,
                                        .restarts_allowed = c->request.settings.restarts,
                                        .stage = find_stage(s, d),
                                        .wish = d->wish,
                                        .checkpoints = c->request.settings.checkpoint,
                                        .is_saving = saving_is_under_way(s),
                                        .ends_run =
                                            d->next == NEXT_STOP && d->reason == REASON_NONE,
                                        .record = lacks_record(c, d) ? NULL : record,
                                        .files = c->files};

    if (next_closes_attempt(d->next))
        policy_remember(&c->run, s, d);
    if (c->journal.attempts)
        journal_put_attempt(&c->journal, &entry);
}

/* In a batch script, the job has completed only when the script has. The keeper tells of that. */
static void close_attempt(struct closing *closing, struct controller *c, const struct decision *d,
                          const struct record *record)
{
    const struct situation *s = &c->situation;
    const char *notify = c->request.settings.notify;
    const char *event = notify_find_event(record);
    bool has_completed = strcmp(event, "completed") == 0;
    /* A step in the background, such as a server, ends with a script that has ended by itself. */
    bool was_left_behind = s->step.is_aborted && s->script_ended_at && !s->script_signal;
    bool is_told = !was_left_behind && (!has_completed || !s->script);

    cJSON_Delete(closing->record);
    closing->record = lacks_record(c, d) ? NULL : record_make(record);
    closing->end = (struct line_end){.brief = {.job_id = c->request.job_id, .script = s->script},
                                     .has_journal = c->journal.attempts,
                                     .has_failed = !has_completed && !was_left_behind,
                                     .has_told = is_told && *notify};
    TEXT_COPY(closing->end.brief.notify, notify);
    if (is_told && (closing->record || d->exit_code))
        notify_of_attempt(notify, record, buf_text(&closing->line));
}

void closing_write_attempt(struct closing *closing, struct controller *c, const struct decision *d)
{
    struct node_set suspects = {0};
    const struct record record = make_record(c, d, &suspects);

    if (next_closes_attempt(d->next))
        close_attempt(closing, c, d, &record);
    put_in_journal(c, d, &record);
    node_set_free(&suspects);
}
