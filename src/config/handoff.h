/*
 * How srun hands its settings to the nodes. Slurm forwards one text as the option's value, and the
 * first release refuses a setting that it does not know. So the option carries only what that
 * release reads, and a variable carries every layer, tied to the option by a hash.
 */
#ifndef IDR_CONFIG_HANDOFF_H
#define IDR_CONFIG_HANDOFF_H

#include "config/layers.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define HANDOFF_VARIABLE "SLURM_IDR_TORCH_SETTINGS"

struct handoff {
    struct settings settings; /* merged */
    bool from_srun;           /* false where srun has the first release */
    bool tasks_defaulted;     /* nobody gave a task count */
};

/* Appends the option's value. */
void handoff_write_option(struct buf *out, const struct settings *settings);
void handoff_write(struct buf *out, const struct handoff *handoff, const char *option);

/* On a node. `text` may be NULL. The node's own line beats srun's, and its limits hold. */
int handoff_read(struct handoff *handoff, const char *text, const char *option, int site_count,
                 char *const *site_words, struct error *err);

#endif
