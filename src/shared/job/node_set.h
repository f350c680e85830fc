/* A set of node names. Start from {0}. */
#ifndef IDR_JOB_NODE_SET_H
#define IDR_JOB_NODE_SET_H

#include "util/buf.h"

struct node_set {
    char **names; /* sorted */
    size_t count;
};

/* Adds the nodes of a list such as "n[1-2],m". A malformed or empty list adds none. */
void node_set_add_list(struct node_set *set, const char *list);
void node_set_add_all(struct node_set *set, const struct node_set *other);
bool node_set_has(const struct node_set *set, const char *name);

void node_set_remove_all(struct node_set *set, const struct node_set *other);
void node_set_keep_only(struct node_set *set, const struct node_set *other);
void node_set_keep_first(struct node_set *set, size_t count);

/* Appends them folded, as Slurm reads them. `limit` is in bytes; 0 is none. */
void node_set_write(struct buf *out, const struct node_set *set, size_t limit);

/* The same into an array. Half a list would be wrong, so one that does not fit leaves "". */
void node_set_copy_text(char *to, size_t size, const struct node_set *set);

void node_set_free(struct node_set *set);

#endif
