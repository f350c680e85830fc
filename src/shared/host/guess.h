/* What each node can work out alone, for rendezvous=off. Every release must guess alike. */
#ifndef IDR_HOST_GUESS_H
#define IDR_HOST_GUESS_H

#include "config/settings.h"
#include "job/hostlist.h"
#include "plan/facts.h"
#include "roster/checkin.h"

/* The first port of the block that a step tries first, or port= if it is given. */
uint32_t guess_port(const struct settings *settings, uint32_t job_id, uint32_t step_id);

/* Narrows ports= to another block if the guess is spoken for. Returns whether it did. */
bool guess_avoid_known_ports(struct settings *settings, uint32_t job_id, uint32_t step_id);

/* The first listed node and list order. Fails on rank 0's node if that is not the first. */
int guess_world(struct world *world, const struct checkin *checkin, const struct hostlist *nodes,
                const struct settings *settings, const struct facts *facts, struct error *err);

#endif
