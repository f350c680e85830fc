#include "run/order.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "link/hold.h"
#include "util/clock.h"
#include "util/text.h"

/* The run may have to ask its nodes, and may be waiting for Slurm just now. */
#define ANSWER_MS 45000

static const char *const order_names[] = {
    [ORDER_NONE] = "wake", [ORDER_STOP] = "stop", [ORDER_RESTART] = "restart"};
static struct channel waiting = {.fd = -1};

static void put_order(struct buf *frame, const struct users_order *order)
{
    char text[64];

    snprintf(text, sizeof text, "%s now=%d step=%u", order_names[order->order], order->skips_save,
             order->step);
    frame_put_text(frame, FRAME_USERS_ORDER, text);
}

void order_send(struct buf *answers, uint32_t job_id, const struct users_order *order)
{
    int64_t deadline = clock_now() + ANSWER_MS;
    int fds[HOLDS_MAX];
    size_t count = hold_connect(fds, job_id, HOLDER_LINE, getuid(), true);
    struct buf out = {0};

    put_order(&out, order);
    for (size_t i = 0; i < count; i++)
        io_send(fds[i], &out, deadline);
    for (size_t i = 0; i < count; i++) {
        struct channel run = {.fd = fds[i]};
        struct frame frame;
        if (channel_receive(&run, &frame, deadline) && frame_get_text(&frame, FRAME_USERS_ORDER))
            buf_printf(answers, "%s\n", frame.body);
        else if (run.fd >= 0)
            buf_printf(
                answers,
                "%ca run has not answered in %d s, and may still obey; see idr-torch status\n",
                ANSWER_NO, ANSWER_MS / 1000);
        channel_close(&run);
    }
    buf_free(&out);
}

void order_wake_runs(uint32_t job_id)
{
    struct buf frame = {0};

    put_order(&frame, &(struct users_order){.order = ORDER_NONE});
    hold_tell(job_id, HOLDER_LINE, &frame);
}

static void answer(const struct controller *c, struct channel *caller, int kind, const char *words)
{
    struct buf text = {0};
    struct buf frame = {0};

    buf_printf(&text, "%c", kind);
    if (c->step.attempt.step_id != NO_STEP)
        buf_printf(&text, "step %u.%u", c->request.job_id, c->step.attempt.step_id);
    else
        buf_printf(&text, "job %u", c->request.job_id);
    buf_printf(&text, " (%s)%s", c->labels.command, words);
    if (!text.failed)
        text_sanitize(text.data);
    frame_put_text(&frame, FRAME_USERS_ORDER, buf_text(&text));
    channel_send(caller, &frame);
    channel_close(caller);
    buf_free(&text);
}

void order_answer(struct controller *c, const struct save_request *request)
{
    struct situation *s = &c->situation;
    const char *then = s->order == ORDER_STOP ? "the run ends as unfinished" : "it starts again";
    char words[256];

    if (!s->order_is_new)
        return;
    s->order_is_new = false;
    if (!request) {
        s->order = ORDER_NONE;
        answer(c, &waiting, ANSWER_NO,
               " has no way to save: its ranks handle neither SIGUSR1 nor SIGTERM, and it has no "
               "checkpoint=; add --now to do without a save");
        return;
    }
    if (!s->is_running || !s->step.has_programs)
        snprintf(words, sizeof words, ": no program runs just now, so %s at once", then);
    else if (s->order_skips_save)
        snprintf(words, sizeof words, ": ending the ranks now; then %s", then);
    else if (request->signal)
        snprintf(words, sizeof words,
                 ": the ranks got SIG%s, and have ten minutes to save; then %s",
                 request->signal == SIGUSR1 ? "USR1" : "TERM", then);
    else
        snprintf(words, sizeof words, ": waiting for its next save under checkpoint=; then %s",
                 then);
    answer(c, &waiting, ANSWER_YES, words);
}

void order_take(struct controller *c, struct channel *caller, const struct frame *frame)
{
    struct situation *s = &c->situation;
    const char *text = text_or_empty(frame_get_text(frame, FRAME_USERS_ORDER));
    uint64_t step = text_number_after(text, " step=");
    enum order order = text_starts_with(text, order_names[ORDER_STOP]) ? ORDER_STOP : ORDER_RESTART;
    bool is_for_us = text_starts_with(text, order_names[order]) &&
                     (step == NO_STEP || step == c->step.attempt.step_id);

    if (!is_for_us) {
        channel_close(caller);
    } else if (!s->is_run) {
        answer(
            c, caller, ANSWER_NO_RUN,
            " is no run, since it has none of restarts=, continue= and checkpoint=; use scancel");
    } else if (s->order_is_new || s->wish != WISH_NONE || s->terminated_at || s->script_ended_at ||
               job_is_ending(&s->job)) {
        answer(c, caller, ANSWER_NO,
               " is being ended or requeued already; see idr-torch status, or use scancel");
    } else {
        waiting = *caller;
        s->order = order;
        s->order_is_new = true;
        s->order_skips_save = text_number_after(text, " now=");
        if (!s->is_running)
            order_answer(c, &s->step.request);
    }
}
