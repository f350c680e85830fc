/* A helper's end of link/helper.h. */
#ifndef IDR_WATCH_BRIEF_H
#define IDR_WATCH_BRIEF_H

#include "link/helper.h"

/* Takes the channel off the standard input, and drops what else we have inherited by accident. */
void brief_open(struct channel *channel);

void brief_say_ready(const struct channel *channel);

/*
 * Waits for the brief, whose variables become our own. srun may queue for days before it sends one,
 * so only the plugin's end ends the wait.
 */
bool brief_receive(struct channel *channel, void *brief, size_t size);

#endif
