/* The part of the policy that says which nodes are bad, and whether an error has come before. */
#ifndef IDR_RUN_BAD_NODES_H
#define IDR_RUN_BAD_NODES_H

#include "run/policy.h"

/* Fills the decision's `bad` and `given_back`, and says why the first node is bad. */
void bad_nodes_find(struct decision *d, const struct run *run, const struct situation *s);

/* Each sets `dropped`: to all nodes that we would rather not use, or to those that we must not. */
void bad_nodes_drop_doubtful(struct decision *d, const struct situation *s);
void bad_nodes_drop_bad(struct decision *d, const struct situation *s);

/* How many other nodes the next step needs without them; 0 if we do not know. */
uint32_t bad_nodes_count_spares(const struct situation *s, const struct node_set *dropped);

/* Whether Slurm has set one of the step's nodes down, or taken it away. */
bool bad_nodes_has_down(const struct situation *s);

/* Whether these are at most half of the step's nodes. What most nodes have is no node's fault. */
bool bad_nodes_are_few(const char *list, const struct attempt *attempt);

/* Adds the nodes that the attempt counts against. `run` is NULL for a step that is no run. */
void bad_nodes_add_suspects(struct node_set *suspects, const struct run *run,
                            const struct attempt *attempt);

bool bad_nodes_failed_early(const struct attempt *attempt);

/* Whether the program's own error is that of the attempt before, and both came soon. */
bool bad_nodes_error_repeats(const struct run *run, const struct attempt *attempt);

void bad_nodes_remember(struct run *run, const struct situation *s, const struct decision *d);

#endif
