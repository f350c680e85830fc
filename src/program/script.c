#include "program/script.h"

#include <string.h>

#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"

#define SCRIPT_BYTES_MAX (256 * KIB)
#define FILES_MAX 64

static bool may_start_ranks(const char *text, bool one_node)
{
    static const char *const anywhere[] = {
        "srun", "mpirun", "mpiexec", "idr-torch run", "idr_torch.notebook", "sbatch ", NULL};
    static const char *const on_one_node[] = {"torchrun",
                                              "torch.distributed.run",
                                              "torch.distributed.launch",
                                              "accelerate launch",
                                              "deepspeed",
                                              NULL};

    return text_has_any(text, anywhere) || (one_node && text_has_any(text, on_one_node));
}

/* A script that we cannot read may start anything. */
static bool file_may_start_ranks(const char *path, bool one_node)
{
    const char *dot = strrchr(path, '.');
    struct buf text = {0};
    struct error unused;
    bool may = file_read(&text, path, SCRIPT_BYTES_MAX, &unused) == 0
                   ? may_start_ranks(buf_text(&text), one_node)
                   : dot && text_is_one_of(dot, ".sh .bash");

    buf_free(&text);
    return may;
}

bool script_starts_no_step(char *const *argv, bool one_node)
{
    struct buf text = {0};
    struct error unused;
    int files = 0;
    bool may = file_read(&text, argv[0], SCRIPT_BYTES_MAX, &unused) < 0;

    while (*++argv)
        buf_printf(&text, "\n%s", *argv);
    for (char *rest = text.data; !may && rest;) {
        char *line = text_trim(strsep(&rest, "\n"));
        if (*line == '#')
            continue;
        may = may_start_ranks(line, one_node);
        /* What a script sources sets up its environment. */
        if (text_starts_with(line, "source ") || text_starts_with(line, ". "))
            continue;
        while (!may && line) {
            const char *word = strsep(&line, TEXT_BLANKS "\"';");
            may = strpbrk(word, "./") &&
                  (files++ >= FILES_MAX || file_may_start_ranks(word, one_node));
        }
    }
    buf_free(&text);
    return !may;
}
