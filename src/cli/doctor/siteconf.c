#include "cli/doctor/siteconf.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

/* Slurm leaves a CR on the last word of a plugstack line, so we must too. */
#define STACK_BLANKS " \t"

/* Files may include each other; the limits end that. */
/* NOLINTBEGIN(misc-no-recursion) */

void siteconf_beside(char *path, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    int folder = name[0] == '/' || !slash ? 0 : (int)(slash - file) + 1;

    snprintf(path, PATH_MAX, "%.*s%s", folder, file, name);
}

struct port_range siteconf_range(const char *text)
{
    char *rest;
    unsigned long low = strtoul(text, &rest, 10);
    unsigned long high = strtoul(rest + strspn(rest, "-" TEXT_BLANKS), NULL, 10);

    if (low > high || high > UINT16_MAX)
        return (struct port_range){0, 0};
    return (struct port_range){(uint32_t)low, (uint32_t)high};
}

typedef void line_function(struct siteconf_reader *reader, const char *path, unsigned number,
                           char *line, struct slurm_conf *conf);

static void read_lines(struct siteconf_reader *reader, const char *path, line_function *handle,
                       struct slurm_conf *conf)
{
    struct buf bytes = {0};

    reader->cut_short |=
        reader->files++ >= SITECONF_FILES_MAX || reader->depth >= SITECONF_DEPTH_MAX;
    reader->depth++;
    char *rest = !reader->cut_short && reader->read(reader->arg, path, &bytes) ? bytes.data : NULL;
    for (unsigned number = 1; rest && !reader->cut_short; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "#")] = '\0';
        handle(reader, path, number, line, conf);
    }
    reader->depth--;
    buf_free(&bytes);
}

static char *next_word(char **rest, const char *blanks)
{
    char *word = *rest + strspn(*rest, blanks);

    *rest = word + strcspn(word, blanks);
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static void take_key(struct slurm_conf *conf, const char *path, const char *key, const char *value)
{
    const char *ports = strcasestr(value, "ports=");

    if (strcasecmp(key, "PlugStackConfig") == 0)
        siteconf_beside(conf->plugstack, path, value);
    else if (strcasecmp(key, "PluginDir") == 0)
        TEXT_COPY(conf->plugin_dirs, value);
    else if (strcasecmp(key, "SrunPortRange") == 0)
        conf->srun_ports = siteconf_range(value);
    else if (strcasecmp(key, "MpiParams") == 0 && ports)
        conf->mpi_ports = siteconf_range(ports + strlen("ports="));
}

static void slurm_line(struct siteconf_reader *reader, const char *path, unsigned number,
                       char *line, struct slurm_conf *conf)
{
    char included[PATH_MAX];

    (void)number;
    while (*line) {
        const char *key = next_word(&line, "=" TEXT_BLANKS);
        line += strspn(line, "=" TEXT_BLANKS);
        const char *value = next_word(&line, *line == '"' ? "\"" : TEXT_BLANKS);
        take_key(conf, path, key, value);
        if (strcasecmp(key, "Include") == 0) {
            siteconf_beside(included, path, value);
            read_lines(reader, included, slurm_line, conf);
        }
    }
}

void siteconf_read_slurm(struct siteconf_reader *reader, const char *path, struct slurm_conf *conf)
{
    siteconf_beside(conf->plugstack, path, "plugstack.conf");
    read_lines(reader, path, slurm_line, conf);
}

static void include(struct siteconf_reader *reader, const char *path, const char *pattern)
{
    char full[PATH_MAX];
    glob_t found = {0};

    siteconf_beside(full, path, pattern);
    if (glob(full, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            siteconf_read_stack(reader, found.gl_pathv[i]);
    globfree(&found);
}

static void stack_line(struct siteconf_reader *reader, const char *path, unsigned number,
                       char *text, struct slurm_conf *conf)
{
    char place[PATH_MAX + 16];
    struct stack_line line = {.place = place};

    (void)conf;
    line.keyword = next_word(&text, STACK_BLANKS);
    line.plugin = next_word(&text, STACK_BLANKS);
    line.arguments = text;
    if (!*line.keyword)
        return;
    snprintf(place, sizeof place, "%s:%u", path, number);
    bool includes = strcmp(line.keyword, "include") == 0;
    line.valid = *line.plugin && (includes || strcmp(line.keyword, "required") == 0 ||
                                  strcmp(line.keyword, "optional") == 0);
    reader->line(reader->arg, &line);
    if (line.valid && includes)
        include(reader, path, line.plugin);
}

void siteconf_read_stack(struct siteconf_reader *reader, const char *path)
{
    read_lines(reader, path, stack_line, NULL);
}

/* NOLINTEND(misc-no-recursion) */
