/*
 * How srun hands its settings to the nodes. Slurm forwards one text as the option's value, and
 * 1.0.0 refuses a setting that it does not know. So the option carries only what 1.0.0 reads. A
 * variable carries every layer, and a hash ties it to the option.
 */
#ifndef IDR_CONFIG_HANDOFF_H
#define IDR_CONFIG_HANDOFF_H

#include "config/layers.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define HANDOFF_VARIABLE "SLURM_IDR_TORCH_SETTINGS"

struct handoff {
    struct settings settings; /* merged */
    bool from_srun;           /* false where srun has 1.0.0, which sends no variable */
    uint32_t attempt;         /* under restarts=, from 0 */
    bool left_nodes_out;      /* this attempt avoids some of the job's nodes */
    bool tasks_defaulted;     /* nobody gave a task count */
};

/* Appends the option's value. */
void handoff_write_option(struct buf *out, const struct settings *settings);
void handoff_write(struct buf *out, const struct handoff *handoff, const char *option);

/* On a node. `text` may be NULL. The node's own line beats srun's, and its limits hold. */
int handoff_read(struct handoff *handoff, const char *text, const char *option, int site_count,
                 char *const *site_words, struct error *err);

#endif
