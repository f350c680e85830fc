#include "watch/verdict/history.h"

#include <stdlib.h>
#include <string.h>

#include "job/fold.h"
#include "watch/output/cause.h"

/* One signal reaches every node within this time. */
#define SIGNAL_SPREAD_MS 5000
/* Past this, only the first rank with each error keeps its quoted lines. */
#define QUOTE_BYTES_MAX (KIB * KIB)

const struct event *history_end(const struct history *history)
{
    if (!history->events)
        return NULL;
    return history->events + history->count;
}

bool event_is_bad_exit(const struct event *event)
{
    return event->kind != ENDED_TERMINATED && event->code;
}

int event_exit_code(const struct event *event)
{
    if (event->kind == ENDED_SIGNAL)
        return 128 + event->code % 128;
    return event->code;
}

bool history_has_signal(const struct history *history, unsigned number)
{
    return number < 64 && history->signals >> number & 1;
}

struct tm history_date(const struct history *history, int64_t time)
{
    time_t date = history->end_date - (time_t)((history->end - time) / 1000);
    struct tm local = {0};

    localtime_r(&date, &local);
    return local;
}

void history_add_signal(struct history *history, uint32_t number, int64_t now)
{
    if (!history_has_signal(history, number) || now - history->signalled > SIGNAL_SPREAD_MS)
        history->signalled = now;
    history->signals |= UINT64_C(1) << number % 64;
}

static bool keeps_quote(struct history *history, uint32_t shape)
{
    uint8_t *byte = &history->quoted_shapes[(shape >> 4) % sizeof history->quoted_shapes];
    uint8_t bit = (uint8_t)(1U << (shape >> 1) % 8);
    bool is_new = !(*byte & bit);

    *byte |= bit;
    return is_new || history->quote_bytes < QUOTE_BYTES_MAX;
}

/* An event's four texts share one allocation, which starts at its cause. */
static bool copy_texts(struct history *history, struct event *event, const struct ending *ending)
{
    const struct cause *cause = &ending->cause;
    struct buf all = {0};

    buf_printf(&all, "%s%c%s%c%s%c", cause->text, '\0', cause->earlier, '\0', ending->place, '\0');
    size_t quote = all.len;
    for (uint32_t i = 0, count = keeps_quote(history, event->shape) ? cause->quote_count : 0;
         i < count; i++)
        buf_printf(&all, "%s\n", cause->quote[i].text);
    history->quote_bytes += all.len - quote;
    char *copy = all.failed ? NULL : malloc(all.len + 1);
    if (copy) {
        event->cause = memcpy(copy, all.data, all.len + 1);
        event->earlier = copy + strlen(copy) + 1;
        event->place = event->earlier + strlen(event->earlier) + 1;
        event->quote = copy + quote;
    }
    buf_free(&all);
    return copy;
}

bool history_add(struct history *history, uint32_t node, const struct ending *ending, int64_t now)
{
    const struct cause *cause = &ending->cause;
    struct event *events = array_grow(history->events, history->count, sizeof *events);

    if (!events)
        return false;
    history->events = events;
    struct event *event = &events[history->count];
    *event =
        (struct event){.rank = ending->rank,
                       .node = node,
                       .flags = (uint16_t)ending->flags,
                       .kind = (uint8_t)ending->kind,
                       .code = (uint8_t)ending->code,
                       .role = (uint8_t)cause->role,
                       .fault = (uint8_t)(cause->kind < FAULT_KINDS ? cause->kind : FAULT_UNKNOWN),
                       .cause_flags = (uint8_t)cause->flags,
                       .shape = cause_shape(cause->text),
                       .worker = cause->worker,
                       .named_rank = cause->named_rank,
                       .collective = cause->collective,
                       .time = now,
                       .onset = now - cause->age};
    if (history->signalled && now - history->signalled <= SAVING_MS)
        event->signalled = history->signalled;
    if (!copy_texts(history, event, ending))
        return false;
    history->count++;
    history->nodes[node].events++;
    return true;
}

void history_write_lost_nodes(struct buf *out, const struct history *history, size_t limit)
{
    const char **names = calloc(history->node_count + 1, sizeof *names);
    size_t count = 0;

    for (uint32_t i = 0; names && i < history->node_count; i++)
        if (history->nodes[i].lost)
            names[count++] = history->nodes[i].name;
    fold_names(out, names, count, limit);
    free(names);
}

void history_free_events(struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        free((char *)history->events[i].cause);
    free(history->events);
    history->events = NULL;
    history->count = 0;
}
