/* The messages of watch. ACTIVE and TERMINATE have no fields. */
#ifndef IDR_PROTO_WATCH_H
#define IDR_PROTO_WATCH_H

#include "proto/fields.h"

#define CAUSE_SIZE 240
#define PLACE_SIZE 200
#define WORKERS_MAX 32U

/* These numbers travel. */
enum ending_kind {
    ENDED_EXIT,
    ENDED_SIGNAL,
    ENDED_STUCK,      /* it raised an exception, and a thread keeps it alive */
    ENDED_TERMINATED, /* it still ran when srun ended the step */
};

enum ending_flag {
    ENDING_LOST_PEER = 1,  /* its cause is another rank's absence */
    ENDING_CANCELLED = 2,  /* Slurm or the terminal had signalled it */
    ENDING_NO_MEMORY = 4,  /* its cgroup has killed for memory */
    ENDING_AGENT = 8,      /* it is a launcher, such as torchrun */
    ENDING_EXCEPTION = 16, /* its cause is an exception, not just a last line */
};

/* Each task sends one. */
struct ending {
    uint32_t rank;
    uint32_t kind;
    uint32_t code; /* the exit code or the signal */
    uint32_t flags;
    uint32_t cause_age; /* in milliseconds */
    char cause[CAUSE_SIZE];
};

struct stack_request {
    uint32_t round;
    uint32_t is_first; /* since the last output, so there is nothing to compare with */
};

struct worker_place {
    uint32_t rank;
    uint32_t awaits_peers; /* 1 if it is inside torch.distributed */
    char place[PLACE_SIZE];
};

struct stack_report {
    uint32_t round;
    uint32_t still_ms; /* since the task last wrote or moved */
    uint32_t count;
    struct worker_place workers[WORKERS_MAX];
};

extern const struct message_kind ending_message;
extern const struct message_kind stack_request_message;
extern const struct message_kind stack_report_message;

#endif
