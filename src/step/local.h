/* Settling a step with no connection: it has one node, or rendezvous=off. */
#ifndef IDR_STEP_LOCAL_H
#define IDR_STEP_LOCAL_H

#include "net/ports.h"
#include "step/host.h"
#include "step/roster.h"

/* Claims the block that rendezvous=off guesses, or with `any_block` the next free one. */
int alone_claim(struct ports *ports, const struct settings *settings, bool any_block,
                uint32_t job_id, uint32_t step_id, struct error *err);

/*
 * Fills facts->world from this node's `checkin`, which host_offer() has completed. On rank 0 it
 * checks the guesses, and passes the summary and the notices to `say`.
 */
int alone_settle(struct facts *facts, const struct checkin *checkin, const struct hostlist *nodes,
                 const struct host *host, const struct settings *settings, say_function *say,
                 struct error *err);

#endif
