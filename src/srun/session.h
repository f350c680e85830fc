/* srun's end of the rendezvous, on a thread of its own. */
#ifndef IDR_SRUN_SESSION_H
#define IDR_SRUN_SESSION_H

#include "proto/messages.h"
#include "step/roster.h"

/* All run on the server's thread. */
struct server_hooks {
    say_function *say;
    /* How many tasks the launcher knows to have started, with or without us; 0 if unknown. */
    uint32_t (*launched)(void);
    /* The step failed a while ago and still runs. */
    void (*end_step)(void);
};

struct server;

/* Takes over `listener`. Returns NULL on failure. */
struct server *server_start(int listener, const struct ticket *ticket,
                            const struct settings *settings, const struct server_hooks *hooks,
                            struct error *err);

/* Whether the step was refused. Any thread may ask. */
bool server_has_failed(const struct server *server);

/* Joins the thread and frees everything. NULL is allowed. */
void server_stop(struct server *server);

#endif
