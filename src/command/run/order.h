/*
 * "idr-torch stop" and "idr-torch restart" reach a run through its hold. The order and its answer
 * are one line of text each, so that the command may be of another release than the run.
 */
#ifndef IDR_RUN_ORDER_H
#define IDR_RUN_ORDER_H

#include "link/channel.h"
#include "run/controller.h"

struct users_order {
    enum order order; /* ORDER_NONE only has the runs read the journal again */
    bool skips_save;
    uint32_t step; /* or NO_STEP for every run of the job */
};

/* An answer begins with one of these. */
enum { ANSWER_YES = '+', ANSWER_NO = '-', ANSWER_NO_RUN = '?' };

/* Appends a line for each answer of the job's srun lines on this host. */
void order_send(struct buf *answers, uint32_t job_id, const struct users_order *order);

/* Tells the job's runs on this host that the journal has news. */
void order_wake_runs(uint32_t job_id);

/* For the controller. Takes over `caller`, and answers at once unless the policy must decide. */
void order_take(struct controller *c, struct channel *caller, const struct frame *frame);

/* Answers the order that waits, if one does. `request` is NULL for a refusal. */
void order_answer(struct controller *c, const struct save_request *request);

#endif
