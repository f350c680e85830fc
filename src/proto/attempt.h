/* What srun hands to the command that restarts a step. They share a file, and no network. */
#ifndef IDR_PROTO_ATTEMPT_H
#define IDR_PROTO_ATTEMPT_H

#include <limits.h>

#include "proto/watch.h"

/* From the command to the next srun: the attempt's number, 1 if it avoids some of the job's nodes,
 * and then what the command remembers. Blanks stand between them. */
#define ATTEMPT_VARIABLE "SLURM_IDR_TORCH_ATTEMPT"

#define FOLDED_NODES_SIZE 60000

/* The file holds this message, and then the record's text as a frame of the type FRAME_RECORD. */
struct attempt {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t restarts;
    uint32_t tasks;
    uint32_t program_words; /* at the end of srun's command line; 0 in a heterogeneous step */
    uint32_t has_fixed_master;
    uint32_t outcome;
    uint32_t kind;
    uint32_t exit_code;
    uint32_t was_stopped;
    uint32_t has_own_error;   /* `cause` is the culprit's, and not that of its victims */
    uint32_t has_silent_node; /* one of the lost nodes still gives no answer */
    uint32_t seconds;         /* from its start until its trouble */
    uint32_t wait_ms;         /* until the lost nodes have surely ended their ranks */
    char cause[CAUSE_SIZE];
    char nodes[FOLDED_NODES_SIZE];
    char blamed[FOLDED_NODES_SIZE];
    char lost[FOLDED_NODES_SIZE];
    char report[PATH_MAX];
    char site_report[PATH_MAX];
};

extern const struct message_kind attempt_message;

#endif
