/*
 * How the plugin hands a watched step over to the idr-torch command.
 *
 * A helper is "idr-torch helper ROLE RELEASE", with a channel as its standard input. It starts with
 * no environment, so nothing of the job's decides what its loader does. It answers READY if it is
 * of that release, and then gets a brief, which has the job's environment in it. Both ends are then
 * known to be one release on one host, so their messages are plain structs.
 */
#ifndef IDR_LINK_HELPER_H
#define IDR_LINK_HELPER_H

#include <sys/types.h>

#include "config/handoff.h"
#include "link/channel.h"
#include "plan/gpu.h"
#include "program/program.h"
#include "proto/attempt.h"

#define ROLE_SUPERVISOR "supervisor"
#define ROLE_WATCHER "watcher"
#define ROLE_CONTROLLER "controller"
#define ROLE_KEEPER "keeper"

/* The command may be on a network file system, which many nodes ask at the same time. */
#define HELPER_START_MS 30000

/*
 * For a supervisor or a watcher. The shared memory's descriptor comes with it, and for the watcher
 * the link to srun. A supervisor answers with STREAMS.
 */
struct node_brief {
    struct handoff handoff;
    char name[HOST_SIZE];
    char proctrack[64]; /* Slurm's ProctrackType, or "" */
    struct gpus step_gpus;
    struct gpus own_gpus;
    uint32_t job_id;
    uint32_t step_id;
    uint32_t tasks; /* on this node */
    uint32_t rank;
    uint32_t local_rank;
    enum program_kind program_kind;
    pid_t program;
    bool is_in_image;           /* another plugin has moved the task into a container */
    char cgroups[CGROUPS_SIZE]; /* that it was in before, as the host names them */
};

/* For standard output and error: whether a descriptor comes, to take that stream's place. */
struct streams {
    bool is_replaced[2];
};

/* When Slurm kills a step by itself. */
struct slurm_policy {
    bool kills_on_bad_exit; /* -K, or KillOnBadExit */
    bool has_mpi;
    uint32_t wait_seconds; /* --wait, or WaitTime; 0 for never */
    uint32_t kill_wait;    /* the seconds from its SIGTERM to its SIGKILL */
};

/*
 * For the controller, at the launch. srun's standard output and error come with it. If the start-up
 * succeeds, srun then sends WATCH, and a NODE for each node. When srun is about to exit it sends
 * END, and the controller answers with srun's exit code.
 */
struct step_brief {
    struct handoff handoff;
    struct slurm_policy slurm;
    uint32_t job_id;
    uint32_t step_id;
    uint32_t nodes;
    uint32_t tasks;
    pid_t script; /* the batch script that has started srun, or 0 */
    bool is_heterogeneous;
    char command[COMMAND_NAME_SIZE];
};

/* For the process that stays until a batch script has ended, if sbatch itself has notify=. */
struct keeper_brief {
    uint32_t job_id;
    pid_t script;
    char notify[NODE_CHECK_SIZE];
};

struct step_watch {
    uint32_t world_size;
    uint32_t nodes;
    uint32_t gpus;
};

/* The frames that the node waits for follow this, in the same body. Its link comes with it. */
struct step_node {
    char name[HOST_SIZE];
    uint32_t tasks;
    bool has_link;
};

struct step_end {
    int code; /* what srun would exit with, left to itself */
    uint32_t gpus;
    bool failed; /* the start-up did; the rest is about that */
    bool was_refused;
    uint32_t killed_nodes;
    struct error failure;
    char nodes[FOLDED_NODES_SIZE];
    char missing[FOLDED_NODES_SIZE];
    char failing[FOLDED_NODES_SIZE];
};

/* Appends a frame of one struct, and then the strings of `env`, which may be NULL. */
void helper_put(struct buf *out, enum frame_type type, const void *message, size_t size,
                char *const *env);

/* Copies the struct, and leaves the rest of the body in `frame`. False for another type. */
bool helper_get(void *message, size_t size, struct frame *frame, enum frame_type type);

/* Where a helper runs. */
struct helper_place {
    int root; /* the host's root folder if we may have left it, or -1 */
    /*
     * Unless this is NULL the helper is a child of our parent, which must reap it. The kernel
     * writes its pid here as it makes the process, so the number is there whenever we may be
     * killed.
     */
    pid_t *sibling;
};

/* Starts a helper, and waits until it is ready. Returns its pid, or -1. */
pid_t helper_start(struct channel *channel, const char *role, struct helper_place place,
                   struct error *err);

/* Whether we have left the host's root folder, which is open as `root` or else -1. */
bool helper_is_in_image(int root);

/* Becomes a helper whose end of the channel is `socket`. Returns only on failure, with errno. */
void helper_become(const char *role, int socket, int root);

/* Whether the process at the channel's other end has said that it is ready. */
bool helper_await(struct channel *channel);

#endif
