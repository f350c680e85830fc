/* Writing JSON, and the members of what cJSON has read. */
#ifndef IDR_BASE_JSON_H
#define IDR_BASE_JSON_H

#include <cjson/cJSON.h>
#include <stdint.h>
#include <time.h>

#include "util/buf.h"

/* Appends a string. NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void json_add_text(struct buf *out, const char *text);

/* Appends a comma, and then a member with that string. */
void json_add_member(struct buf *out, const char *name, const char *text);

/* The same with a local time in ISO 8601. 0 becomes null. */
void json_add_date(struct buf *out, const char *name, time_t date);

/* A member that is missing, or of another type, gives "", the fallback or 0. */
const char *json_get_text(const cJSON *object, const char *name);
uint32_t json_get_number(const cJSON *object, const char *name, uint32_t fallback);
int64_t json_get_date(const cJSON *object, const char *name);

/* The index of a member's value among `names`. */
int json_get_choice(const cJSON *object, const char *name, const char *const *names, int count,
                    int fallback);

/* Each adds the member, or replaces it. NULL becomes null. */
void json_set_text(cJSON *object, const char *name, const char *text);
void json_set_number(cJSON *object, const char *name, uint32_t number);
void json_set_date(cJSON *object, const char *name, time_t date);

#endif
