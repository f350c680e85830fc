#include "watch/step/training.h"

#include "util/text.h"

void training_take(struct training_state *training, uint32_t node,
                   const struct training_report *report, int64_t now)
{
    int64_t first_at = now - report->first_age * 1000LL;
    int64_t last_at = now - report->last_age * 1000LL;
    int64_t finite_at = now - report->finite_age * 1000LL;
    bool is_longer = !training->span.series || report->span.seconds > training->span.seconds + 1;

    if (report->last_age != NO_AGE && (node == training->node || is_longer)) {
        training->span = report->span;
        training->node = node;
        training->first_at = first_at;
        training->last_at = last_at;
    }
    if (!training->has_output)
        training->first_output_at = now;
    training->has_output = true;
    training->has_progress_text |= report->has_progress_text != 0;
    if (report->finite_age != NO_AGE &&
        (!training->has_finite_loss || finite_at > training->finite_at)) {
        training->has_finite_loss = true;
        training->finite_at = finite_at;
    }
    if (report->not_finite_seconds) {
        training->not_finite_ms = report->not_finite_seconds * 1000LL;
        training->not_finite_at = now;
    }
}

static void write_step(struct buf *out, uint32_t step, uint32_t epoch)
{
    buf_printf(out, "step %u", step);
    if (epoch)
        buf_printf(out, " of epoch %u", epoch - 1);
}

static void judge_start(struct training_state *training, struct buf *text,
                        const struct settings *settings, int64_t period)
{
    const struct step_span *earlier = &training->earlier;

    if (training->has_judged_start || !earlier->series ||
        training->span.series != earlier->series ||
        training->last_at - training->first_at < period / 2)
        return;
    training->has_judged_start = true;
    if (!step_span_starts_over(&training->span, earlier))
        return;
    buf_puts(text, "this attempt has not resumed: it began at ");
    write_step(text, training->span.first, training->span.first_epoch);
    buf_puts(text, ", as the last one did, which got to ");
    write_step(text, earlier->last, earlier->last_epoch);
    buf_puts(text,
             settings->checkpoint[0]
                 ? "; see that the program saves, and that resume= has the words that it needs"
                 : "; give checkpoint= and resume=, or have the program load its last checkpoint");
}

void training_judge(struct training_state *training, struct buf *lines, struct looks *looks,
                    const struct settings *settings)
{
    int64_t hold = LOOKS_TO_HOLD * looks->period;
    bool has_lately_been_finite =
        training->has_finite_loss && training->finite_at > training->not_finite_at - hold;
    struct buf text = {0};

    judge_start(training, &text, settings, looks->period);
    looks_add_finding(looks, lines, "not-resuming", &text);
    if (!training->has_told_of_loss && training->not_finite_ms >= hold && !has_lately_been_finite) {
        training->has_told_of_loss = true;
        buf_puts(&text, "every loss has been nan or inf for ");
        text_add_duration(&text, training->not_finite_ms / 1000);
        buf_puts(&text,
                 "; stop the training, and resume from a checkpoint that is older than that");
        looks_add_finding(looks, lines, "loss-nan", &text);
    }
    /* A program that has printed and then hangs needs this hint most. */
    if (!training->has_told_of_text && settings->progress[0] && training->has_output &&
        !training->has_progress_text && looks->judged_at - training->first_output_at >= hold) {
        training->has_told_of_text = true;
        buf_puts(&text, "the output began ");
        text_add_duration(&text, (looks->judged_at - training->first_output_at) / 1000);
        buf_printf(&text,
                   " ago, and no line has had the text of progress=%s; check its spelling, and its "
                   "upper and lower case",
                   settings->progress);
        looks_add_finding(looks, lines, "no-progress-line", &text);
    }
}
