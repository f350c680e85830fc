#include "cli/doctor/plugstack.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* Slurm leaves a CR on the last word of a line, so we must too. */
#define BLANKS " \t"

void plugstack_beside(char *path, const char *file, const char *name)
{
    int folder = name[0] == '/' ? 0 : (int)(text_base_name(file) - file);

    snprintf(path, PATH_MAX, "%.*s%s", folder, file, name);
}

static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS);

    *rest = word + strcspn(word, BLANKS);
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

/* Files may include each other; the limits end that. */
/* NOLINTBEGIN(misc-no-recursion) */

static void include(struct plugstack_reader *reader, const char *path, const char *pattern)
{
    char full[PATH_MAX];
    glob_t found = {0};

    plugstack_beside(full, path, pattern);
    if (glob(full, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            plugstack_read(reader, found.gl_pathv[i]);
    globfree(&found);
}

static void read_line(struct plugstack_reader *reader, const char *path, unsigned number,
                      char *text)
{
    char place[PATH_MAX + 16];
    struct plugstack_line line = {.place = place};

    text[strcspn(text, "#")] = '\0';
    line.keyword = next_word(&text);
    line.plugin = next_word(&text);
    line.arguments = text;
    if (!*line.keyword)
        return;
    snprintf(place, sizeof place, "%s:%u", path, number);
    line.valid = *line.plugin && text_is_one_of(line.keyword, "include required optional");
    bool includes = line.valid && strcmp(line.keyword, "include") == 0;
    line.is_ours = line.valid && !includes && strstr(text_base_name(line.plugin), "idr_torch");
    reader->line(reader->arg, &line);
    if (includes)
        include(reader, path, line.plugin);
}

void plugstack_read(struct plugstack_reader *reader, const char *path)
{
    struct buf bytes = {0};

    reader->cut_short |=
        reader->files++ >= PLUGSTACK_FILES_MAX || reader->depth >= PLUGSTACK_DEPTH_MAX;
    reader->depth++;
    char *rest = !reader->cut_short && reader->read(reader->arg, path, &bytes) ? bytes.data : NULL;
    for (unsigned number = 1; rest && !reader->cut_short; number++)
        read_line(reader, path, number, strsep(&rest, "\n"));
    reader->depth--;
    buf_free(&bytes);
}

/* NOLINTEND(misc-no-recursion) */
