/* The memory that the tasks of one node share. It needs no file and no name. */
#ifndef IDR_LINK_SHARED_H
#define IDR_LINK_SHARED_H

#include <stdatomic.h>
#include <sys/types.h>

#include "plan/facts.h"
#include "plan/gpu_choice.h"
#include "proto/startup.h"
#include "proto/task_exit.h"

enum shared_state {
    SHARED_WAITING,
    SHARED_READY,
    SHARED_FAILED,    /* and somebody has said why */
    SHARED_TASK_DIED, /* set by slurmstepd, which cannot reach the user */
};

/*
 * The user's processes write this. As root, touch only `state`, `answer.watch`, `watcher` and
 * `fault`.
 */
struct shared_data {
    _Alignas(uint64_t) atomic_uint state;
    atomic_uint arrived;
    atomic_uint reporters;
    pid_t watcher;          /* a child of slurmstepd, for it to reap; or 0 */
    char fault[CAUSE_SIZE]; /* that srun holds against the node, for slurmd's log */
    struct world world;
    struct answer answer;
    char nodelist[ENV_ENTRY_MAX]; /* "" if it is too long */
};

#define SHARED_WATCH_BYTES (288 * KIB)

struct shared {
    struct shared_data *data;   /* NULL when closed */
    struct gpu_choice *choices; /* one for each task */
    uint32_t *ranks;            /* the same */
    struct task_exit *for_root; /* the same; slurmstepd only copies these into its reports */
    char *watch;                /* SHARED_WATCH_BYTES for the node, and as many for each task */
    uint32_t tasks;
    int fd;
};

int shared_open(struct shared *shared, uint32_t tasks, struct error *err);
/* For a helper, which is given the descriptor. */
bool shared_map(struct shared *shared, int fd, uint32_t tasks);
void shared_close(struct shared *shared);

/* False once the process that opened the memory has died. Not for that process itself. */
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

/* Under watch one process owns the link to srun. Its claim ends with it; the pid is then 0. */
void shared_claim_link(const struct shared *shared);
pid_t shared_link_owner(const struct shared *shared);

#endif
