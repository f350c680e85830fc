/*
 * What a controller does next. This is a pure function of the run so far and of what we know now.
 * Where it needs to know more, its answer is a question. The caller finds that out, and asks again.
 * If the question got no answer, the caller first waits, a little longer each time.
 *
 * Dates are seconds since 1970.
 */
#ifndef IDR_RUN_POLICY_H
#define IDR_RUN_POLICY_H

#include "run/checkpoints.h"
#include "slurm/requeue.h"

/* Without a warning, we requeue the job this long before its time runs out. */
#define LIMIT_MARGIN_SECONDS 15
/* As timeout(1) has it. */
#define EXIT_UNFINISHED 124

enum next {
    /* Questions. */
    NEXT_ASK_JOB,
    NEXT_ASK_NODES,
    NEXT_ASK_STEP,
    NEXT_SWEEP,
    NEXT_FIND_SPARES,
    NEXT_CHECK_NODES,
    NEXT_TRY_STEP,
    NEXT_LOOK, /* at the checkpoints; for no longer than until `until`, if that is set */
    NEXT_TEST_EXCLUSION,
    NEXT_EXCLUDE,
    NEXT_REQUEUE, /* the job's state answers it */
    /* Acts. */
    NEXT_WAIT,         /* until `until`, or until something happens */
    NEXT_LAUNCH,       /* start srun */
    NEXT_ASK_RANKS,    /* which signals they handle; the answers come as events */
    NEXT_ASK_TO_SAVE,  /* as `request` says */
    NEXT_REFUSE_ORDER, /* the ranks have no way to save */
    NEXT_TELL_NO_CHECKPOINT,
    NEXT_INTERRUPT, /* send srun SIGTERM */
    NEXT_CONCLUDE,  /* give the verdict now, since Slurm is about to kill srun and us */
    NEXT_RETRY,     /* Slurm has started no program, so the same attempt is launched again */
    /* These close the attempt. */
    NEXT_RESTART, /* in this allocation */
    NEXT_LEAVE,   /* the job is requeued */
    NEXT_STOP,
    NEXTS
};

bool next_is_question(enum next next);
bool next_closes_attempt(enum next next);

enum reply { NOT_ASKED, REPLY_YES, REPLY_NO };

/* What the questions have found since the last attempt ended. Start from {0}. */
struct answers {
    bool knows_nodes;
    struct node_states nodes; /* those that Slurm has taken from the job count as down */
    bool step_has_gone;
    bool has_swept;
    struct node_set swept; /* nothing of the attempt is left on these */
    struct node_set stuck; /* here something does not die */
    bool knows_spares;
    struct node_set spares; /* that have passed their checks */
    struct node_set bad_spares;
    enum exclusion exclusion;
    struct error refusal; /* with EXCLUSION_UNTESTED */
    bool has_excluded;
    bool has_tried_step;
    bool knows_checkpoints;
};

void answers_forget(struct answers *answers);

/* From "idr-torch stop" and "idr-torch restart". */
enum order { ORDER_NONE, ORDER_STOP, ORDER_RESTART };

enum asker { ASKED_BY_NOBODY, ASKED_BY_USER, ASKED_BY_PEER, ASKED_FOR_LIMIT };

/* Our request that the ranks save and end. */
struct save_request {
    enum asker asker;
    uint32_t signal; /* 0 while we wait for the program's next save */
    int64_t at;
    int64_t deadline; /* or 0 */
};

/* What all nodes together have answered to NEXT_ASK_RANKS. */
struct ranks {
    int64_t asked_at; /* or 0 */
    uint32_t awaited;
    bool has_answer;
    bool take_usr1, take_usr2, take_term;
    int64_t printed_at; /* in milliseconds */
};

/* What is known about the step while its attempt runs. Start from {0}. */
struct step_facts {
    bool has_programs;   /* its start-up is over */
    bool is_told_to_end; /* by a signal that is not Slurm's own */
    bool has_last_call;  /* if the job is ending, Slurm's SIGKILL is near */
    bool needs_check;    /* its nodes wait for node-check= to be run from outside */
    bool is_aborted;     /* by NEXT_INTERRUPT */
    int64_t began_at;    /* of its programs */
    int64_t took_signal_at;
    struct ranks ranks;
    struct save_request request;
};

#define JOB_HAS_NEWS INT64_MAX

