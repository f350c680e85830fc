#include "cli/restart/relaunch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job/srun_words.h"
#include "proto/attempt.h"
#include "util/env.h"
#include "util/log.h"
#include "util/text.h"

#define APPEND "--open-mode=append"

static size_t count_own_words(const struct srun_line *line)
{
    return line->count - line->program_words;
}

bool relaunch_has_fixed_nodes(const struct srun_line *line, const struct past *past)
{
    size_t count = count_own_words(line) - past->added_words;

    return !line->program_words || getenv("SLURM_HOSTFILE") ||
           srun_find_option(line->words, count, 'w', "nodelist", true) ||
           srun_find_option(line->words, count, 'F', "nodefile", true) ||
           srun_find_option(line->words, count, 'r', "relative", true);
}

void relaunch_add_excluded(struct node_set *set, const struct srun_line *line)
{
    const char *list = srun_find_option(line->words, count_own_words(line), 'x', "exclude", true);

    node_set_add_list(set, text_or_empty(list));
}

static void add_word(struct buf *out, const char *word)
{
    buf_add(out, word, strlen(word) + 1);
}

static bool has_word_at(const struct srun_line *line, size_t index, const char *word)
{
    return index < line->count && strcmp(line->words[index], word) == 0;
}

/* These stand at the start of each heterogeneous component, and stay for all later attempts. */
static void add_leading_options(struct buf *out, const struct srun_line *line, size_t next,
                                const struct past *past)
{
    bool has_append = has_word_at(line, next, APPEND);
    bool has_overlap = has_append && has_word_at(line, next + 1, "--overlap");

    if (!has_append || (past->has_stale_step && !has_overlap))
        add_word(out, APPEND);
    if (past->has_stale_step && !has_overlap)
        add_word(out, "--overlap");
}

static const char *replace_option(char *const *word, const struct past *past)
{
    if (strcmp(*word, "--open-mode=truncate") == 0)
        return APPEND;
    if (strcmp(*word, "truncate") == 0 && strcmp(word[-1], "--open-mode") == 0)
        return "append";
    /* srun refuses --exclusive beside --overlap. This is the part of it that still applies. */
    if (past->has_stale_step && strcmp(*word, "--exclusive") == 0)
        return "--exact";
    return *word;
}

void relaunch_make_words(struct buf *out, const struct srun_line *line, struct past *past,
                         const struct node_set *nodes, uint32_t tasks)
{
    size_t own = count_own_words(line);

    for (size_t i = 0; i < own - past->added_words; i++) {
        if (i == 0)
            add_word(out, line->words[0]);
        else
            add_word(out, replace_option(&line->words[i], past));
        if (i == 0 || (!line->program_words && strcmp(line->words[i], ":") == 0))
            add_leading_options(out, line, i + 1, past);
    }
    past->added_words = 0;
    /* Of two options the later counts, so ours come last. The world keeps its size. */
    if (nodes) {
        buf_printf(out, "--nodes=%zu%c--ntasks=%u%c--nodelist=", nodes->count, '\0', tasks, '\0');
        node_set_write(out, nodes, 0);
        add_word(out, "");
        past->added_words = 3;
    }
    for (size_t i = own; i < line->count; i++)
        add_word(out, line->words[i]);
}

void relaunch_exec(const struct srun_line *line, const struct buf *words, const struct past *past)
{
    char **argv = env_in_front(NULL, words);
    struct buf text = {0};

    past_write(&text, past);
    errno = ENOMEM;
    if (argv && !text.failed && setenv(ATTEMPT_VARIABLE, text.data, 1) == 0)
        execv(line->path, argv);
    log_line(LOG_ERROR, "cannot run '%.200s' again (%s); see that Slurm is still installed there",
             line->path, strerror(errno));
    buf_free(&text);
    free(argv);
}
