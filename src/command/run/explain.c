#include "run/explain.h"

#include <string.h>

#include "job/fold.h"
#include "util/text.h"

/* Appends "n2, which was lost". */
static void explain_dropped(struct buf *out, const struct decision *decision)
{
    static const char *const clauses[][2] = {
        [WHY_LOST] = {"which was lost", "which were lost"},
        [WHY_ABSENT] = {"which did not come to the start-up"},
        [WHY_HARDWARE] = {"where the hardware failed"},
        [WHY_CHECK] = {"which failed its check", "which failed their check"},
        [WHY_STUCK] = {"where a process of the last attempt does not die"},
        [WHY_BLAMED_TWICE] = {"which was blamed twice in a row",
                              "which were blamed twice in a row"},
        [WHY_ONLY_ONE_WITH_ERROR] = {"which alone had this error twice"},
        [WHY_DRAINED] = {"which Slurm has drained"},
        [WHY_BAD_BEFORE] = {"which this job has found bad"},
    };
    const char *const *clause = clauses[decision->why_dropped];

    node_set_write(out, &decision->dropped, FOLD_BYTES);
    buf_printf(out, ", %s",
               text_or_empty(decision->dropped.count > 1 && clause[1] ? clause[1] : clause[0]));
}

static const char *const causes[WHYS] = {
    [WHY_INTERRUPTED] = "srun got a signal",
    [WHY_JOB_ENDS] = "the job is ending",
    [WHY_NO_SQUEUE] = "restarts= and continue= need scontrol; put it in PATH, together with squeue",
    [WHY_NO_BATCH_JOB] = ("'continue=' needs a batch job, since Slurm cannot requeue one from "
                          "salloc; use sbatch, or drop continue="),
    [WHY_NO_REQUEUEABLE_JOB] =
        "'continue=' needs a job that may be requeued; give sbatch --requeue",
    [WHY_NO_JOB] = "the job does not run; see squeue --me, and SLURM_JOB_ID or --jobid",
    [WHY_NO_ANSWER] = "Slurm gave no answer before the job's end; see that slurmctld runs",
    [WHY_KILLED] = "the step was killed, and no failure explains it, so we take that for scancel",
    [WHY_SIGNALLED] = "the step was stopped or warned by a signal",
    [WHY_REFUSED] = "srun's own options do not allow the step that this run needs",
    [WHY_NO_STEP] = "srun has made no step in ten minutes; see its errors above",
    [WHY_NO_MORE_STEPS] =
        "this allocation allows no further step, and the job cannot be requeued; submit it again",
    [WHY_NO_RESTARTS] = "the step has had all that restarts= allows",
    [WHY_NO_CONTINUES] = "the job's time is up, and it has had all that continue= allows",
    [WHY_NO_TIME] =
        "the job's time is up, and only continue= in a job that may be requeued goes on",
    [WHY_INPUT_IS_LOST] = ("more than 64 MiB came through the pipe, so the next attempt could not "
                           "read the same; write 'srun ... < FILE'"),
    [WHY_STOPPED] = "it was told to stop",
    [WHY_NOTHING_SAVED] = ("the job's time ran out with no new match of checkpoint=, so a "
                           "continuation would only repeat the same work"),
    [WHY_MAY_BE_EARLY] =
        ("the program has left with 0 near the job's time limit, so a timer of its "
         "own may have ended it early; there is no continuation to find out"),
    [WHY_SAME_ERROR] = ("the program has failed twice in a row with the same error, soon after its "
                        "start, so a restart will not mend it"),
    [WHY_FOLLOWED_RANK] = "the same fault has come on another node, so it is the program's",
    [WHY_NO_REQUEUE] = "may not be requeued",
    [WHY_TOO_MANY_REQUEUES] = "has had all the requeues that restarts= allows",
    [WHY_NO_OTHER_NODES] = "could never start without it",
    [WHY_EXCLUSION_UNTESTED] = "might never start without it, which sbatch refuses to tell",
};

