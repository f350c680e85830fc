/* How each rank has fared, before anyone is blamed. */
#ifndef IDR_WATCH_VERDICT_STATES_H
#define IDR_WATCH_VERDICT_STATES_H

#include "watch/verdict/evidence.h"

/* Completes the records once the step has ended. From then on they are only read. */
void states_assign(struct evidence *evidence);

#endif
