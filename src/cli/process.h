/* Working out the facts of the calling process, under whichever launcher it has. */
#ifndef IDR_CLI_PROCESS_H
#define IDR_CLI_PROCESS_H

#include "net/ports.h"
#include "plan/plan.h"
#include "step/host.h"

/* Start from {0}. */
struct situation {
    const char *source; /* one line on where the facts come from */
    enum plan_scope scope;
    struct settings settings;
    struct rules rules;
    struct facts facts;
    struct host host;
    struct ports ports;
    struct buf nodelist;
    struct buf gpu_ids;
};

/* The texts of --nodes and its companions; NULL for a default. */
struct pretence {
    const char *nodes;
    const char *tasks_per_node;
    const char *gpus_per_node;
    const char *rank;
};

/* Reads the settings and their profiles. One of the next two follows. */
int situation_begin(struct situation *situation, int count, char **words, struct error *err);

/* With `fresh`, an enclosing `idr-torch run` off a cluster does not count as a launcher. */
int situation_find(struct situation *situation, bool fresh, struct error *err);
int situation_pretend(struct situation *situation, const struct pretence *pretence,
                      struct error *err);

void situation_free(struct situation *situation);

#endif
