/* The end of a run, and the end of its job's journal. */
#include "run/parent.h"
#include "slurm/requeue.h"
#include "util/log.h"

#define SUMMARY_LINES 15U

/* From release 24.05 on, Slurm requeues a job whose script ends within its GraceTime. */
static bool may_run_again(const struct situation *s)
{
    return s->job.state == JOB_WAS_REQUEUED || s->job.state == JOB_IS_PREEMPTED;
}

void finish_run(struct parent *parent)
{
    const struct situation *s = &parent->situation;
    struct account account;
    struct buf text = {0};

    if (!parent->journal.attempts)
        return;
    journal_make_account(&account, &parent->journal, parent->run.id);
    if (account.count > 1)
        account_write(&text, &account, SUMMARY_LINES);
    log_lines(LOG_NOTICE, &text);
    account_free(&account);
    /* The script's later lines need the journal, and the script may yet requeue the job itself. */
    if (child_stay_for_script(parent))
        return;
    bool may_be_requeued = s->job.may_requeue && (s->script_ended_at || s->terminated_at);
    if (may_be_requeued)
        finish_job(parent);
    else
        journal_finish(&parent->journal);
}

void finish_job(struct parent *parent)
{
    struct situation *s = &parent->situation;
    struct journal *journal = &parent->journal;

    if (!job_ask(&s->job))
        return;
    if (!may_run_again(s)) {
        journal_finish(journal);
        return;
    }
    journal_lock(journal);
    journal_unlock(journal);
    if (s->job.state == JOB_WAS_REQUEUED && journal->left_out.count &&
        slurm_test_exclusion(&s->job, &journal->left_out, &s->answers.refusal) ==
            EXCLUSION_POSSIBLE)
        slurm_exclude(&s->job, &journal->left_out, &journal->given_back);
}
