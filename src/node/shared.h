/* The memory that the tasks of one node share. It needs no file and no name. */
#ifndef IDR_NODE_SHARED_H
#define IDR_NODE_SHARED_H

#include <stdatomic.h>

#include "plan/facts.h"
#include "plan/gpu_choice.h"
#include "proto/startup.h"
#include "proto/watch.h"

enum shared_state {
    SHARED_WAITING,
    SHARED_READY,
    SHARED_FAILED,    /* and somebody has said why */
    SHARED_TASK_DIED, /* set by slurmstepd, which cannot reach the user */
};

/* The user's processes write this. As root, touch `state` and nothing else. */
struct shared_data {
    atomic_uint state;
    atomic_uint arrived;
    atomic_uint reporters;
    struct world world;
    struct decision decision;
    /* For watch, under shared_lock(). */
    struct {
        bool link_broken;
        bool terminate;
        struct stack_request request;
        int64_t last_activity;
    } watch;
    char nodelist[ENV_ENTRY_MAX]; /* "" if it is too long */
};

struct shared {
    struct shared_data *data;   /* NULL when closed */
    struct gpu_choice *choices; /* one for each task */
    uint32_t *ranks;            /* the same */
    uint32_t tasks;
    int fd;
};

int shared_open(struct shared *shared, uint32_t tasks, struct error *err);
void shared_close(struct shared *shared);

/* False once the process that opened the memory has died. For its children only. */
bool shared_owner_lives(const struct shared *shared);

void shared_arrive(struct shared *shared, uint32_t local_rank, uint32_t rank,
                   struct gpu_choice choice);
bool shared_all_arrived(const struct shared *shared);

enum shared_state shared_state(const struct shared *shared);

/* Leaves SHARED_WAITING and wakes everyone. False if the state was already another. */
bool shared_finish(struct shared *shared, enum shared_state state);

/* Each returns when the thing happens, or after `milliseconds`. */
void shared_await_tasks(struct shared *shared, int milliseconds);
void shared_await_state(struct shared *shared, int milliseconds);

/* True for the first caller only, so that a node reports a failure once. */
bool shared_claim_report(struct shared *shared);

/* A lock between the tasks, which a task's death frees. */
void shared_lock(const struct shared *shared, bool take);

#endif
