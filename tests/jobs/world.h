/*
 * A simulated Slurm, with one job whose script has some runs. Each run is the real controller in a
 * coroutine: its monitor, verdict, policy, journal and readers of Slurm. Only its loop is made up,
 * which brings it the signals and exits of two ranks. Everything else follows from one seed.
 */
#ifndef IDR_TESTS_JOBS_WORLD_H
#define IDR_TESTS_JOBS_WORLD_H

#include <ucontext.h>

#include "run/step.h"

#define RUNS_MAX 3
#define KILL_WAIT 30
#define LIMIT_SECONDS 1200
#define JOB_ID 7
#define STEP_NODES 2
#define NEVER INT32_MAX
#define LAUNCHES_MAX 200
#define SAVES_KEPT 3U

enum fate {
    FINISHES,
    STOPS_BY_TIMER,
    RAISES,
    BREAKS_HARDWARE,
    LOSES_NODE,
    FAILS_TO_LAUNCH,
    MAKES_NO_STEP
};

/* A rank, which has a node to itself. */
struct task {
    int64_t ends_at; /* or NEVER */
    int status;      /* with which it then ends, as waitpid() gives it */
    const char *error;
    bool has_exited;
    int64_t silent_since; /* its node; or 0 */
};

/* One srun line. Dates are seconds. */
struct line {
    struct controller controller;
    ucontext_t context;
    bool lives;
    pid_t pid;
    int64_t wakes_at; /* in milliseconds */
    bool has_news;
    int64_t work_left;  /* by its last checkpoint */
    int save_seconds;   /* 0 if it does not heed signals */
    bool may_end_early; /* by its own timer, where no run could know that */
    bool was_stopped;
    /* Under checkpoint=, where the program has no handler. */
    int64_t work;
    int64_t save_interval; /* or 0 */
    bool keeps_one_save;
    int64_t next_save;
    bool is_writing;
    size_t save_count;
    struct saved {
        int64_t written_at; /* in milliseconds */
        uint64_t bytes;
        int64_t work_left;
    } saves[SAVES_KEPT];
    /* Its step. */
    bool has_step;
    enum fate fate;
    int64_t ends_at; /* when its fate comes */
    bool is_saving;
    struct task tasks[STEP_NODES];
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
    bool has_slow_home;
    uint32_t grace;
    bool preempts_by_requeue;
    bool marks_preempted_jobs; /* as Slurm does from 24.05 on */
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
    bool has_keeper;
    bool requeues_after_script;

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

/* How often the things that the promises are about have happened, in all jobs. */
extern struct seen {
    unsigned finished, out_of_time, requeued, cancelled, orphans, ordered, resumed, left_early,
        seconds_repeated, late_answers;
} seen;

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

/* saves.c */
/*
 * Takes up the work of the checkpoint that the attempt is given. Returns false if that one is cut.
 */
bool saves_resume(struct line *line);
void saves_tick(struct line *line);
void saves_check_leaving(struct line *line);

/* steps.c */
/* Sends a signal as Slurm does, together with SIGCONT. */
void line_signal(struct line *line, int number);

/* Call it twice a second. */
void line_tick(struct line *line);

/* Ends the process of a line that Slurm has killed. */
void line_kill(struct line *line);

#endif
