/* Reading plugstack.conf as Slurm does, with the files that it includes. */
#ifndef IDR_CLI_DOCTOR_PLUGSTACK_H
#define IDR_CLI_DOCTOR_PLUGSTACK_H

#include "util/buf.h"

#define PLUGSTACK_BYTES_MAX ((size_t)16 * 1024 * 1024)
#define PLUGSTACK_FILES_MAX 256U
#define PLUGSTACK_DEPTH_MAX 8U

struct plugstack_line {
    const char *place; /* "FILE:LINE" */
    const char *keyword;
    const char *plugin;
    const char *arguments;
    bool valid; /* Slurm passes over a line that is not */
    bool is_ours;
};

/* Start with the counters at 0. */
struct plugstack_reader {
    /* Appends a file's bytes. A failure is the callback's to report. */
    bool (*read)(void *arg, const char *path, struct buf *bytes);
    void (*line)(void *arg, const struct plugstack_line *line);
    void *arg;
    unsigned files;
    unsigned depth;
    bool cut_short; /* past one of the limits above */
};

void plugstack_read(struct plugstack_reader *reader, const char *path);

/* `name` as it is if absolute, or else in the folder of `file`. `path` is PATH_MAX long. */
void plugstack_beside(char *path, const char *file, const char *name);

#endif
