/* What one node reports about itself. */
#ifndef IDR_STEP_CHECKIN_H
#define IDR_STEP_CHECKIN_H

#include "plan/facts.h"
#include "plan/rules.h"
#include "step/hostlist.h"

enum notice { NOTICE_BOUND_GPUS, NOTICE_SHARED_GPUS, NOTICE_LONG_LIST, NOTICE_KINDS };

#define NOTICE_SIZE 512
#define DETAIL_SIZE 160

/* Plain data. Strings are "" where there is nothing to say. */
struct checkin {
    uint32_t world_size;
    uint32_t first_rank;
    uint32_t tasks;
    uint32_t list_index;  /* in SLURM_STEP_NODELIST */
    uint32_t wants_order; /* 0 if the expanded list is too long for a variable */
    uint32_t port;
    uint32_t port_count;
    char node[HOST_SIZE];
    char addr[HOST_SIZE];    /* its address as master; "" if it has only loopback to offer */
    char srun_addr[IP_SIZE]; /* where it reached srun, unless that is loopback */
    char users_addr[HOST_SIZE];
    char users_port[16];
    char detail[DETAIL_SIZE]; /* its line of the summary */
    char notices[NOTICE_KINDS][NOTICE_SIZE];
};

/* What each task tells the first task of its node. */
struct seat {
    uint32_t rank;
    uint32_t gpu_count;
    uint32_t gpu_hash;
};

struct seat seat_of(const struct facts *facts);

/* How many of the seats before `local_rank` see the same GPUs as it does. */
uint32_t seat_turn(const struct seat *seats, uint32_t local_rank);

/*
 * Fills all but addresses and ports. `seats` has one entry for each task of the node, `step` is
 * the step's GPUs there, and `nodes` receives the expanded `list`; the caller frees it.
 */
int checkin_fill(struct checkin *checkin, struct hostlist *nodes, const char *list,
                 const struct facts *facts, const struct seat *seats, const struct gpus *step,
                 const struct rules *rules, struct error *err);

#endif
