/*
 * All that srun has learned about a watched step: a record for each rank and each node, and what
 * Slurm did. The verdict follows from this alone. Times are in milliseconds, and 0 means never.
 */
#ifndef IDR_WATCH_VERDICT_EVIDENCE_H
#define IDR_WATCH_VERDICT_EVIDENCE_H

#include <time.h>

#include "link/helper.h"
#include "watch/frames.h"
#include "watch/verdict/groups.h"

enum rank_state {
    RANK_UNHEARD,   /* its node never said how it ended */
    RANK_FINISHED,  /* with exit 0 */
    RANK_CANCELLED, /* it ended because Slurm told it to */
    RANK_RUNNING,   /* when the step was ended */
    RANK_RAISED,    /* the same, but its last output was an error of its own */
    RANK_FOLLOWED,  /* its error says that the trouble is another rank's */
    RANK_FAILED,    /* with an error of its own, or a crash */
    RANK_SILENT,    /* with an exit code, and no error that we could read */
    RANK_STATES
};

struct rank {
    uint32_t number;
    uint32_t node;
    /* From its struct ending. */
    int64_t time;
    int64_t onset; /* of its cause, or else the same as `time` */
    uint16_t flags;
    uint8_t ending;
    uint8_t code;
    uint8_t meaning;
    uint8_t kind;
    uint8_t earlier_kind;
    uint8_t cause_flags;
    uint32_t shape;
    uint32_t worker; /* these two may be NO_RANK */
    uint32_t named_rank;
    struct collective collective;
    const char *cause; /* none of these is NULL once it has ended */
    const char *sequel;
    const char *earlier;
    const char *place;
    const char *quote; /* lines, each with its line end */
    /* From slurmstepd. */
    int64_t exited;
    bool supervisor_was_killed;
    /* From states_assign(). */
    enum rank_state state;
    bool has_common_error; /* most ranks have the same */
};

struct watched_node {
    const char *name;
    uint32_t tasks;
    int64_t lost;   /* when it last answered, if it stopped while some of its tasks ran */
    bool is_silent; /* it is lost, and at the end some of its tasks may still run */
    bool hung_up;   /* its link is closed */
    struct health health;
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

struct evidence {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t world_size;
    struct rank *ranks; /* by their number */
    uint32_t ended_count;
    bool has_bad_ending;
    bool has_launcher; /* Slurm's tasks are then not PyTorch's ranks */
    size_t quote_bytes;
    uint8_t quoted_shapes[512]; /* a bit for each, by its hash */
    struct watched_node *nodes;
    uint32_t node_count;
    bool fails_everywhere[HEALTH_SOURCES]; /* such a source says nothing about any node */

    int64_t start;
    int64_t end;
    time_t end_date; /* the same moment, by the calendar */
    enum end_reason end_reason;
    int64_t terminated;           /* when we sent SIGTERM */
    int64_t aborted;              /* when we had Slurm kill what was left */
    struct standstill standstill; /* with END_FOR_STALL */

    struct slurm_policy slurm;
    int slurm_code;                  /* what srun would exit with, left to itself */
    int64_t signals[SIGNAL_NUMBERS]; /* when Slurm last sent each */
    uint64_t paired_signals;         /* a bit for each that came together with a SIGCONT */
    uint64_t arrived_signals;        /* and for each that some program got */
    uint64_t taken_signals;          /* and for each that a handler took */
    bool saw_memory_kill;            /* and some supervisor outlived it */

    /* From states_assign(). */
    size_t counts[RANK_STATES];
    int64_t first_failure; /* when the first rank ended badly, with no stop to explain it */
    uint64_t stop_signals; /* a bit for each signal that was meant to end the step, or did */
    int64_t slurm_killed;  /* when Slurm began to kill the whole step */
};

#define FOR_EACH_RANK(rank, evidence)                                                              \
    for (const struct rank *(rank) = (evidence)->ranks;                                            \
         (rank) < (evidence)->ranks + (evidence)->world_size; (rank)++)

/* The caller names the nodes. Returns false if memory runs out; free it in any case. */
bool evidence_init(struct evidence *evidence, uint32_t world_size, uint32_t node_count);
void evidence_free(struct evidence *evidence);

/* Only the first word about a rank counts: what follows our SIGTERM is no evidence. */
void evidence_add_ending(struct evidence *evidence, uint32_t node, const struct ending *ending,
                         int64_t now);

/* Sets `fails_everywhere` from what the nodes have said so far. */
void evidence_weigh_health(struct evidence *evidence);

/* The source whose answer counts against the node, or HEALTH_SOURCES. */
enum health_source evidence_find_fault(const struct evidence *evidence, uint32_t node);

/* Whether the error tells of a port that is down, and the node says that its ports are up. */
bool evidence_refutes(const struct evidence *evidence, uint32_t node, const char *error);

/* A moment of the step, by the calendar. */
time_t evidence_date(const struct evidence *evidence, int64_t time);

/* Whether it ended with an error or a signal. */
bool rank_ended_badly(const struct rank *rank);

/* As a shell gives it. */
int rank_exit_code(const struct rank *rank);

/* The signal with which it crashed, also where a shell made an exit code of it; or 0. */
int rank_crash_signal(const struct rank *rank);

/* Whether two ranks have the same error but for its numbers, or the same crash. */
bool ranks_are_alike(const struct rank *a, const struct rank *b);

#endif