static void explain_stop(struct buf *out, const struct situation *s, const struct decision *d)
{
    bool has_verdict = s->last && s->last->verdict[0];
    bool is_refusal = d->why == WHY_NO_SQUEUE || d->why == WHY_NO_BATCH_JOB ||
                      d->why == WHY_NO_REQUEUEABLE_JOB || d->why == WHY_NO_JOB;
    bool is_about_nodes = d->why == WHY_NO_REQUEUE || d->why == WHY_TOO_MANY_REQUEUES ||
                          d->why == WHY_NO_OTHER_NODES || d->why == WHY_EXCLUSION_UNTESTED;
    bool has_hit_limit = d->why == WHY_NO_CONTINUES || d->why == WHY_TOO_MANY_REQUEUES;

    /* Slurm has its own line for these, and whoever cancels a healthy step knows why it ends. */
    if (d->why == WHY_NOTHING ||
        (!has_verdict && (d->why == WHY_INTERRUPTED || d->why == WHY_JOB_ENDS)))
        return;
    if (d->why == WHY_NO_RESTARTS && !s->request->settings.restarts)
        return;
    if (!is_refusal && d->why != WHY_MAY_BE_EARLY)
        buf_puts(out, "not restarting: ");
    if (is_about_nodes) {
        struct node_set all = {0};
        node_set_add_all(&all, s->left_out);
        node_set_add_all(&all, &d->bad);
        buf_puts(out, "no spare node can take the place of ");
        explain_dropped(out, d);
        buf_printf(out, ", and the job %s", causes[d->why]);
        if (d->why == WHY_EXCLUSION_UNTESTED)
            buf_printf(out, " (%.200s)", s->answers.refusal.text);
        buf_puts(out, "; submit it again with --exclude=");
        node_set_write(out, &all, FOLD_BYTES);
        node_set_free(&all);
    } else {
        buf_puts(out, causes[d->why]);
    }
    if (d->why == WHY_STOPPED && s->order != ORDER_STOP && s->last) {
        buf_printf(out, ", by signal %u (%s)", s->last->signal, strsignal((int)s->last->signal));
    }
    if (has_hit_limit && s->requeues.unexplained)
        buf_printf(out, "; that counts %u requeue%s which the job's journal does not explain",
                   s->requeues.unexplained, text_plural(s->requeues.unexplained));
    if (d->exit_code == EXIT_UNFINISHED)
        buf_puts(out, "; the run is unfinished, so srun exits with 124");
}

static void explain_wish(struct buf *out, const struct run *run, const struct situation *s,
                         const struct decision *decision)
{
    if (decision->wish == WISH_PREEMPTED) {
        buf_puts(out, "requeueing the job, since it is preempted");
        if (s->job.state == JOB_IS_PREEMPTED && s->job.preemption.keeps_mark)
            buf_puts(out, "; under PreemptMode=CANCEL, Slurm may show it as PREEMPTED even when it "
                          "has finished, and afterok would not fire");
    } else if (decision->wish == WISH_TIME_LIMIT) {
        buf_printf(out, "continuation %u of %u: requeueing the job, since ",
                   s->requeues.for_time + 1, s->request->settings.continues);
        if (decision->is_in_doubt)
            buf_puts(out,
                     "the program has left with 0 near the time limit, and may not have finished");
        else if (s->step.request.asker == ASKED_FOR_LIMIT && s->step.request.deadline)
            buf_puts(
                out,
                "the program has just saved, and its next save would come after the time limit");
        else
            buf_puts(out, "its time is nearly up");
    } else if (!decision->dropped.count) {
        buf_printf(
            out,
            "restart %u of %u: requeueing the job, since this allocation allows no further step",
            run->restarts + 1, s->request->settings.restarts);
    } else {
        buf_printf(
            out, "restart %u of %u: requeueing the job, since no spare node can take the place of ",
            run->restarts + 1, s->request->settings.restarts);
        explain_dropped(out, decision);
    }
}

