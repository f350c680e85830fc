/* What the dispatcher calls. `site` is the words of our line in plugstack.conf. */
#ifndef IDR_SPANK_HOOKS_H
#define IDR_SPANK_HOOKS_H

#include <stdint.h>
#include <sys/types.h>

#include <slurm/spank.h>

#include "job/srun_words.h"
#include "node/node.h"
#include "plan/rules.h"
#include "proto/attempt.h"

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

/* watch.c: what watch and report= add to srun. */
struct watch_launch {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t attempt;
    const struct words *command; /* srun's */
    size_t program_words;        /* at its end; 0 in a heterogeneous step */
};

/* Refuses a user's report= that cannot be written. For sbatch and salloc too. */
void watch_check_report(const struct settings *settings, bool in_allocator);

/* Returns the argument of the session's watch phase. */
void *watch_begin(const struct settings *settings, const struct watch_launch *launch);

/* Writes the record, and returns srun's exit code. Under restarts= it may never return. */
int watch_end(const struct settings *settings, int code, const char *failure);

/* restart.c: restarts= in srun. The first two exit where it cannot work. */
void restart_prepare(struct handoff *handoff);
void restart_check_launch(const struct watch_launch *launch);

/* Replaces srun with the command that decides what follows. Returns only if that fails. */
void restart_after(const struct attempt *attempt, const struct buf *record);

/* srun.c */
void srun_init(void);
void srun_prepare(const struct site *site, unsigned component);
void srun_launch(spank_t spank);

/* stepd.c: as root. Never fails. Returns NULL for a step that is none of our business. */
struct node *stepd_prepare(spank_t spank, const char *option, const struct site *site);

/* task.c: as the user. Returns only if the task has its variables. */
void task_prepare(spank_t spank, struct node *node);

/* internals.c: what SPANK does not show. Each has a harmless answer where Slurm hides it too. */
uint32_t internals_launched_tasks(void); /* that Slurm has reported to srun as started or failed */
const uint16_t *internals_srun_ports(void);
uint32_t internals_kill_wait(void);
bool internals_kills_on_bad_exit(void);
const char *internals_proctrack(void); /* "" if unknown */
void internals_reread_options(void);   /* from the environment; this calls their callbacks */

/* Appends a line for each symbol that this Slurm lacks, with what is lost without it. */
void internals_write_missing(struct buf *out);

/* copies.c: this file's path, and whether a copy at another path was loaded before it. */
const char *copies_own_path(void);
bool copies_have_earlier(void);

#endif
