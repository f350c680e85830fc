/* All that srun has learned about a watched step. The verdict follows from this alone. */
#ifndef IDR_WATCH_VERDICT_HISTORY_H
#define IDR_WATCH_VERDICT_HISTORY_H

#include <time.h>

#include "proto/watch.h"
#include "watch/verdict/groups.h"

/* How one task ended, as in struct ending. Times are srun's, in milliseconds, and above 0. */
struct event {
    uint32_t rank;
    uint32_t node;
    uint16_t flags;
    uint8_t kind;
    uint8_t code;
    uint8_t role; /* these, down to the collective, are its cause's */
    uint8_t fault;
    uint8_t cause_flags;
    uint32_t shape;
    uint32_t worker;
    uint32_t named_rank;
    struct collective collective;
    int64_t time;
    int64_t onset;     /* of its cause, or else the same as `time` */
    int64_t signalled; /* when Slurm had signalled the step, if within SAVING_MS before; or 0 */
    const char *cause; /* none of these is NULL */
    const char *earlier;
    const char *place;
    const char *quote; /* lines, each with its line end */
};

struct watched_node {
    const char *name;
    uint32_t tasks;
    uint32_t events;
    int64_t lost;   /* when it last answered, if it stopped while some of its tasks ran; or 0 */
    bool is_silent; /* it is lost, and at the end some of its tasks may still run */
};

/* Why we ended the step, if we did. */
enum end_reason { END_NOT_BY_US, END_FOR_FAILURE, END_FOR_STALL, END_FOR_LOST_NODE };

/* Where the ranks were when the step had stood still for `seconds`. */
struct standstill {
    uint32_t seconds;
    struct position *positions;
    size_t count;
    size_t unheard;       /* tasks that gave no answer */
    uint32_t place_flags; /* of all positions together */
};

struct history {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t attempt;
    uint32_t world_size;
    struct event *events; /* at most one for each rank, in any order */
    size_t count;
    size_t quote_bytes;
    uint8_t quoted_shapes[512]; /* a bit for each, by its hash */
    struct watched_node *nodes;
    uint32_t node_count;
    int64_t start;
    int64_t end;
    time_t end_date;        /* the same moment, by the calendar */
    int slurm_code;         /* what srun would exit with, left to itself */
    uint64_t signals;       /* a bit for each that Slurm has sent */
    int64_t signalled;      /* when it last did; 0 if never */
    bool kills_on_bad_exit; /* -K, or KillOnBadExit */
    enum end_reason end_reason;
    int64_t terminated;            /* when we did */
    bool killed_while_terminating; /* somebody else's kill came before ours */
    struct standstill standstill;  /* with END_FOR_STALL */
};

/* One past the last event. */
const struct event *history_end(const struct history *history);

/* Whether the task ended with an error or a signal. */
bool event_is_bad_exit(const struct event *event);

/* As a shell gives it. */
int event_exit_code(const struct event *event);

bool history_has_signal(const struct history *history, unsigned number);

/* A moment of the step, in local time. */
struct tm history_date(const struct history *history, int64_t time);

/* Notes that Slurm has signalled the step. The same signal from further nodes changes nothing. */
void history_add_signal(struct history *history, uint32_t number, int64_t now);

/* Copies what a node has sent. Returns false if memory runs out. */
bool history_add(struct history *history, uint32_t node, const struct ending *ending, int64_t now);

/* Appends them folded. `limit` is in bytes; 0 is none. */
void history_write_lost_nodes(struct buf *out, const struct history *history, size_t limit);

/* Frees what history_add() has copied. */
void history_free_events(struct history *history);

#endif
