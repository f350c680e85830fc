#include "program/script.h"

#include <string.h>

#include "program/program.h"
#include "util/file.h"
#include "util/limits.h"
#include "util/text.h"

#define SCRIPT_BYTES_MAX (256 * KIB)

/* Edits `line`. */
static bool names_launcher(char *line)
{
    /* Our command and our notebook module start ranks too, and $SRUN may stand for srun. */
    if (strcasestr(line, "srun") || strstr(line, "idr-torch run") ||
        strstr(line, "idr_torch.notebook"))
        return true;
    while (line) {
        enum program_kind kind = program_kind_of(strsep(&line, TEXT_BLANKS "\"'`;&|()="));
        if (kind != PROGRAM_OTHER && kind != PROGRAM_PYTHON)
            return true;
    }
    return false;
}

bool script_runs_python_alone(char *const *argv)
{
    struct buf text = {0};
    struct error unused;
    bool runs_python = false;
    bool has_launcher = false;

    if (file_read(&text, argv[0], SCRIPT_BYTES_MAX, &unused) < 0) {
        buf_free(&text);
        return false;
    }
    /* The script may run its arguments, as in "sbatch job.sh srun python train.py". */
    buf_puts(&text, "\n:");
    while (*++argv)
        buf_printf(&text, " %s", *argv);
    for (char *rest = text.data; rest && !has_launcher;) {
        char *line = text_trim(strsep(&rest, "\n"));
        if (*line == '#')
            continue;
        runs_python |= program_read((char *[]){"sh", "-c", line, NULL}).kind == PROGRAM_PYTHON;
        has_launcher = names_launcher(line);
    }
    buf_free(&text);
    return runs_python && !has_launcher;
}
