/* Becoming srun again, with the user's own command line and a few options of ours. */
#ifndef IDR_CLI_RESTART_RELAUNCH_H
#define IDR_CLI_RESTART_RELAUNCH_H

#include "cli/restart/past.h"

struct srun_line {
    const char *path;
    char **words;
    size_t count;
    size_t program_words; /* at its end; 0 if that is not known, as in a heterogeneous step */
};

/* Whether the user has chosen the step's nodes, so that we cannot put another in a node's place. */
bool relaunch_has_fixed_nodes(const struct srun_line *line, const struct past *past);

/* Adds the nodes that the user has excluded from the step. */
void relaunch_add_excluded(struct node_set *set, const struct srun_line *line);

/*
 * Makes the words of the next attempt, each with its NUL. `nodes` are those to run on, or NULL to
 * leave that to the user's own options. It updates past->added_words.
 */
void relaunch_make_words(struct buf *out, const struct srun_line *line, struct past *past,
                         const struct node_set *nodes, uint32_t tasks);

/* Returns only if srun cannot be run. */
void relaunch_exec(const struct srun_line *line, const struct buf *words, const struct past *past);

#endif
