/* What the dispatcher calls. `site` is the words of our line in plugstack.conf. */
#ifndef IDR_SPANK_HOOKS_H
#define IDR_SPANK_HOOKS_H

#include <stdint.h>
#include <sys/types.h>

#include <slurm/spank.h>

#include "common/srun_words.h"
#include "link/helper.h"
#include "node/node.h"
#include "plan/rules.h"
#include "proto/attempt.h"
#include "srun/session.h"

/* Weak, so that "idr-torch doctor" can load the plugin without Slurm. */
#pragma weak slurm_info
#pragma weak slurm_verbose
#pragma weak spank_context
#pragma weak spank_get_item
#pragma weak spank_job_control_setenv
#pragma weak spank_option_register
#pragma weak spank_setenv
#pragma weak spank_strerror
#pragma weak spank_unsetenv

struct site {
    int count;
    char **words;
};

/* help.c: prints the settings and the site's line, and exits. */
_Noreturn void help_print(const struct site *site);

/* option.c: --idr-torch, as Slurm passes it around. */
void option_register(spank_t spank, struct site site);
const char *option_last(void); /* its last value; NULL without the flag */
unsigned option_count(void);   /* how many different values the command itself was given */

/* Applies the user's layers. Returns 1, 0 if none of them asks for us, or -1. */
int option_read_layers(struct settings *user, struct error *err);

/* Replaces the value that srun sends to the nodes, or that a job's sruns inherit. */
int option_send_to_nodes(const char *value, struct error *err);
void option_send_to_job(spank_t spank, const struct settings *user);

/* request.c: in srun, sbatch and salloc. It exits on failure: an `optional` plugin's is ignored. */
struct request {
    struct settings user;
    struct settings settings; /* with the site's */
    struct rules rules;
    struct buf warnings;
};

/* Clears leftovers in any case. Returns false if nothing asks for us. */
bool request_read(struct request *request, const struct site *site, bool site_must_be_good);
void request_free(struct request *request);
_Noreturn void request_stop(const struct error *err);

/* allocator.c: in sbatch and salloc, and then in the batch script's task, as the user. */
void allocator_prepare(spank_t spank, const struct site *site, unsigned component);
void allocator_start_script(spank_t spank);

/* controller.c: what watch adds to srun. */
struct launch {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t nodes;
    uint32_t tasks;
    bool is_heterogeneous;
    char **argv; /* the program's */
};
/* Refuses a user's report= that cannot be written. For sbatch and salloc too. */
void controller_check_report(const struct settings *settings, bool in_allocator);
/*
 * Starts the controller, or exits. Call it for each component, while srun's options are that one's.
 */
void controller_prepare(void);
void controller_dismiss(void);
/* Returns the channel on which the session hands the nodes over, or NULL. */
const struct channel *controller_begin(const struct handoff *handoff, const struct launch *launch);
/* Waits for the verdict and the record. Returns srun's exit code. */
int controller_end(const struct session_result *result, int code);

/* attempt.c: srun in a run. Unless a controller has started this srun, srun becomes one. */
void attempt_prepare(const struct settings *settings, struct handoff *handoff);

/* NULL unless this srun is an attempt of a run. */
const struct attempt_plan *attempt_plan(void);

/* The way to the controller that has started this srun. */
const struct channel *attempt_channel(void);

/* Takes the plan, if a controller has started this srun. Call it before anything else. */
void attempt_read_plan(void);

/* srun.c */
void srun_init(void);
pid_t srun_find_script(uint32_t job_id); /* 0 unless that job's batch script has started srun */
void srun_prepare(const struct site *site, unsigned component);
void srun_launch(spank_t spank);

/* stepd.c: as root. Never fails. Returns NULL for a step that is none of our business. */
struct node *stepd_prepare(spank_t spank, const char *option, const struct site *site);

/* stepd.c: as root, when a batch script has ended. See link/hold.h. */
void stepd_await_holds(spank_t spank, int status);

/* stepd.c: as root, in a task that no plugin has yet moved into a container. */
void stepd_note_host(struct node *node);

/*
 * watch.c: as the user, in a task. The first starts the node's watcher, before the node checks in.
 */
int watch_start_node(struct node *node, const struct node_brief *brief, char *const *env,
                     struct error *err);
/* The task becomes the supervisor, and this returns in its child, which becomes the program. */
void watch_start_task(const struct node *node, struct node_brief *brief, char *const *env);

/* task.c: as the user. Returns only if the task has its variables. */
void task_prepare(spank_t spank, struct node *node, const struct site *site);

/* internals.c: what SPANK does not show. Each has a harmless answer where Slurm hides it too. */
uint32_t internals_launched_tasks(void); /* that Slurm has reported to srun as started or failed */
const uint16_t *internals_srun_ports(void);
uint32_t internals_kill_wait(void);
const char *internals_proctrack(void);    /* "" if unknown */
const char *internals_cluster_name(void); /* the same */
void internals_reread_options(void);      /* from the environment; this calls their callbacks */

/* When Slurm kills the step by itself, by srun's options and by its configuration. */
struct slurm_policy internals_slurm_policy(void);

/*
 * srun's options as srun has understood them, by their long names, for the component that it is
 * reading. The value is NULL for one that is not set, and valid until the next call.
 */
bool internals_has_options(void);
const char *internals_get_option(const char *name);
void internals_set_option(const char *name, const char *value);

/* Appends a line for each symbol that this Slurm lacks, with what is lost without it. */
void internals_write_missing(struct buf *out);

/* copies.c: this file's path, and whether a copy at another path was loaded before it. */
const char *copies_own_path(void);
bool copies_have_earlier(void);

#endif
