/*
 * The monitor of a watched step, as a state machine. It is given events and the time, and answers
 * with actions. It has no clock, socket or signal of its own.
 */
#ifndef IDR_WATCH_STEP_MONITOR_H
#define IDR_WATCH_STEP_MONITOR_H

#include "config/settings.h"
#include "watch/step/looks.h"
#include "watch/step/stall.h"
#include "watch/step/training.h"

enum event_type {
    EVENT_TICK,    /* at least twice a second, unless srun itself is stopped */
    EVENT_SILENCE, /* the node's kernel has sent nothing for `silence_ms`; about once a second */
    EVENT_HUNG_UP,
    /* These carry the node's message of that name. */
    EVENT_ACTIVITY,
    EVENT_PROGRESS,
    EVENT_TRAINING,
    EVENT_HANDLERS, /* only the controller reads this one */
    EVENT_LOOK,
    EVENT_IDLE,
    EVENT_SIGNALLED,
    EVENT_ENDING,
    EVENT_TASK_EXIT,
    EVENT_STACK_REPORT,
    EVENT_HEALTH,
};

struct event {
    enum event_type type;
    uint32_t node;
    uint32_t silence_ms;
    const void *message;
};

enum action {
    ACTION_ASK_STACKS = 1, /* with stall.serial */
    ACTION_ASK_HEALTH = 2,
    ACTION_RULE_ON_HEALTH = 4, /* tell each node that has found a fault whether it counts */
    ACTION_TERMINATE = 8,      /* the nodes send SIGTERM */
    ACTION_KILL = 16,          /* the nodes send SIGKILL */
    ACTION_ABORT = 32,         /* srun gives up the step, and Slurm kills what is left */
    ACTION_LAST_CALL = 64,     /* if the job is ending, Slurm is about to kill srun itself */
    ACTION_ASK_JOB_END = 128,  /* set looks.job_ends_at */
    ACTION_TELL_STALL = 256,   /* `news` has the text of these two */
    ACTION_TELL_FINDING = 512,
    ACTION_CHECK_NODES = 1024, /* run node-check= from outside, for tasks that are in a container */
    /* These two are the controller's own. */
    ACTION_ASK_HANDLERS = 2048,
    ACTION_SIGNAL = 4096, /* the nodes send `signal_to_send`, to ask for a save */
};

enum monitor_state {
    MONITOR_WATCHING,
    MONITOR_GRACE,       /* after a bad exit: the others may finish or save */
    MONITOR_TERMINATING, /* they have had SIGTERM, and get Slurm's KillWait */
    MONITOR_CLEARING,    /* no program should be left, and the nodes finish their own work */
    MONITOR_ABORTED,
};

struct monitor {
    const struct settings *settings;
    enum monitor_state state;
    struct evidence evidence;
    struct liveness liveness;
    struct stall stall;
    struct looks looks;
    struct training_state training;
    uint32_t signal_to_send;
    struct progress_line {
        int64_t time; /* 0 if there is none */
        char text[PROGRESS_LINE_SIZE];
    } first_progress, last_progress;
    struct buf news;
    struct buf notices; /* lines for the user, which the caller takes */
    bool *is_over;      /* for each rank: its program has ended */
    uint32_t over_count;
    uint32_t exit_count;
    bool has_own_failure; /* some rank ended with an error or a crash that no signal explains */
    bool owes_ruling;
    bool has_named_wait;
    enum { OUTSIDE_CHECK_NONE, OUTSIDE_CHECK_RUNS, OUTSIDE_CHECK_DONE } outside_check;
    /* These times are the stopwatch's, so a stopped srun uses up none of them. */
    struct stopwatch clock;
    int64_t state_since;
    int64_t saving_until;
    int64_t health_due; /* 0 until the nodes have been asked */
    int64_t last_call;  /* 0 if none is to come */
};

/* The caller then names the evidence's nodes. Returns false if memory runs out; free it anyway. */
bool monitor_init(struct monitor *monitor, const struct settings *settings, uint32_t world_size,
                  uint32_t node_count, int64_t now);
void monitor_free(struct monitor *monitor);

/* Returns a set of actions. */
unsigned monitor_handle(struct monitor *monitor, const struct event *event, int64_t now);

/* Call it when the answers to ACTION_CHECK_NODES have been handled, as EVENT_HEALTH. */
void monitor_end_outside_check(struct monitor *monitor);

/* Closes the evidence. A node with tasks left is lost if it has not answered since `asked`. */
void monitor_finish(struct monitor *monitor, int slurm_code, int64_t asked, int64_t now);

#endif
