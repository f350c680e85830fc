/* What a phase of srun's session implements, and what it may use. Each phase has its own file. */
#ifndef IDR_SRUN_PHASE_H
#define IDR_SRUN_PHASE_H

#include <pthread.h>

#include "link/connections.h"
#include "roster/roster.h"
#include "srun/session.h"

/* Any function may be NULL. None may touch its state after session_next() or session_fail(). */
struct phase {
    bool is_startup;   /* a node that fails or drops out fails the step */
    size_t state_size; /* of session->state, which starts as zeros */
    void (*enter)(struct session *session);
    void (*hello)(struct session *session, struct connection *node, uint32_t tasks);
    void (*frame)(struct session *session, struct connection *node, const struct frame *frame);
    void (*lost)(struct session *session, struct connection *node);
    void (*tick)(struct session *session);   /* four times a second */
    void (*finish)(struct session *session); /* once `done` is set, and no frame is being handled */
    void (*leave)(struct session *session);  /* frees what the state holds */
};

struct session {
    struct session_config config;
    pthread_t thread;
    struct connections connections;
    const struct phase *phase;
    void *state;
    /* What the phases leave for each other. A member's owner is its connection, or NULL if lost. */
    struct roster roster;
    struct world world;
    bool network_changed; /* each offer's node_addr is then its address on the new one */
    struct session_result result;
    bool has_ended_step; /* after a failed start-up */
    bool done;
};

extern const struct phase gather_phase;
extern const struct phase check_phase;
extern const struct phase answer_phase;
extern const struct phase failed_phase;

void session_next(struct session *session, const struct phase *phase);

/* Tells the user, and refuses every node. Only the first failure counts. */
void session_fail(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

/* Frees `frames`. `node` may be NULL. */
void session_send(struct session *session, struct connection *node, struct buf *frames);
void session_send_text(struct session *session, struct connection *node, enum frame_type type,
                       const char *text);

#endif
