/* The small things that policy.h declares beside the policy itself. */
#include "run/policy.h"

bool next_is_question(enum next next)
{
    static const bool questions[NEXTS] = {
        [NEXT_ASK_JOB] = true,  [NEXT_ASK_NODES] = true,   [NEXT_ASK_STEP] = true,
        [NEXT_SWEEP] = true,    [NEXT_FIND_SPARES] = true, [NEXT_CHECK_NODES] = true,
        [NEXT_TRY_STEP] = true, [NEXT_LOOK] = true,        [NEXT_TEST_EXCLUSION] = true,
        [NEXT_EXCLUDE] = true,  [NEXT_REQUEUE] = true};

    return questions[next];
}

bool next_closes_attempt(enum next next)
{
    return next == NEXT_RESTART || next == NEXT_LEAVE || next == NEXT_STOP;
}

void answers_forget(struct answers *answers)
{
    node_states_free(&answers->nodes);
    node_set_free(&answers->swept);
    node_set_free(&answers->stuck);
    node_set_free(&answers->spares);
    node_set_free(&answers->bad_spares);
    *answers = (struct answers){0};
}

void situation_note_signal(struct situation *s, int64_t now)
{
    s->job_age = JOB_HAS_NEWS;
    if (!s->signalled_at)
        s->signalled_at = now;
}

bool attempt_was_launched(const struct attempt *attempt)
{
    return attempt->step_id != NO_STEP && !attempt->failed_to_launch;
}

void decision_free(struct decision *decision)
{
    node_set_free(&decision->bad);
    node_set_free(&decision->given_back);
    node_set_free(&decision->dropped);
    node_set_free(&decision->unclear);
}
