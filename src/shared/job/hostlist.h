/* Slurm's node lists, such as "a,b[001,003]", expanded with their order and padding. */
#ifndef IDR_JOB_HOSTLIST_H
#define IDR_JOB_HOSTLIST_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"

struct hostlist {
    struct buf names;  /* each ends in a NUL */
    uint32_t *offsets; /* into `names` */
    uint32_t count;
};

/* Not hostlist_*: Slurm's programs export that prefix. Free the list after a failure too. */
int hosts_expand(struct hostlist *list, const char *text, struct error *err);
void hosts_free(struct hostlist *list);

const char *hosts_name(const struct hostlist *list, uint32_t index);
bool hosts_find(const struct hostlist *list, const char *name, uint32_t *index);

/* Appends `count` names with commas between: those that `order` indexes, or with NULL the first. */
void hosts_join(struct buf *out, const struct hostlist *list, const uint32_t *order,
                uint32_t count);

#endif
