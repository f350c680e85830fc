/* What we need around cJSON, which does the reading and the writing. */
#ifndef IDR_BASE_JSON_H
#define IDR_BASE_JSON_H

#include <cjson/cJSON.h>
#include <stdint.h>
#include <time.h>

#include "job/node_set.h"

/* A member that is missing, or of another type, gives NULL, "", the fallback or 0. */
cJSON *json_get(const cJSON *object, const char *name);
const char *json_get_text(const cJSON *object, const char *name);
uint32_t json_get_number(const cJSON *object, const char *name, uint32_t fallback);
int64_t json_get_large_number(const cJSON *object, const char *name);
int64_t json_get_date(const cJSON *object, const char *name);

/* The index of a member's value among `names`. */
int json_get_choice(const cJSON *object, const char *name, const char *const *names, int count,
                    int fallback);

/*
 * Each adds a member to an object, or replaces it. With no name it appends to an array. Nothing
 * happens to a parent that is NULL. A text that is NULL, and the date 0, become null.
 */
void json_set(cJSON *parent, const char *name, cJSON *value);
void json_set_text(cJSON *parent, const char *name, const char *text);
void json_set_number(cJSON *parent, const char *name, int64_t number);
void json_set_figure(cJSON *parent, const char *name, bool is_known, int64_t number);
void json_set_decimal(cJSON *parent, const char *name, double number, int digits);
void json_set_flag(cJSON *parent, const char *name, bool flag);
void json_set_date(cJSON *parent, const char *name, int64_t date);
void json_set_nodes(cJSON *parent, const char *name, const struct node_set *nodes);
cJSON *json_set_object(cJSON *parent, const char *name);
cJSON *json_set_array(cJSON *parent, const char *name);

/* Appends it as one line that is safe for a terminal. Bytes that are not UTF-8 become U+FFFD. */
void json_write(struct buf *out, const cJSON *item);

/* Prints that line, and deletes the item. */
void json_print(cJSON *item);

/* The same for an array that is too long to build, which gets a line for each element. */
void json_print_element(cJSON *item, size_t index);
void json_end_array(size_t count);

#endif
