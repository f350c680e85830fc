/* srun's end of a launch, on a thread of its own. */
#ifndef IDR_SRUN_SESSION_H
#define IDR_SRUN_SESSION_H

#include "config/settings.h"
#include "proto/ticket.h"

struct phase;
struct session;

struct session_config {
    struct ticket ticket;
    struct settings settings;
    const struct phase *watch; /* follows the answer if the settings ask for it */
    void *watch_argument;
    uint32_t kill_wait; /* Slurm's seconds from SIGTERM to SIGKILL */
    /* How many tasks the launcher knows to have started, with or without us; 0 if unknown. */
    uint32_t (*launched)(void);
    /* Kills what is left of the step. Both run on the session's thread. */
    void (*end_step)(void);
};

/* Takes over `listener`. Returns NULL on failure. */
struct session *session_start(int listener, const struct session_config *config, struct error *err);

struct session_result {
    bool failed; /* the start-up did */
    struct error failure;
};

/* Joins the thread, lets the last phase speak, and frees everything. */
struct session_result session_stop(struct session *session, int slurm_code);

#endif
