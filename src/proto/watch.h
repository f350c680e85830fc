/* The messages of watch. TERMINATE has no fields. */
#ifndef IDR_PROTO_WATCH_H
#define IDR_PROTO_WATCH_H

#include "proto/fields.h"

#define CAUSE_SIZE 240
#define PLACE_SIZE 200
#define QUOTE_LINES 4U
#define WORKERS_MAX 32U

/* The numbers of every enum here travel. */

/* What an error says about who is to blame. */
enum cause_role {
    CAUSE_NONE,
    CAUSE_OWN,         /* no other rank can have caused it, such as a ValueError */
    CAUSE_UNSURE,      /* an error that we do not know */
    CAUSE_LIKE_VICTIM, /* the same, but it speaks of time-outs, peers or connections */
    CAUSE_LOST_PEER,   /* another rank has gone, or cannot be reached */
    CAUSE_TIMED_OUT,   /* it waited for another rank in vain */
    CAUSE_INTERRUPTED, /* the program's own word for a signal that told it to stop */
    CAUSE_ROLES
};

enum fault_kind {
    FAULT_UNKNOWN,
    FAULT_HARDWARE,
    FAULT_NETWORK,
    FAULT_MEMORY,
    FAULT_PROGRAM,
    FAULT_KINDS
};

enum cause_flag {
    CAUSE_EXCEPTION = 1, /* an exception or a message that we know, and not just a logged line */
    CAUSE_FATAL = 2,     /* as far as its text shows, nothing caught it */
    CAUSE_OUTLIVED = 4,  /* ordinary output came after it */
    CAUSE_LAUNCHER = 8,  /* the output is that of a launcher and its workers */
};

/* The last collective of a rank, as NCCL's watchdog numbers them. All are 0 if it did not say. */
struct collective {
    uint32_t group;   /* the process group's id plus 1 */
    uint32_t awaited; /* the one that timed out */
    uint32_t enqueued;
};

struct quoted_line {
    char text[CAUSE_SIZE];
};

/* A task's last error. Ranks are stored plus 1, so that 0 means none. */
struct cause {
    uint32_t role;
    uint32_t kind;
    uint32_t flags;
    uint32_t age;        /* in milliseconds */
    uint32_t worker;     /* the launcher's worker that printed it */
    uint32_t named_rank; /* whose error it only repeats, or in a time-out whom it waited for */
    struct collective collective;
    char text[CAUSE_SIZE];
    char earlier[CAUSE_SIZE]; /* an uncaught error of its own, before `text` spoke of a peer */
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
};

/* A task that srun terminates sends two: one for that moment, and one for its end. */
struct ending {
    uint32_t rank;
    uint32_t kind;
    uint32_t code; /* the exit code or the signal */
    uint32_t flags;
    struct cause cause;
    char place[PLACE_SIZE]; /* of a task that still runs, if its stack was read */
};

/* From slurmstepd, which outlives every supervisor. */
struct task_exit {
    uint32_t rank;
    uint32_t status; /* as waitpid() gives it */
    uint32_t signal; /* the last that Slurm sent the task, or 0 */
};

/* Slurm, or the terminal, has sent the node's tasks a signal. */
struct signalled {
    uint32_t signal;
};

/* A task has printed something. */
struct activity {
    uint32_t matched; /* 1 if a line contained the text of progress= */
};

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
extern const struct message_kind task_exit_message;
extern const struct message_kind signalled_message;
extern const struct message_kind activity_message;
extern const struct message_kind stack_request_message;
extern const struct message_kind stack_report_message;

/* A node is lost once it has been silent this long. Both ends of the link count it. */
#define NODE_LOST_MS 60000

/* After TERMINATE a node may take this long to read its stacks, before it sends SIGTERM. */
#define LAST_SURVEY_MS 3000

/* After a signal from Slurm, ranks may be saving for this long. */
#define SAVING_MS 600000

#endif
