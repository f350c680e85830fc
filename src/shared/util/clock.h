/* Time in milliseconds. */
#ifndef IDR_UTIL_CLOCK_H
#define IDR_UTIL_CLOCK_H

#include <stdint.h>

int64_t clock_now(void);

/* The calendar's time, in seconds since 1970. */
int64_t clock_date(void);
int64_t clock_date_ms(void);

/* Counts only the time in which its process ran, so a suspended job uses up no deadline. */
struct stopwatch {
    int64_t last;
    int64_t elapsed;
};

#define STOPWATCH_GAP_MS 500

struct stopwatch stopwatch_start(void);

/* Read it at least twice a second: a longer gap counts as half a second. */
int64_t stopwatch_read(struct stopwatch *watch);

/* The same, where the caller has the time. */
int64_t stopwatch_read_at(struct stopwatch *watch, int64_t now);

#endif