/* There is only one of these, so its members go by topic and not by size. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
struct situation {
    const struct run_request *request;
    bool is_run; /* or else a plain watched step, which has one attempt and no journal */
    int64_t now;

    /* The job, and its journal. */
    struct job job;
    int64_t job_age; /* of that answer, in seconds; or JOB_HAS_NEWS */
    struct requeues requeues;
    struct peers peers;
    const struct node_set *left_out;
    const struct node_set *given_back;
    enum wish wish;          /* what the journal says of us */
    enum reply took_requeue; /* whether Slurm has taken our request */

    /* The step. */
    bool is_running;
    bool srun_lives; /* the attempt may end first */
    struct step_facts step;
    bool has_no_more_steps;     /* this allocation can give us no further step */
    const struct attempt *last; /* from its end until it is closed or retried; else NULL */
    struct node_set nodes;      /* as far as we know them */
    uint32_t node_count;        /* 0 if we do not know */
    int64_t not_before;         /* of the next launch */
    int64_t retrying_since;     /* or 0 */
    bool input_is_lost;         /* the next attempt could not read what this one did */

    int64_t first_launch_at; /* in this allocation, or 0 */

    /* Under checkpoint=. */
    struct checkpoints checkpoints;
    struct saves saves;
    bool has_told_of_no_checkpoint;

    enum order order;
    bool order_is_new; /* its sender waits for our answer */
    bool order_skips_save;
    int64_t wished_at; /* since when `wish` is not WISH_NONE */

    /* Signals. */
    bool was_interrupted;  /* by Ctrl-C or a hang-up */
    bool was_warned;       /* we got SIGUSR1 or SIGUSR2 while there was no step */
    int64_t signalled_at;  /* the first signal since Slurm last said that the job runs, or 0 */
    int64_t terminated_at; /* when we got SIGTERM, or 0 */
    int64_t continued_at;  /* and when SIGCONT */
    pid_t script;          /* the batch script, or 0 if we are in none */
    int64_t script_ended_at;
    uint32_t script_signal; /* that ended it, or 0 */

    struct answers answers;
    enum next unanswered; /* the question that has had no answer since `waiting_since` */
    int64_t waiting_since;
    bool was_answered; /* that question, at last */
};

/* Any signal may mean that something has happened to the job. */
void situation_note_signal(struct situation *s, int64_t now);

enum why {
    WHY_NOTHING,
    /* To stop. */
    WHY_INTERRUPTED,
    WHY_JOB_ENDS,
    WHY_NO_SQUEUE,
    WHY_NO_BATCH_JOB,
    WHY_NO_REQUEUEABLE_JOB,
    WHY_NO_JOB,
    WHY_NO_ANSWER,
    WHY_KILLED,
    WHY_SIGNALLED,
    WHY_REFUSED,
    WHY_NO_STEP,
    WHY_NO_MORE_STEPS,
    WHY_NO_RESTARTS,
    WHY_NO_CONTINUES,
    WHY_NO_TIME,
    WHY_INPUT_IS_LOST,
    WHY_STOPPED,
    WHY_NOTHING_SAVED,
    WHY_MAY_BE_EARLY,
    WHY_SAME_ERROR,
    WHY_FOLLOWED_RANK,
    /* To stop, where a node must be left out. */
    WHY_NO_REQUEUE,
    WHY_TOO_MANY_REQUEUES,
    WHY_NO_OTHER_NODES,
    WHY_EXCLUSION_UNTESTED,
    /* To restart. */
    WHY_ASKED, /* which uses up nothing */
    /* To wait. */
    WHY_PEERS,
    WHY_SELF_KILL,
    /* To leave nodes out. */
    WHY_LOST,
    WHY_ABSENT,
    WHY_HARDWARE,
    WHY_CHECK,
    WHY_STUCK,
    WHY_BLAMED_TWICE,
    WHY_ONLY_ONE_WITH_ERROR,
    WHY_DRAINED,
    WHY_BAD_BEFORE,
    WHYS
};

struct decision {
    enum next next;
    enum why why;
    enum reason reason;
    enum wish wish;
    bool is_ready;    /* the job may be requeued, as far as this run goes */
    bool ends_script; /* with NEXT_LEAVE: that is how the job gets requeued */
    bool is_in_doubt; /* the program has left with 0 near the limit, unasked */
    bool falls_back;  /* to the checkpoint before the last attempt's */
    struct save_request request;
    const struct checkpoint *checkpoint; /* with NEXT_LAUNCH; or NULL */
    struct node_set bad;                 /* the job leaves these out from now on */
    struct node_set given_back;          /* and no longer these */
    struct node_set dropped;             /* the next attempt does without these */
    enum why why_dropped;
    uint32_t spares_needed;
    struct node_set unclear; /* with NEXT_SWEEP */
    int64_t until;           /* with NEXT_WAIT */
    uint32_t delay;          /* in seconds, before the next attempt's programs start */
    int exit_code;           /* with NEXT_STOP */
};

struct decision policy_decide(const struct run *run, const struct situation *situation);
void decision_free(struct decision *decision);

/* Brings the run up to date with a decision that closes an attempt. */
void policy_remember(struct run *run, const struct situation *situation,
                     const struct decision *decision);

/* Whether Slurm has started the attempt's tasks at all. */
bool attempt_was_launched(const struct attempt *attempt);

#endif
