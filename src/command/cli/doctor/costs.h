/* The settings of slurm.conf that cost our users a feature. */
#ifndef IDR_CLI_DOCTOR_COSTS_H
#define IDR_CLI_DOCTOR_COSTS_H

#include "cli/doctor/findings.h"

/* Adds a warning for each that `config`, the text of "scontrol show config", has. */
void costs_check(struct findings *findings, const char *config);

#endif
