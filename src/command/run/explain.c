#include "run/explain.h"

#include "job/fold.h"
#include "util/text.h"

/* Appends "n2, which was lost". */
static void explain_bad_nodes(struct buf *out, const struct decision *decision)
{
    static const char *const clauses[][2] = {
        [WHY_LOST] = {"which was lost", "which were lost"},
        [WHY_ABSENT] = {"which did not come to the start-up"},
        [WHY_HARDWARE] = {"where the hardware failed"},
        [WHY_CHECK] = {"which failed its check", "which failed their check"},
        [WHY_DRAINED] = {"which Slurm has drained"},
        [WHY_BLAMED_TWICE] = {"which was blamed twice in a row",
                              "which were blamed twice in a row"},
        [WHY_ONLY_ONE_WITH_ERROR] = {"which alone had this error twice"},
        [WHY_BAD_BEFORE] = {"which this run has found bad"},
    };
    const char *const *clause = clauses[decision->why_bad];

    node_set_write(out, &decision->bad, FOLD_BYTES);
    buf_printf(out, ", %s",
               text_or_empty(decision->bad.count > 1 && clause[1] ? clause[1] : clause[0]));
}

static void explain_stop(struct buf *out, const struct run *run, const struct situation *s,
                         const struct decision *decision)
{
    static const char *const causes[] = {
        [WHY_INTERRUPTED] = "srun got a signal",
        [WHY_JOB_ENDS] = "the job is ending",
        [WHY_NO_ANSWER] =
            ("scontrol gives no answer about the job; see that it is in PATH, and that "
             "slurmctld runs"),
        [WHY_KILLED] =
            "the step was killed, and no failure explains it, so we take that for scancel",
        [WHY_SIGNALLED] = "the step was stopped or warned by a signal",
        [WHY_REFUSED] = "srun's own options do not allow the step that this run needs",
        [WHY_NO_RESTARTS] = "the step has had all that restarts= allows",
        [WHY_NO_CONTINUES] = "the job's time is up, and it has had all that continue= allows",
        [WHY_TOO_MANY_REQUEUES] = "the job may not be requeued any more often",
        [WHY_INPUT_IS_LOST] =
            ("more than 64 MiB came through the pipe, so the next attempt could not "
             "read the same; write 'srun ... < FILE'"),
        [WHY_NOT_CLEARED] = "we cannot make sure that nothing of the last attempt still runs on ",
        [WHY_SAME_ERROR] =
            ("the program has failed twice in a row with the same error, soon after its "
             "start, so a restart will not mend it"),
        [WHY_NO_REQUEUE] = "may not be requeued",
        [WHY_NO_OTHER_NODES] = "could never start without it",
    };
    bool has_verdict = s->last && s->last->verdict[0];

    /* Slurm has its own line for these, and whoever cancels a healthy step knows why it ends. */
    if (decision->why == WHY_NOTHING || (decision->why <= WHY_JOB_ENDS && !has_verdict))
        return;
    if (decision->why == WHY_SIGNALLED && s->last && s->last->outcome == OUTCOME_COMPLETED)
        return;
    if (decision->why == WHY_NO_RESTARTS && !s->request->restarts)
        return;
    buf_puts(out, "not restarting: ");
    if (decision->why >= WHY_NO_REQUEUE) {
        buf_puts(out, "no spare node can take the place of ");
        explain_bad_nodes(out, decision);
        buf_printf(out, ", and the job %s; submit it again with --exclude=", causes[decision->why]);
        node_set_write(out, &run->left_out, FOLD_BYTES);
        return;
    }
    buf_puts(out, causes[decision->why]);
    if (decision->why == WHY_NOT_CLEARED)
        node_set_write(out, &s->unclear, FOLD_BYTES);
}

void explain_continuation(struct buf *out, const struct run *run, const struct run_request *request,
                          enum reason reason)
{
    if (reason == REASON_PREEMPTED)
        buf_puts(out, "requeueing the job, since it is preempted");
    else
        buf_printf(out, "continuation %u of %u: requeueing the job, since its time is nearly up",
                   run->continues, request->continues);
}

static void explain_requeue(struct buf *out, const struct run *run, const struct situation *s,
                            const struct decision *decision)
{
    if (!s->last) {
        buf_puts(out, "requeueing the job once more, since Slurm gave it ");
        node_set_write(out, &decision->bad, FOLD_BYTES);
        buf_puts(out, " again");
    } else if (decision->reason != REASON_NONE) {
        explain_continuation(out, run, s->request, decision->reason);
    } else {
        buf_printf(
            out, "restart %u of %u: requeueing the job, since no spare node can take the place of ",
            run->restarts, s->request->restarts);
        explain_bad_nodes(out, decision);
    }
}

static void explain_restart(struct buf *out, const struct run *run, const struct situation *s,
                            const struct decision *decision)
{
    buf_printf(out, "restart %u of %u, ", run->restarts, s->request->restarts);
    if (decision->bad.count) {
        buf_printf(out, "with the spare%s ", text_plural(s->spares.count));
        node_set_write(out, &s->spares, FOLD_BYTES);
        buf_puts(out, " in place of ");
        explain_bad_nodes(out, decision);
        return;
    }
    buf_puts(out, "on the same nodes");
    if (decision->delay)
        buf_printf(out, ", after a wait of %u s, since %u attempts in a row have failed quickly",
                   decision->delay, run->quick_failures);
}

void explain_decision(struct buf *out, const struct run *run, const struct situation *s,
                      const struct decision *decision)
{
    if (decision->next == NEXT_STOP)
        explain_stop(out, run, s, decision);
    else if (decision->next == NEXT_REQUEUE)
        explain_requeue(out, run, s, decision);
    else if (decision->next == NEXT_START && s->last)
        explain_restart(out, run, s, decision);
}
