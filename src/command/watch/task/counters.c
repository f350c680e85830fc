#include "watch/task/counters.h"

#include <string.h>

#include "util/text.h"
#include "watch/task/progress.h"

/* One that has not moved yet may be a setting in a dump of the configuration. */
static int64_t find_weight(const struct counter *counter)
{
    int64_t weight =
        counter->advances ? counter->last_at - counter->first_at + counter->advances : 0;

    return counter->starts_anew ? weight / 2 : weight;
}

/* A new counter takes the place of the least. */
static struct counter *find_counter(struct counters *counters, const struct step_number *number,
                                    int64_t now)
{
    struct counter *least = counters->items;

    for (struct counter *at = counters->items; at < counters->items + COUNT_OF(counters->items);
         at++) {
        if (at->span.series == number->series)
            return at;
        if (find_weight(at) < find_weight(least) ||
            (find_weight(at) == find_weight(least) && at->last_at < least->last_at))
            least = at;
    }
    *least = (struct counter){.span = {.series = number->series,
                                       .first = number->step,
                                       .last = number->step,
                                       .first_epoch = number->epoch,
                                       .last_epoch = number->epoch,
                                       .total = number->total,
                                       .epoch_length = number->epoch ? number->total : 0},
                              .first_at = now,
                              .last_at = now};
    return least;
}

/* Returns whether it has moved. Several ranks print the same steps, and not quite in order. */
static bool advance(struct counter *counter, const struct step_number *number)
{
    struct step_span *span = &counter->span;
    bool is_first_new_epoch =
        number->epoch > span->last_epoch && span->last_epoch == span->first_epoch;
    bool has_fallen = number->step <= span->last;

    if (number->epoch < span->last_epoch ||
        (number->epoch == span->last_epoch && number->step == span->last))
        return false;
    if (!number->epoch && has_fallen) {
        if (number->step > span->last / 2 || span->last - number->step < 2)
            return false;
        counter->starts_anew = true;
    }
    if (is_first_new_epoch && !has_fallen)
        span->epoch_length = 0;
    else if (number->epoch > span->last_epoch && has_fallen && span->epoch_length < span->last)
        span->epoch_length = span->total ? span->total : span->last;
    span->last = number->step;
    span->last_epoch = number->epoch;
    return true;
}

/* A progress bar shows 0 before it jumps to where it resumes, so 0 tells nothing. */
static void take_step(struct counters *counters, const char *line, int64_t now)
{
    struct training_lines *lines = &counters->lines;
    const struct counter *best = counters->items;
    struct step_number number;

    if (!step_number_read(&number, line) || !number.step)
        return;
    struct counter *counter = find_counter(counters, &number, now);
    if (!advance(counter, &number))
        return;
    counter->advances++;
    counter->last_at = now;
    counter->span.seconds = (uint32_t)((now - counter->first_at + 500) / 1000);
    progress_copy_line(counter->last, line, line + strlen(line), line);
    for (size_t i = 1; i < COUNT_OF(counters->items); i++)
        if (find_weight(&counters->items[i]) > find_weight(best))
            best = &counters->items[i];
    lines->span = best->starts_anew ? (struct step_span){0} : best->span;
    lines->first_at = best->first_at;
    lines->last_at = best->last_at;
    TEXT_COPY(lines->last, best->last);
}

static void take_line(struct counters *counters, struct unfinished_line *line, int64_t now)
{
    struct training_lines *lines = &counters->lines;

    if (line->is_cut || !line->len)
        return;
    line->text[line->len] = '\0';
    take_step(counters, line->text, now);
    enum loss loss = step_number_read_loss(line->text);
    if (loss == LOSS_FINITE) {
        lines->finite_at = now;
        lines->not_finite_since = 0;
    } else if (loss == LOSS_NOT_FINITE) {
        lines->not_finite_at = now;
        if (!lines->not_finite_since)
            lines->not_finite_since = now;
    }
}

void counters_skip(struct counters *counters, int stream)
{
    counters->streams[stream].is_cut = true;
}

void counters_read(struct counters *counters, int stream, const char *bytes, size_t len,
                   int64_t now)
{
    struct unfinished_line *line = &counters->streams[stream];

    for (const char *at = bytes; at < bytes + len; at++) {
        if (*at == '\n' || *at == '\r') {
            take_line(counters, line, now);
            line->len = 0;
            line->is_cut = false;
            line->is_bar = *at == '\r';
        } else if (line->len < sizeof line->text - 1) {
            line->text[line->len++] = *at;
        }
    }
    /* A bar is whole once its counts are followed by their times. */
    if (line->is_bar && memchr(line->text, ']', line->len))
        take_line(counters, line, now);
}

void training_lines_merge(struct training_lines *into, const struct training_lines *other)
{
    if (other->last_at &&
        (!into->last_at || other->last_at - other->first_at > into->last_at - into->first_at)) {
        into->span = other->span;
        into->first_at = other->first_at;
        into->last_at = other->last_at;
        TEXT_COPY(into->last, other->last);
    }
    if (other->finite_at > into->finite_at)
        into->finite_at = other->finite_at;
    if (other->not_finite_since && other->not_finite_at > into->not_finite_at) {
        into->not_finite_at = other->not_finite_at;
        into->not_finite_since = other->not_finite_since;
    }
}
