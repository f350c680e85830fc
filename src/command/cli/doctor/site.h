/* The site's settings, for a preview of a job. */
#ifndef IDR_CLI_DOCTOR_SITE_H
#define IDR_CLI_DOCTOR_SITE_H

#include "config/layers.h"

/* Applies our line of the file `plugstack`, or with NULL the line that srun loads here. */
int site_read_settings(struct settings *site, const char *plugstack, struct error *err);

#endif
