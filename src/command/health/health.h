/* What a node says about itself. */
#ifndef IDR_HEALTH_HEALTH_H
#define IDR_HEALTH_HEALTH_H

#include <stdbool.h>
#include <stdint.h>

#define HEALTH_TEXT_SIZE 200

/* How long the hardware, and a command of node-check=, may take to answer. */
#define HEALTH_HARDWARE_MS 30000
#define HEALTH_COMMAND_MS 60000

/* The numbers of both enums travel. */
enum health_source {
    HEALTH_GPU,
    HEALTH_PORT,
    HEALTH_SITE_CHECK,
    HEALTH_USER_CHECK,
    HEALTH_SOURCES
};

/* From the least to the most that it says against the node. */
enum health_state {
    HEALTH_UNKNOWN, /* there was nothing to read */
    HEALTH_GOOD,
    HEALTH_NOTE, /* worth showing, and no evidence against the node */
    HEALTH_BAD,
    HEALTH_STATES
};

struct health_answer {
    uint32_t state;
    char text[HEALTH_TEXT_SIZE];
};

struct health {
    struct health_answer answers[HEALTH_SOURCES];
    uint32_t is_partial;   /* 1 if it covers only the GPUs of one task */
    uint32_t lacks_checks; /* 1 if the node cannot run node-check= as the host would */
};

/* Keeps the worse answer from each source. */
void health_merge(struct health *into, const struct health *other);

/* The first source that calls the node bad, or HEALTH_SOURCES. */
enum health_source health_find_fault(const struct health *health);

bool health_is_hardware(enum health_source source);

/* As records name them. */
const char *health_source_name(enum health_source source);
const char *health_state_name(enum health_state state);

#endif
