/* The memory that the tasks of one node share until they exec. It needs no file and no name. */
#ifndef IDR_NODE_SHARED_H
#define IDR_NODE_SHARED_H

#include <stdatomic.h>

#include "step/checkin.h"

enum board_state {
    BOARD_WAITING,
    BOARD_READY,
    BOARD_FAILED,    /* and somebody has said why */
    BOARD_TASK_DIED, /* set by slurmstepd, which cannot reach the user */
};

/* The user's processes write this. As root, touch `state` and nothing else. */
struct board_memory {
    atomic_uint state;
    atomic_uint seated;
    atomic_uint speakers;
    struct world world;
    char nodelist[ENV_ENTRY_MAX]; /* "" if it is too long */
    struct seat seats[];
};

struct board {
    struct board_memory *shared; /* NULL when closed */
    uint32_t tasks;
    int fd;
};

int board_open(struct board *board, uint32_t tasks, struct error *err);
void board_close(struct board *board);

/* False once the process that opened the board has died. For its children only. */
bool board_owner_lives(const struct board *board);

void board_take_seat(struct board *board, uint32_t local_rank, struct seat seat);
bool board_is_full(const struct board *board);

enum board_state board_state(const struct board *board);

/* Leaves BOARD_WAITING and wakes everyone. False if the state was already another. */
bool board_settle(struct board *board, enum board_state state);

/* Each returns when the thing happens, or after `milliseconds`. */
void board_await_seats(struct board *board, int milliseconds);
void board_await_state(struct board *board, int milliseconds);

/* True for the first caller only, so that a node says a thing once. */
bool board_take_floor(struct board *board);

#endif
