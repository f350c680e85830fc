/* What a node has noticed about a launch. Nodes send these facts, and srun words them. */
#ifndef IDR_ROSTER_NOTICE_H
#define IDR_ROSTER_NOTICE_H

#include <stdint.h>

#include "util/error.h"

/* These numbers travel. */
enum notice_kind {
    NOTICE_BOUND_GPUS,  /* a task sees `a` of the step's `b` GPUs */
    NOTICE_SHARED_GPUS, /* `a` GPUs serve `b` tasks */
    NOTICE_LONG_LIST,   /* of `a` nodes */
    NOTICE_UNSURE_GPUS,
    NOTICE_IDLE_GPUS,         /* one task has `a` */
    NOTICE_MANY_WORKERS,      /* copies of the launcher `text` start `a` workers on `b` GPUs */
    NOTICE_MANY_AGENTS,       /* the launcher `text` expects `a` copies, and gets `b` */
    NOTICE_FIXED_RANK,        /* the argument `text` */
    NOTICE_OWN_WORLDS,        /* the launcher `text` ignores the other tasks */
    NOTICE_NO_GLOO_INTERFACE, /* the variable's value is `text` */
    NOTICE_NO_NCCL_INTERFACE,
    NOTICE_KINDS
};

#define NOTICE_SIZE 512

struct notice {
    uint32_t kind;
    uint32_t a;
    uint32_t b;
    char text[64];
};

/* Leaves "" for a kind that a later release added. */
void notice_word(char sentence[NOTICE_SIZE], const struct notice *notice, const char *node);

#endif
