#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "unit.h"
#include "util/limits.h"

static char folder[] = "/tmp/idr-torch-unit.XXXXXX";

void enter_folder(void)
{
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    setenv("PATH", ".:/usr/bin:/bin", 1);
    setenv("XDG_STATE_HOME", folder, 1);
    setenv("SLURM_CLUSTER_NAME", "c", 1);
    keep_log(false);
}

void leave_folder(void)
{
    struct buf output = {0};

    ck_assert_int_eq(
        subprocess_run(&output, KIB, (const char *[]){"rm", "-r", folder, NULL}, environ, 60000),
        0);
    buf_free(&output);
}

void append(const char *path, const char *text)
{
    FILE *file = fopen(path, "ae");

    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}
