/*
 * What the processes of watch share on one node. Each task has a supervisor, which writes its slot.
 * The node has one watcher, which reads all slots and owns the link to srun.
 */
#ifndef IDR_WATCH_TASK_BOARD_H
#define IDR_WATCH_TASK_BOARD_H

#include <signal.h>

#include "health/reading.h"
#include "link/link.h"
#include "link/shared.h"
#include "watch/brief.h"
#include "watch/look/look.h"
#include "watch/task/counters.h"
#include "watch/task/memory.h"
#include "watch/task/progress.h"
#include "watch/task/tail.h"
#include "watch/task/usage.h"

/* A node's part in a watched step, as the plugin has handed it to a supervisor or the watcher. */
struct node_part {
    struct node_brief brief;
    struct shared shared;
    struct link link; /* only the watcher has one */
};

/* What the last survey found. Only the survey's processes write it. */
struct survey {
    atomic_uint moves; /* counts the surveys that found progress */
    bool is_suspended;
    struct usage usage;
    struct workers workers;
    uint32_t stack_hashes[WORKERS_MAX]; /* 0 for one that was not read */
    struct worker_place places[WORKERS_MAX];
};

struct slot {
    atomic_int program; /* 0 until it has started */
    pid_t supervisor;
    uint32_t rank;
    bool is_launcher;
    uint64_t files[STREAMS]; /* tells the output files apart; 0 for a stream that is no file */
    /* These count events, so that the watcher can see that there was one. */
    atomic_uint outputs;
    atomic_uint matches; /* of progress= */
    atomic_uint blocks;  /* ticks at which output was waiting for its reader */
    atomic_uint questions;
    atomic_uint answers;
    atomic_ullong
        signals[RECEPTIONS]; /* a bit for each that srun must hear of, until the watcher takes it */
    atomic_bool has_ended;
    atomic_bool has_health;
    atomic_bool is_done; /* its supervisor has nothing more to say */
    struct health
        health; /* of GPUs that are bound to this task, and that the watcher may not see */
    int status;
    uint32_t peak_mb;
    struct progress_lines progress;
    struct training_lines training;
    /* From a child of the supervisor, which keeps NVML open. */
    int64_t gpus_read_at;
    struct gpu_uses gpus;
    struct memory_kills memory;
    struct survey survey;
    struct tail tails[STREAMS];
};

enum watcher_state { WATCHER_RUNS, WATCHER_DONE };

/* What the watcher shows to "idr-torch status", which reads this memory through /proc. */
struct bulletin {
    char release[32];
    uint32_t still_ms;      /* since a task made progress */
    uint32_t unmatched_ms;  /* since one printed the text of progress= */
    uint32_t stall_seconds; /* the setting */
    struct progress_lines progress;
    struct training_lines training;
    struct node_use use;
    struct gpu_uses gpus;
};

struct board_head {
    struct bulletin bulletin;
    struct node_use read_use; /* from a child of the watcher */
    atomic_uint watcher_state;
    atomic_bool wants_health;
    /* The signals that the watcher has had itself, and which therefore went to many processes. */
    struct {
        pid_t sender;
        int64_t time;
    } witnessed[NSIG];
};

/* It has no meaning of its own, and does no harm where it goes astray. */
#define BOARD_WAKE_SIGNAL SIGURG

/* The watcher has a supervisor pass a signal on with sigqueue(), and one of these as its value. */
enum { SIGNAL_FOLLOWS_FAILURE, SIGNAL_ASKS_TO_SAVE };

/* Receives the brief and its descriptors. */
bool board_open(struct node_part *node, struct channel *plugin);

/* Copies the bulletin of a supervisor's node. False for any other process, or another release. */
bool board_read_bulletin(struct bulletin *bulletin, pid_t supervisor);

struct board_head *board_head(const struct node_part *node);
struct slot *board_slot(const struct node_part *node, uint32_t local_rank);

/* Whether the task's program has started, and has not ended. */
bool board_is_running(const struct slot *slot);

/*
 * Whether some supervisor has yet to finish. One that has not started counts, and a dead one not.
 */
bool board_has_work(const struct node_part *node);

/* Whether another task of the node writes to the same file. */
bool board_shares_file(const struct node_part *node, uint32_t local_rank, int stream);

/* For a supervisor: has the watcher look at the slots. */
void board_wake_watcher(const struct node_part *node);

/* The same, and returns once it has sent what it found, has died, or has taken too long. */
void board_await_watcher(const struct node_part *node, struct slot *slot);

/*
 * For the node's last supervisor, whose exit ends the step here: waits until the watcher is done.
 */
void board_await_end(const struct node_part *node);

#endif
