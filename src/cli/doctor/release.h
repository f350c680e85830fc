/* Slurm releases as numbers: year << 8 | month. 0 means unknown. */
#ifndef IDR_CLI_DOCTOR_RELEASE_H
#define IDR_CLI_DOCTOR_RELEASE_H

#include <stddef.h>
#include <stdint.h>

/* The release that a plugin file was built for. It is read, never loaded. */
uint32_t release_of_plugin(const char *bytes, size_t len);

/* Finds "slurm 24.11.5" or "slurm-wlm 22.05.8" at the start of a line. Edits `output`. */
uint32_t release_of_banner(char *output);

/* The release that this host's Slurm programs report. */
uint32_t release_of_slurm(const char *slurm_conf);

#endif
