/* How srun hands its settings to the nodes, in one variable. */
#ifndef IDR_CONFIG_HANDOFF_H
#define IDR_CONFIG_HANDOFF_H

#include "config/layers.h"

/* The name starts with SLURM so that it travels under --export=NONE. Tasks never see it. */
#define HANDOFF_VARIABLE "SLURM_IDR_TORCH_STEP"

/*
 * The option's value on the nodes, unless it is "off". It is no setting, so a plugin that does not
 * read the variable refuses the step, and does not run it with other settings than the user's.
 */
#define HANDOFF_OPTION "srun-has-release=" PACKAGE_VERSION

/* Who writes the line that marks a new attempt, so that each file gets one. */
enum log_writer { WRITER_NOBODY, WRITER_FIRST_RANK, WRITER_EACH_NODE, WRITER_EACH_TASK };

struct handoff {
    struct settings settings; /* merged */
    uint32_t tasks_defaulted; /* 1 if nobody gave a task count */
    /* What slurmstepd needs to know of the settings, so that root does not parse them. */
    uint32_t watch;
    uint32_t has_addr;
    uint32_t has_users_interface;
    uint32_t names_interface; /* 1 if interface= has no "auto" */
    /* The rest is for an attempt of a run. */
    uint32_t tag;           /* not 0; see util/tag.h */
    uint32_t attempt;       /* how often the program has been started before */
    uint32_t restart_count; /* the requeues, and the restarts within an allocation */
    uint32_t restarts;
    uint32_t requeues;
    uint32_t delay;        /* in seconds, before the tasks check in */
    uint32_t early_signal; /* a warning that came before the step, or 0 */
    uint32_t output_marks; /* the enum log_writer of each stream */
    uint32_t error_marks;
    uint32_t left_nodes_out; /* 1 if this attempt avoids some of the job's nodes */
};

void handoff_write(struct buf *out, const struct handoff *handoff);

/* For root: reads the numbers, and leaves the settings at their defaults. `text` may be NULL. */
void handoff_read_numbers(struct handoff *handoff, const char *text);

/* In a task. `text` may be NULL. The node's own line beats srun's, and its limits hold. */
int handoff_read(struct handoff *handoff, const char *text, int site_count, char *const *site_words,
                 struct error *err);

#endif
