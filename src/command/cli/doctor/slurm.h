/* What Slurm's own programs say about this host. They read the configuration, so we need not. */
#ifndef IDR_CLI_DOCTOR_SLURM_H
#define IDR_CLI_DOCTOR_SLURM_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/doctor/findings.h"
#include "util/error.h"
#include "util/limits.h"

/* 0-0 where there is none. */
struct port_range {
    uint32_t low;
    uint32_t high;
};

/* Two numbers with a dash or blanks between. */
struct port_range slurm_read_range(const char *text);

/* The controller's view. */
struct slurm_config {
    bool known;
    char plugstack[PATH_MAX]; /* "" for the default */
    char plugin_dirs[PATH_MAX];
    struct port_range srun_ports;
    struct port_range mpi_ports;
};

/* Also warns of the settings that cost a feature. */
void slurm_learn_config(struct slurm_config *config, struct findings *findings);

/* What this host's srun makes of --idr-torch. */
struct slurm_srun {
    enum { SRUN_ABSENT, SRUN_TIMED_OUT, SRUN_LACKS_FLAG, SRUN_HAS_FLAG } answer;
    char plugin[PATH_MAX];
    char release[32];                 /* the plugin's */
    char settings[SETTINGS_TEXT_MAX]; /* of the site's line */
    char lacks[2 * KIB];              /* a line for each weak symbol that this Slurm lacks */
    struct error complaint;           /* its first line, where it lacks the flag */
};

void slurm_ask_srun(struct slurm_srun *srun);

/* The release of this host's programs, as year << 8 | month; 0 if unknown. */
uint32_t slurm_ask_release(void);

/* This host's slurm.conf, or NULL if it has none, as on a configless login node. */
const char *slurm_conf_path(void);

/* The readers behind those. The last two edit `output`. */
void slurm_read_config(struct slurm_config *config, const char *output);
void slurm_read_help(struct slurm_srun *srun, char *output);
uint32_t slurm_read_release(char *output);

#endif
