#include "plan/marker.h"

#include <stdio.h>
#include <string.h>

#include "util/env.h"
#include "util/text.h"

void marker_start(struct buf *marker, uint32_t job_id, uint32_t step_id, uint32_t port_count)
{
    buf_printf(marker, "%u.%u.%u", job_id, step_id, port_count);
}

uint32_t marker_ports_of(const char *marker, uint32_t job_id, uint32_t step_id)
{
    char owner[32];
    int len = snprintf(owner, sizeof owner, "%u.%u.", job_id, step_id);

    if (!marker || !text_starts_with(marker, owner) || marker[len] < '1' || marker[len] > '9')
        return 0;
    return (uint32_t)(marker[len] - '0');
}

void marker_add_value(struct buf *marker, const char *name, const char *value, const char *origin)
{
    buf_printf(marker, ";%s=%u@%s", name, text_hash(value, strlen(value)), origin);
}

void marker_add_elements(struct buf *marker, const char *name, const char *elements, size_t len,
                         const char *origin)
{
    for (size_t at = 0; at <= len && marker->len < ENV_ENTRY_MAX;) {
        size_t element = strcspn(elements + at, ":");
        buf_printf(marker, ";%s^%u@%s", name, text_hash(elements + at, element), origin);
        at += element + 1;
    }
}

void marker_add_mark(struct buf *marker, const struct mark *mark)
{
    buf_printf(marker, ";%s%c%u@%s", mark->name, mark->element ? '^' : '=', mark->hash,
               mark->origin);
}

void marker_add_settings(struct buf *marker, const char *settings)
{
    if (*settings)
        buf_printf(marker, ";=%.*s", (int)strcspn(settings, ";"), settings);
}

void marker_get_settings(struct buf *settings, const char *marker)
{
    for (const char *at = marker; at && (at = strstr(at, ";=")); at += 2)
        buf_printf(settings, "%.*s,", (int)strcspn(at + 2, ";"), at + 2);
}

static bool read_mark(char *text, struct mark *mark)
{
    const char *head = strsep(&text, "@");
    size_t len = strspn(head, TEXT_ALNUM "_");

    if (!text || !len || len >= sizeof mark->name || (head[len] != '=' && head[len] != '^'))
        return false;
    text_copy(mark->name, len + 1, head);
    TEXT_COPY(mark->origin, text);
    mark->element = head[len] == '^';
    return text_to_u32(head + len + 1, 0, UINT32_MAX, &mark->hash);
}

bool marker_next(const char **at, struct mark *mark)
{
    char text[sizeof *mark + 16];

    while (*at && (*at = strchr(*at, ';'))) {
        size_t len = strcspn(++*at, ";");
        if (len >= sizeof text)
            continue;
        text_copy(text, len + 1, *at);
        if (read_mark(text, mark))
            return true;
    }
    return false;
}

bool mark_locate(const struct mark *mark, const char *value, size_t *start, size_t *len)
{
    for (*start = 0; value; *start += *len + 1) {
        *len = strcspn(value + *start, mark->element ? ":" : "");
        if (text_hash(value + *start, *len) == mark->hash)
            return true;
        if (!value[*start + *len])
            break;
    }
    return false;
}

const char *marker_users_value(char *const *env, const char *name)
{
    const char *value = env_get(env, name);
    uint32_t hash = value ? text_hash(value, strlen(value)) : 0;
    struct mark mark;

    for (const char *at = env_get(env, MARKER_VARIABLE); value && marker_next(&at, &mark);)
        if (!mark.element && mark.hash == hash && strcmp(mark.name, name) == 0)
            return NULL;
    return value;
}
