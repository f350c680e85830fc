/* One line of a journal about an attempt, for the files that make up the journal's code. */
#ifndef IDR_RUN_JOURNAL_LINE_H
#define IDR_RUN_JOURNAL_LINE_H

#include "run/journal.h"

#define FOR_EACH_ATTEMPT(line, journal)                                                            \
    for (cJSON * (line) = (journal)->attempts ? (journal)->attempts->child : NULL; (line);         \
         (line) = (line)->next)

cJSON *line_make(const struct journal_entry *entry, uint32_t allocation);
void line_read_run(struct run *run, const cJSON *line);

enum stage line_stage(const cJSON *line);
void line_set_stage(cJSON *line, enum stage stage);
enum wish line_wish(const cJSON *line);
uint32_t line_allocation(const cJSON *line);
bool line_is_of_run(const cJSON *line, const char *run);

/* The owner is the process that writes the line's record. One on another host is taken to live. */
void line_take_over(cJSON *line);
bool line_is_ours(const cJSON *line);
bool line_owner_lives(const cJSON *line, uint32_t allocation);

/* What one allocation's lines say about its end. */
struct allocation_end {
    bool is_seen;
    bool is_damaged;
    bool was_witnessed; /* some run lived to see the requeue */
    bool wishes[WISHES];
};

/* journal.c has these. The last takes over `line`, and writes it only if it is news. */
struct allocation_end journal_find_end(const struct journal *journal, uint32_t allocation);
void journal_append(struct journal *journal, const cJSON *line);
void journal_put_line(struct journal *journal, cJSON *line);

#endif
