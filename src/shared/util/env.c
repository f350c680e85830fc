#include "util/env.h"

#include <stdlib.h>
#include <string.h>

#include "util/limits.h"
#include "util/text.h"

const char *env_get(char *const *env, const char *name)
{
    size_t len = strlen(name);

    for (; env && *env; env++)
        if (**env == *name && strncmp(*env, name, len) == 0 && (*env)[len] == '=')
            return *env + len + 1;
    return NULL;
}

const char *env_get_or(char *const *env, const char *name, const char *fallback)
{
    const char *value = env_get(env, name);

    if (value)
        return value;
    return fallback;
}

int env_get_u32(char *const *env, const char *name, uint32_t low, uint32_t high, uint32_t *value,
                struct error *err)
{
    const char *text = env_get(env, name);

    if (text_to_u32(text, low, high, value))
        return 0;
    return error_set(err,
                     "%s is '%.64s', not a number from %u to %u; leave it as the launcher sets it",
                     name, text_or_empty(text), low, high);
}

bool env_fits(const char *name, size_t value_len)
{
    return strlen(name) + value_len + 2 < ENV_ENTRY_MAX;
}

char **env_in_front(char *const *env, const struct buf *entries)
{
    size_t count = 0;

    while (env && env[count])
        count++;
    char **both = entries->failed ? NULL : calloc(entries->len + count + 1, sizeof *both);
    char **to = both;
    for (size_t at = 0; both && at < entries->len; at += strlen(entries->data + at) + 1)
        *to++ = entries->data + at;
    if (both && count)
        memcpy(to, env, count * sizeof *env);
    return both;
}
