/*
 * The variable that records what a plan set, so that a nested step can tell our leftovers from
 * the user's own values: "JOB.STEP.PORTS;NAME=HASH@ORIGIN;PATH^HASH@ORIGIN;:SETTINGS".
 */
#ifndef IDR_PLAN_MARKER_H
#define IDR_PLAN_MARKER_H

#include <stdint.h>

#include "util/buf.h"
#include "util/limits.h"

#define MARKER_VARIABLE "IDR_TORCH_MARKER"

struct mark {
    char name[VARIABLE_NAME_SIZE];
    char origin[PROFILE_NAME_SIZE + 16];
    bool element; /* covers one element of a search path, not the whole value */
    uint32_t hash;
};

/* A job id of 0 means outside any step. */
void marker_start(struct buf *marker, uint32_t job_id, uint32_t step_id, uint32_t port_count);

/* How many ports the step reserved, or 0 if `marker` is NULL or another step's. */
uint32_t marker_ports_of(const char *marker, uint32_t job_id, uint32_t step_id);

void marker_add_value(struct buf *marker, const char *name, const char *value, const char *origin);
void marker_add_elements(struct buf *marker, const char *name, const char *elements, size_t len,
                         const char *origin);

void marker_add_mark(struct buf *marker, const struct mark *mark);

/* The settings are there for `explain` alone. */
void marker_add_settings(struct buf *marker, const char *settings);
void marker_get_settings(struct buf *settings, const char *marker);

/* Reads the next mark after *at, passing over damaged ones. Returns false at the end. */
bool marker_next(const char **at, struct mark *mark);

/* Finds what `mark` covers in `value`, which may be NULL. False if the user changed it since. */
bool mark_locate(const struct mark *mark, const char *value, size_t *start, size_t *len);

/* A variable's value, or NULL if it is unset or an enclosing step set it. */
const char *marker_users_value(char *const *env, const char *name);

#endif
