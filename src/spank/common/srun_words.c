#include "common/srun_words.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/env.h"
#include "util/file.h"
#include "util/limits.h"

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
