#include "common/script.h"

#include <string.h>

#include "program/program.h"
#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"

#define SCRIPT_BYTES_MAX (256 * KIB)

/* $SRUN may stand for srun. */
static bool names_srun(char *line)
{
    return strcasestr(line, "srun");
}

/* Edits `line`. */
static bool names_launcher(char *line)
{
    /* Our command and our notebook module start ranks too. */
    if (names_srun(line) || strstr(line, "idr-torch run") || strstr(line, "idr_torch.notebook"))
        return true;
    while (line) {
        enum program_kind kind = program_kind_of(strsep(&line, TEXT_BLANKS "\"'`;&|()="));
        if (kind != PROGRAM_OTHER && kind != PROGRAM_PYTHON)
            return true;
    }
    return false;
}

/* Appends the script's lines that are no comments, and a line with its arguments. */
static bool read_commands(struct buf *commands, char *const *argv)
{
    struct buf text = {0};
    struct error unused;
    bool is_read = file_read(&text, argv[0], SCRIPT_BYTES_MAX, &unused) == 0;

    for (char *rest = text.data; is_read && rest;) {
        const char *line = text_trim(strsep(&rest, "\n"));
        if (*line != '#')
            buf_printf(commands, "%s\n", line);
    }
    /* The script may run its arguments, as in "sbatch job.sh srun python train.py". */
    buf_puts(commands, ":");
    while (*++argv)
        buf_printf(commands, " %s", *argv);
    buf_free(&text);
    return is_read;
}

/* Whether it runs Python, or if they count a launcher, and has no line that `is_exempt` accepts. */
static bool runs_alone(char *const *argv, bool counts_launchers, bool (*is_exempt)(char *line))
{
    struct buf commands = {0};
    bool runs = false;
    bool has_exemption = !read_commands(&commands, argv);

    for (char *rest = commands.data; rest && !has_exemption;) {
        char *line = strsep(&rest, "\n");
        enum program_kind kind = program_read((char *[]){"sh", "-c", line, NULL}).kind;
        runs |= kind == PROGRAM_PYTHON ||
                (counts_launchers && (kind == PROGRAM_LAUNCHER || kind == PROGRAM_MPI));
        has_exemption = is_exempt(line);
    }
    buf_free(&commands);
    return runs && !has_exemption;
}

bool script_runs_python_alone(char *const *argv)
{
    return runs_alone(argv, false, names_launcher);
}

bool script_lacks_srun(char *const *argv)
{
    return runs_alone(argv, true, names_srun);
}
