/* Running Slurm's own commands, and what they say about the whole cluster. */
#ifndef IDR_SLURM_COMMANDS_H
#define IDR_SLURM_COMMANDS_H

#include "base/subprocess.h"

#include "job/node_set.h"
#include <stdint.h>

#define SLURM_ANSWER_MS 30000

/*
 * Runs one of them as subprocess_run() does. It gets none of the variables that would change its
 * output, or that would make an srun take the calling job's options as its own. Dates are printed
 * in seconds.
 */
int slurm_run(struct buf *output, const char *const *command, int milliseconds);

/* Runs a command that answers at once. Returns whether it did. */
bool slurm_ask(struct buf *output, const char *const *command);

/* Copies the value of a key such as " Partition=" in a line of "scontrol -o", or "". */
void slurm_get_field(char *value, size_t size, const char *line, const char *key);
void slurm_get_nodes(struct node_set *set, const char *line, const char *key);

/* The controller's configuration. The second copies one setting of it, or "". */
bool slurm_ask_config(struct buf *config, int milliseconds);
void slurm_get_setting(char *value, size_t size, const char *config, const char *name);

/* The cluster's nodes, by whether they can take new work. Start from {0}. */
struct node_states {
    struct node_set down;
    struct node_set silent; /* they do not respond, and Slurm has not yet given them up */
    struct node_set drained;
    struct node_set with_room; /* the others, if a new job could start there now */
};

bool slurm_ask_nodes(struct node_states *states);
void node_states_free(struct node_states *states);

#endif
