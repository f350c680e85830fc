/*
 * A simulated Slurm, with one job whose script has some runs. The runs are the real parent, policy,
 * journal and readers of scontrol, each in a coroutine. Everything else follows from one seed.
 */
#ifndef IDR_TESTS_JOBS_WORLD_H
#define IDR_TESTS_JOBS_WORLD_H

#include <ucontext.h>

#include "run/parent.h"

#define RUNS_MAX 3
#define KILL_WAIT 30
#define JOB_ID 7
#define LAUNCHES_MAX 200

enum fate { FINISHES, RAISES, BREAKS_HARDWARE, LOSES_NODE, FAILS_TO_LAUNCH, MAKES_NO_STEP };

/* One srun line. Dates are seconds. */
struct line {
    struct parent parent;
    ucontext_t context;
    bool lives;
    pid_t pid;
    int64_t wakes_at; /* in milliseconds */
    bool has_news;
    int64_t work_left; /* by its last checkpoint */
    int save_seconds;  /* 0 if it does not heed signals */
    /* Its step. */
    bool has_step;
    enum fate fate;
    int64_t ends_at;
    bool is_saving;
};

enum job_phase { PHASE_RUNS, PHASE_ENDS, PHASE_IS_OVER };
enum job_ending { BY_SCRIPT, BY_CANCEL, BY_TIME_LIMIT, BY_PREEMPTION, BY_REQUEUE };

struct world {
    uint64_t seed;
    uint64_t random;
    int64_t now; /* in milliseconds */
    struct line lines[RUNS_MAX];
    int line_count;
    struct line *current;
    ucontext_t scheduler;

    /* The job's options, its script and its site. */
    uint32_t restarts;
    uint32_t continues;
    bool has_warning;
    bool stops_at_error; /* set -e */
    bool keeps_journal;
    uint32_t grace;
    bool preempts_by_requeue;
    bool has_private_data;

    /* The job. */
    enum job_phase phase;
    enum job_ending ending;
    bool is_cancelled;
    int64_t cancelled_at;
    uint32_t requeues;
    uint32_t allocation;
    uint32_t own_requeues; /* but for preemption */
    int64_t start;
    int64_t end;
    int64_t preempted_at;
    struct node_set nodes;
    struct node_set excluded;
    struct node_set down;
    uint32_t next_step;
    bool script_has_ended;
    struct parent *keeper;

    /* Slurm does not answer in this time, and now and then at any other. */
    int64_t silent_from;
    int64_t silent_until;
    uint32_t drops_one_in;
    unsigned calls;

    /* Each attempt that has started a program. */
    struct launched {
        uint32_t allocation;
        uint32_t step;
        bool may_lack_record; /* its run was killed, and no other has come after it */
    } launches[LAUNCHES_MAX];
    size_t launch_count;
};

extern struct world world;

uint32_t draw(uint32_t limit);
int64_t today(void);

/* Prints the story so far, and exits. */
_Noreturn void violate(const char *promise);
void tell(const char *format, ...) PRINTF_LIKE(1, 2);

/* Lets the other coroutines run. With `is_alert`, news ends the sleep. */
void sleep_for(int64_t milliseconds, bool is_alert);

/* slurm.c */
void slurm_end_job(enum job_ending ending);
bool slurm_is_silent(void);

/* steps.c */
void step_signal(struct line *line, int number);
void step_tick(struct line *line);

#endif
