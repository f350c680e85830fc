/* How often a process is at each spot, by py-spy's own sampling. */
#ifndef IDR_CLI_STACKS_SAMPLING_H
#define IDR_CLI_STACKS_SAMPLING_H

#include <stdint.h>
#include <sys/types.h>

#include "util/buf.h"

/* A line of the user's code, or the function in which a rank waits for the others. */
struct spot {
    char *frame; /* "function (file:line)" */
    bool waits;
    uint32_t samples;
};

/* Start from {0}. */
struct spots {
    struct spot *items;
    size_t count;
};

/* Takes `seconds`. Finds no spot if py-spy is missing or fails. */
void spots_sample(struct spots *spots, pid_t pid, uint32_t seconds);

/* The reader behind that, for py-spy's raw format. It edits `output`. */
void spots_parse(struct spots *spots, char *output, pid_t pid);

void spots_add(struct spots *spots, const char *frame, bool waits, uint32_t samples);
void spots_free(struct spots *spots);

#endif
