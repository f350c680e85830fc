/* What the doctor found, on one host or on many. An error breaks a flagged step; a warning may. */
#ifndef IDR_CLI_DOCTOR_FINDINGS_H
#define IDR_CLI_DOCTOR_FINDINGS_H

#include "util/buf.h"

enum level { LEVEL_OK, LEVEL_WARNING, LEVEL_ERROR, LEVELS };

struct finding {
    char *host;
    enum level level;
    char *text;
};

/* Start from {0}. */
struct findings {
    struct finding *items;
    size_t count;
    const char *host; /* of those that are added now */
};

void findings_add(struct findings *findings, enum level level, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Adds the lines that doctors printed, and passes over any others. Edits `output`. */
void findings_read(struct findings *findings, char *output);

/* Prints like findings once, with their hosts. Returns the number of errors. */
unsigned findings_print(const struct findings *findings, bool quiet, bool json);
void findings_free(struct findings *findings);

/* Each host words these with something of its own after them. */
#define FINDING_OWN_NAME "the host name resolves to "
#define FINDING_RELEASE COMMAND_PATH " is release " PACKAGE_VERSION
#define FINDING_PROFILES "the site's profiles are "

#endif
