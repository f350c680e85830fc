/*
 * The messages of watch. Those from srun are all that it can do to a running step:
 *
 *   watcher:     ACTIVE, PROGRESS, TRAINING, LOOK, IDLE, SIGNALLED, ENDED, STACKS, HANDLERS and
 * HEALTH slurmstepd:  TASK_EXIT srun:        ASK_STACKS, ASK_HANDLERS, ASK_HEALTH, HEALTH_RULING,
 * SIGNALLED, TERMINATE and KILL
 */
#ifndef IDR_WATCH_FRAMES_H
#define IDR_WATCH_FRAMES_H

#include "config/settings.h"
#include "health/health.h"
#include "proto/fields.h"
#include "proto/task_exit.h"
#include "watch/output/step_number.h"

#define PLACE_SIZE 200
#define QUOTE_LINES 12U
#define QUOTE_LINE_SIZE 1000
#define WORKERS_MAX 32U

/* The numbers of every enum here travel. */

/* What an error says about who is to blame. */
enum meaning {
    MEANS_NOTHING,
    MEANS_OWN,         /* no other rank can have caused it, such as a ValueError */
    MEANS_UNSURE,      /* an error that we do not know */
    MEANS_LIKE_VICTIM, /* the same, but it speaks of time-outs, peers or connections */
    MEANS_LOST_PEER,   /* another rank has gone, or cannot be reached */
    MEANS_TIMED_OUT,   /* it waited for another rank in vain */
    MEANS_INTERRUPTED, /* the program's own word for a signal that told it to stop */
    MEANINGS
};

enum fault_kind {
    FAULT_UNKNOWN,
    FAULT_HARDWARE,
    FAULT_NETWORK,
    FAULT_MEMORY,
    FAULT_PROGRAM,
    FAULT_SETUP, /* a GPU cannot be used; the verdict decides whether the node or the job is why */
    FAULT_KINDS
};

enum cause_flag {
    CAUSE_EXCEPTION = 1, /* an exception or a message that we know, and not just a logged line */
    CAUSE_FATAL = 2,     /* as far as its text shows, nothing caught it */
    CAUSE_OUTLIVED = 4,  /* ordinary output came after it */
    CAUSE_LAUNCHER = 8,  /* the output is that of a launcher and its workers */
    CAUSE_HAS_WORKER = 16,
    CAUSE_NAMES_RANK = 32,
};

/* The last collective of a rank, as NCCL's watchdog numbers them. All are 0 if it did not say. */
struct collective {
    uint32_t group;   /* the process group's id */
    uint32_t awaited; /* the one that timed out */
    uint32_t enqueued;
};

struct quoted_line {
    char text[QUOTE_LINE_SIZE];
};

/* A task's last error. */
struct cause {
    uint32_t meaning;
    uint32_t kind;
    uint32_t flags;
    uint32_t age;        /* in milliseconds */
    uint32_t worker;     /* with CAUSE_HAS_WORKER: the launcher's worker that printed it */
    uint32_t named_rank; /* with CAUSE_NAMES_RANK: whose error it repeats, or whom it waited for */
    struct collective collective;
    char text[CAUSE_SIZE];
    /*
     * The exception that it led to. With no error, the last words of a program that exits with 1.
     */
    char sequel[CAUSE_SIZE];
    /* An older error that it never got over: an uncaught exception, or a port that stayed down. */
    char earlier[CAUSE_SIZE];
    uint32_t earlier_kind;
    uint32_t quote_count;
    struct quoted_line quote[QUOTE_LINES];
};

enum ending_kind {
    ENDED_EXIT,
    ENDED_SIGNAL,
    ENDED_TERMINATED, /* it still ran when srun ended the step */
};

enum ending_flag {
    ENDING_NO_MEMORY = 4,     /* the kernel killed it, or a child that it needed, for memory */
    ENDING_LAUNCHER = 8,      /* it starts workers of its own, as torchrun does */
    ENDING_NO_OUTPUT = 32,    /* nothing that it wrote to standard error passed us */
    ENDING_AWAITS_PEERS = 64, /* its stack is inside torch.distributed */
    ENDING_LOST_SRUN = 128,   /* its node killed it, since srun may have started the next attempt */
    /* srun sets this one, where slurmstepd reports a kill and the supervisor has said nothing. */
    ENDING_WITH_SUPERVISOR = 256,
    ENDING_MPI_ABORT = 512, /* and this one, where the program had just asked Slurm for that kill */
};

