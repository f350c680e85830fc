/*
 * A signal that asks to save goes from the inside out. The programs that take it get it at once.
 * All that is above them gets it when they have ended, since a wrapper that died first would take
 * them along. A shell is stopped until then, so that it does not go on to its next line.
 */
#ifndef IDR_WATCH_TASK_DELIVERY_H
#define IDR_WATCH_TASK_DELIVERY_H

#include "watch/task/tree.h"

/* A process that has had a signal, or that is above one. */
struct recipient {
    pid_t pid;
    pid_t parent;
    uint64_t owed; /* the signals that it has yet to get */
    bool is_held;
    bool is_launcher;
    int64_t alone_since; /* when the last recipient below it ended, or 0 */
};

/* Start from {0}. It has work while `count` is not 0. */
struct delivery {
    struct recipient *items;
    size_t count;
    int64_t sent_at;
    int64_t continued_at;
    bool is_final; /* the task is meant to end, and was not just nudged */
};

/* Returns false, and sends nothing, if no process takes the signal. */
bool delivery_send(struct delivery *delivery, const struct tree *tree, int number);

/* Call it several times a second while there is work. */
void delivery_work(struct delivery *delivery);

/* For Slurm's SIGCONT. Passes it on and returns true if there is work, since it must spare some. */
bool delivery_continue(struct delivery *delivery);

/* Sends all that is owed at once. */
void delivery_finish(struct delivery *delivery);

#endif