static void explain_restart(struct buf *out, const struct run *run, const struct situation *s,
                            const struct decision *decision)
{
    if (decision->why == WHY_ASKED)
        buf_puts(out, "restarting by request, which uses up nothing, ");
    else
        buf_printf(out, "restart %u of %u, ", run->restarts + 1, s->request->settings.restarts);
    if (decision->falls_back)
        buf_puts(
            out,
            "from an older checkpoint, since the same error has come twice before any progress, ");
    if (decision->dropped.count) {
        struct node_set used = {0};
        node_set_add_all(&used, &s->answers.spares);
        node_set_keep_first(&used, decision->spares_needed);
        /* After a failed start-up we may not know the step's nodes, and take them for spares. */
        bool are_spares = used.count <= decision->dropped.count;
        buf_printf(out, are_spares ? "with the spare%s " : "on the node%s ",
                   text_plural(used.count));
        node_set_write(out, &used, FOLD_BYTES);
        buf_puts(out, are_spares ? " in place of " : ", without ");
        explain_dropped(out, decision);
        node_set_free(&used);
        return;
    }
    buf_puts(out, "on the same nodes");
    if (decision->delay)
        buf_printf(out, ", after a wait of %u s, since %u attempts in a row have failed quickly",
                   decision->delay, run->quick_failures + 1);
}

void explain_decision(struct buf *out, const struct run *run, const struct situation *s,
                      const struct decision *decision)
{
    if (decision->next == NEXT_STOP)
        explain_stop(out, s, decision);
    else if (decision->next == NEXT_RESTART)
        explain_restart(out, run, s, decision);
    else if (decision->next == NEXT_RETRY && !s->retrying_since)
        buf_puts(out, "Slurm has not started the step, so we try again; that uses no restart");
    else if (decision->next == NEXT_ASK_TO_SAVE && decision->request.asker == ASKED_BY_PEER &&
             !s->step.request.asker)
        buf_puts(out, "another run needs the job to be requeued, so this one is asked to end");
    else if (decision->wish != WISH_NONE && decision->wish != s->wish)
        explain_wish(out, run, s, decision);
    if (decision->given_back.count && next_closes_attempt(decision->next)) {
        buf_puts(out, out->len ? "; " : "");
        node_set_write(out, &decision->given_back, FOLD_BYTES);
        buf_puts(out, " was not to blame, and is no longer left out");
    }
}

void explain_wait(struct buf *out, const struct decision *decision)
{
    static const char *const waits[NEXTS] = {
        [NEXT_ASK_JOB] = "waiting for Slurm to answer about the job",
        [NEXT_ASK_NODES] = "waiting for sinfo to answer about the nodes",
        [NEXT_ASK_STEP] = "waiting for Slurm to end the last processes of the old step",
        [NEXT_SWEEP] = "waiting until we can make sure that nothing of the last attempt runs on ",
        [NEXT_FIND_SPARES] = "waiting for a spare node to answer",
        [NEXT_TEST_EXCLUSION] = "waiting for sbatch to say whether the job can do without a node",
        [NEXT_LOOK] = "waiting for the file system of checkpoint= to answer",
        [NEXT_REQUEUE] = "waiting for Slurm to take the requeue",
    };

    if (decision->why == WHY_PEERS)
        buf_puts(out, "waiting for the job's other runs to end their attempts");
    else if (decision->why == WHY_SELF_KILL)
        buf_puts(out, "waiting until a node that we cannot reach must have ended its own ranks");
    else if (waits[decision->next])
        buf_puts(out, waits[decision->next]);
    if (decision->next == NEXT_SWEEP)
        node_set_write(out, &decision->unclear, FOLD_BYTES);
}

void explain_checkpoint(struct buf *out, const struct situation *s, const struct decision *decision)
{
    const struct checkpoint *given = decision->checkpoint;
    int64_t age = given ? s->now - given->written_at / 1000 : 0;

    if (!given)
        return;
    buf_printf(out, "resuming from %.800s, saved ", given->path);
    text_add_duration(out, age > 0 ? age : 0);
    buf_puts(out, " ago");
    if (given != s->checkpoints.items)
        buf_printf(out, "; passing over %.800s, which may not be whole",
                   s->checkpoints.items->path);
    if (!out->failed)
        text_sanitize(out->data);
}

void explain_no_checkpoint(struct buf *out, const struct situation *s)
{
    buf_printf(out,
               "half of the job's time has passed, and checkpoint=%.300s has no %smatch; check the "
               "pattern, or save more often",
               s->request->settings.checkpoint, s->checkpoints.count ? "new " : "");
    if (s->request->settings.continues)
        buf_puts(out, ", since without one the run is not continued");
}