/* A task that srun terminates sends two: one for that moment, and one for its end. */
struct ending {
    uint32_t rank;
    uint32_t kind;
    uint32_t code; /* the exit code or the signal */
    uint32_t flags;
    uint32_t peak_mb; /* of the largest of its processes */
    struct cause cause;
    char place[PLACE_SIZE]; /* of a task that still runs, if its stack was read */
};

#define SIGNAL_NUMBERS 64U

enum reception {
    SIGNAL_ARRIVED, /* and we saw no handler */
    SIGNAL_TAKEN,   /* by a handler */
    SIGNAL_MISSED,  /* the ranks ignore it, or did not run */
    RECEPTIONS
};

/*
 * Slurm or the terminal has sent the node's tasks a signal. From srun, it asks the node to send
 * one.
 */
struct signalled {
    uint32_t signal;
    uint32_t reception;
};

struct handlers {
    uint32_t output_age_ms; /* since a task of the node has printed, or NO_AGE */
    /* Each is 1 if every task of the node that still runs would take that signal. */
    uint32_t usr1;
    uint32_t usr2;
    uint32_t term;
};

/* A task has printed something. */
struct activity {
    uint32_t matched; /* 1 if a line contained the text of progress= */
};

#define PROGRESS_LINE_SIZE 120

/* The first and the last line of progress= that a node's tasks have printed. */
struct progress_report {
    uint32_t first_age; /* in seconds */
    uint32_t last_age;
    char first[PROGRESS_LINE_SIZE];
    char last[PROGRESS_LINE_SIZE];
};

#define NO_AGE UINT32_MAX

/* What a node's output says about the training. Ages are in seconds. */
struct training_report {
    struct step_span span;
    uint32_t first_age; /* of the counter's lines, or NO_AGE */
    uint32_t last_age;
    uint32_t finite_age;         /* of the last finite loss, or NO_AGE */
    uint32_t not_finite_seconds; /* from the first to the last of the other losses since */
    uint32_t has_progress_text;
};

/* In a run that has failed: whether the node's ranks have only spun for IDLE_MS. */
enum idleness { IDLE_NOT, IDLE_IN_GRACE, IDLE_AFTER_SIGTERM };

struct idle_report {
    uint32_t idleness;
};

#define IDLE_MS 5000

struct stack_request {
    uint32_t serial;
};

enum place_flag {
    PLACE_UNRANKED = 1,   /* a worker whose rank we do not know; `rank` is its task's */
    PLACE_NO_READER = 2,  /* no stack reader is in its PATH */
    PLACE_FORBIDDEN = 4,  /* the reader was not allowed in */
    PLACE_FROM_STACK = 8, /* and not just the process's state */
};

struct worker_place {
    uint32_t rank;
    uint32_t awaits_peers; /* 1 if it is inside torch.distributed */
    uint32_t flags;
    char place[PLACE_SIZE];
};

/* One for each task that still runs. Time in which the job was suspended is not counted. */
struct stack_report {
    uint32_t serial;
    uint32_t still_ms;     /* since a task of the node last made progress */
    uint32_t unmatched_ms; /* since one last printed the text of progress= */
    struct cause cause;
    uint32_t count;
    struct worker_place workers[WORKERS_MAX];
};

extern const struct message_kind ending_message;
extern const struct message_kind signalled_message;
extern const struct message_kind handlers_message;
extern const struct message_kind activity_message;
extern const struct message_kind progress_message;
extern const struct message_kind training_message;
extern const struct message_kind idle_message;
extern const struct message_kind stack_request_message;
extern const struct message_kind stack_report_message;
extern const struct message_kind health_message;

/* A node is lost once it has been silent this long. Both ends of the link count it. */
#define NODE_LOST_MS 60000

/* A node counts from its own last probe, and then needs a moment to kill its ranks. */
#define SELF_KILL_MS (NODE_LOST_MS + 8000)

/* After TERMINATE a node may take this long to read its stacks, before it sends SIGTERM. */
#define LAST_SURVEY_MS 3000

/* A node answers ASK_HEALTH within this time of its readers' own deadlines. */
#define HEALTH_MARGIN_MS 4000

/* In a run, a node waits this long for the last processes of a failed step to die. */
#define SWEEP_MS 60000

/* After a signal from Slurm, ranks may be saving for this long. */
#define SAVING_MS 600000

#endif
