#include "job/srun_words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/env.h"
#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"

/* srun's short options that take no value, and so may stand before another in one word. */
#define SWITCHES "EHlOQsuvXZ"

int words_read_own(struct words *words, const char *file, struct error *err)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/self/%s", file);
    if (file_read(&words->bytes, path, 64 * KIB * KIB, err) < 0)
        return -1;
    words->items = env_in_front(NULL, &words->bytes);
    while (words->items && words->items[words->count])
        words->count++;
    if (words->items)
        return 0;
    return error_set(err, "out of memory");
}

void words_free(struct words *words)
{
    buf_free(&words->bytes);
    free(words->items);
    *words = (struct words){0};
}

static const char *match_option(const char *word, char letter, const char *name)
{
    size_t len = strlen(name);

    if (word[0] != '-')
        return NULL;
    if (word[1] != '-') {
        const char *at = word + 1 + strspn(word + 1, SWITCHES);
        if (letter && *at == letter)
            return at + 1;
        return NULL;
    }
    if (!text_starts_with(word + 2, name) || (word[2 + len] && word[2 + len] != '='))
        return NULL;
    return word + 2 + len + (word[2 + len] == '=');
}

const char *srun_find_option(char *const *words, size_t count, char letter, const char *name,
                             bool has_value)
{
    const char *found = NULL;

    for (size_t i = 1; i < count; i++) {
        const char *value = match_option(words[i], letter, name);
        if (value && !*value && has_value && i + 1 < count)
            value = words[++i];
        if (value)
            found = value;
    }
    return found;
}
