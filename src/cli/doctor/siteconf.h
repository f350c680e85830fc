/* Reading slurm.conf and plugstack.conf as Slurm does, with the files that they include. */
#ifndef IDR_CLI_DOCTOR_SITECONF_H
#define IDR_CLI_DOCTOR_SITECONF_H

#include <limits.h>
#include <stdint.h>

#include "util/buf.h"

#define SITECONF_BYTES_MAX ((size_t)16 * 1024 * 1024)
#define SITECONF_FILES_MAX 256U
#define SITECONF_DEPTH_MAX 8U

/* 0-0 where there is none. */
struct port_range {
    uint32_t low;
    uint32_t high;
};

struct slurm_conf {
    char plugstack[PATH_MAX];
    char plugin_dirs[PATH_MAX];
    struct port_range srun_ports;
    struct port_range mpi_ports;
};

struct stack_line {
    const char *place; /* "FILE:LINE" */
    const char *keyword;
    const char *plugin;
    const char *arguments;
    bool valid; /* Slurm passes over a line that is not */
};

/* Start with the counters at 0. */
struct siteconf_reader {
    /* Appends a file's bytes. A failure is the callback's to report. */
    bool (*read)(void *arg, const char *path, struct buf *bytes);
    void (*line)(void *arg, const struct stack_line *line);
    void *arg;
    unsigned files;
    unsigned depth;
    bool cut_short; /* past one of the limits above */
};

/* Start `conf` from {0}. */
void siteconf_read_slurm(struct siteconf_reader *reader, const char *path, struct slurm_conf *conf);
void siteconf_read_stack(struct siteconf_reader *reader, const char *path);

/* `name` as it is if absolute, or else in the folder of `file`. `path` is PATH_MAX long. */
void siteconf_beside(char *path, const char *file, const char *name);

/* Two numbers with a dash or blanks between. */
struct port_range siteconf_range(const char *text);

#endif
