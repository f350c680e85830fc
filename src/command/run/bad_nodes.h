/* The part of the policy that says which nodes are bad, and whether an error has come before. */
#ifndef IDR_RUN_BAD_NODES_H
#define IDR_RUN_BAD_NODES_H

#include "run/policy.h"

/* Adds the nodes that the next attempt must not use. Returns why the first of them is bad. */
enum why bad_nodes_find(struct node_set *bad, const struct run *run, const struct situation *s);

/* How many other nodes the next step needs without them; 0 if we do not know. */
uint32_t bad_nodes_count_spares(const struct run *run, const struct situation *s,
                                const struct node_set *bad);

/* Whether the listed nodes are at most half of the step's. What most nodes have is no node's fault.
 */
bool bad_nodes_are_few(const char *list, const struct attempt *attempt);

bool bad_nodes_failed_early(const struct attempt *attempt);

/* Whether the program's own error is that of the attempt before, and both came soon. */
bool bad_nodes_error_repeats(const struct run *run, const struct attempt *attempt);

void bad_nodes_remember(struct run *run, const struct attempt *attempt, const struct node_set *bad);

#endif
